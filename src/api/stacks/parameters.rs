//! What the routes of this module share: who is writing, on what terms, and how long they will wait.

use std::time::Duration;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::openapi::path::{Parameter, ParameterIn};
use utoipa::{IntoParams, IntoResponses};
use uuid::Uuid;

use crate::api::idempotency::Idempotency;
use crate::api::{AppState, Authorized, Code, Operator, Preconditions, Problem, Query, Slot};
use crate::engine::{Author, Edit, WriteOptions};
use crate::model::operation::Operation;
use crate::model::stack::Labels;
use crate::plan::Consent;

const LONGEST_WAIT: f64 = 300.0;

/// The answers to a write that starts an operation.
#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the answers")]
pub enum Started {
    /// The operation ended within `wait`. Its `state` says how.
    #[response(status = 200)]
    Ended(Operation),
    /// Accepted and stored. `Location` is the operation.
    #[response(status = 202)]
    Accepted(Operation),
    /// `DestructiveChange`, `Protected` or `PlanChanged`, each with the `plan`; `InUse`; `ManagedBySource`.
    #[response(status = 409)]
    Refused,
    /// `CloudRefused`: a lookup failed.
    #[response(status = 424)]
    LookupFailed,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Seconds to wait for the operation to end.
    #[param(value_type = Option<u32>, maximum = 300)]
    wait: Option<f64>,
}

/// A caller's patience.
pub struct Wait {
    limit: Duration,
    slot: Slot,
}

impl FromRequestParts<AppState> for Wait {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let Query(WaitQuery { wait }) = Query::from_request_parts(parts, state).await?;
        let seconds = Some(wait.unwrap_or_default()).filter(|seconds| (0.0..=LONGEST_WAIT).contains(seconds));
        let seconds = seconds.ok_or_else(|| {
            Problem::new(Code::InvalidRequest, format!("`wait` must be from 0 to {LONGEST_WAIT} seconds"))
        })?;
        let Ok(slot) = Slot::from_request_parts(parts, state).await;
        Ok(Self { limit: Duration::from_secs_f64(seconds), slot })
    }
}

impl Wait {
    /// The operation once it has ended, or as it is when patience runs out or the server begins to drain.
    pub async fn for_operation(&self, state: &AppState, project: &str, id: Uuid) -> Result<Operation, Problem> {
        if !self.limit.is_zero() {
            self.slot.release();
            let ended = tokio::time::timeout(self.limit, state.engine.wait_for(project, id));
            state.shutdown.run_until_cancelled(ended).await;
        }
        Ok(state.engine.operation(project, id).await?)
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query, rename_all = "camelCase")]
pub struct Terms {
    /// A resource that may be deleted, replaced or lose data. Repeat it, or send `*` for any.
    #[serde(default)]
    #[param(required = false)]
    allow_destroy: Vec<String>,
    /// The `digest` of a plan. The write is refused unless it is still that plan.
    plan: Option<String>,
    /// Run the document's lookups again, in place of their pinned results.
    refresh_lookups: Option<bool>,
}

impl Terms {
    pub fn options(self, preconditions: Preconditions) -> WriteOptions {
        let all = self.allow_destroy.iter().any(|name| name == "*");
        WriteOptions {
            consent: Consent { all, names: self.allow_destroy.into_iter().collect() },
            retain: false,
            refresh_lookups: self.refresh_lookups.unwrap_or_default(),
            plan: self.plan,
            preconditions,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Retain {
    /// Forget what would be deleted, and leave it in the cloud.
    #[serde(default)]
    #[param(required = false)]
    pub retain: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LabelQuery {
    /// Only stacks with this label, as `KEY=VALUE`. Repeat it to require several.
    #[serde(default)]
    #[param(required = false)]
    label: Vec<String>,
}

impl LabelQuery {
    pub fn labels(&self) -> Result<Labels, Problem> {
        let pairs =
            self.label.iter().map(|label| label.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())));
        pairs.collect::<Option<_>>().ok_or_else(|| Problem::new(Code::InvalidRequest, "`label` must be `KEY=VALUE`"))
    }
}

/// An operator's request to start an operation.
pub struct Writer {
    state: AppState,
    pub author: Author,
    pub options: WriteOptions,
    wait: Wait,
}

impl FromRequestParts<AppState> for Writer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let access = Authorized::<Operator>::from_request_parts(parts, state).await?;
        let Query(terms) = Query::<Terms>::from_request_parts(parts, state).await?;
        let Ok(Idempotency(idempotency)) = Idempotency::from_request_parts(parts, state).await;
        let Ok(preconditions) = Preconditions::from_request_parts(parts, state).await;
        Ok(Self {
            state: state.clone(),
            author: Author { project: access.project, actor: access.actor, idempotency },
            options: terms.options(preconditions),
            wait: Wait::from_request_parts(parts, state).await?,
        })
    }
}

/// Those that every such request takes. A route that takes [`Terms`] lists them itself.
impl IntoParams for Writer {
    fn into_params(place: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        [WaitQuery::into_params(&place), Preconditions::into_params(&place), Idempotency::into_params(&place)].concat()
    }
}

impl Writer {
    pub async fn write(self, stack: &str, edit: Edit) -> Result<Response, Problem> {
        let accepted = self.state.engine.write(&self.author, stack, &edit, &self.options).await?;
        drop(edit);
        Ok(self.answer(accepted).await)
    }

    /// The write is stored by now, so nothing that goes wrong during the wait may look like a refusal.
    pub async fn answer(self, accepted: Operation) -> Response {
        let project = &self.author.project;
        let location = [(header::LOCATION, format!("/v1/projects/{project}/operations/{}", accepted.id))];
        if self.wait.limit.is_zero() {
            return (StatusCode::ACCEPTED, location, Json(accepted)).into_response();
        }
        let operation = self.wait.for_operation(&self.state, project, accepted.id).await.unwrap_or(accepted);
        let status = if operation.state.has_ended() { StatusCode::OK } else { StatusCode::ACCEPTED };
        (status, location, Json(operation)).into_response()
    }
}
