//! A stack as a whole.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures::future::try_join_all;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::body::{DocumentBody, DocumentFiles};
use super::names::StackName;
use super::parameters::{LabelQuery, Retain, Started, Terms, Writer};
use super::{Tagged, tagged};
use crate::api::idempotency::Idempotency;
use crate::api::{
    AppState, Authorized, JsonBody, Operator, Page, Paging, Preconditions, Problem, Query, Viewer, check_name,
    media_type,
};
use crate::engine::{Author, Edit, SettingsChange};
use crate::model::access::Role;
use crate::model::stack::{DriftPolicy, Plan, Stack};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_stacks))
        .routes(routes!(get_stack, put_stack, patch_stack, delete_stack))
        .routes(routes!(plan_stack))
        .routes(routes!(refresh_stack))
}

/// List stacks
#[utoipa::path(get, path = "/v1/projects/{project}/stacks", tag = "stacks", params(Paging, LabelQuery),
    responses((status = 200, description = "Stacks, by name", body = Page<Stack>)))]
async fn list_stacks(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    paging: Paging,
    Query(filter): Query<LabelQuery>,
) -> Result<Json<Page<Stack>>, Problem> {
    let heads = state.engine.stacks.heads(&access.project, &filter.labels()?, paging.after()?, paging.fetch()).await?;
    let Page { items, next_cursor } = paging.page(heads, |head| head.row.name.clone());
    let items = try_join_all(items.into_iter().map(|head| state.engine.show_stack(&access.project, head))).await?;
    Ok(Json(Page { items, next_cursor }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Reveal {
    /// Show secret outputs. It takes an admin, and raises a `stack.revealed` event.
    #[serde(default)]
    #[param(required = false)]
    reveal: bool,
}

/// Get a stack
#[utoipa::path(get, path = "/v1/projects/{project}/stacks/{stack}", tag = "stacks", params(Reveal),
    responses((status = 200, description = "The stack", body = Stack, headers(("ETag" = String)))))]
async fn get_stack(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    StackName(name): StackName,
    Query(Reveal { reveal }): Query<Reveal>,
) -> Result<Tagged<Stack>, Problem> {
    access.require(if reveal { Role::Admin } else { Role::Viewer })?;
    let head = state.engine.head(&access.project, &name).await?;
    let etag = head.row.etag();
    let stack = if reveal {
        state.engine.reveal_stack(&access.project, &access.actor, head).await?
    } else {
        state.engine.show_stack(&access.project, head).await?
    };
    Ok(tagged(&etag, stack))
}

/// Apply a document
///
/// Makes the stack hold exactly these resources. Sending the same document again repairs drift and retries failures.
#[utoipa::path(put, path = "/v1/projects/{project}/stacks/{stack}", tag = "stacks", params(Writer, Terms, Retain),
    request_body(description = "Also taken: YAML as `application/yaml`, and one Terraform file as `application/hcl`.", content(
        (ref("#/components/schemas/StackDocument") = "application/json"),
        (DocumentFiles = "multipart/form-data"),
    )),
    responses(Started))]
async fn put_stack(
    mut writer: Writer,
    StackName(name): StackName,
    Query(Retain { retain }): Query<Retain>,
    DocumentBody(document): DocumentBody,
) -> Result<Response, Problem> {
    check_name("stack", &name)?;
    writer.options.retain = retain;
    writer.write(&name, document).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct StackSettings {
    /// Takes the place of the stack's labels. As `application/merge-patch+json` it is merged into them, and a null
    /// removes one.
    #[schema(example = json!({"team": "platform"}))]
    labels: Option<HashMap<String, Option<String>>>,
    drift_policy: Option<DriftPolicy>,
}

/// Set a stack's labels or drift policy
#[utoipa::path(patch, path = "/v1/projects/{project}/stacks/{stack}", tag = "stacks",
    params(Preconditions, Idempotency), request_body = StackSettings,
    responses((status = 200, description = "The stack", body = Stack, headers(("ETag" = String)))))]
async fn patch_stack(
    State(state): State<AppState>,
    access: Authorized<Operator>,
    StackName(name): StackName,
    preconditions: Preconditions,
    Idempotency(idempotency): Idempotency,
    headers: HeaderMap,
    JsonBody(StackSettings { labels, drift_policy }): JsonBody<StackSettings>,
) -> Result<Tagged<Stack>, Problem> {
    let merges_labels = media_type(&headers) == "application/merge-patch+json";
    let author = Author { project: access.project, actor: access.actor, idempotency };
    let change = SettingsChange { labels, merges_labels, drift_policy, preconditions };
    let head = state.engine.change_settings(&author, &name, &change).await?;
    Ok(tagged(&head.row.etag(), state.engine.show_stack(&author.project, head).await?))
}

/// Destroy a stack
///
/// Deletes every resource, and then the stack with its revisions. The request is its own consent.
#[utoipa::path(
    delete,
    path = "/v1/projects/{project}/stacks/{stack}",
    tag = "stacks",
    params(Writer, Retain, Terms),
    responses(Started)
)]
async fn delete_stack(
    mut writer: Writer,
    StackName(name): StackName,
    Query(Retain { retain }): Query<Retain>,
) -> Result<Response, Problem> {
    writer.options.retain = retain;
    writer.write(&name, Edit::Destroy).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PlanQuery {
    /// With `false`, compare with what was last applied, and do not read the cloud.
    #[param(default = true)]
    refresh: Option<bool>,
}

/// Plan a document
///
/// Says what applying it would change. It stores nothing, and the stack need not exist.
#[utoipa::path(post, path = "/v1/projects/{project}/stacks/{stack}/plan", tag = "stacks", params(PlanQuery, Terms),
    request_body(description = "Also taken: YAML as `application/yaml`, and one Terraform file as `application/hcl`.", content(
        (ref("#/components/schemas/StackDocument") = "application/json"),
        (DocumentFiles = "multipart/form-data"),
    )),
    responses(
        (status = 200, description = "The plan", body = Plan),
        (status = 409, description = "`InUse`: the changes cannot be made in any order"),
        (status = 424, description = "`CloudRefused`: the cloud could not be read"),
    ))]
async fn plan_stack(
    State(state): State<AppState>,
    access: Authorized<Operator>,
    StackName(name): StackName,
    Query(PlanQuery { refresh }): Query<PlanQuery>,
    Query(terms): Query<Terms>,
    DocumentBody(document): DocumentBody,
) -> Result<Json<Plan>, Problem> {
    check_name("stack", &name)?;
    let options = terms.options(Preconditions::default());
    Ok(Json(state.engine.preview(&access.project, &name, &document, &options, refresh.unwrap_or(true)).await?))
}

/// Check for drift now
///
/// Reads every resource that is at rest. Under the policy `correct` it also undoes what it safely can.
#[utoipa::path(
    post,
    path = "/v1/projects/{project}/stacks/{stack}/refresh",
    tag = "stacks",
    params(Writer),
    responses(Started)
)]
async fn refresh_stack(
    State(state): State<AppState>,
    writer: Writer,
    StackName(name): StackName,
) -> Result<Response, Problem> {
    let accepted = state.engine.refresh(&writer.author, &name, &writer.options.preconditions).await?;
    Ok(writer.answer(accepted).await)
}
