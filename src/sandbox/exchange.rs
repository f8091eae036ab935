//! Requests, replies and refusals, as the simulated clouds see them.

use std::collections::BTreeMap;

use bytes::Bytes;
use http_body_util::Full;
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Uri};
use serde::Serialize;
use serde_json::Value;

pub type Result<T, E = Refusal> = std::result::Result<T, E>;
pub type Fields = BTreeMap<String, String>;

pub struct Request {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub query: Fields,
    pub body: Bytes,
}

impl Request {
    pub fn new(head: Parts, body: Bytes) -> Request {
        let query = decode_form(head.uri.query().unwrap_or_default().as_bytes());
        Request { method: head.method, uri: head.uri, headers: head.headers, query, body }
    }

    pub fn path(&self) -> &str {
        self.uri.path()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn bearer(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token)
    }

    /// The host and port that the caller used, which HTTP/2 carries in the URI.
    pub fn host(&self) -> &str {
        self.header("host").or(self.uri.authority().map(|authority| authority.as_str())).unwrap_or_default()
    }

    pub fn origin(&self) -> String {
        format!("https://{}", self.host())
    }

    /// The body as a JSON object. Anything else is refused with the cloud's `code`.
    pub fn object(&self, code: &str) -> Result<Value> {
        serde_json::from_slice(&self.body)
            .map(Value::Object)
            .map_err(|error| Refusal::new(400, code, format!("The request body is not a JSON object: {error}.")))
    }
}

pub fn decode_form(encoded: &[u8]) -> Fields {
    form_urlencoded::parse(encoded).into_owned().collect()
}

pub struct Reply {
    pub status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Reply {
    pub fn empty(status: u16) -> Reply {
        Reply { status, headers: Vec::new(), body: Vec::new() }
    }

    pub fn json(status: u16, body: &impl Serialize) -> Reply {
        match serde_json::to_vec(body) {
            Ok(body) => Reply { status, headers: Vec::new(), body },
            Err(_) => Reply::empty(500),
        }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Reply {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn into_response(self) -> hyper::http::Result<hyper::Response<Full<Bytes>>> {
        let mut response = hyper::Response::builder().status(self.status);
        if !self.body.is_empty() {
            response = response.header("content-type", "application/json; charset=utf-8");
        }
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(self.body.into())
    }
}

/// An error, before a cloud puts it in its own envelope.
#[derive(Debug, Clone, Serialize, serde::Deserialize)]
pub struct Refusal {
    pub status: u16,
    pub code: String,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, code: impl Into<String>, message: impl Into<String>) -> Refusal {
        Refusal { status, code: code.into(), message: message.into() }
    }
}

/// Returns a [`Refusal`] with a formatted message.
macro_rules! refuse {
    ($status:expr, $code:expr, $($message:tt)+) => {
        return Err($crate::sandbox::exchange::Refusal::new($status, $code, format!($($message)+)))
    };
}
pub(super) use refuse;
