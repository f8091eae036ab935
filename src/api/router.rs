//! Puts the routes, the documentation and the console behind the gate.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, Method, Uri, header};
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::SwaggerUi;

use super::gate::{self, Gate};
use super::{
    AppState, Code, Problem, connections, events, health, idempotency, openapi, projects, stacks, tokens, types,
    webhooks,
};
use crate::model::limits;

#[derive(Clone, Debug)]
pub struct Config {
    /// Requests past this many are shed.
    pub max_in_flight: usize,
    /// Requests a second, for each token but the server admin's.
    pub rate_limit: Option<NonZeroU32>,
    /// Origins whose pages may call the API.
    pub cors_origins: Vec<HeaderValue>,
}

impl Config {
    pub const MAX_IN_FLIGHT: usize = 1024;
    pub const RATE_LIMIT: u32 = 5000;
}

impl Default for Config {
    fn default() -> Self {
        let rate_limit = NonZeroU32::new(Self::RATE_LIMIT);
        Self { max_in_flight: Self::MAX_IN_FLIGHT, rate_limit, cors_origins: Vec::new() }
    }
}

/// Every documented route.
pub(super) fn routes() -> OpenApiRouter<AppState> {
    settings_routes().merge(stacks::routes()).merge(read_only_routes())
}

fn settings_routes() -> OpenApiRouter<AppState> {
    projects::routes().merge(connections::routes()).merge(tokens::routes()).merge(webhooks::routes())
}

fn read_only_routes() -> OpenApiRouter<AppState> {
    events::routes().merge(types::routes()).merge(health::routes())
}

/// Everything that an API server answers. `pages` are open routes to serve beside the API.
pub fn router(state: AppState, config: &Config, pages: Router) -> Router {
    let document = openapi::document(&state.catalogue);
    let gate = Arc::new(Gate::new(state.clone(), &document, config));
    let document = ([(header::CONTENT_TYPE, "application/json")], Bytes::from(document.to_string()));
    // By default the page sends the document's address to an outside validator.
    let docs = SwaggerUi::new("/docs").config(utoipa_swagger_ui::Config::from("/openapi.json").validator_url("none"));

    let mut router = Router::from(settings_routes())
        .route_layer(from_fn_with_state(state.clone(), idempotency::replay))
        .merge(stacks::routes())
        .route_layer(from_fn_with_state(state.clone(), idempotency::offer_key))
        .merge(read_only_routes())
        .route("/openapi.json", get(async || document))
        .merge(docs)
        .merge(pages.with_state(()))
        .fallback(async |uri: Uri| Problem::not_found("route", uri.path()))
        .method_not_allowed_fallback(async |method: Method| {
            Problem::new(Code::MethodNotAllowed, format!("this route does not take {method}"))
        })
        .layer((from_fn_with_state(gate, gate::pass), DefaultBodyLimit::max(limits::REQUEST_BYTES)));
    if !config.cors_origins.is_empty() {
        router = router.layer(cors(config.cors_origins.clone()));
    }
    router.with_state(state)
}

/// What a worker answers: the probes alone.
pub fn probes(state: AppState) -> Router {
    Router::from(health::routes())
        .fallback(async || Problem::new(Code::NotFound, "this server is a worker; it answers /healthz and /readyz"))
        .with_state(state)
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::ETAG, header::LOCATION, header::RETRY_AFTER, gate::REQUEST_ID])
        .max_age(Duration::from_hours(1))
}
