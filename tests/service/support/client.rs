//! A terse HTTP client.

use std::pin::Pin;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

/// What a request carries. A `json!` value converts to it, and so does text, as YAML.
#[derive(Clone)]
pub enum Body {
    Json(Value),
    /// A media type and its bytes.
    Raw(&'static str, Vec<u8>),
    /// Files by relative path, and the `variables` part.
    Files(Vec<(String, Vec<u8>)>, Option<Value>),
}

impl Body {
    pub fn hcl(text: &str) -> Self {
        Self::Raw("application/hcl", text.into())
    }

    pub fn files(files: &[(&str, &str)]) -> Self {
        Self::Files(files.iter().map(|&(path, text)| (path.into(), text.into())).collect(), None)
    }
}

impl From<Value> for Body {
    fn from(json: Value) -> Self {
        Self::Json(json)
    }
}

impl From<&Value> for Body {
    fn from(json: &Value) -> Self {
        Self::Json(json.clone())
    }
}

impl From<&str> for Body {
    fn from(yaml: &str) -> Self {
        Self::Raw("application/yaml", yaml.into())
    }
}

impl From<&Body> for Body {
    fn from(body: &Body) -> Self {
        body.clone()
    }
}

/// A path that starts with `/` is taken from the root; any other, from the client's base.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    base: String,
    pub token: Option<String>,
}

impl Client {
    /// For project `default` on a server.
    pub fn new(url: &str, token: &str) -> Self {
        Self::trusting(url, "/v1/projects/default/", None).with_token(token)
    }

    /// Trusts this certificate alone, which also saves loading the system's.
    pub fn trusting(url: &str, base: &str, ca_pem: Option<&str>) -> Self {
        let roots = ca_pem.map(|pem| reqwest::Certificate::from_pem(pem.as_bytes()).unwrap());
        let http = reqwest::Client::builder().no_proxy().tls_certs_only(roots).timeout(Duration::from_secs(90));
        Self { http: http.build().unwrap(), url: url.into(), base: base.into(), token: None }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    pub fn anonymous(&self) -> Self {
        Self { token: None, ..self.clone() }
    }

    pub fn in_project(&self, project: &str) -> Self {
        Self { base: format!("/v1/projects/{project}/"), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> Call {
        let base = if path.starts_with('/') { "" } else { &self.base };
        let request = self.http.request(method, format!("{}{base}{path}", self.url));
        Call(self.token.iter().fold(request, RequestBuilder::bearer_auth))
    }

    pub fn get(&self, path: &str) -> Call {
        self.request(Method::GET, path)
    }

    pub fn delete(&self, path: &str) -> Call {
        self.request(Method::DELETE, path)
    }

    pub fn put(&self, path: &str, body: impl Into<Body>) -> Call {
        self.request(Method::PUT, path).body(body)
    }

    pub fn post(&self, path: &str, body: impl Into<Body>) -> Call {
        self.request(Method::POST, path).body(body)
    }

    pub fn patch(&self, path: &str, body: impl Into<Body>) -> Call {
        self.request(Method::PATCH, path).body(body)
    }

    /// Every item of a collection, across its pages.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let page = Call(self.get(path).0.query(&[("cursor", &cursor)])).await.expect(200);
            let found = page["items"].as_array().unwrap();
            items.extend_from_slice(found);
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_none() || found.is_empty() {
                return items;
            }
        }
    }

    /// Puts a document and waits for it to succeed. `stack` may end in a query. Returns the operation.
    pub async fn apply(&self, stack: &str, document: impl Into<Body>) -> Value {
        self.put(&waiting(stack), document).await.ended("succeeded")
    }

    /// Deletes a stack and waits for that to succeed. `stack` may end in a query. Returns the operation.
    pub async fn destroy(&self, stack: &str) -> Value {
        self.delete(&waiting(stack)).await.ended("succeeded")
    }

    pub async fn cancel(&self, operation: &Value) -> Reply {
        self.request(Method::POST, &format!("operations/{}/cancel", operation["id"].as_str().unwrap())).await
    }

    /// Waits for an operation to end, asserts its state, and returns it.
    pub async fn finish(&self, operation: &Value, state: &str) -> Value {
        self.get(&format!("operations/{}?wait=60", operation["id"].as_str().unwrap())).await.ended(state)
    }

    pub async fn plan(&self, stack: &str, document: impl Into<Body>) -> Value {
        self.post(&format!("stacks/{stack}/plan"), document).await.expect(200)
    }

    /// A client with a new token of this role in the project.
    pub async fn as_role(&self, role: &str) -> Self {
        let created = self.post("tokens", serde_json::json!({"role": role, "name": role})).await.expect(201);
        self.with_token(created["token"].as_str().unwrap())
    }
}

fn waiting(stack: &str) -> String {
    format!("stacks/{stack}{}wait=60", if stack.contains('?') { '&' } else { '?' })
}

/// A request. Await it to send it.
#[must_use]
pub struct Call(pub RequestBuilder);

impl Call {
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn body(self, body: impl Into<Body>) -> Self {
        Self(match body.into() {
            Body::Json(json) => self.0.json(&json),
            Body::Raw(media_type, bytes) => self.0.header("content-type", media_type).body(bytes),
            Body::Files(files, variables) => {
                let files = files.into_iter().map(|(path, bytes)| ("file", Part::bytes(bytes).file_name(path)));
                let variables = variables.map(|json| ("variables", Part::text(json.to_string())));
                let form = Form::new().percent_encode_noop();
                self.0.multipart(files.chain(variables).fold(form, |form, (name, part)| form.part(name, part)))
            }
        })
    }

    /// Sends it and leaves the reply's body unread.
    pub async fn stream(self) -> reqwest::Response {
        self.0.send().await.unwrap()
    }
}

impl IntoFuture for Call {
    type Output = Reply;
    type IntoFuture = Pin<Box<dyn Future<Output = Reply> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let response = self.stream().await;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let text = response.text().await.unwrap();
            Reply { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
        })
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null unless the body is JSON.
    pub json: Value,
    pub text: String,
}

impl Reply {
    /// Empty when absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Asserts the status, and returns the body.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json.clone()
    }

    /// Asserts that this is a problem with this status and code, and returns it.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert_eq!(self.header("content-type"), "application/problem+json");
        self.json.clone()
    }

    /// Asserts that this is an operation that has ended in this state, and returns it.
    #[track_caller]
    pub fn ended(&self, state: &str) -> Value {
        assert_eq!((self.status, self.json["state"].as_str()), (200, Some(state)), "{}", self.text);
        self.json.clone()
    }
}
