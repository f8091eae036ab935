//! Stacks, their resources and revisions, and the operations that change them.

mod body;
mod names;
mod operations;
mod parameters;
mod resources;
mod revisions;
mod whole;

use axum::http::{HeaderName, header};
use serde_json::json;
use utoipa_axum::router::OpenApiRouter;

use super::{AppState, Code, Problem};
use crate::engine::Error;

pub fn routes() -> OpenApiRouter<AppState> {
    whole::routes().merge(revisions::routes()).merge(resources::routes()).merge(operations::routes())
}

type Tagged<T> = ([(HeaderName, String); 1], axum::Json<T>);

fn tagged<T>(etag: &str, body: T) -> Tagged<T> {
    ([(header::ETAG, format!("\"{etag}\""))], axum::Json(body))
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let detail = error.to_string();
        let problem = |code| Problem::new(code, &detail);
        match error {
            Error::NotFound(..) => problem(Code::NotFound),
            Error::Syntax(faults) => Problem::with_faults(Code::InvalidSyntax, &detail, faults),
            Error::Invalid(faults) => Problem::with_faults(Code::InvalidDocument, &detail, faults),
            Error::PreconditionFailed => problem(Code::PreconditionFailed),
            Error::PlanChanged(plan) => problem(Code::PlanChanged).with_plan(json!(plan)),
            Error::Destructive(_, plan) => problem(Code::DestructiveChange).with_plan(json!(plan)),
            Error::Protected(_, plan) => problem(Code::Protected).with_plan(json!(plan)),
            Error::InUse(_) => problem(Code::InUse),
            Error::ManagedBySource => problem(Code::ManagedBySource),
            Error::NotCancellable => problem(Code::NotCancellable),
            Error::AccountChanged => problem(Code::AccountChanged),
            Error::IdempotencyKeyReused => problem(Code::IdempotencyKeyReused),
            Error::Contended => problem(Code::Unavailable),
            Error::Cloud(_) => problem(Code::CloudRefused),
            Error::Store(error) => error.into(),
        }
    }
}
