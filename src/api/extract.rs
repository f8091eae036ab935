//! Extractors whose refusals are [`Problem`]s. None lets a NUL through, since Postgres cannot store one in text.

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use serde::de::DeserializeOwned;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::{IntoParams, PartialSchema};

use super::{Code, Problem};
use crate::model::access::{Preconditions, Tags};
use crate::model::{Fault, limits};

/// A caller that sends its body more slowly than this would hold a request slot for nothing.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

fn invalid(detail: impl Into<String>) -> Problem {
    Problem::new(Code::InvalidRequest, detail)
}

/// Every parameter of the route, `{project}` included.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        if parts.uri.path().contains("%00") {
            return Err(invalid("the path holds a NUL character"));
        }
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(rejection) if rejection.status().is_server_error() => Err(Problem::internal(rejection)),
            Err(rejection) => Err(invalid(rejection.body_text())),
        }
    }
}

/// A repeated key fills a `Vec`.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        if parts.uri.query().is_some_and(|query| query.contains("%00")) {
            return Err(invalid("the query holds a NUL character"));
        }
        let query = axum_extra::extract::Query::from_request_parts(parts, state).await;
        query.map(|query| Self(query.0)).map_err(|rejection| invalid(rejection.body_text()))
    }
}

/// The whole body, within the limits on size and time.
pub struct RawBody(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for RawBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        match tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, state)).await {
            Ok(Ok(bytes)) => Ok(Self(bytes)),
            Ok(Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                let limit = limits::REQUEST_BYTES >> 20;
                Err(Problem::new(Code::TooLarge, format!("the body is larger than the limit of {limit} MiB")))
            }
            Ok(Err(rejection)) => Err(invalid(rejection.body_text())),
            Err(_) => {
                let limit = BODY_TIMEOUT.as_secs();
                Err(Problem::new(Code::RequestTimeout, format!("the body did not arrive within {limit} s")))
            }
        }
    }
}

/// The `Content-Type` in lower case, less its parameters.
pub fn media_type(headers: &HeaderMap) -> String {
    let value = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// A JSON body: 400 when it is not JSON, 422 when it is not a `T`.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let media_type = media_type(request.headers());
        if media_type != "application/json" && !media_type.ends_with("+json") {
            return Err(Problem::new(Code::UnsupportedMediaType, "send the body as application/json"));
        }
        Self::from_bytes(&RawBody::from_request(request, state).await?.0)
    }
}

impl<T: DeserializeOwned> JsonBody<T> {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Problem> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let fault = |message: String| Problem::invalid(vec![Fault::new(Default::default(), message)]);
        match axum::Json::from_bytes(bytes) {
            Ok(_) if holds_nul(bytes) => Err(fault("the body holds a NUL character".into())),
            // serde would read a struct from a list of its fields' values.
            Ok(_) if bytes.trim_ascii_start().starts_with(b"[") => Err(fault("the body must be an object".into())),
            Ok(json) => Ok(Self(json.0)),
            Err(JsonRejection::JsonDataError(error)) => Err(fault(error.source().unwrap_or(&error).to_string())),
            Err(rejection) => Err(Problem::new(Code::InvalidSyntax, rejection.body_text())),
        }
    }
}

/// Whether a string in this JSON text holds a NUL.
pub(super) fn holds_nul(mut json: &[u8]) -> bool {
    while let Some(backslash) = json.iter().position(|byte| *byte == b'\\') {
        if json[backslash..].starts_with(br"\u0000") {
            return true;
        }
        json = json.get(backslash + 2..).unwrap_or_default();
    }
    false
}

/// What the names of projects, connections and the like match.
pub const NAME_PATTERN: &str = "^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$";

/// Refuses to create something under a name outside [`NAME_PATTERN`].
pub fn check_name(kind: &str, name: &str) -> Result<(), Problem> {
    let fits = name.len() <= 63
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
    if fits {
        return Ok(());
    }
    Err(invalid(format!(
        "a {kind}'s name is 1 to 63 letters, digits, `.`, `_` or `-`, and starts with a letter or digit"
    )))
}

impl<S: Send + Sync> FromRequestParts<S> for Preconditions {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let headers = &parts.headers;
        Ok(Self { if_match: tags(headers, header::IF_MATCH), if_none_match: tags(headers, header::IF_NONE_MATCH) })
    }
}

/// Refuses a write whose preconditions do not hold for what is there now.
pub fn check_preconditions(preconditions: &Preconditions, current_etag: Option<&str>) -> Result<(), Problem> {
    if preconditions.allow(current_etag) {
        return Ok(());
    }
    let found = current_etag.map_or("nothing has this name".into(), |etag| format!("the ETag is now {etag}"));
    Err(Problem::new(Code::PreconditionFailed, format!("a precondition does not hold: {found}")))
}

/// A weak tag counts as the strong one: proxies that compress a reply weaken its tag, and ours name a version of the
/// desired state, not of the bytes.
fn tags(headers: &HeaderMap, name: HeaderName) -> Option<Tags> {
    headers.get(&name)?;
    let values = headers.get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default());
    let tags: Vec<_> = values.flat_map(|value| value.split(',')).map(str::trim).collect();
    Some(if tags.contains(&"*") {
        Tags::Any
    } else {
        Tags::OneOf(tags.iter().map(|tag| tag.trim_start_matches("W/").trim_matches('"').to_owned()).collect())
    })
}

impl IntoParams for Preconditions {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let header = |name, description| {
            let parameter = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Header);
            parameter.description(Some(description)).schema(Some(String::schema())).build()
        };
        vec![
            header("If-Match", "Write only if the `ETag` is still this one."),
            header("If-None-Match", "With `*`, write only if nothing has this name yet."),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_escape_that_means_nul_counts_as_one() {
        assert!(holds_nul(br#""a\u0000""#) && holds_nul(br#""\\\u0000""#));
        assert!(!holds_nul(br#""\\u0000""#) && !holds_nul(br#""\u0001\"#));
    }

    #[test]
    fn preconditions_follow_their_headers() {
        let allows = |name: HeaderName, value: &str, current| {
            let headers = HeaderMap::from_iter([(name, value.parse().unwrap())]);
            let (if_match, if_none_match) = (tags(&headers, header::IF_MATCH), tags(&headers, header::IF_NONE_MATCH));
            Preconditions { if_match, if_none_match }.allow(current)
        };
        assert!(allows(header::IF_MATCH, r#""1", W/"2""#, Some("2")));
        assert!(allows(header::IF_MATCH, "2", Some(r#""2""#)));
        assert!(!allows(header::IF_MATCH, r#""1""#, Some("2")));
        assert!(!allows(header::IF_MATCH, "", Some("2")));
        assert!(!allows(header::IF_MATCH, "*", None));
        assert!(allows(header::IF_NONE_MATCH, "*", None));
        assert!(!allows(header::IF_NONE_MATCH, "*", Some("2")));
    }
}
