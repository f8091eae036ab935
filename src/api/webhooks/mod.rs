//! A project's webhooks.

mod deliveries;
pub mod payloads;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use serde::Deserialize;
use url::Url;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::idempotency::Idempotency;
use super::{
    Admin, AppState, Authorized, JsonBody, Page, Paging, Path, Preconditions, Problem, check_name, check_preconditions,
};
use crate::model::event::EventKind;
use crate::model::{self, Fault};
use crate::store::webhooks::{Change, MOST_PER_PROJECT, Receiver, Webhook};
use crate::webhooks::{Settings, new_secret};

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

impl WebhookIn {
    /// Its URL and its patterns of events, or every fault in them.
    fn check(self, settings: &Settings) -> Result<(Url, Vec<String>), Problem> {
        let url = settings.check_url(&self.url).map_err(|reason| Fault::new(model::Path::default().key("url"), reason));
        let events = self.events.unwrap_or_else(|| vec!["*".into()]);
        match (url, faults_in(&events)) {
            (Ok(url), faults) if faults.is_empty() => Ok((url, events.into_iter().unique().collect())),
            (url, faults) => Err(Problem::invalid(url.err().into_iter().chain(faults).collect())),
        }
    }
}

fn faults_in(patterns: &[String]) -> Vec<Fault> {
    let path = model::Path::default().key("events");
    if !(1..=MOST_PATTERNS).contains(&patterns.len()) {
        return vec![Fault::new(path, format!("must list 1 to {MOST_PATTERNS} types; leave it out for every event"))];
    }
    let reasons = patterns.iter().map(|pattern| EventKind::matching(pattern).err());
    reasons.enumerate().filter_map(|(index, reason)| Some(Fault::new(path.clone().index(index), reason?))).collect()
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
    access: Authorized<Admin>,
    Path((_project, name)): Path<(String, String)>,
    preconditions: Preconditions,
    idempotency: Idempotency,
    JsonBody(body): JsonBody<WebhookIn>,
) -> Result<Response, Problem> {
    check_name("webhook", &name)?;
    let (url, events) = body.check(&state.webhooks)?;

    let mut change = begin_change(&state, &access.project, &name).await?;
    let before = change.etag_before();
    check_preconditions(&preconditions, before.as_deref())?;
    let Some(webhook) = change.put(Receiver { url, secret: new_secret() }, events).await? else {
        return Err(Problem::fault(
            model::Path::default(),
            format!("a project has at most {MOST_PER_PROJECT} webhooks"),
        ));
    };
    let status = if before.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    change.commit(idempotency.receipt(&access.actor, status, &webhook)).await?;
    Ok(reply(status, webhook))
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
    Ok(reply(StatusCode::OK, webhook.ok_or_else(|| Problem::not_found("webhook", name))?))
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
async fn delete_webhook(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    Path((_project, name)): Path<(String, String)>,
    preconditions: Preconditions,
    idempotency: Idempotency,
) -> Result<StatusCode, Problem> {
    let mut change = begin_change(&state, &access.project, &name).await?;
    let etag = change.etag_before().ok_or_else(|| Problem::not_found("webhook", &name))?;
    check_preconditions(&preconditions, Some(&etag))?;
    change.delete().await?;
    change.commit(idempotency.receipt(&access.actor, StatusCode::NO_CONTENT, &())).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn begin_change<'a>(state: &'a AppState, project: &'a str, name: &'a str) -> Result<Change<'a>, Problem> {
    state.store.change_webhook(project, name).await?.ok_or_else(|| Problem::not_found("project", project))
}

fn reply(status: StatusCode, webhook: Webhook) -> Response {
    (status, [(header::ETAG, webhook.etag())], Json(webhook)).into_response()
}
