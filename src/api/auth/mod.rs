//! Turns a bearer token into a [`Caller`].

mod own;
mod permission;
mod recent;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::{HeaderMap, header};

pub use permission::{Admin, Authenticated, Authorized, Operator, ServerAdmin, Viewer};

use super::{Code, Problem};
use crate::model::access::{Actor, Role};
use crate::store::{Store, StoreError};
use recent::Recent;

/// What a valid token proves.
#[derive(Debug)]
pub struct Caller {
    /// Stable for one token of ours, or one subject of the issuer.
    pub id: String,
    pub actor: Actor,
    pub server_admin: bool,
    /// By project.
    pub roles: BTreeMap<String, Role>,
}

impl Caller {
    pub fn role_in(&self, project: &str) -> Option<Role> {
        if self.server_admin { Some(Role::Admin) } else { self.roles.get(project).copied() }
    }
}

fn unauthenticated(detail: impl Into<String>) -> Problem {
    Problem::new(Code::Unauthenticated, detail)
}

pub struct Authenticator {
    store: Store,
    callers: Recent<Arc<Caller>>,
    projects: Recent<()>,
}

impl Authenticator {
    pub fn new(store: Store) -> Self {
        Self { store, callers: Recent::new(), projects: Recent::new() }
    }

    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Problem> {
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(unauthenticated("send a token as `Authorization: Bearer TOKEN`"));
        };
        self.callers.get_or_load(token, async { own::verify(&self.store, token.trim()).await.map(Arc::new) }).await
    }

    pub async fn project_exists(&self, name: &str) -> Result<bool, Problem> {
        let load = async { self.store.project(name).await.map_err(Some)?.map(drop).ok_or(None::<StoreError>) };
        match self.projects.get_or_load(name, load).await {
            Ok(()) => Ok(true),
            Err(None) => Ok(false),
            Err(Some(error)) => Err(error.into()),
        }
    }

    /// Puts a revocation, or a project's deletion, in force on this server at once.
    pub fn forget(&self) {
        self.callers.forget_all();
        self.projects.forget_all();
    }
}
