//! The HTTP API. A handler's arguments are its guards: it runs only once they have proved permission and parsed input.

pub mod auth;
mod connections;
mod drain;
pub mod events;
mod extract;
mod gate;
mod health;
pub mod idempotency;
pub mod listener;
pub mod openapi;
mod page;
mod problem;
mod projects;
mod router;
mod slot;
pub mod stacks;
mod tokens;
pub mod types;
pub mod webhooks;

use std::ops::Deref;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use auth::{Admin, Authenticated, Authorized, Operator, ServerAdmin, Viewer};
pub use extract::{JsonBody, NAME_PATTERN, Path, Query, RawBody, check_name, check_preconditions, media_type};
pub use page::{Page, Paging};
pub use problem::{Code, Problem};
pub use router::{Config, probes, router};
pub use slot::Slot;

use crate::model::Catalogue;
pub use crate::model::access::Preconditions;
use crate::store::Store;

/// What handlers share. axum clones it for every request, hence one `Arc` around all of it.
#[derive(Clone)]
pub struct AppState(Arc<Services>);

pub struct Services {
    pub store: Store,
    pub catalogue: Arc<Catalogue>,
    pub engine: crate::engine::Engine,
    pub auth: auth::Authenticator,
    pub webhooks: crate::webhooks::Settings,
    /// Cancelled when the server begins to drain. Long polls and streams end on it.
    pub shutdown: CancellationToken,
}

impl AppState {
    pub fn new(services: Services) -> Self {
        Self(Arc::new(services))
    }
}

impl Deref for AppState {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.0
    }
}
