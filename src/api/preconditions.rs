//! `If-Match` and `If-None-Match` on a write.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::{IntoParams, PartialSchema};

use super::{Code, Problem};
use crate::model::access::{Preconditions, Tags};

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
