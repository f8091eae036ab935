//! Extractors whose refusals are [`Problem`]s. None lets a NUL through, since Postgres cannot store one in text.

use std::error::Error;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use serde::de::DeserializeOwned;

use super::{Code, Problem};
use crate::model::limits;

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
        query.map(|query| Self(query.0)).map_err(|rejection| {
            invalid(format!("the query is not valid: {}", rejection.source().unwrap_or(&rejection)))
        })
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
