//! A webhook's delivery log, and retries by hand.

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::api::idempotency::Idempotency;
use crate::api::{Admin, AppState, Authorized, Page, Paging, Path, Problem, Query};
use crate::store::webhooks::deliveries::{Delivery, DeliveryState, Retried};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(retry_failed_deliveries))
        .routes(routes!(retry_delivery))
}

/// The ID of the route's webhook, for an admin of its project.
struct WebhookId(Uuid);

impl FromRequestParts<AppState> for WebhookId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }

        let access = Authorized::<Admin>::from_request_parts(parts, state).await?;
        let Path(Named { name }) = Path::from_request_parts(parts, state).await?;
        let id = state.store.webhook_id(&access.project, &name).await?;
        id.map(Self).ok_or_else(|| Problem::not_found("webhook", name))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Selection {
    /// Only deliveries in this state.
    state: Option<DeliveryState>,
}

/// List a webhook's deliveries
#[utoipa::path(get, path = "/v1/projects/{project}/webhooks/{name}/deliveries", tag = "webhooks",
    params(Paging, Selection),
    responses((status = 200, description = "Deliveries, newest first", body = Page<Delivery>)))]
async fn list_deliveries(
    State(state): State<AppState>,
    WebhookId(webhook): WebhookId,
    paging: Paging,
    Query(selection): Query<Selection>,
) -> Result<Json<Page<Delivery>>, Problem> {
    let deliveries = state.store.deliveries(webhook, selection.state, paging.after()?, paging.fetch()).await?;
    Ok(Json(paging.page(deliveries, |delivery| delivery.id)))
}

/// Send every failed delivery again
#[utoipa::path(post, path = "/v1/projects/{project}/webhooks/{name}/deliveries/retry", tag = "webhooks",
    params(Idempotency), responses((status = 202, description = "They are pending again", body = Retried)))]
async fn retry_failed_deliveries(
    State(state): State<AppState>,
    WebhookId(webhook): WebhookId,
    Idempotency(key): Idempotency,
) -> Result<(StatusCode, Json<Retried>), Problem> {
    let retried = state.store.retry_deliveries(webhook, None, key).await?;
    Ok((StatusCode::ACCEPTED, Json(retried.unwrap_or(Retried { retried: 0 }))))
}

/// Send one delivery again
///
/// Whatever its state, it is sent now, and its retry schedule starts over.
#[utoipa::path(post, path = "/v1/projects/{project}/webhooks/{name}/deliveries/{id}/retry", tag = "webhooks",
    params(Idempotency), responses((status = 202, description = "It is pending again", body = Retried)))]
async fn retry_delivery(
    State(state): State<AppState>,
    WebhookId(webhook): WebhookId,
    Path((_project, _name, id)): Path<(String, String, String)>,
    Idempotency(key): Idempotency,
) -> Result<(StatusCode, Json<Retried>), Problem> {
    let missing = || Problem::not_found("delivery", &id);
    let retried = state.store.retry_deliveries(webhook, Some(id.parse().map_err(|_| missing())?), key).await?;
    Ok((StatusCode::ACCEPTED, Json(retried.ok_or_else(missing)?)))
}
