//! The sandbox, and its control paths.

use std::net::Ipv4Addr;

use fleetplane::sandbox::{Options, Sandbox};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Client;

pub struct Cloud {
    pub sandbox: Sandbox,
    /// Based at `/_sandbox/`.
    pub control: Client,
    _folder: TempDir,
}

impl Cloud {
    /// Quick and unthrottled.
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let options = Options { listen: (Ipv4Addr::LOCALHOST, 0).into(), data_dir: folder.path().into() };
        let sandbox = Sandbox::start(options).await.unwrap();
        let control = Client::trusting(&sandbox.url(), "/_sandbox/", Some(sandbox.ca_pem()));
        let cloud = Self { sandbox, control, _folder: folder };
        cloud.settings(json!({"operationSeconds": 0.01, "retryAfterSeconds": 0, "throttle": false})).await;
        cloud
    }

    async fn call(&self, method: Method, path: &str, id: Option<&str>, body: Option<Value>) -> Value {
        let mut call = self.control.request(method, path);
        call.0 = call.0.query(&[("id", id)]);
        let reply = body.into_iter().fold(call, |call, body| call.body(body)).await;
        assert!(reply.status < 300, "{reply:?}");
        reply.json
    }

    async fn all(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.call(Method::GET, path, None, None).await).unwrap()
    }

    pub async fn settings(&self, settings: Value) {
        self.call(Method::PATCH, "settings", None, Some(settings)).await;
    }

    pub async fn fault(&self, fault: Value) {
        self.call(Method::POST, "faults", None, Some(fault)).await;
    }

    pub async fn clear_faults(&self) {
        self.call(Method::DELETE, "faults", None, None).await;
    }

    /// Each as `{cloud, type, id, body}`.
    pub async fn resources(&self) -> Vec<Value> {
        self.all("resources").await
    }

    /// The stored body of the resource with this ID, in any letter case.
    pub async fn body(&self, id: &str) -> Option<Value> {
        let is_it = |resource: &Value| resource["id"].as_str().unwrap().eq_ignore_ascii_case(id);
        self.resources().await.into_iter().find(is_it).map(|mut resource| resource["body"].take())
    }

    pub async fn plant(&self, id: &str, body: Value) {
        self.call(Method::PUT, "resources", Some(id), Some(body)).await;
    }

    pub async fn patch(&self, id: &str, patch: Value) {
        self.call(Method::PATCH, "resources", Some(id), Some(patch)).await;
    }

    pub async fn remove(&self, id: &str) {
        self.call(Method::DELETE, "resources", Some(id), None).await;
    }

    /// Each as `{cloud, method, path, query, action?, body, status}`.
    pub async fn requests(&self) -> Vec<Value> {
        self.all("requests").await
    }

    /// The requests that could change something.
    pub async fn writes(&self) -> Vec<Value> {
        let reads = |request: &Value| {
            let action = request["action"].as_str().unwrap_or_default();
            request["method"] == "GET" || ["Describe", "List", "Get"].iter().any(|verb| action.starts_with(verb))
        };
        self.requests().await.into_iter().filter(|request| !reads(request)).collect()
    }

    pub async fn forget_requests(&self) {
        self.call(Method::DELETE, "requests", None, None).await;
    }
}
