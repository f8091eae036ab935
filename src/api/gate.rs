//! What every request passes through. It is one layer, because each layer costs every request a boxed future.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use itertools::Itertools;
use tokio::sync::Semaphore;
use tracing::Instrument;

use super::auth::Caller;
use super::{AppState, Code, Config, Problem, Slot, drain, health, openapi};
use crate::model::Json;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// How many callers the rate limiter tracks before it forgets the idle ones.
const TRACKED_CALLERS: usize = 50_000;

pub struct Gate {
    state: AppState,
    /// By route.
    operations: HashMap<String, Vec<Operation>>,
    slots: Arc<Semaphore>,
    rates: Option<DefaultKeyedRateLimiter<String>>,
}

/// What the OpenAPI document says of one method on one route.
struct Operation {
    method: String,
    id: Arc<str>,
    query_parameters: Vec<String>,
}

impl Gate {
    pub fn new(state: AppState, document: &Json, config: &Config) -> Self {
        let operations = openapi::operations(document).map(|(path, method, operation)| {
            let id = operation["operationId"].as_str().unwrap_or_default().into();
            let query_parameters = openapi::parameters(operation, "query").map(str::to_owned).collect();
            (path.to_owned(), Operation { method: method.to_uppercase(), id, query_parameters })
        });
        Self {
            state,
            operations: operations.into_group_map(),
            slots: Arc::new(Semaphore::new(config.max_in_flight.min(Semaphore::MAX_PERMITS))),
            rates: config.rate_limit.map(|rate| RateLimiter::keyed(Quota::per_second(rate))),
        }
    }

    fn operation(&self, request: &Request) -> Option<&Operation> {
        let route = request.extensions().get::<MatchedPath>()?.as_str();
        let method = if request.method() == Method::HEAD { "GET" } else { request.method().as_str() };
        self.operations.get(route)?.iter().find(|operation| operation.method == method)
    }

    /// Lets a request under `/v1` through to its handler, or says why not.
    async fn admit(
        &self,
        mut request: Request,
        operation: Option<&Operation>,
        next: Next,
    ) -> Result<Response, Problem> {
        health::check_database(&self.state)?;
        let busy = |_| Problem::new(Code::Unavailable, "the server has too many requests in flight; try again shortly");
        let slot = Slot::new(self.slots.clone().try_acquire_owned().map_err(busy)?);

        let caller = self.state.auth.authenticate(request.headers()).await?;
        self.check_rate(&caller)?;
        if let Some((operation, query)) = operation.zip(request.uri().query()) {
            operation.check_query(query)?;
        }

        request.extensions_mut().insert(caller);
        request.extensions_mut().insert(slot.clone());
        let mut response = next.run(request).await;
        slot.release();
        response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        Ok(response)
    }

    fn check_rate(&self, caller: &Caller) -> Result<(), Problem> {
        let Some(rates) = self.rates.as_ref().filter(|_| !caller.server_admin) else { return Ok(()) };
        // Counting takes a lock for each shard, so few requests do it.
        if rand::random_ratio(1, 1000) && rates.len() > TRACKED_CALLERS {
            rates.retain_recent();
        }
        let limited = |_| Problem::new(Code::RateLimited, "the token has sent too many requests; slow down");
        rates.check_key(&caller.id).map_err(limited)
    }
}

impl Operation {
    /// Ignoring a misspelt `?retain` would delete what the caller meant to keep.
    fn check_query(&self, query: &str) -> Result<(), Problem> {
        let is_known = |name: &str| self.query_parameters.iter().any(|known| known == name);
        let Some((unknown, _)) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| !is_known(name)) else {
            return Ok(());
        };
        let known = if self.query_parameters.is_empty() { "none".into() } else { self.query_parameters.join(", ") };
        Err(Problem::new(
            Code::InvalidRequest,
            format!("unknown query parameter `{unknown}`; this route takes {known}"),
        ))
    }
}

/// The caller's own ID when it is fit for a log, so that one ID can follow a request through a portal and into here.
fn request_id(request: &Request) -> String {
    let is_plain = |id: &&str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte));
    let sent = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok());
    let sent = sent.filter(|id| (1..=128).contains(&id.len())).filter(is_plain);
    sent.map_or_else(|| format!("{:016x}", rand::random::<u64>()), str::to_owned)
}

pub async fn pass(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let id = request_id(&request);
    let span = tracing::info_span!("request", request_id = id.as_str());
    let operation = gate.operation(&request);
    let request = drain::when_dropped(request);

    let answer = async {
        if request.uri().path().starts_with("/v1/") {
            gate.admit(request, operation, next).await.into_response()
        } else {
            next.run(request).await
        }
    };
    let answer = AssertUnwindSafe(answer).catch_unwind();
    let answer =
        answer.map(|answer| answer.unwrap_or_else(|_| Problem::internal("a handler panicked").into_response()));
    let mut response = answer.instrument(span.clone()).await;

    let name = operation.map_or_else(|| "other".into(), |operation| operation.id.clone());
    let (status, seconds) = (response.status(), started.elapsed().as_secs_f64());
    tracing::debug!(parent: &span, operation = &*name, status = status.as_u16(), seconds, "answered");
    let labels = [metrics::Label::new("operation", name), metrics::Label::new("status", status.as_str().to_owned())];
    metrics::histogram!("fleetplane_http_request_duration_seconds", Vec::from(labels)).record(seconds);

    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if let Ok(id) = id.try_into() {
        headers.insert(REQUEST_ID, id);
    }
    response
}
