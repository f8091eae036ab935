//! A project's connections. The only call to a cloud is the one that asks Alibaba Cloud whose key a PUT holds.

mod body;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::idempotency::Idempotency;
use super::{
    Admin, AppState, Authorized, Code, Page, Paging, Path, Preconditions, Problem, check_name, check_preconditions,
};
use crate::clouds;
use crate::model;
use crate::model::connection::Connection;
use body::ConnectionBody;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_connections)).routes(routes!(
        put_connection,
        get_connection,
        delete_connection
    ))
}

fn etag(state: &AppState, connection: &Connection) -> String {
    let digest = state.store.digest(json!(connection.settings).to_string().as_bytes());
    format!("\"{}\"", hex::encode(&digest[..12]))
}

fn reply(state: &AppState, status: StatusCode, connection: Connection) -> Response {
    (status, [(header::ETAG, etag(state, &connection))], Json(ConnectionBody::masked(connection))).into_response()
}

/// List connections
#[utoipa::path(get, path = "/v1/projects/{project}/connections", tag = "connections", params(Paging),
    responses((status = 200, description = "Connections, by name", body = Page<ConnectionBody>)))]
async fn list_connections(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    paging: Paging,
) -> Result<Json<Page<ConnectionBody>>, Problem> {
    let after: String = paging.after()?.unwrap_or_default();
    let all = state.store.connections(&access.project).await?;
    let rest = all.iter().filter(|connection| connection.name > after).take(paging.limit() + 1).cloned().collect();
    Ok(Json(paging.page(rest, |connection| connection.name.clone()).map(ConnectionBody::masked)))
}

/// Read a connection
#[utoipa::path(get, path = "/v1/projects/{project}/connections/{name}", tag = "connections",
    responses((status = 200, description = "The connection, with its credentials masked", body = ConnectionBody)))]
async fn get_connection(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    Path((_project, name)): Path<(String, String)>,
) -> Result<Response, Problem> {
    let connection = state.store.connection(&access.project, &name).await?;
    Ok(reply(&state, StatusCode::OK, connection.ok_or_else(|| Problem::not_found("connection", name))?))
}

/// Create or replace a connection
///
/// Resources use the connection named after their cloud (`azure`, `gcp` or `alicloud`) unless they name another. Only
/// the server admin may set `endpoints`, or have a connection use the server's own identity.
#[utoipa::path(put, path = "/v1/projects/{project}/connections/{name}", tag = "connections",
    params(Preconditions, Idempotency),
    request_body = ConnectionBody,
    responses(
        (status = 201, description = "Created", body = ConnectionBody),
        (status = 200, description = "Replaced", body = ConnectionBody),
        (status = 409, description = "`AccountChanged`: resources use it in another account", body = Problem),
        (status = 424, description = "`CloudRefused`: Alibaba Cloud did not say whose key it is", body = Problem),
    ))]
async fn put_connection(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    Path((_project, name)): Path<(String, String)>,
    preconditions: Preconditions,
    idempotency: Idempotency,
    body: ConnectionBody,
) -> Result<Response, Problem> {
    check_name("connection", &name)?;
    if body.name.as_ref().is_some_and(|sent| *sent != name) {
        return Err(Problem::fault(model::Path::default().key("name"), "differs from the name in the path"));
    }
    // Another round follows only when a concurrent write has won.
    while state.store.project(&access.project).await?.is_some() {
        let old = state.store.connection(&access.project, &name).await?;
        check_preconditions(&preconditions, old.as_ref().map(|old| etag(&state, old)).as_deref())?;

        let settings = body.unmasked(old.as_ref())?;
        let faults = clouds::check_settings(&settings);
        if !faults.is_empty() {
            return Err(Problem::invalid(faults));
        }
        if let Some(field) = settings.privileged_field().filter(|_| !access.server_admin) {
            return Err(Problem::new(Code::Forbidden, format!("only the server admin may choose `{field}`")));
        }

        let new = state.engine.identify(&name, settings).await?;
        let status = if old.is_some() { StatusCode::OK } else { StatusCode::CREATED };
        let receipt = idempotency.receipt(&access.actor, status, &ConnectionBody::masked(new.clone()));
        if state.engine.swap_connection(&access.project, old.as_ref(), Some(&new), receipt).await? {
            return Ok(reply(&state, status, new));
        }
    }
    Err(Problem::not_found("project", access.project))
}

/// Delete a connection
#[utoipa::path(delete, path = "/v1/projects/{project}/connections/{name}", tag = "connections",
    params(Preconditions, Idempotency),
    responses(
        (status = 204, description = "Deleted"),
        (status = 409, description = "`InUse`: resources use it", body = Problem),
    ))]
async fn delete_connection(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    Path((_project, name)): Path<(String, String)>,
    preconditions: Preconditions,
    idempotency: Idempotency,
) -> Result<StatusCode, Problem> {
    while let Some(old) = state.store.connection(&access.project, &name).await? {
        check_preconditions(&preconditions, Some(&etag(&state, &old)))?;
        let receipt = idempotency.receipt(&access.actor, StatusCode::NO_CONTENT, &());
        if state.engine.swap_connection(&access.project, Some(&old), None, receipt).await? {
            return Ok(StatusCode::NO_CONTENT);
        }
    }
    Err(Problem::not_found("connection", name))
}
