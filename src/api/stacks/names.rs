//! What a path names below its project.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use uuid::Uuid;

use crate::api::{Path, Problem};

pub struct StackName(pub String);

/// The stack, and the resource in it.
pub struct ResourceName(pub String, pub String);

/// The stack, and the number of the revision.
pub struct RevisionName(pub String, pub i32);

pub struct OperationId(pub Uuid);

impl<S: Send + Sync> FromRequestParts<S> for StackName {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path((_project, stack)): Path<(String, _)> = Path::from_request_parts(parts, state).await?;
        Ok(Self(stack))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for ResourceName {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path((_project, stack, name)): Path<(String, _, _)> = Path::from_request_parts(parts, state).await?;
        Ok(Self(stack, name))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for RevisionName {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let ResourceName(stack, number) = ResourceName::from_request_parts(parts, state).await?;
        Ok(Self(stack, number.parse().map_err(|_| Problem::not_found("revision", &number))?))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for OperationId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path((_project, id)): Path<(String, String)> = Path::from_request_parts(parts, state).await?;
        id.parse().map(Self).map_err(|_| Problem::not_found("operation", id))
    }
}
