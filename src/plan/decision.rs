//! What a write will do with one resource.

use uuid::Uuid;

use super::compare::Difference;
use super::retirement::Retirement;
use super::tracked::{CloudObject, Tracked, view};
use crate::document::Definition;
use crate::model::operation::Action;
use crate::model::stack::{Change, Diff};
use crate::model::{Json, ResourceType, Value};

pub struct Decision<'a> {
    pub id: Uuid,
    pub name: &'a str,
    pub tracked: Option<&'a Tracked>,
    /// `None` if it is leaving the stack.
    pub definition: Option<&'a Definition>,
    pub connection: Option<String>,
    pub action: Action,
    /// Whether it needs consent.
    pub destructive: bool,
    /// The cloud ID to adopt.
    pub import: Option<String>,
    pub inputs: Value,
    pub(super) differences: Vec<Difference>,
    /// The object that lives on.
    pub kept: Option<&'a CloudObject>,
    pub(super) retirement: Retirement<'a>,
    pub(super) generated_name: Option<String>,
    pub(super) cloud_id: Option<String>,
    pub(super) claim: Option<String>,
}

impl<'a> Decision<'a> {
    pub(super) fn new(
        id: Uuid,
        name: &'a str,
        tracked: Option<&'a Tracked>,
        definition: Option<&'a Definition>,
    ) -> Self {
        Self {
            id,
            name,
            tracked,
            definition,
            connection: None,
            action: Action::None,
            destructive: false,
            import: None,
            inputs: Value::Null,
            differences: Vec::new(),
            kept: None,
            retirement: Retirement::default(),
            generated_name: None,
            cloud_id: None,
            claim: None,
        }
    }

    /// Its new definition, or else its last.
    pub fn latest(&self) -> Option<&'a Definition> {
        self.definition.or(self.tracked.map(|tracked| &tracked.definition))
    }

    /// Whether the write gives it a definition that it does not have yet.
    pub fn is_redefined(&self) -> bool {
        let has = |definition: &Definition| {
            self.tracked.is_some_and(|tracked| {
                tracked.declared && tracked.name == self.name && tracked.definition == *definition
            })
        };
        self.definition.is_some_and(|definition| !has(definition))
    }

    pub(super) fn change(&self) -> Option<Change> {
        let set = |(name, value): (&String, &Value)| Diff {
            path: name.clone(),
            before: Json::Null,
            after: value.masked(),
            forces_replacement: false,
        };
        let diff = match self.action {
            Action::None => return None,
            Action::Create => self.inputs.as_map().into_iter().flatten().map(set).collect(),
            _ => self.differences.iter().map(Difference::as_diff).collect(),
        };
        let kind = self.latest()?.kind.clone();
        Some(Change { resource: self.name.to_owned(), kind, action: self.action, destructive: self.destructive, diff })
    }

    /// Protection has to be lifted by a write of its own, so the stored definition counts as well as the new one.
    pub(super) fn is_protected(&self) -> bool {
        let stored = self.tracked.map(|tracked| &tracked.definition);
        self.definition.into_iter().chain(stored).any(|definition| definition.options.protect)
    }

    pub(super) fn breaches_protection(&self) -> bool {
        self.is_protected() && (self.destructive || !self.retirement.objects.is_empty())
    }
}

/// The view of a resource that this write leaves alone.
pub(super) fn standing_view(kind: &ResourceType, tracked: &Tracked) -> Value {
    let being_replaced = tracked.steps.iter().any(|step| step.action == Action::Replace && step.task.converges());
    match tracked.current() {
        Some(object) if !being_replaced && object.kind == kind.token => object.view(kind),
        _ => Value::Unknown,
    }
}

/// What references will read once the decision has been carried out.
pub(super) fn planned_view(kind: &ResourceType, decision: &Decision<'_>) -> Value {
    let Some(kept) = decision.kept else {
        return view(kind, &decision.inputs, &Value::Null, decision.cloud_id.as_deref());
    };
    let mut reported = kept.record.reported.clone();
    if let Value::Map(members) = &mut reported {
        let updating = decision.action == Action::Update || kept.record.attempted.is_some();
        for property in &kind.schema.properties {
            let dropped =
                !kept.record.applied.get(property.name).is_null() && decision.inputs.get(property.name).is_null();
            if property.volatile && updating {
                members.insert(property.name.to_owned(), Value::Unknown);
            } else if dropped && !property.kept {
                members.remove(property.name);
            }
        }
    }
    view(kind, &decision.inputs, &reported, decision.cloud_id.as_deref())
}
