//! Request bodies of plain JSON, with each fault at its path.

use axum::extract::{FromRequest, Request};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use super::{Code, Problem, RawBody, media_type};
use crate::model::{Fault, Json, Path, Position};

/// A JSON body: 400 when it is not JSON, 422 when it is not a `T`.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let media_type = media_type(request.headers());
        if media_type != "application/json" && !media_type.ends_with("+json") {
            return Err(Problem::new(Code::UnsupportedMediaType, "send the body as application/json"));
        }
        parse(&RawBody::from_request(request, state).await?.0).map(Self)
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // serde would read a struct from a list of its fields' values.
    if bytes.trim_ascii_start().starts_with(b"[") {
        return Err(Problem::fault(Path::default(), "the body must be an object"));
    }
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(refusal)?;
    reader.end().map_err(|error| not_json(&error))?;
    if holds_nul(bytes) {
        return Err(Problem::fault(Path::default(), "the body holds a NUL character"));
    }
    Ok(value)
}

/// Reads fields of a body whose type depends on another field.
pub fn typed<T: DeserializeOwned>(fields: Json) -> Result<T, Problem> {
    serde_path_to_error::deserialize(fields).map_err(refusal)
}

fn not_json(error: &serde_json::Error) -> Problem {
    Problem::new(Code::InvalidSyntax, format!("the body is not JSON: {error}"))
}

fn refusal(error: serde_path_to_error::Error<serde_json::Error>) -> Problem {
    let cause = error.inner();
    if !cause.is_data() {
        return not_json(cause);
    }
    let path = error.path().iter().fold(Path::default(), |path, segment| match segment {
        Segment::Seq { index } => path.index(*index),
        Segment::Map { key } => path.key(key),
        Segment::Enum { .. } | Segment::Unknown => path,
    });
    // serde gives its message only with the place attached, where it knows the place.
    let (message, line, column) = (cause.to_string(), cause.line() as u32, cause.column() as u32);
    Problem::invalid(vec![match message.strip_suffix(&format!(" at line {line} column {column}")) {
        Some(message) => Fault::new(path, message).at(Position { file: None, line, column }),
        None => Fault::new(path, message),
    }])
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

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "only its refusals are looked at")]
    struct Order {
        sizes: Vec<u8>,
    }

    #[test]
    fn a_fault_has_its_path_and_its_place() {
        let fault = |text: &str| parse::<Order>(text.as_bytes()).unwrap_err().errors.remove(0);
        let Fault { path, message, line, .. } = fault("{\n\"sizes\": [1, true]}");
        assert_eq!((&*path.to_string(), line), ("sizes[1]", Some(2)));
        assert_eq!(message, "invalid type: boolean `true`, expected u8");
        assert_eq!(fault(r#"{"a.b": 1}"#).path, Path::default().key("a.b"));
    }

    #[test]
    fn only_an_escape_that_means_nul_counts_as_one() {
        assert!(holds_nul(br#""a\u0000""#) && holds_nul(br#""\\\u0000""#));
        assert!(!holds_nul(br#""\\u0000""#) && !holds_nul(br#""\u0001\"#));
    }
}
