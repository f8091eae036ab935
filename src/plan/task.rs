//! What a step has been asked, and allowed, to do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Stored in the clear, so it holds no user's values but names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Make one cloud object match the definition.
    Converge(Converge),
    /// Delete cloud objects.
    Retire(Retire),
    /// Look for drift, and only report it.
    Check,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Converge {
    /// The revision that holds the definition, unless that is the operation's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<i32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub references: BTreeMap<String, Uuid>,
    /// The cloud name for a new object, if the document gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The cloud ID to adopt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub import: Option<String>,
    /// The objects that it may delete, or drop data from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub consent: Vec<Uuid>,
    /// The objects that a later step deletes, once their users have moved on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retired_later: Vec<Uuid>,
    /// It corrects drift that nobody asked about, so it never lowers capacity.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub correcting: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retire {
    pub which: Retired,
    /// Stop tracking them, and leave the cloud alone.
    pub forget: bool,
    /// False if the plan saw nothing to delete, and so asked for no consent.
    pub consented: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Retired {
    /// The resource has left the document.
    All,
    /// These, to make room for their replacement.
    Before(Vec<Uuid>),
    /// These, now that they have been replaced. One that turned out to need no replacing is spared.
    After(Vec<Uuid>),
}

impl Retired {
    pub fn covers(&self, object: Uuid) -> bool {
        match self {
            Self::All => true,
            Self::Before(objects) | Self::After(objects) => objects.contains(&object),
        }
    }
}

impl Task {
    pub fn retired(&self) -> Option<&Retired> {
        if let Self::Retire(retire) = self { Some(&retire.which) } else { None }
    }

    pub fn converges(&self) -> bool {
        matches!(self, Self::Converge(_))
    }
}
