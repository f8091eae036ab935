//! The half of a type that is data. Nothing here does I/O.

use std::sync::Arc;
use std::time::Duration;

use super::connection::Cloud;
use super::schema::Block;
use super::{Path, Value};

pub struct ResourceType {
    /// Pulumi's short token, such as `azure:network:Subnet`.
    pub token: &'static str,
    /// Terraform's names for the type; the first is today's.
    pub terraform: &'static [&'static str],
    /// `None` for a type that lives only in Fleetplane, such as a random password.
    pub cloud: Option<Cloud>,
    pub doc: &'static str,
    /// Inputs and outputs. Every type also has the output `id`, which is not declared.
    pub schema: Block,
    /// How the cloud name is made when the document omits it. That property is then not `required`.
    pub naming: Option<Naming>,
    /// Whether its objects carry the ownership tag.
    pub tagged: bool,
    /// How long a step may take, unless `customTimeouts` says otherwise.
    pub timeout: Duration,
    pub addressing: Arc<dyn Addressing>,
    /// Judges a change beyond what single properties say.
    pub review: Option<fn(Transition<'_>, &mut Review)>,
}

/// A read-only question to a cloud: Pulumi's `fn::invoke`, Terraform's `data`.
pub struct LookupType {
    pub token: &'static str,
    pub terraform: &'static str,
    pub cloud: Cloud,
    pub doc: &'static str,
    /// Arguments, and results marked as outputs.
    pub schema: Block,
}

/// A generated name is the resource's key, less what the cloud forbids, plus eight random letters and digits. It
/// starts with a letter.
#[derive(Clone, Copy, Debug)]
pub struct Naming {
    pub property: &'static str,
    pub max_length: usize,
    pub lower_case: bool,
    /// The characters allowed beside ASCII letters and digits.
    pub punctuation: &'static str,
}

/// The part of a connection that decides where resources go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    /// Azure's subscription, Google's default project or Alibaba's default region.
    pub home: String,
}

/// Where a type's objects are in the cloud. `inputs` have defaults filled in, and may hold unknown values.
pub trait Addressing: Send + Sync {
    /// The ID that these inputs give, or `None` if the cloud picks it or an input is not known yet.
    ///
    /// IDs are compared in any letter case. One that is another's plus `/…` lives inside the other.
    fn id(&self, scope: &Scope, inputs: &Value) -> Option<String>;

    /// What two objects cannot have at once. A replacement that keeps it has to delete first.
    fn claim(&self, scope: &Scope, inputs: &Value) -> Option<String> {
        self.id(scope, inputs)
    }

    /// The ID that a user's import ID stands for, or the forms that are accepted.
    fn import(&self, scope: &Scope, given: &str) -> Result<String, String>;

    /// The parent under which the cloud takes one write at a time. A parent names itself.
    fn lane(&self, _id: Option<&str>, _inputs: &Value) -> Option<String> {
        None
    }
}

/// A change to one cloud object, with defaults filled in. `after` may hold unknown values.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    pub before: &'a Value,
    /// `None` when the object is deleted, by itself or as half of a replacement.
    pub after: Option<&'a Value>,
}

/// What a type has to say about a [`Transition`].
#[derive(Debug, Default)]
pub struct Review {
    /// Changes that the cloud cannot make, by property.
    pub refusals: Vec<(Path, String)>,
    pub warnings: Vec<String>,
}

impl Review {
    pub fn refuse(&mut self, property: &str, reason: impl Into<String>) {
        self.refusals.push((Path::default().key(property), reason.into()));
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }
}
