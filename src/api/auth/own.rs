//! The server's own tokens.

use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Caller, unauthenticated};
use crate::api::Problem;
use crate::model::access::Role;
use crate::store::Store;

#[derive(Serialize, Deserialize)]
struct Claims {
    jti: Uuid,
    sub: String,
    project: Option<String>,
    role: Role,
}

pub(super) async fn verify(store: &Store, token: &str) -> Result<Caller, Problem> {
    let key = DecodingKey::from_secret(&store.keys().token_secret()).map_err(Problem::internal)?;
    let claims: Claims = jsonwebtoken::decode(token, &key, &Validation::new(Algorithm::HS256))
        .map_err(|_| unauthenticated("the token is not valid"))?
        .claims;
    if !store.token_exists(claims.jti).await? {
        return Err(unauthenticated("the token was revoked"));
    }
    Ok(Caller {
        id: claims.jti.to_string(),
        actor: format!("token:{}", claims.sub),
        server_admin: claims.project.is_none(),
        roles: claims.project.map(|project| (project, claims.role)).into_iter().collect(),
    })
}
