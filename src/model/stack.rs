//! Stacks, their resources and their plans, as callers see them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::operation::{Action, Failure};
use super::word::word_enum;
use super::{Capacity, Json, Object};

word_enum!(StackState { Changing, Ready, Failed });
word_enum!(ResourceState { Pending, Creating, Updating, Replacing, Deleting, Ready, Failed });
word_enum!(
    /// What is done about drift. `correct` never deletes, replaces or lowers capacity; `off` stops the sweep.
    DriftPolicy { Report, Correct, Off }
);

pub type Labels = BTreeMap<String, String>;

/// A named document of resources.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stack {
    pub name: String,
    pub revision: i32,
    pub state: StackState,
    pub drifted: bool,
    /// How many resources it holds, with those that have left its document and are not gone yet.
    pub resource_count: i32,
    /// An output is null until what it reads exists.
    #[schema(value_type = HashMap<String, Value>)]
    pub outputs: Object,
    #[schema(value_type = HashMap<String, String>)]
    pub labels: Labels,
    pub drift_policy: DriftPolicy,
    /// Whether it was made from Terraform files, and so takes no single-resource writes.
    pub managed_by_source: bool,
    pub created_at: DateTime<Utc>,
}

/// One accepted change to a stack.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub revision: i32,
    pub actor: String,
    pub operation: Uuid,
    pub created_at: DateTime<Utc>,
    /// The whole document, with secrets masked. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub document: Option<Object>,
}

/// A resource as it was written, with what became of it.
// The server holds the JSON in it as text, which it sends on without parsing.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Resource<J = Json> {
    pub name: String,
    pub stack: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// As written, expressions included. Secrets read as `[secret]`.
    #[schema(value_type = Value)]
    pub properties: J,
    #[schema(value_type = Value)]
    pub options: J,
    #[schema(value_type = ResourceStatus)]
    pub status: ResourceStatus<J>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceStatus<J = Json> {
    pub state: ResourceState,
    pub cloud_id: Option<String>,
    /// The values that the properties last had when they were applied.
    #[schema(value_type = HashMap<String, Value>)]
    pub inputs: J,
    /// What references to the resource can read.
    #[schema(value_type = HashMap<String, Value>)]
    pub outputs: J,
    /// The resources that it refers to or depends on.
    pub dependencies: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Capacity>,
    pub drift: Vec<Drift>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// A declared property that the cloud holds otherwise. The empty path means that the resource is gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub path: String,
    pub desired: Json,
    pub actual: Json,
}

/// What a document would change.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// Send it as `?plan=` to apply exactly this document to exactly this revision.
    pub digest: String,
    pub changes: Vec<Change>,
    pub renames: Vec<Rename>,
    /// Whether the write makes a revision. It may with no `changes`, as when only options or outputs differ.
    pub revises: bool,
    pub warnings: Vec<String>,
}

/// A resource that goes on under another name in the stack, by `aliases` or a `moved` block.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rename {
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub resource: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub action: Action,
    /// Whether it needs `allowDestroy`.
    pub destructive: bool,
    pub diff: Vec<Diff>,
}

/// Secrets read as `[secret]`, and values that arrive during the operation as `[unknown]`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub path: String,
    pub before: Json,
    pub after: Json,
    pub forces_replacement: bool,
}
