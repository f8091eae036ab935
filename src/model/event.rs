//! The append-only record of what happened in a project. It feeds the stream, webhooks and audit.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::access::Actor;
use super::{Json, nearest};

/// Something that happened in a project.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Also the cursor from which to read on.
    #[schema(value_type = String, example = "1798902245123456")]
    pub id: EventId,
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub timestamp: DateTime<Utc>,
    pub project: String,
    /// `token:NAME`, `oidc:SUBJECT` or `system`.
    #[schema(value_type = String)]
    pub actor: Actor,
    /// What it holds depends on `type`.
    #[schema(value_type = HashMap<String, Value>)]
    pub data: Json,
}

/// An event's place in the log: later events have greater IDs. In JSON it is text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct EventId(pub i64);

#[derive(Debug, thiserror::Error)]
#[error("not an event's ID")]
pub struct NotAnEventId;

impl FromStr for EventId {
    type Err = NotAnEventId;

    fn from_str(text: &str) -> Result<Self, NotAnEventId> {
        text.parse().ok().filter(|id| *id >= 0).map(Self).ok_or(NotAnEventId)
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl From<i64> for EventId {
    fn from(id: i64) -> Self {
        Self(id)
    }
}

impl From<EventId> for String {
    fn from(id: EventId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for EventId {
    type Error = NotAnEventId;

    fn try_from(text: String) -> Result<Self, NotAnEventId> {
        text.parse()
    }
}

macro_rules! event_kinds {
    ($($variant:ident = $name:literal),+ $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        pub enum EventKind {
            $(#[serde(rename = $name)] #[strum(serialize = $name)] $variant),+
        }
    };
}

event_kinds! {
    OperationAccepted = "operation.accepted",
    OperationSucceeded = "operation.succeeded",
    OperationFailed = "operation.failed",
    OperationCancelled = "operation.cancelled",
    ResourceReady = "resource.ready",
    ResourceFailed = "resource.failed",
    ResourceDeleted = "resource.deleted",
    ResourceDrifted = "resource.drifted",
    ResourceUntracked = "resource.untracked",
    StackUpdated = "stack.updated",
    StackDeleted = "stack.deleted",
    StackRevealed = "stack.revealed",
    ProjectCreated = "project.created",
    ConnectionCreated = "connection.created",
    ConnectionUpdated = "connection.updated",
    ConnectionDeleted = "connection.deleted",
    TokenCreated = "token.created",
    TokenRevoked = "token.revoked",
    WebhookCreated = "webhook.created",
    WebhookUpdated = "webhook.updated",
    WebhookDeleted = "webhook.deleted",
}

impl EventKind {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// What comes before the dot.
    pub fn subject(self) -> &'static str {
        self.as_str().split('.').next().unwrap_or_default()
    }

    /// The kinds that a type, `SUBJECT.*` or `*` stands for, or why it stands for none.
    pub fn matching(pattern: &str) -> Result<Vec<Self>, String> {
        let matches = |kind: &Self| {
            pattern == "*" || pattern == kind.as_str() || pattern.strip_suffix(".*") == Some(kind.subject())
        };
        let kinds: Vec<_> = Self::VARIANTS.iter().copied().filter(matches).collect();
        if !kinds.is_empty() {
            return Ok(kinds);
        }
        Err(match nearest(pattern, Self::VARIANTS.iter().map(|kind| kind.as_str())) {
            Some(nearest) => format!("`{pattern}` is not an event type; did you mean `{nearest}`?"),
            None => format!("`{pattern}` is not an event type, a group such as `operation.*`, or `*`"),
        })
    }
}

impl PartialSchema for EventKind {
    fn schema() -> RefOr<Schema> {
        let names = Self::VARIANTS.iter().map(|kind| kind.as_str());
        ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names)).into()
    }
}

impl ToSchema for EventKind {}

#[cfg(test)]
mod tests {
    use super::EventKind::{self, *};

    #[test]
    fn a_pattern_is_a_type_a_subject_or_everything() {
        assert_eq!(EventKind::matching("token.revoked"), Ok(vec![TokenRevoked]));
        assert_eq!(EventKind::matching("token.*"), Ok(vec![TokenCreated, TokenRevoked]));
        assert_eq!(EventKind::matching("*").unwrap(), <EventKind as strum::VariantArray>::VARIANTS);
        assert!(EventKind::matching("operation.suceeded").unwrap_err().contains("`operation.succeeded`"));
        assert!(["", ".*", "tok*", "token"].iter().all(|pattern| EventKind::matching(pattern).is_err()));
    }
}
