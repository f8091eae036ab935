//! Projects.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::idempotency::Idempotency;
use super::{
    AppState, Authenticated, Authorized, Code, JsonBody, Page, Paging, Path, Preconditions, Problem, ServerAdmin,
    Viewer, check_name, check_preconditions,
};
use crate::model::access::Role;
use crate::store::projects::{Deletion, Project};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_projects)).routes(routes!(put_project, get_project, delete_project))
}

/// A project has no settings: send `{}`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ProjectIn {}

/// A project, and the token's role in it.
#[derive(Serialize, ToSchema)]
struct Membership {
    #[serde(flatten)]
    project: Project,
    role: Role,
}

fn etag(project: &Project) -> String {
    format!("\"{}\"", project.created_at.timestamp_micros())
}

fn reply(project: Project) -> impl IntoResponse {
    ([(header::ETAG, etag(&project))], Json(project))
}

/// List the projects that the token has a role in
#[utoipa::path(get, path = "/v1/projects", tag = "projects", params(Paging),
    responses((status = 200, description = "Projects, by name", body = Page<Membership>)))]
async fn list_projects(
    State(state): State<AppState>,
    Authenticated(caller): Authenticated,
    paging: Paging,
) -> Result<Json<Page<Membership>>, Problem> {
    let among = (!caller.server_admin).then(|| caller.roles.keys().map(String::as_str).collect());
    let projects = state.store.projects(among, paging.after()?, paging.fetch()).await?;
    let with_role = |project: Project| Some(Membership { role: caller.role_in(&project.name)?, project });
    Ok(Json(paging.page(projects.into_iter().filter_map(with_role).collect(), |item| item.project.name.clone())))
}

/// Create a project
///
/// Needs the server admin.
#[utoipa::path(put, path = "/v1/projects/{project}", tag = "projects", params(Preconditions, Idempotency),
    request_body = ProjectIn,
    responses(
        (status = 201, description = "Created", body = Project),
        (status = 200, description = "It already exists", body = Project),
    ))]
async fn put_project(
    State(state): State<AppState>,
    admin: ServerAdmin,
    Path(project): Path<String>,
    preconditions: Preconditions,
    idempotency: Idempotency,
    _: JsonBody<ProjectIn>,
) -> Result<impl IntoResponse, Problem> {
    check_name("project", &project)?;
    loop {
        let existing = state.store.project(&project).await?;
        check_preconditions(&preconditions, existing.as_ref().map(etag).as_deref())?;
        if let Some(existing) = existing {
            return Ok((StatusCode::OK, reply(existing)));
        }
        let new = Project::new(&project);
        let receipt = idempotency.receipt(&admin.actor, StatusCode::CREATED, &new);
        if state.store.create_project(&new, receipt).await? {
            return Ok((StatusCode::CREATED, reply(new)));
        }
    }
}

/// Read a project
#[utoipa::path(get, path = "/v1/projects/{project}", tag = "projects",
    responses((status = 200, description = "The project", body = Project)))]
async fn get_project(State(state): State<AppState>, access: Authorized<Viewer>) -> Result<impl IntoResponse, Problem> {
    let project = state.store.project(&access.project).await?;
    project.map(reply).ok_or_else(|| Problem::not_found("project", access.project))
}

/// Delete a project
///
/// Needs the server admin. The project's connections, tokens, webhooks and events go with it.
#[utoipa::path(delete, path = "/v1/projects/{project}", tag = "projects", params(Preconditions, Idempotency),
    responses(
        (status = 204, description = "Deleted"),
        (status = 409, description = "`InUse`: the project holds stacks", body = Problem),
    ))]
async fn delete_project(
    State(state): State<AppState>,
    admin: ServerAdmin,
    Path(project): Path<String>,
    preconditions: Preconditions,
    idempotency: Idempotency,
) -> Result<StatusCode, Problem> {
    let missing = || Problem::not_found("project", &project);
    let existing = state.store.project(&project).await?.ok_or_else(missing)?;
    check_preconditions(&preconditions, Some(&etag(&existing)))?;
    let receipt = idempotency.receipt(&admin.actor, StatusCode::NO_CONTENT, &());
    match state.store.delete_project(&existing, receipt).await? {
        Deletion::Missing => Err(missing()),
        Deletion::HoldsStacks => Err(Problem::new(Code::InUse, "the project holds stacks; delete those first")),
        Deletion::Done => {
            state.auth.forget();
            // The project's own events are gone, so the log is the only record.
            tracing::info!(project, actor = admin.actor, "project deleted");
            Ok(StatusCode::NO_CONTENT)
        }
    }
}
