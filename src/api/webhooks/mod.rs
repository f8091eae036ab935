//! A project's webhooks.

mod deliveries;
pub mod payloads;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::idempotency::Idempotency;
use super::{Admin, AppState, Authorized, Code, JsonBody, Page, Paging, Path, Preconditions, Problem, check_name};
use crate::model::event::EventKind;
use crate::model::{self, Fault};
use crate::store::webhooks::{Change, MOST_PER_PROJECT, Receiver, Refusal, Webhook};
use crate::webhooks::new_secret;

const MOST_PATTERNS: usize = 50;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_webhooks))
        .routes(routes!(put_webhook, get_webhook, delete_webhook))
        .merge(deliveries::routes())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WebhookIn {
    /// Where events are posted: a public address, or one that the server allows.
    #[schema(format = "uri", max_length = 2048, example = "https://portal.example.com/hooks/fleetplane")]
    url: String,
    /// The types of event to send. `operation.*` stands for a group, and `*`, the default, for all.
    #[schema(min_items = 1, max_items = 50, example = json!(["operation.succeeded", "operation.failed"]))]
    events: Option<Vec<String>>,
}

impl FromRequestParts<AppState> for Change {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let Authorized::<Admin> { project, actor, .. } = Authorized::from_request_parts(parts, state).await?;
        let Path((_project, name)) = Path::<(String, String)>::from_request_parts(parts, state).await?;
        let Ok(preconditions) = Preconditions::from_request_parts(parts, state).await;
        let Ok(Idempotency(key)) = Idempotency::from_request_parts(parts, state).await;
        Ok(Self { project, name, actor, preconditions, key })
    }
}

/// Create or change a webhook
///
/// It is sent the events that happen from now on. A change keeps the secret, and applies to pending deliveries too.
#[utoipa::path(put, path = "/v1/projects/{project}/webhooks/{name}", tag = "webhooks",
    params(Preconditions, Idempotency), request_body = WebhookIn,
    responses(
        (status = 200, description = "Changed", body = Webhook, headers(("ETag" = String))),
        (status = 201, description = "Created. This reply alone holds the secret.", body = Webhook, headers(("ETag" = String)))))]
async fn put_webhook(
    State(state): State<AppState>,
    change: Change,
    JsonBody(body): JsonBody<WebhookIn>,
) -> Result<Response, Problem> {
    check_name("webhook", &change.name)?;
    let events = body.events.unwrap_or_else(|| vec!["*".into()]);
    let url = match (state.webhooks.check_url(&body.url), faults_in(&events)) {
        (Ok(url), faults) if faults.is_empty() => url,
        (url, faults) => {
            let in_url = url.err().map(|reason| Fault::new(model::Path::default().key("url"), reason));
            return Err(Problem::invalid(in_url.into_iter().chain(faults).collect()));
        }
    };

    let name = change.name.clone();
    let receiver = Receiver { url, secret: new_secret() };
    let written = state.store.put_webhook(change, receiver, events.into_iter().unique().collect()).await?;
    Ok(reply(written.map_err(|refusal| refused(refusal, &name))?))
}

fn faults_in(patterns: &[String]) -> Vec<Fault> {
    let path = model::Path::default().key("events");
    if !(1..=MOST_PATTERNS).contains(&patterns.len()) {
        return vec![Fault::new(path, format!("must list 1 to {MOST_PATTERNS} types; leave it out for every event"))];
    }
    let reasons = patterns.iter().map(|pattern| EventKind::matching(pattern).err());
    reasons.enumerate().filter_map(|(index, reason)| Some(Fault::new(path.clone().index(index), reason?))).collect()
}

/// Read a webhook
#[utoipa::path(get, path = "/v1/projects/{project}/webhooks/{name}", tag = "webhooks",
    responses((status = 200, description = "The webhook, less its secret", body = Webhook, headers(("ETag" = String)))))]
async fn get_webhook(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    Path((_project, name)): Path<(String, String)>,
) -> Result<Response, Problem> {
    let webhook = state.store.webhook(&access.project, &name).await?;
    webhook.map(reply).ok_or_else(|| refused(Refusal::Missing, &name))
}

/// List webhooks
#[utoipa::path(get, path = "/v1/projects/{project}/webhooks", tag = "webhooks", params(Paging),
    responses((status = 200, description = "Webhooks, by name", body = Page<Webhook>)))]
async fn list_webhooks(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    paging: Paging,
) -> Result<Json<Page<Webhook>>, Problem> {
    let webhooks = state.store.webhooks(&access.project, paging.after()?, paging.fetch()).await?;
    Ok(Json(paging.page(webhooks, |webhook| webhook.name.clone())))
}

/// Delete a webhook
///
/// Its deliveries go with it, sent or not.
#[utoipa::path(delete, path = "/v1/projects/{project}/webhooks/{name}", tag = "webhooks",
    params(Preconditions, Idempotency), responses((status = 204, description = "Deleted")))]
async fn delete_webhook(State(state): State<AppState>, change: Change) -> Result<StatusCode, Problem> {
    let name = change.name.clone();
    state.store.delete_webhook(change).await?.map_err(|refusal| refused(refusal, &name))?;
    Ok(StatusCode::NO_CONTENT)
}

fn reply(webhook: Webhook) -> Response {
    let status = if webhook.secret.is_some() { StatusCode::CREATED } else { StatusCode::OK };
    (status, [(header::ETAG, webhook.etag())], Json(webhook)).into_response()
}

fn refused(refusal: Refusal, name: &str) -> Problem {
    match refusal {
        Refusal::Missing => Problem::not_found("webhook", name),
        Refusal::PreconditionFailed => Problem::new(
            Code::PreconditionFailed,
            format!("webhook `{name}` is not as the request's condition expects"),
        ),
        Refusal::TooMany => {
            let message = format!("a project has at most {MOST_PER_PROJECT} webhooks");
            Problem::invalid(vec![Fault::new(model::Path::default(), message)])
        }
    }
}
