//! Probes. They need no token, and are never shed.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AppState, Code, Problem};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(get_liveness)).routes(routes!(get_readiness))
}

/// Whether the process answers
#[utoipa::path(get, path = "/healthz", tag = "health",
    responses((status = 200, description = "It does", body = String, content_type = "text/plain")))]
async fn get_liveness() -> &'static str {
    "ok\n"
}

/// Whether the server can do its work
#[utoipa::path(get, path = "/readyz", tag = "health",
    responses(
        (status = 200, description = "It can", body = String, content_type = "text/plain"),
        (status = 503, description = "The database is unavailable, or the server is stopping", body = Problem),
    ))]
async fn get_readiness(State(state): State<AppState>) -> Result<&'static str, Problem> {
    if state.shutdown.is_cancelled() {
        return Err(Problem::new(Code::Unavailable, "the server is stopping"));
    }
    check_database(&state).map(|()| "ok\n")
}

pub(super) fn check_database(state: &AppState) -> Result<(), Problem> {
    if state.store.health().is_up() { Ok(()) } else { Err(Problem::database_unavailable()) }
}
