//! A stack's history, and the way back.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::names::{RevisionName, StackName};
use super::parameters::{Started, Terms, Writer};
use crate::api::{AppState, Authorized, JsonBody, Page, Paging, Problem, Viewer};
use crate::engine::Edit;
use crate::model::stack::Revision;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_revisions)).routes(routes!(get_revision)).routes(routes!(roll_back))
}

/// List a stack's revisions
#[utoipa::path(get, path = "/v1/projects/{project}/stacks/{stack}/revisions", tag = "stacks", params(Paging),
    responses((status = 200, description = "Revisions, newest first", body = Page<Revision>)))]
async fn list_revisions(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    StackName(stack): StackName,
    paging: Paging,
) -> Result<Json<Page<Revision>>, Problem> {
    let from = paging.after::<i32>()?.map_or(i32::MAX, |seen| seen.saturating_sub(1));
    let head = state.engine.head(&access.project, &stack).await?;
    let revisions = state.engine.stacks.revisions(head.row.id, from, paging.fetch()).await?;
    Ok(Json(paging.page(revisions, |revision| revision.revision)))
}

/// Get a revision, with its document
#[utoipa::path(get, path = "/v1/projects/{project}/stacks/{stack}/revisions/{revision}", tag = "stacks",
    params(("revision" = i32, Path, minimum = 1)),
    responses((status = 200, description = "The revision", body = Revision)))]
async fn get_revision(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    RevisionName(stack, number): RevisionName,
) -> Result<Json<Revision>, Problem> {
    Ok(Json(state.engine.revision(&access.project, &stack, number).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rollback {
    #[schema(minimum = 1, example = 1)]
    revision: i32,
}

/// Roll back
///
/// Applies an earlier revision, with its secrets and its lookups' results, as a new one.
#[utoipa::path(post, path = "/v1/projects/{project}/stacks/{stack}/rollback", tag = "stacks", params(Writer, Terms),
    request_body = Rollback, responses(Started))]
async fn roll_back(
    writer: Writer,
    StackName(stack): StackName,
    JsonBody(Rollback { revision }): JsonBody<Rollback>,
) -> Result<Response, Problem> {
    writer.write(&stack, Edit::Rollback { revision }).await
}
