//! The `console` layer.

pub fn routes() -> axum::Router {
    axum::Router::new()
}
