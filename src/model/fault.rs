//! One thing wrong with a document.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Path;

/// One thing wrong with a request. The message never quotes a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fault {
    /// Where in the document, such as `resources.web.properties.instances`.
    #[schema(value_type = String)]
    pub path: Path,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

/// A place in a source file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub file: Option<String>,
    pub line: u32,
    pub column: u32,
}

impl Fault {
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self { path, message: message.into(), file: None, line: None, column: None }
    }

    pub fn at(self, Position { file, line, column }: Position) -> Self {
        Self { file, line: Some(line), column: Some(column), ..self }
    }

    /// The same fault, with its path made relative to the root above `prefix`.
    pub fn under(self, prefix: &Path) -> Self {
        Self { path: prefix.clone().join(&self.path), ..self }
    }
}
