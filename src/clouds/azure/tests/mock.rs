//! A scripted ARM on loopback, and a sign-in that opens no socket.

use std::sync::Arc;

use async_trait::async_trait;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use azure_core::http::{AsyncRawResponse, HttpClient, headers::Headers};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::clouds::azure::arm::{Arm, SignIn};
use crate::clouds::budget::Budget;
use crate::clouds::http::Http;
use crate::model::Json;
use crate::model::connection::{AzureSettings, Cloud};

pub const GUID: &str = "00000000-0000-4000-8000-000000000001";
pub const GROUP: &str = "/subscriptions/00000000-0000-4000-8000-000000000001/resourceGroups/rg";

pub fn settings(signing_in: Json) -> AzureSettings {
    let mut settings = json!({"subscriptionId": GUID, "tenantId": GUID, "clientId": GUID});
    json_patch::merge(&mut settings, &signing_in);
    serde_json::from_value(settings).unwrap()
}

/// Stands in for the network under `azure_identity`. Its tokens count up from `token-1`.
#[derive(Debug, Default)]
pub struct Issuer {
    pub refusal: Option<(u16, Json)>,
    /// Each request's URL and body.
    pub asked: Mutex<Vec<String>>,
}

#[async_trait]
impl HttpClient for Issuer {
    async fn execute_request(&self, request: &azure_core::http::Request) -> azure_core::Result<AsyncRawResponse> {
        let mut asked = self.asked.lock();
        asked.push(format!("{} {}", request.url(), String::from_utf8_lossy(&bytes::Bytes::from(request.body()))));
        let token = json!({
            "access_token": format!("token-{}", asked.len()), "token_type": "Bearer", "resource": "arm",
            "expires_in": 3600, "expires_on": "99999999999",
        });
        let (status, body) = self.refusal.clone().unwrap_or((200, token));
        Ok(AsyncRawResponse::from_bytes(status.into(), Headers::new(), body.to_string()))
    }
}

#[derive(Clone)]
pub struct Seen {
    /// Such as `GET /path?query`.
    pub line: String,
    pub headers: HeaderMap,
}

pub struct Mock {
    pub arm: Arm,
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    server: JoinHandle<()>,
}

impl Mock {
    /// `answer` gets each request, and how many came before it.
    pub async fn start(answer: impl Fn(&Seen, usize) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (seen, answer) = (Arc::<Mutex<Vec<Seen>>>::default(), Arc::new(answer));
        let log = seen.clone();
        let router = axum::Router::new().fallback(move |request: Request| {
            let own =
                Seen { line: format!("{} {}", request.method(), request.uri()), headers: request.headers().clone() };
            let mut log = log.lock();
            log.push(own.clone());
            std::future::ready(answer(&own, log.len() - 1))
        });
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        let sign_in =
            SignIn::new(&settings(json!({"clientSecret": "made-up"})), Arc::new(Issuer::default()), None).unwrap();
        let budget = Budget::unshared();
        let arm = Arm::new(url.parse().unwrap(), GUID.into(), Http::new(Cloud::Azure, None).unwrap(), sign_in, budget);
        Self { arm, url, seen, server }
    }

    /// Gives these answers in turn: a status, headers and a body each.
    pub async fn scripted(script: Json) -> Self {
        Self::start(move |_, count| {
            let step = &script[count];
            let mut response = reply(step[0].as_u64().unwrap() as u16, step[2].clone());
            for (name, value) in step[1].as_object().unwrap() {
                let name: axum::http::HeaderName = name.parse().unwrap();
                response.headers_mut().insert(name, value.as_str().unwrap().parse().unwrap());
            }
            response
        })
        .await
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

pub fn reply(status: u16, body: Json) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}
