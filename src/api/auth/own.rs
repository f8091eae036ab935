//! The server's own tokens: signed with a key from the database, and in force while their record is.

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Caller, refusal, unauthenticated};
use crate::api::Problem;
use crate::model::access::Role;
use crate::store::Store;
use crate::store::tokens::Token;

pub(super) const ALGORITHM: Algorithm = Algorithm::HS256;

#[derive(Serialize, Deserialize)]
struct Claims {
    jti: Uuid,
    sub: String,
    exp: i64,
    /// Absent for the server admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    role: Role,
}

/// The text of a token. The same record always gives the same text.
pub fn sign(store: &Store, token: &Token) -> jsonwebtoken::errors::Result<String> {
    let claims = Claims {
        jti: token.id,
        sub: token.name.clone(),
        exp: token.expires_at.timestamp(),
        project: token.project.clone(),
        role: token.role,
    };
    jsonwebtoken::encode(&Header::new(ALGORITHM), &claims, &EncodingKey::from_secret(&store.keys().token_secret())?)
}

pub(super) async fn verify(store: &Store, token: &str) -> Result<Caller, Problem> {
    let key = DecodingKey::from_secret(&store.keys().token_secret()).map_err(Problem::internal)?;
    let validation = Validation { leeway: 0, ..Validation::new(ALGORITHM) };
    let claims: Claims = jsonwebtoken::decode(token, &key, &validation).map_err(refusal)?.claims;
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
