//! Which stack a path stands for.
//!
//! Two folders can both be called `infra`, and applying one to the other's stack would plan to delete everything in
//! it. So a stack that is named after a path is labelled with that path, and any other path has to name it outright.

use std::ffi::OsStr;
use std::path::Path;

use itertools::Itertools;
use reqwest::{Method, header};
use serde_json::json;

use super::api::Api;
use super::server;
use super::stop::{Exit, Stop};
use crate::api::Code;
use crate::api::name::{LONGEST_NAME, is_name, is_name_character};
use crate::model::stack::Stack;

pub const VARIABLE: &str = "FLEETPLANE_STACK";
const LABEL: &str = "applied-from";
const LONGEST_LABEL: usize = 255;
/// File names that say nothing, and leave the naming to their folder.
const GENERIC: [&str; 2] = ["main", "pulumi"];

pub struct Target {
    pub stack: String,
    /// The path, if the stack has its name.
    origin: Option<String>,
    /// Whether the user chose the stack, and so knows which it is.
    is_chosen: bool,
}

impl Target {
    pub fn chosen(stack: String) -> Self {
        Self { stack, origin: None, is_chosen: true }
    }

    pub fn new(path: &Path, chosen: Option<String>) -> Result<Self, Stop> {
        let full = path.canonicalize().map_err(|error| super::source::unreadable(path, &error))?;
        let stem = full.file_stem().and_then(OsStr::to_str);
        let is_generic = full.is_file() && GENERIC.contains(&stem.unwrap_or_default().to_lowercase().as_str());
        let full = full.parent().filter(|_| is_generic).unwrap_or(&full);
        let natural = stack_name(if full.is_dir() { full.file_name() } else { full.file_stem() });

        let stack = chosen.clone().or_else(|| natural.clone()).ok_or_else(|| {
            Stop::new(Exit::Usage, format!("no stack can be named after {}", full.display()))
                .advise("Pass --stack NAME.")
        })?;
        let origin = (natural.as_ref() == Some(&stack)).then(|| label_for(full));
        Ok(Self { stack, origin, is_chosen: chosen.is_some() })
    }

    /// Refuses a stack that only happens to have the path's name. Returns whether its label is as it should be.
    pub async fn check(&self, api: &Api) -> Result<bool, Stop> {
        let (Self { stack: name, .. }, Some(origin)) = (self, &self.origin) else { return Ok(true) };
        let stack: Stack = match api.get(&["stacks", name], &[]).await {
            Err(stop) if stop.code() == Some(Code::NotFound) => return Ok(false),
            found => found?,
        };
        let label = stack.labels.get(LABEL);
        if self.is_chosen || label == Some(origin) {
            return Ok(label == Some(origin));
        }
        let doubt = match label {
            Some(from) => format!("was applied from {from}, not from {origin}"),
            None => format!("has no label `{LABEL}` to show that it came from {origin}"),
        };
        Err(Stop::new(Exit::Refused, format!("stack `{name}` exists, and {doubt}")).advise(format!(
            "If it is the one you mean, pass --stack {name}. For a new one, pass --stack and another name."
        )))
    }

    pub async fn mark(&self, api: &Api) -> Result<(), Stop> {
        let patch = json!({"labels": {LABEL: self.origin}}).to_string();
        let request = || {
            let request = api.request(Method::PATCH, &["stacks", &self.stack]);
            request.header(header::CONTENT_TYPE, "application/merge-patch+json").body(patch.clone())
        };
        api.open(request).await.map(drop)
    }
}

/// As much of the path's end as a label holds.
fn label_for(path: &Path) -> String {
    let text = path.to_string_lossy();
    text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_LABEL))..].to_owned()
}

/// The name that an argument gives outright, unless a file or folder has it.
pub fn plain_name(argument: &Path) -> Option<&str> {
    argument.to_str().filter(|text| is_name(text) && !argument.exists())
}

/// The stack that an argument means, for the commands that have no `--stack`.
pub async fn named_by(api: &Api, argument: &Path) -> Result<String, Stop> {
    if let Some(name) = plain_name(argument) {
        return Ok(name.to_owned());
    }
    let chosen = std::env::var(VARIABLE).ok().map(|name| server::name(&name)).transpose();
    let target =
        Target::new(argument, chosen.map_err(|reason| Stop::new(Exit::Usage, format!("{VARIABLE}: {reason}")))?)?;
    // A folder's bare name is also its stack's.
    if argument.as_os_str() != target.stack.as_str() {
        target.check(api).await.map_err(|stop| match stop.exit {
            Exit::Refused => stop.advise(format!("If it is the one you mean, give its name: {}.", target.stack)),
            _ => stop,
        })?;
    }
    Ok(target.stack)
}

fn stack_name(file_name: Option<&OsStr>) -> Option<String> {
    let file_name = file_name?.to_string_lossy();
    let words = file_name.split(|letter| !is_name_character(letter));
    let mut name = words.filter(|word| !word.is_empty()).join("-").trim_start_matches(['.', '_', '-']).to_owned();
    name.truncate(LONGEST_NAME);
    (!name.is_empty()).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_is_named_after_its_file_or_folder() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("_My fleet (v1.2)");
        std::fs::create_dir(&folder).unwrap();
        let stack = |file: &str| {
            std::fs::write(folder.join(file), "").unwrap();
            Target::new(&folder.join(file), None).map(|target| target.stack).map_err(|stop| stop.exit)
        };
        assert_eq!(stack("web.prod.yaml").unwrap(), "web.prod");
        assert_eq!(stack("Pulumi.yaml").unwrap(), "My-fleet-v1.2");
        assert_eq!(stack("main.tf").unwrap(), "My-fleet-v1.2");
        assert_eq!(stack(&"x".repeat(99)).unwrap().len(), LONGEST_NAME);
        assert_eq!(stack("舰队.yaml"), Err(Exit::Usage));
        assert_eq!(Target::new(&folder.join("."), None).unwrap().stack, "My-fleet-v1.2");
    }
}
