//! Turns a bearer token into a [`Caller`].

pub mod oidc;
mod own;
mod permission;
mod recent;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::{HeaderMap, header};
use jsonwebtoken::errors::ErrorKind;

pub use own::sign;
pub use permission::{Admin, Authenticated, Authorized, Operator, ServerAdmin, Viewer, project_in_path};

use super::{Code, Problem};
use crate::model::access::{Actor, Role};
use crate::store::Store;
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

fn refusal(error: jsonwebtoken::errors::Error) -> Problem {
    unauthenticated(match error.into_kind() {
        ErrorKind::ExpiredSignature => "the token has expired".into(),
        ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
        ErrorKind::InvalidIssuer => "the token is from another issuer".into(),
        ErrorKind::InvalidAudience => "the token is for another audience".into(),
        ErrorKind::MissingRequiredClaim(claim) => format!("the token lacks the `{claim}` claim"),
        _ => "the token is not valid".into(),
    })
}

pub struct Authenticator {
    store: Store,
    issuer: Option<oidc::Issuer>,
    callers: Recent<Arc<Caller>>,
    projects: Recent<()>,
}

impl Authenticator {
    pub fn new(store: Store, oidc: Option<oidc::Config>) -> anyhow::Result<Self> {
        let issuer = oidc.map(oidc::Issuer::new).transpose()?;
        Ok(Self { store, issuer, callers: Recent::new(), projects: Recent::new() })
    }

    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Problem> {
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(unauthenticated("send a token as `Authorization: Bearer TOKEN`"));
        };
        // Boxed, so that the usual request does not carry the state of a verification that it skips.
        self.callers.get_or_load(token, async { Box::pin(self.verify(token.trim())).await.map(Arc::new) }).await
    }

    async fn verify(&self, token: &str) -> Result<Caller, Problem> {
        let header = jsonwebtoken::decode_header(token).map_err(refusal)?;
        match &self.issuer {
            Some(issuer) if header.alg != own::ALGORITHM => issuer.verify(token, &header).await,
            _ => own::verify(&self.store, token).await,
        }
    }

    /// Refuses a project that does not exist.
    pub async fn check_project(&self, name: &str) -> Result<(), Problem> {
        let load =
            async { self.store.project(name).await?.map(drop).ok_or_else(|| Problem::not_found("project", name)) };
        self.projects.get_or_load(name, load).await
    }

    /// Puts a revocation, or a project's deletion, in force on this server at once.
    pub fn forget(&self) {
        self.callers.forget_all();
        self.projects.forget_all();
    }
}
