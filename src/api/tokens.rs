//! A project's tokens.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::idempotency::Idempotency;
use super::{Admin, AppState, Authorized, JsonBody, Page, Paging, Path, Problem, auth};
use crate::model::access::Role;
use crate::model::{self, Fault};
use crate::store::tokens::Token;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(create_token, list_tokens)).routes(routes!(revoke_token))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TokenIn {
    role: Role,
    /// Events name the token's holder as `token:NAME`.
    #[schema(min_length = 1, max_length = 100, example = "portal")]
    name: String,
    /// 90 days when absent; at most 10 years.
    #[schema(minimum = 1, maximum = 315_360_000)]
    expires_in_seconds: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct NewToken {
    #[serde(flatten)]
    record: Token,
    /// The bearer token. It is shown this once.
    token: String,
}

/// Create a token
#[utoipa::path(post, path = "/v1/projects/{project}/tokens", tag = "tokens", params(Idempotency),
    request_body = TokenIn,
    responses((status = 201, description = "Created", body = NewToken)))]
async fn create_token(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    idempotency: Idempotency,
    JsonBody(body): JsonBody<TokenIn>,
) -> Result<(StatusCode, Json<NewToken>), Problem> {
    let lifetime = body.expires_in_seconds.map_or(Token::DEFAULT_LIFETIME, Duration::from_secs);
    let faults = [("name", Token::check_name(&body.name)), ("expiresInSeconds", Token::check_lifetime(lifetime))];
    let faults: Vec<_> = faults
        .into_iter()
        .filter_map(|(field, checked)| Some(Fault::new(model::Path::default().key(field), checked.err()?)))
        .collect();
    if !faults.is_empty() {
        return Err(Problem::invalid(faults));
    }

    let record = Token::new(Some(access.project.clone()), body.name, body.role, lifetime, access.actor.clone());
    let token = auth::sign(&state.store, &record).map_err(Problem::internal)?;
    let new = NewToken { record, token };
    let receipt = idempotency.receipt(&access.actor, StatusCode::CREATED, &new);
    if !state.store.create_token(&new.record, receipt).await? {
        return Err(Problem::not_found("project", access.project));
    }
    Ok((StatusCode::CREATED, Json(new)))
}

/// List the tokens that are in force
#[utoipa::path(get, path = "/v1/projects/{project}/tokens", tag = "tokens", params(Paging),
    responses((status = 200, description = "Tokens, oldest first", body = Page<Token>)))]
async fn list_tokens(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    paging: Paging,
) -> Result<Json<Page<Token>>, Problem> {
    let tokens = state.store.tokens(Some(&access.project), paging.after()?, paging.fetch()).await?;
    Ok(Json(paging.page(tokens, |token| token.id)))
}

/// Revoke a token
///
/// Every server refuses it within 2 seconds.
#[utoipa::path(delete, path = "/v1/projects/{project}/tokens/{id}", tag = "tokens", params(Idempotency),
    responses((status = 204, description = "Revoked")))]
async fn revoke_token(
    State(state): State<AppState>,
    access: Authorized<Admin>,
    Path((_project, id)): Path<(String, String)>,
    idempotency: Idempotency,
) -> Result<StatusCode, Problem> {
    let missing = || Problem::not_found("token", &id);
    let receipt = idempotency.receipt(&access.actor, StatusCode::NO_CONTENT, &());
    if !state.store.revoke_token(Some(&access.project), id.parse().map_err(|_| missing())?, receipt).await? {
        return Err(missing());
    }
    state.auth.forget();
    Ok(StatusCode::NO_CONTENT)
}
