//! `Idempotency-Key`: a write that is sent again gets its first answer again, and changes nothing.
//!
//! [`offer_key`] turns the header into a [`Key`], which the route's handler takes through [`Idempotency`] and stores,
//! with the answer, in the write's own transaction. [`replay`] answers repeats before they reach a handler. A repeat
//! of a write to a stack may still wait for its operation, so the engine answers those.

use std::convert::Infallible;

use aws_lc_rs::digest::{Context, SHA256};
use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use regex::bytes::Regex;
use serde::Serialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ObjectBuilder, Type};

use super::auth::project_in_path;
use super::{AppState, Authenticated, Code, Problem, RawBody, is_name, media_type};
use crate::store::idempotency::{Answer, Key, Replay};
use crate::store::{Receipt, Store};

const HEADER: &str = "Idempotency-Key";
const LONGEST_KEY: usize = 255;

/// The request's key, if it has one.
#[derive(Clone, Default)]
pub struct Idempotency(pub Option<Key>);

impl Idempotency {
    /// What a change stores, so that a repeat of this request gets this answer.
    pub fn receipt(&self, actor: &str, status: StatusCode, body: &impl Serialize) -> Receipt {
        Receipt { actor: actor.to_owned(), key: self.0.clone(), status: status.as_u16(), body: json!(body) }
    }

    /// The answer that this request has had before, if any.
    async fn replay(&self, store: &Store) -> Result<Option<Answer>, Problem> {
        let Some(key) = &self.0 else { return Ok(None) };
        match store.replay(key).await? {
            Replay::Fresh => Ok(None),
            Replay::Answered(answer) => Ok(Some(answer)),
            Replay::Mismatch => {
                Err(Problem::new(Code::IdempotencyKeyReused, format!("this {HEADER} was used for another request")))
            }
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Idempotency {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.get().cloned().unwrap_or_default())
    }
}

impl IntoParams for Idempotency {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let text = ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(LONGEST_KEY));
        let description = "Makes a retry safe: the same key and request get the first answer again.";
        let parameter = ParameterBuilder::new().name(HEADER).parameter_in(ParameterIn::Header);
        vec![parameter.description(Some(description)).schema(Some(text)).build()]
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::OK);
        let replayed = [("idempotent-replayed", HeaderValue::from_static("true"))];
        if self.body.is_null() {
            (status, replayed).into_response()
        } else {
            (status, replayed, Json(self.body)).into_response()
        }
    }
}

/// A route layer for every route. It reads the body only of a write that has the header.
pub async fn offer_key(State(state): State<AppState>, request: Request, next: Next) -> Result<Response, Problem> {
    let Some(given) = request.headers().get(HEADER).filter(|_| !request.method().is_safe()).cloned() else {
        return Ok(next.run(request).await);
    };
    if !(1..=LONGEST_KEY).contains(&given.len()) {
        return Err(Problem::new(Code::InvalidRequest, format!("an {HEADER} is 1 to {LONGEST_KEY} characters")));
    }
    let (mut parts, body) = request.into_parts();
    let Authenticated(caller) = Authenticated::from_request_parts(&mut parts, &state).await?;
    let project = project_in_path(&mut parts).await;
    let Some(project) = project.filter(|name| is_name(name) && caller.role_in(name).is_some()) else {
        // The route has its own refusal.
        return Ok(next.run(Request::from_parts(parts, body)).await);
    };

    let RawBody(body) = RawBody::from_request(Request::from_parts(parts.clone(), body), &state).await?;
    let key = Key {
        project,
        key: state.store.digest(&[caller.id.as_bytes(), b"\0", given.as_bytes()].concat()),
        fingerprint: state.store.digest(request_digest(&parts, &body).as_ref()),
    };
    parts.extensions.insert(Idempotency(Some(key)));
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

/// A route layer, inside [`offer_key`], for routes whose first answer is all there is to say.
pub async fn replay(
    State(state): State<AppState>,
    idempotency: Idempotency,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    if let Some(answer) = idempotency.replay(&state.store).await? {
        return Ok(answer.into_response());
    }
    let response = next.run(request).await;
    if response.status().is_success() {
        return Ok(response);
    }
    // It may have failed only because a twin, sent at the same time, got there first.
    Ok(idempotency.replay(&state.store).await?.map_or(response, IntoResponse::into_response))
}

/// Covers what the request asks for, and not what a retry may change: `wait` and the multipart boundary.
fn request_digest(parts: &Parts, body: &[u8]) -> impl AsRef<[u8]> + use<> {
    let mut digest = Context::new(&SHA256);
    let mut add = |piece: &[u8]| {
        digest.update(&(piece.len() as u64).to_be_bytes());
        digest.update(piece);
    };
    let query = parts.uri.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("wait="));
    add(parts.method.as_str().as_bytes());
    add(parts.uri.path().as_bytes());
    add(query.collect::<Vec<_>>().join("&").as_bytes());
    add(media_type(&parts.headers).as_bytes());
    match multipart_delimiter(&parts.headers) {
        Some(delimiter) => delimiter.split(body).for_each(add),
        None => add(body),
    }
    digest.finish()
}

fn multipart_delimiter(headers: &HeaderMap) -> Option<Regex> {
    let parameters = headers.get(header::CONTENT_TYPE)?.to_str().ok()?.split(';');
    let mut parameters = parameters.filter_map(|parameter| parameter.trim().split_once('='));
    let (_, boundary) = parameters.find(|(name, _)| name.eq_ignore_ascii_case("boundary"))?;
    Regex::new(&format!("(?:^|\r\n)--{}", regex::escape(boundary.trim_matches('"')))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(target: &str, boundary: &str, content: &str) -> Vec<u8> {
        let request =
            Request::put(target).header("content-type", format!("multipart/form-data; boundary=\"{boundary}\""));
        let body = format!("--{boundary}\r\nContent-Disposition: form-data\r\n\r\n{content}\r\n--{boundary}--\r\n");
        request_digest(&request.body(()).unwrap().into_parts().0, body.as_bytes()).as_ref().to_vec()
    }

    #[test]
    fn a_retry_may_change_its_boundary_and_its_wait_and_nothing_else() {
        let first = digest("/a?retain=true", "one", "text --one");
        assert_eq!(first, digest("/a?wait=5&retain=true", "t(w)o", "text --one"));
        assert_ne!(first, digest("/a?retain=true", "two", "text --two"));
        assert_ne!(first, digest("/a", "one", "text --one"));
        assert_ne!(first, digest("/b?retain=true", "one", "text --one"));
    }
}
