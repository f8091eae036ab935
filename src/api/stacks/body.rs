//! Request bodies that hold a document, in each media type.

use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use utoipa::ToSchema;

use crate::api::{Code, Problem, RawBody, media_type};
use crate::document::{self, Parsed, Source};
use crate::engine::{self, Edit, compute};

/// From this size on, parsing takes long enough to hold up other requests.
const HEAVY_BYTES: usize = 64 << 10;

/// A whole stack.
pub struct DocumentBody(pub Edit);

/// One resource.
pub struct ResourceBody(pub Parsed);

/// A part for each file, whose filename is its relative path. The parts' names do not matter.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
pub struct DocumentFiles {
    /// Terraform files with whatever they read, or one YAML or JSON document.
    #[schema(value_type = Vec<String>, format = Binary)]
    file: Vec<Bytes>,
    /// A JSON object of values for Terraform's variables, or for `config`.
    variables: Option<String>,
}

impl<S: Send + Sync> FromRequest<S> for DocumentBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let media_type = media_type(request.headers());
        let source = match (native(&media_type), media_type.as_str()) {
            (Some(source), _) => source(RawBody::from_request(request, state).await?.0),
            (_, "application/hcl" | "text/hcl" | "application/x-hcl") => {
                let text = RawBody::from_request(request, state).await?.0;
                Source::Files { files: [("main.tf".to_owned(), text)].into(), variables: None }
            }
            (_, "multipart/form-data") => files(request, state).await?,
            _ => return Err(unsupported("application/json, application/yaml, application/hcl or multipart/form-data")),
        };
        // A few lines of Terraform can expand to a great deal.
        let heavy = matches!(source, Source::Files { .. }) || is_heavy(&source);
        Ok(Self(Edit::Document { body: parse(source)?, heavy }))
    }
}

impl<S: Send + Sync> FromRequest<S> for ResourceBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let source = native(&media_type(request.headers()))
            .ok_or_else(|| unsupported("application/json or application/yaml"))?;
        parse(source(RawBody::from_request(request, state).await?.0)).map(Self)
    }
}

fn native(media_type: &str) -> Option<fn(Bytes) -> Source> {
    match media_type {
        "application/json" => Some(Source::Json),
        "application/yaml" | "application/x-yaml" | "text/yaml" | "text/x-yaml" => Some(Source::Yaml),
        _ => None,
    }
}

fn unsupported(accepted: &str) -> Problem {
    Problem::new(Code::UnsupportedMediaType, format!("send the body as {accepted}"))
}

fn is_heavy(source: &Source) -> bool {
    let size = match source {
        Source::Json(text) | Source::Yaml(text) => text.len(),
        Source::Files { files, .. } => files.values().map(Bytes::len).sum(),
    };
    size >= HEAVY_BYTES
}

fn parse(source: Source) -> Result<Parsed, Problem> {
    Ok(compute(is_heavy(&source), || document::parse(source)).map_err(engine::Error::from)?)
}

async fn files<S: Send + Sync>(request: Request, state: &S) -> Result<Source, Problem> {
    let malformed = |detail: String| Problem::new(Code::InvalidSyntax, detail);
    // Read whole first, so that the limits on size and time are those of every other body.
    let (parts, body) = request.into_parts();
    let RawBody(body) = RawBody::from_request(Request::from_parts(parts.clone(), body), state).await?;
    let form = Multipart::from_request(Request::from_parts(parts, body.into()), state).await;
    let mut form = form.map_err(|rejection| malformed(rejection.body_text()))?;

    let (mut files, mut variables) = (BTreeMap::new(), None);
    while let Some(part) = form.next_field().await.map_err(|error| malformed(error.body_text()))? {
        // The variables have no path, though `curl -F variables=@FILE` gives them a filename.
        let path = match (part.name(), part.file_name()) {
            (Some("variables"), file) if file.is_none_or(|file| !file.ends_with(".tf")) => None,
            (_, Some(path)) => Some(path.to_owned()),
            (name, None) => return Err(malformed(format!("the part `{}` has no filename", name.unwrap_or_default()))),
        };
        let content = part.bytes().await.map_err(|error| malformed(error.body_text()))?;
        let earlier = match &path {
            Some(path) => files.insert(path.clone(), content),
            None => variables.replace(content),
        };
        if earlier.is_some() {
            return Err(malformed(format!("`{}` is sent twice", path.as_deref().unwrap_or("variables"))));
        }
    }
    Ok(Source::Files { files, variables })
}
