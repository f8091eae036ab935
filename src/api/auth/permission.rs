//! Permission as a type: a handler gets its project's name only from an extractor that has checked the caller's role.

use std::marker::PhantomData;
use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;

use super::Caller;
use crate::api::{AppState, Code, Problem, is_name};
use crate::model::access::{Actor, Role};

/// Anyone with a valid token.
pub struct Authenticated(pub Arc<Caller>);

impl FromRequestParts<AppState> for Authenticated {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &AppState) -> Result<Self, Problem> {
        // The gate has authenticated every request under `/v1`.
        parts.extensions.get().cloned().map(Self).ok_or_else(|| Problem::internal("a route outside /v1 needs a caller"))
    }
}

/// The server admin, who creates projects and is an admin of each.
pub struct ServerAdmin {
    pub actor: Actor,
}

impl FromRequestParts<AppState> for ServerAdmin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, state).await?;
        if caller.server_admin {
            return Ok(Self { actor: caller.actor.clone() });
        }
        Err(match project_in_path(parts).await {
            Some(project) if caller.role_in(&project).is_none() => Problem::not_found("project", project),
            _ => Problem::new(Code::Forbidden, "only the server admin may do this"),
        })
    }
}

/// The least role that a route needs.
pub trait Needs {
    const ROLE: Role;
}

pub enum Viewer {}
pub enum Operator {}
pub enum Admin {}

impl Needs for Viewer {
    const ROLE: Role = Role::Viewer;
}

impl Needs for Operator {
    const ROLE: Role = Role::Operator;
}

impl Needs for Admin {
    const ROLE: Role = Role::Admin;
}

/// A caller who holds at least role `R` in the route's `{project}`, which exists.
pub struct Authorized<R> {
    pub project: String,
    pub actor: Actor,
    /// See [`Caller::id`].
    pub caller_id: String,
    pub role: Role,
    pub server_admin: bool,
    needs: PhantomData<R>,
}

impl<R> Authorized<R> {
    /// For a parameter that needs more than its route does.
    pub fn require(&self, needed: Role) -> Result<(), Problem> {
        if self.role >= needed {
            return Ok(());
        }
        Err(Problem::new(Code::Forbidden, format!("this needs the {needed} role, and the token has {}", self.role)))
    }
}

impl<R: Needs> FromRequestParts<AppState> for Authorized<R> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, state).await?;
        let Some(project) = project_in_path(parts).await else {
            return Err(Problem::new(Code::InvalidRequest, "the path is not UTF-8"));
        };
        // Another's project and a missing one look the same.
        let Some(role) = caller.role_in(&project).filter(|_| is_name(&project)) else {
            return Err(Problem::not_found("project", project));
        };
        state.auth.check_project(&project).await?;
        let (actor, server_admin) = (caller.actor.clone(), caller.server_admin);
        let authorized = Self { project, actor, caller_id: caller.id.clone(), role, server_admin, needs: PhantomData };
        authorized.require(R::ROLE)?;
        Ok(authorized)
    }
}

pub async fn project_in_path(parts: &mut Parts) -> Option<String> {
    let parameters = RawPathParams::from_request_parts(parts, &()).await.ok()?;
    parameters.iter().find(|(name, _)| *name == "project").map(|(_, project)| project.to_owned())
}
