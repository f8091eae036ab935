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
use crate::model::Fault;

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
        let faulty = |code, faults: Vec<Fault>| Problem::new(code, summary(&detail, &faults)).with_errors(faults);
        match error {
            Error::NotFound(..) => problem(Code::NotFound),
            Error::Syntax(faults) => faulty(Code::InvalidSyntax, faults),
            Error::Invalid(faults) => faulty(Code::InvalidDocument, faults),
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

/// Enough for a caller who shows only `detail`.
fn summary(headline: &str, faults: &[Fault]) -> String {
    let Some((first, rest)) = faults.split_first() else { return headline.to_owned() };
    let place = if first.path.is_empty() { String::new() } else { format!("{}: ", first.path) };
    let more = if rest.is_empty() { String::new() } else { format!(" (and {} more)", rest.len()) };
    format!("{headline}: {place}{}{more}", first.message)
}
