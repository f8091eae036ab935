//! A resource's options: how Fleetplane treats it, as opposed to what it is in the cloud.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Path;

/// Options after evaluation. `dependsOn` is not here: it joins the resource's references.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub protect: bool,
    pub retain_on_delete: bool,
    pub delete_before_replace: bool,
    pub ignore_changes: Vec<Path>,
    pub replace_on_changes: Vec<Path>,
    /// The ID of an existing cloud resource to adopt, in any form that its type accepts.
    pub import: Option<String>,
    /// Names that the resource had before.
    pub aliases: Vec<String>,
    /// Defaults to the connection that is named after the type's cloud.
    pub connection: Option<String>,
    pub timeouts: Timeouts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeouts {
    pub create: Option<Duration>,
    pub update: Option<Duration>,
    pub delete: Option<Duration>,
}
