//! Calls to the GKE Multi-Cloud API: its regional hosts, errors, pages and operations.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::auth::SignIn;
use super::names::{is_segment, last_segment};
use crate::clouds::budget::{Budget, Quota};
use crate::clouds::http::{self, Http, Reply, is_host_label};
use crate::clouds::pace;
use crate::clouds::wire::{take_items, text_at};
use crate::model::connection::{Cloud, GcpSettings};
use crate::model::{CloudError, ErrorClass, Json, Pending, Purpose, Receipt};

/// Google reports no remainder, so these figures only pace the calls that come back after a refusal.
const QUOTA: [Quota; 1] = [Quota { name: "gkemulticloud", burst: 100.0, per_second: 10.0 }];
const PAGE_SIZE: &str = "100";
pub const NOT_FOUND: &str = "NOT_FOUND";

/// `google.rpc.Code`, by number: an operation's error gives no name.
const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    NOT_FOUND,
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

pub struct Client {
    http: Http,
    budget: Arc<Budget>,
    sign_in: SignIn,
    endpoint: Option<String>,
}

pub struct Call<'a> {
    pub method: Method,
    /// A resource's or a collection's name.
    pub name: &'a str,
    pub query: &'a [(&'a str, &'a str)],
    pub body: Option<&'a Json>,
}

/// A poll's token.
#[derive(Serialize, Deserialize)]
struct Running {
    operation: String,
    since: DateTime<Utc>,
}

impl Client {
    pub fn new(settings: &GcpSettings, budget: Arc<Budget>) -> Result<Self, CloudError> {
        Ok(Self {
            http: Http::new(Cloud::Gcp, settings.ca_certificate.as_deref())?,
            budget,
            sign_in: SignIn::new(settings)?,
            endpoint: settings.endpoints.as_ref().map(|own| own.gke_multicloud.trim_end_matches('/').to_owned()),
        })
    }

    pub async fn get(&self, name: &str, purpose: Purpose) -> Result<Json, CloudError> {
        self.send(&Call { method: Method::GET, name, query: &[], body: None }, purpose).await?.json()
    }

    /// A collection's members; none if its parent is gone.
    pub async fn list(&self, collection: &str, purpose: Purpose) -> Result<Vec<Json>, CloudError> {
        let (mut items, mut token) = (Vec::new(), String::new());
        loop {
            let query = [("pageSize", PAGE_SIZE), ("pageToken", &token)];
            let query = &query[..if token.is_empty() { 1 } else { 2 }];
            let reply =
                found(self.send(&Call { method: Method::GET, name: collection, query, body: None }, purpose).await)?;
            let mut page = reply.map_or(Ok(Json::Null), |reply| reply.json())?;
            items.extend(take_items(&mut page, last_segment(collection)));
            match text_at(&page, "nextPageToken") {
                Some(next) if next != token => token = next.to_owned(),
                _ => return Ok(items),
            }
        }
    }

    /// Every write answers with an operation.
    pub async fn write(&self, call: Call<'_>) -> Result<Receipt, CloudError> {
        let reply = self.send(&call, Purpose::Step).await?;
        Ok(Receipt { pending: progress(&reply, Utc::now())?, ..Receipt::default() })
    }

    pub async fn poll(&self, token: &Json) -> Result<Option<Pending>, CloudError> {
        let Ok(running) = Running::deserialize(token) else { return Ok(None) };
        let call = Call { method: Method::GET, name: &running.operation, query: &[], body: None };
        found(self.send(&call, Purpose::Step).await)?.map_or(Ok(None), |reply| progress(&reply, running.since))
    }

    fn url(&self, name: &str) -> Result<Url, CloudError> {
        let location =
            name.split('/').nth(3).filter(|location| is_host_label(location) && name.split('/').all(is_segment));
        let location =
            location.ok_or_else(|| CloudError::permanent("InvalidName", "that is not the name of a GKE resource"))?;
        let regional = || format!("https://{location}-gkemulticloud.googleapis.com");
        http::endpoint(&format!("{}/v1/{name}", self.endpoint.clone().unwrap_or_else(regional)))
    }

    async fn send(&self, call: &Call<'_>, purpose: Purpose) -> Result<Reply, CloudError> {
        let url = self.url(call.name)?;
        let turn = self.budget.turn(&QUOTA, purpose).await?;
        let attempt = || async {
            let request = self.http.request(call.method.clone(), url.clone()).query(call.query);
            let request = request.bearer_auth(self.sign_in.token().await?);
            self.http.send(call.body.into_iter().fold(request, |request, body| request.json(body))).await
        };
        let mut reply = attempt().await?;
        // Only a fresh token tells an expired one from a bad key.
        if reply.status == StatusCode::UNAUTHORIZED {
            self.sign_in.forget();
            reply = attempt().await?;
        }
        if reply.status.is_success() {
            return Ok(reply);
        }
        let error = classify(&reply, &call.method);
        Err(if error.class == ErrorClass::Throttled { turn.refused(&QUOTA[0], error) } else { error })
    }
}

/// Turns "not found" into `None`.
pub fn found<T>(answer: Result<T, CloudError>) -> Result<Option<T>, CloudError> {
    match answer {
        Err(error) if error.code == NOT_FOUND => Ok(None),
        answer => answer.map(Some),
    }
}

fn progress(reply: &Reply, since: DateTime<Utc>) -> Result<Option<Pending>, CloudError> {
    let operation = reply.json()?;
    if let Some(error) = operation.get("error").filter(|error| error.is_object()) {
        let code = error["code"].as_u64().and_then(|code| CODES.get(code as usize)).unwrap_or(&"UNKNOWN");
        return Err(CloudError::permanent(*code, text_at(error, "message").unwrap_or("the operation failed")));
    }
    Ok(text_at(&operation, "name").filter(|_| operation["done"] != true).map(|name| Pending {
        token: json!(Running { operation: name.to_owned(), since }),
        retry_after: reply.retry_after().unwrap_or_else(|| pace::next_poll(since)),
    }))
}

fn classify(reply: &Reply, method: &Method) -> CloudError {
    let body = reply.json().unwrap_or_default();
    let code = text_at(&body, "error.status").unwrap_or(reply.status.as_str());
    let class = match (reply.status.as_u16(), code) {
        (429, _) => ErrorClass::Throttled,
        (504, _) if method != Method::GET => ErrorClass::Unanswered,
        // A stale etag, or a create that was already made: a fresh look settles both.
        (_, "ABORTED" | "ALREADY_EXISTS") => ErrorClass::Declined,
        (408 | 500 | 502..=504, _) => ErrorClass::Transient,
        _ => ErrorClass::Permanent,
    };
    let message = text_at(&body, "error.message").or(reply.status.canonical_reason()).unwrap_or_default();
    CloudError::new(class, code, message).retry_after(reply.retry_after())
}
