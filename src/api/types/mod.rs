//! Routes for types.

use utoipa_axum::router::OpenApiRouter;

use super::AppState;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
}

pub fn extend_openapi(_document: &mut utoipa::openapi::OpenApi, _catalogue: &crate::model::Catalogue) {}
