//! An accepted request at work.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::CloudError;
use super::word::word_enum;

word_enum!(OperationKind { Apply, Destroy, Refresh });
word_enum!(OperationState { Queued, Running, Succeeded, Failed, Cancelled });
word_enum!(StepState { Pending, Running, Succeeded, Failed, Skipped, Cancelled, Superseded });
word_enum!(
    /// What the plan expects to do with a resource. `none` still looks at the cloud, and repairs what has drifted.
    Action { Create, Update, Replace, Delete, Import, None }
);

impl OperationState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// One accepted request at work.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub id: Uuid,
    pub kind: OperationKind,
    pub stack: String,
    pub revision: i32,
    pub actor: String,
    pub state: OperationState,
    pub counts: Counts,
    /// The first failure among the steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    pub warnings: Vec<String>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    /// One for each resource, in dependency order. Lists and events leave them out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
}

/// The work on one resource.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub resource: String,
    pub action: Action,
    pub state: StepState,
    /// Why it failed or was skipped; while it runs, what it is retrying.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<DateTime<Utc>>,
}

/// How many of an operation's steps are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Counts {
    pub total: u32,
    pub pending: u32,
    pub running: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub skipped: u32,
    pub cancelled: u32,
    pub superseded: u32,
}

/// Why a step failed: the cloud's own code, or one of `AlreadyExists`, `AlreadyManaged`, `ConsentRequired`,
/// `NotEmpty`, `NotFound`, `ImportMismatch`, `InvalidDocument`, `DependencyFailed`, `ConnectionMissing`, `Timeout`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

impl From<CloudError> for Failure {
    fn from(error: CloudError) -> Self {
        Self { code: error.code, message: error.message }
    }
}
