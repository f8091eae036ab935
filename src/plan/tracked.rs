//! What is stored about a resource: its definition, its cloud objects and its unfinished steps.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::compare::{Adoption, Leeway};
use super::task::Task;
use super::{secrets, shapes};
use crate::document::Definition;
use crate::model::operation::Action;
use crate::model::stack::Drift;
use crate::model::{Capacity, Json, Live, Options, ResourceType, Target, Value};

#[derive(Clone, Debug)]
pub struct Tracked {
    pub id: Uuid,
    pub name: String,
    /// False once it has left the document. It stays tracked until its objects are gone.
    pub declared: bool,
    /// The revision that last changed its definition.
    pub revision: i32,
    pub definition: Definition,
    /// Whether its last change has yet to succeed.
    pub unsettled: bool,
    pub drift: Vec<Drift>,
    /// The one that references read comes first, then the newest. There are two during a replacement.
    pub objects: Vec<CloudObject>,
    pub steps: Vec<OpenStep>,
}

/// A step that has not ended.
#[derive(Clone, Debug, Deserialize)]
pub struct OpenStep {
    pub id: Uuid,
    pub operation: Uuid,
    pub action: Action,
    /// Whether it has begun to write to the cloud. One that has only looked can be superseded.
    pub started: bool,
    pub task: Task,
    pub waits_for: Vec<Uuid>,
}

/// What a resource is in the cloud, or may be: it is recorded before the cloud is asked for it.
#[derive(Clone, Debug, PartialEq)]
pub struct CloudObject {
    /// Also its ownership tag and client token.
    pub id: Uuid,
    pub kind: String,
    pub connection: Option<String>,
    pub cloud_id: Option<String>,
    /// Counts the times that it has been stored.
    pub version: i32,
    pub record: Record,
}

/// Stored sealed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The declared inputs that it was made with, or last fully brought to.
    pub applied: Value,
    /// The inputs of an update that has begun and not succeeded.
    pub attempted: Option<Value>,
    /// Its properties when the cloud was last read; null until then.
    pub reported: Value,
    pub canonical_id: Option<String>,
    pub uid: Option<String>,
    pub memo: Json,
    pub capacity: Option<Capacity>,
    /// Whether we have seen it exist.
    pub confirmed: bool,
    pub imported: bool,
    /// The resources that its inputs came from.
    pub uses: Vec<Uuid>,
    /// Until when a write that got no answer may still take effect.
    pub unanswered_until: Option<DateTime<Utc>>,
}

/// An object as callers see it, with secrets masked. It is stored beside the record, since it is read far more often
/// than it changes.
#[derive(Serialize, Deserialize)]
pub struct Shown<J = Json> {
    pub inputs: J,
    pub outputs: J,
    pub capacity: Option<Capacity>,
}

impl Tracked {
    pub fn current(&self) -> Option<&CloudObject> {
        self.objects.first()
    }

    /// Whether the last look for drift found nothing there.
    pub fn is_gone(&self) -> bool {
        self.drift.iter().any(|drift| drift.path.is_empty())
    }

    pub fn running(&self) -> impl Iterator<Item = &OpenStep> {
        self.steps.iter().filter(|step| step.started)
    }
}

impl CloudObject {
    pub fn shown(&self, kind: Option<&ResourceType>) -> Shown {
        let view = kind.filter(|_| self.record.confirmed).map(|kind| self.view(kind).masked());
        Shown {
            inputs: self.record.applied.masked(),
            outputs: view.unwrap_or_else(|| json!({})),
            capacity: self.record.capacity,
        }
    }

    /// What references to it read.
    pub fn view(&self, kind: &ResourceType) -> Value {
        view(kind, &self.record.applied, &self.record.reported, self.cloud_id.as_deref())
    }

    /// Whether a write that got no answer may still take effect, and for how long.
    pub fn unanswered_for(&self, now: DateTime<Utc>) -> Option<std::time::Duration> {
        (self.record.unanswered_until? - now).to_std().ok()
    }

