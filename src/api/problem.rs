//! Errors as callers see them: RFC 9457 problem details with a stable code.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{Fault, Json, Path};
use crate::store::StoreError;

pub const MEDIA_TYPE: &str = "application/problem+json";

/// Why a request was refused. Each code has one status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, strum::VariantArray)]
#[schema(as = ProblemCode)]
pub enum Code {
    InvalidSyntax,
    InvalidRequest,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    DestructiveChange,
    Protected,
    PlanChanged,
    InUse,
    ManagedBySource,
    NotCancellable,
    AccountChanged,
    CursorExpired,
    PreconditionFailed,
    TooLarge,
    UnsupportedMediaType,
    InvalidDocument,
    IdempotencyKeyReused,
    CloudRefused,
    RateLimited,
    Internal,
    Unavailable,
}

impl Code {
    pub fn status(self) -> StatusCode {
        match self {
            Self::InvalidSyntax | Self::InvalidRequest => StatusCode::BAD_REQUEST,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            Self::DestructiveChange
            | Self::Protected
            | Self::PlanChanged
            | Self::InUse
            | Self::ManagedBySource
            | Self::NotCancellable
            | Self::AccountChanged => StatusCode::CONFLICT,
            Self::CursorExpired => StatusCode::GONE,
            Self::PreconditionFailed => StatusCode::PRECONDITION_FAILED,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::InvalidDocument | Self::IdempotencyKeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::CloudRefused => StatusCode::FAILED_DEPENDENCY,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

/// The body of every error reply.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub code: Code,
    pub status: u16,
    /// The name of the status.
    pub title: String,
    /// What went wrong, for a person to read.
    pub detail: String,
    /// Every fault in the request's body.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Fault>,
    /// The plan that was refused, in the form that a plan request returns.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub plan: Option<Box<Json>>,
}

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let status = code.status();
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        Self { code, status: status.as_u16(), title, detail: detail.into(), errors: Vec::new(), plan: None }
    }

    /// Reads "there is no KIND `NAME`".
    pub fn not_found(kind: &str, name: impl Display) -> Self {
        Self::new(Code::NotFound, format!("there is no {kind} `{name}`"))
    }

    /// The detail repeats the first fault, for a caller who shows nothing else.
    pub fn with_faults(code: Code, headline: &str, errors: Vec<Fault>) -> Self {
        let mut detail = headline.to_owned();
        if let Some((first, rest)) = errors.split_first() {
            if !first.path.is_empty() {
                detail += &format!(": {}", first.path);
            }
            detail += &format!(": {}", first.message);
            if !rest.is_empty() {
                detail += &format!(" (and {} more in `errors`)", rest.len());
            }
        }
        Self { errors, ..Self::new(code, detail) }
    }

    /// A body that parses and is wrong.
    pub fn invalid(errors: Vec<Fault>) -> Self {
        Self::with_faults(Code::InvalidDocument, "the body is not valid", errors)
    }

    /// A body that is wrong in one place.
    pub fn fault(path: Path, message: impl Into<String>) -> Self {
        Self::invalid(vec![Fault::new(path, message)])
    }

    pub(super) fn database_unavailable() -> Self {
        Self::new(Code::Unavailable, "the database is unavailable; try again shortly")
    }

    /// Logs the cause and keeps it from the caller.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "request failed");
        Self::new(Code::Internal, "the server failed; its log has the cause under this reply's X-Request-Id")
    }

    pub fn with_plan(self, plan: Json) -> Self {
        Self { plan: Some(Box::new(plan)), ..self }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        if !error.is_unavailable() {
            return Self::internal(error);
        }
        tracing::warn!(%error, "the database is unavailable");
        Self::database_unavailable()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.code.status(), axum::Json(&self)).into_response();
        let mut set = |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        set(header::CONTENT_TYPE, MEDIA_TYPE);
        match self.code {
            Code::Unauthenticated => set(header::WWW_AUTHENTICATE, "Bearer"),
            Code::RateLimited | Code::Unavailable => set(header::RETRY_AFTER, "1"),
            _ => None,
        };
        response
    }
}
