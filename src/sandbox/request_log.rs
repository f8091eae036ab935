//! The record of API calls. Each is kept as it arrived and decoded only when someone reads the log.

use std::collections::VecDeque;

use hyper::Method;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::exchange::{Request, decode_form};
use super::store::Cloud;

const CALLS_KEPT: usize = 100_000;

#[derive(Default)]
pub struct RequestLog {
    pub recent: VecDeque<LoggedCall>,
    pub stats: Stats,
}

#[derive(Default, Serialize)]
pub struct Stats {
    calls: u64,
    /// Calls answered 429.
    refused: u64,
}

/// Copies, not slices: a slice would keep the connection's whole read buffer alive.
pub struct LoggedCall {
    cloud: Cloud,
    method: Method,
    path: Box<str>,
    query: Box<str>,
    action: Option<Box<str>>,
    body: Box<[u8]>,
    status: u16,
}

impl RequestLog {
    pub fn record(&mut self, cloud: Cloud, request: &Request, status: u16) {
        self.stats.calls += 1;
        self.stats.refused += u64::from(status == 429);
        if self.recent.len() == CALLS_KEPT {
            self.recent.pop_front();
        }
        self.recent.push_back(LoggedCall {
            cloud,
            method: request.method.clone(),
            path: request.path().into(),
            query: request.uri.query().unwrap_or_default().into(),
            action: request.header("x-acs-action").map(Box::from),
            body: request.body[..].into(),
            status,
        });
    }
}

impl Serialize for LoggedCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let body: Value = match self.cloud {
            Cloud::Alicloud if !self.body.is_empty() => json!(decode_form(&self.body)),
            _ => serde_json::from_slice(&self.body).unwrap_or_default(),
        };
        let mut call = json!({
            "cloud": self.cloud,
            "method": self.method.as_str(),
            "path": self.path,
            "query": decode_form(self.query.as_bytes()),
            "status": self.status,
        });
        call["body"] = body;
        if let Some(action) = &self.action {
            call["action"] = json!(action);
        }
        call.serialize(serializer)
    }
}
