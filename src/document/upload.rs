//! Files that were sent together: which format they are, and how paths among them resolve.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::native::Tree;
use super::report::quoted;
use super::terraform::{Sources, is_configuration};
use super::{ParseError, Syntax};
use crate::model::{Fault, Path};

/// What faults call the part that holds variables' values.
pub const VARIABLES: &str = "variables";

pub fn parse(sent: BTreeMap<String, Bytes>, variables: Option<Bytes>) -> Result<Syntax, ParseError> {
    let mut files = BTreeMap::new();
    for (name, bytes) in sent {
        let path = resolve("", &name).filter(|path| !path.is_empty());
        let path =
            path.ok_or_else(|| refusal(format!("{} must be a relative path that stays in its folder", quoted(&name))))?;
        if files.insert(path, bytes).is_some() {
            return Err(refusal(format!("{} is sent twice", quoted(&name))));
        }
    }
    let variables = variables.map(|bytes| Tree::json(Some(VARIABLES), &bytes)).transpose()?;
    if files.keys().any(|path| !path.contains('/') && is_configuration(path)) {
        return Sources::parse(files, variables).map(|sources| Syntax::Terraform(sources.into()));
    }
    let tree = match Vec::from_iter(&files).as_slice() {
        [(name, bytes)] if name.ends_with(".json") => Tree::json(Some(name), bytes)?,
        [(name, bytes)] if name.ends_with(".yaml") || name.ends_with(".yml") => Tree::yaml(Some(name), bytes)?,
        _ => {
            return Err(refusal(
                "send a Terraform module, with `.tf` files in its top folder, or one `.yaml`, `.yml` or `.json` document",
            ));
        }
    };
    Ok(Syntax::Native(variables.into_iter().fold(tree.within_limits()?, Tree::with_config)))
}

fn refusal(message: impl Into<String>) -> ParseError {
    ParseError::Syntax(vec![Fault::new(Path::default(), message)])
}

/// `path` from `folder`, with no `.` or `..` left in it; `None` if it leads outside the files.
pub fn resolve(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '\\']) || path.get(1..2) == Some(":") || path.contains(char::is_control) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
