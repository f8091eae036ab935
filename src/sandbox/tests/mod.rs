//! The sandbox's awkward behaviours, over real HTTPS.

mod alicloud;
mod azure;
mod control;
mod gcp;

use reqwest::header::HeaderMap;
use reqwest::{Certificate, Client, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Options, Sandbox, tree};

const GROUP: &str = "/subscriptions/s1/resourceGroups/rg";

struct Answer {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Answer {
    async fn to(request: RequestBuilder) -> Answer {
        let reply = request.send().await.unwrap();
        let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
        Answer { status, headers, body: reply.json().await.unwrap_or_default() }
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The status and error code, in whichever cloud's envelope.
    fn error(&self) -> (u16, &str) {
        let places = ["error.status", "error.code", "Code", "code", "error"];
        (self.status, places.iter().find_map(|path| tree::get(&self.body, path).as_str()).unwrap_or_default())
    }

    #[track_caller]
    fn ok(self) -> Value {
        assert!(self.status < 300, "{} {}", self.status, self.body);
        self.body
    }
}

/// A sandbox with no throttling, whose operations have ended by the next call.
struct Fixture {
    sandbox: Sandbox,
    folder: TempDir,
    client: Client,
    token: String,
}

impl Fixture {
    async fn start() -> Fixture {
        Fixture::start_in(TempDir::new().unwrap()).await
    }

    async fn start_in(folder: TempDir) -> Fixture {
        let options = Options { listen: ([127, 0, 0, 1], 0).into(), data_dir: folder.path().into() };
        let sandbox = Sandbox::start(options).await.unwrap();
        let trusted = Certificate::from_pem(sandbox.ca_pem().as_bytes()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([trusted]).build().unwrap();
        let mut fixture = Fixture { sandbox, folder, client, token: String::new() };
        fixture.set(json!({ "operationSeconds": 0, "throttle": false })).await;
        fixture.token = tree::text(&fixture.sign_in("not-a-secret").await.ok(), "access_token").to_owned();
        fixture
    }

    async fn sign_in(&self, secret: &str) -> Answer {
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", "c"),
            ("scope", "x/.default"),
            ("client_secret", secret),
        ];
        Answer::to(self.request("POST", "/tenant/oauth2/v2.0/token").form(&form)).await
    }

    fn request(&self, method: &str, target: &str) -> RequestBuilder {
        let origin = if target.starts_with('/') { self.sandbox.url() } else { String::new() };
        self.client.request(method.parse().unwrap(), origin + target)
    }

    async fn control(&self, method: &str, path: &str, body: Value) -> Answer {
        Answer::to(self.request(method, &format!("/_sandbox/{path}")).json(&body)).await
    }

    async fn set(&self, settings: Value) {
        self.control("PATCH", "settings", settings).await.ok();
    }

    /// Operations started from now on outlast the test.
    async fn slow_down(&self) {
        self.set(json!({ "operationSeconds": 3600 })).await;
    }

    async fn fault(&self, fault: Value) {
        self.control("POST", "faults", fault).await.ok();
    }

    async fn stored(&self, kind: &str) -> Vec<Value> {
        let all = self.control("GET", "resources", Value::Null).await.ok();
        all.as_array()
            .unwrap()
            .iter()
            .filter(|one| tree::text(one, "type").ends_with(kind))
            .map(|one| one["body"].clone())
            .collect()
    }

    fn arm_request(&self, method: &str, target: &str) -> RequestBuilder {
        self.request(method, target).bearer_auth(&self.token).query(&[("api-version", "1")])
    }

    async fn arm(&self, method: &str, target: &str, body: Value) -> Answer {
        Answer::to(self.arm_request(method, target).json(&body)).await
    }

    async fn get(&self, target: &str) -> Answer {
        Answer::to(self.arm_request("GET", target)).await
    }

    async fn with_group() -> Fixture {
        let fixture = Fixture::start().await;
        fixture.arm("PUT", GROUP, json!({ "location": "West Europe" })).await.ok();
        fixture
    }
}

fn in_group(path: &str) -> String {
    format!("{GROUP}/providers/Microsoft.{path}")
}

fn located(properties: Value) -> Value {
    json!({ "location": "westeurope", "properties": properties })
}
