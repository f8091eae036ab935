//! Operations: watching them, and stopping them.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::names::OperationId;
use super::parameters::{Wait, WaitQuery, Writer};
use crate::api::idempotency::Idempotency;
use crate::api::{AppState, Authorized, Page, Paging, Problem, Query, Viewer};
use crate::model::operation::Operation;
use crate::store::stacks::OperationFilter;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_operations))
        .routes(routes!(get_operation))
        .routes(routes!(cancel_operation))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only this stack's.
    stack: Option<String>,
    /// With `true`, only those that have not ended.
    active: Option<bool>,
}

/// List operations
#[utoipa::path(get, path = "/v1/projects/{project}/operations", tag = "operations", params(Paging, Filter),
    responses((status = 200, description = "Operations without their steps, newest first", body = Page<Operation>)))]
async fn list_operations(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    paging: Paging,
    Query(Filter { stack, active }): Query<Filter>,
) -> Result<Json<Page<Operation>>, Problem> {
    let filter = OperationFilter { stack: stack.as_deref(), active: active.unwrap_or_default() };
    let operations = state.engine.stacks.operations(&access.project, &filter, paging.after()?, paging.fetch()).await?;
    Ok(Json(paging.page(operations, |operation| operation.id)))
}

/// Get an operation
///
/// With `wait`, it answers as soon as the operation ends.
#[utoipa::path(get, path = "/v1/projects/{project}/operations/{id}", tag = "operations",
    params(("id" = Uuid, Path), WaitQuery),
    responses((status = 200, description = "The operation", body = Operation)))]
async fn get_operation(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    OperationId(id): OperationId,
    wait: Wait,
) -> Result<Json<Operation>, Problem> {
    Ok(Json(wait.for_operation(&state, &access.project, id).await?))
}

/// Cancel an operation
///
/// Nothing new is started. A cloud write that is under way is seen through and recorded, so the operation may take a
/// while to end.
#[utoipa::path(post, path = "/v1/projects/{project}/operations/{id}/cancel", tag = "operations",
    params(("id" = Uuid, Path), WaitQuery, Idempotency),
    responses(
        (status = 200, description = "The operation ended within `wait`", body = Operation),
        (status = 202, description = "The operation is being cancelled", body = Operation),
        (status = 409, description = "`NotCancellable`: it has ended already"),
    ))]
async fn cancel_operation(
    State(state): State<AppState>,
    writer: Writer,
    OperationId(id): OperationId,
) -> Result<Response, Problem> {
    let operation = state.engine.cancel(&writer.author, id).await?;
    Ok(writer.answer(operation).await)
}