    /// What may be in force in the cloud, as far as our own writes go.
    pub fn memory(&self, kind: &ResourceType) -> Value {
        match &self.record.attempted {
            Some(attempted) => shapes::hedge(&kind.schema, &self.record.applied, attempted),
            None => self.record.applied.clone(),
        }
    }

    pub fn leeway<'a>(&self, options: &'a Options) -> Leeway<'a> {
        let adoption = if self.record.imported { Adoption::Earlier } else { Adoption::Never };
        Leeway { ignore: &options.ignore_changes, replace_on: &options.replace_on_changes, adoption }
    }

    /// The object as a driver is told of it, wanting `inputs`.
    pub fn target(&self, kind: &ResourceType, inputs: &Value) -> Target {
        let mut inputs = kind.schema.with_defaults(inputs.clone()).revealed_object();
        // Such a property, a region say, goes on saying where the object is after the document has dropped it.
        for property in kind.schema.inputs().filter(|property| property.kept && property.may_replace()) {
            let reported = self.record.reported.get(property.name);
            if !reported.is_null() {
                inputs.entry(property.name).or_insert_with(|| reported.revealed());
            }
        }
        let mut target = Target::new(self.id.to_string(), self.cloud_id.clone(), inputs);
        target.confirmed = self.record.confirmed;
        target.memo = self.record.memo.clone();
        target
    }

    /// Whether `live` is this object, rather than a stranger's under the same ID.
    pub fn owns(&self, kind: &ResourceType, live: &Live) -> bool {
        let same_uid = self.record.uid.is_some() && self.record.uid == live.uid;
        match &live.owner {
            Some(owner) if owner.parse() == Ok(self.id) => true,
            // An import has yet to replace the tag of whoever managed it before.
            _ if self.record.imported && !self.record.confirmed => true,
            Some(_) if kind.tagged => false,
            _ if kind.tagged => same_uid,
            _ => same_uid || self.record.uid.is_none(),
        }
    }

    /// False for an import that has neither succeeded nor left our tag.
    pub fn has_taken_over(&self, live: &Live) -> bool {
        !self.record.imported || self.record.confirmed || live.owner == Some(self.id.to_string())
    }

    /// Takes note of a read.
    pub fn observe(&mut self, kind: &ResourceType, live: &Live) {
        let mut reported = Value::from(live.properties.clone());
        if let Value::Map(members) = &mut reported {
            // What this read could not see is taken to be as we left it.
            let unseen = live.unseen.iter().map(|name| (*name, self.record.applied.get(name)));
            members.extend(
                unseen.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value.clone())),
            );
        }
        secrets::mark(&kind.schema, &mut reported);
        let known = self.record.attempted.iter().chain([&self.record.applied, &self.record.reported]);
        secrets::inherit(&mut reported, known);
        self.cloud_id.get_or_insert_with(|| live.id.clone());
        self.record.reported = reported;
        self.record.canonical_id = live.canonical_id.clone();
        self.record.uid = live.uid.clone();
        self.record.capacity = live.capacity;
    }
}

/// What references read: the declared inputs, their defaults, what the cloud reported for the rest, and `id`.
pub fn view(kind: &ResourceType, declared: &Value, reported: &Value, cloud_id: Option<&str>) -> Value {
    if declared.is_unknown() {
        return Value::Unknown;
    }
    let mut view = kind.schema.with_defaults(shapes::overlay(&kind.schema, declared, reported));
    let id = match (reported.get("id"), cloud_id) {
        (Value::Null, Some(id)) if kind.schema.property("id").is_none() => id.into(),
        (Value::Null, _) => Value::Unknown,
        (own, _) => own.clone(),
    };
    if let Value::Map(members) = &mut view {
        members.insert("id".to_owned(), id);
    }
    view
}
