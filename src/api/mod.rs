//! The HTTP API. A handler's arguments are its guards: it runs only once they have proved permission and parsed input.

pub mod auth;
mod connections;
mod drain;
mod events;
mod extract;
mod gate;
mod health;
mod idempotency;
mod json;
pub mod listener;
pub mod name;
pub mod openapi;
mod page;
mod preconditions;
mod problem;
mod projects;
mod router;
mod slot;
mod stacks;
mod tokens;
pub mod types;
mod webhooks;

use std::ops::Deref;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use auth::{Admin, Authenticated, Authorized, Operator, ServerAdmin, Viewer};
use extract::{Path, Query, RawBody, media_type};
use json::JsonBody;
use name::{check_name, is_name};
pub use page::Page;
use page::Paging;
use preconditions::check_preconditions;
pub use problem::{Code, Problem};
pub use router::{Config, probes, router};
use slot::Slot;

use crate::model::Catalogue;
use crate::model::access::Preconditions;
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
