//! Which cloud objects go, and which of them must go before anything takes their place.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use super::decision::Decision;
use super::task::{Retire, Retired, Task};
use super::tracked::{CloudObject, OpenStep, Tracked};
use super::{Request, listed, resource_path};
use crate::model::operation::Action;
use crate::model::{Fault, ResourceType, Scope, Value};

/// No cloud ID is longer, so longer text is not searched for one.
const LONGEST_ID: usize = 1024;

/// The objects that one resource loses.
#[derive(Default)]
pub(super) struct Retirement<'a> {
    pub objects: Vec<&'a CloudObject>,
    /// They go before their replacement comes.
    pub first: bool,
    pub forget: bool,
    pub needs_consent: bool,
    /// The step of an earlier operation that has this in hand, with that operation's consent.
    pub under_way: Option<&'a OpenStep>,
}

impl<'a> Retirement<'a> {
    /// The objects that are not being deleted at this moment.
    pub fn standing(tracked: &'a Tracked) -> Vec<&'a CloudObject> {
        let deleting: Vec<_> = tracked.running().filter_map(|step| step.task.retired()).collect();
        tracked.objects.iter().filter(|object| !deleting.iter().any(|retired| retired.covers(object.id))).collect()
    }

    /// For a resource that leaves the stack.
    pub fn of_all(request: &Request<'a>, tracked: &'a Tracked) -> Self {
        let forget = request.retain || tracked.definition.options.retain_on_delete;
        // A caller who asks for the deletion again waits for it, so gets a step of their own.
        let asked = tracked.declared || request.retain || request.consent.covers(&tracked.name);
        let will_do =
            |task: &Retire| task.which == Retired::All && (task.consented || task.forget || tracked.objects.is_empty());
        let under_way =
            tracked.steps.iter().find(|step| !asked && matches!(&step.task, Task::Retire(task) if will_do(task)));
        let exists = !tracked.objects.is_empty() || tracked.running().any(|step| step.task.converges());
        let needs_consent = exists && !forget && under_way.is_none();
        Self { objects: tracked.objects.iter().collect(), first: false, forget, needs_consent, under_way }
    }

    /// For a resource that stays: every standing object but the one that it keeps.
    pub fn of_rest(
        request: &Request<'a>,
        decision: &Decision<'a>,
        standing: &[&'a CloudObject],
        clearance: &mut Clearance,
    ) -> Self {
        let is_kept = |object: &CloudObject| decision.kept.is_some_and(|kept| kept.id == object.id);
        let objects: Vec<_> = standing.iter().copied().filter(|object| !is_kept(object)).collect();
        let (Some(tracked), Some(definition), Some(old)) = (decision.tracked, decision.definition, objects.first())
        else {
            return Self::default();
        };
        let first = decision.kept.is_none()
            && (definition.options.delete_before_replace
                || (decision.claim.is_some() && decision.claim == claim(request, old))
                || clearance.holds(old)
                || clearance.used_by(&old.record.applied).is_some());
        if first {
            objects.iter().for_each(|object| clearance.condemn(object, decision.name));
        }
        // An earlier replacement counts as being applied once its new object has been begun.
        let begun = |retire: &OpenStep| {
            !tracked
                .steps
                .iter()
                .any(|step| step.operation == retire.operation && step.task.converges() && !step.started)
        };
        let under_way = tracked.steps.iter().find(|step| match step.task.retired() {
            Some(retired @ Retired::After(doomed)) => {
                !first
                    && begun(step)
                    && doomed.len() == objects.len()
                    && objects.iter().all(|object| retired.covers(object.id))
            }
            _ => false,
        });
        Self {
            objects,
            first,
            forget: definition.options.retain_on_delete,
            needs_consent: under_way.is_none(),
            under_way,
        }
    }

    pub fn is_new(&self) -> bool {
        !self.objects.is_empty() && self.under_way.is_none()
    }
}

pub(super) fn claim(request: &Request<'_>, object: &CloudObject) -> Option<String> {
    let kind = request.catalogue.resource(&object.kind)?;
    let scope = request.connection(object.connection.as_deref()).map(|connection| connection.settings.scope());
    object_claim(kind, &scope.unwrap_or_default(), object)
}

/// What `object` holds that no other can, in lower case.
pub fn object_claim(kind: &ResourceType, scope: &Scope, object: &CloudObject) -> Option<String> {
    let inputs = kind.schema.with_defaults(object.record.applied.clone());
    let claim = kind.addressing.claim(scope, &inputs).or_else(|| object.cloud_id.clone())?;
    Some(claim.to_lowercase())
}

/// The IDs, in lower case, of what `id` lives inside, nearest first.
pub(super) fn containers(id: &str) -> impl Iterator<Item = &str> {
    id.rmatch_indices('/').map(|(end, _)| &id[..end])
}

/// What `index` has under the IDs that `value` mentions, or mentions something inside of.
pub(super) fn mentioned<'i, T>(value: &Value, index: &'i HashMap<String, T>) -> Vec<&'i T> {
    let mut found = Vec::new();
    if !index.is_empty() {
        value.each(|part| {
            if let Value::Text(text) = part
                && text.len() <= LONGEST_ID
            {
                let text = text.to_lowercase();
                found.extend(containers(&text).chain([text.as_str()]).filter_map(|id| index.get(id)));
            }
        });
    }
    found
}

/// The objects that are deleted to make room, before anything can move off them.
#[derive(Default)]
pub(super) struct Clearance {
    /// The resource's name, by cloud ID in lower case.
    by_id: HashMap<String, String>,
    objects: HashSet<Uuid>,
}

impl Clearance {
    pub fn len(&self) -> usize {
        self.objects.len()
    }

    fn condemn(&mut self, object: &CloudObject, resource: &str) {
        self.objects.insert(object.id);
        self.by_id.extend(object.cloud_id.as_ref().map(|id| (id.to_lowercase(), resource.to_owned())));
    }

    /// Whether `object` lives inside something that goes first, and so goes with it.
    pub fn holds(&self, object: &CloudObject) -> bool {
        let id = object.cloud_id.as_ref().filter(|_| !self.by_id.is_empty()).map(|id| id.to_lowercase());
        id.is_some_and(|id| containers(&id).any(|container| self.by_id.contains_key(container)))
    }

    fn used_by(&self, inputs: &Value) -> Option<&String> {
        mentioned(inputs, &self.by_id).into_iter().next()
    }

    /// Finds resources that want the same cloud name: a fault if both stay, and otherwise the old one goes first.
    pub fn settle_claims(&mut self, request: &Request<'_>, decisions: &[Decision<'_>], faults: &mut Vec<Fault>) {
        let mut wanted: HashMap<&str, &str> = HashMap::new();
        let mut clash = |name: &str, other: &str| {
            faults.push(Fault::new(resource_path(name), format!("is the same cloud resource as `{other}`")));
        };
        for decision in decisions {
            if let Some(other) = decision.claim.as_deref().and_then(|claim| wanted.insert(claim, decision.name)) {
                clash(decision.name, other);
            }
        }
        if wanted.is_empty() {
            return;
        }
        for decision in decisions {
            let rival = |object| wanted.get(claim(request, object)?.as_str()).filter(|name| **name != decision.name);
            if let Some(name) = decision.kept.and_then(rival) {
                clash(name, decision.name);
            }
            for object in decision.retirement.objects.iter().filter(|_| !decision.retirement.forget) {
                if rival(object).is_some() {
                    self.condemn(object, decision.name);
                }
            }
        }
    }

    /// Refuses to pull an object from under a resource that goes on using it.
    pub fn check_survivors(&self, request: &Request<'_>, decisions: &[Decision<'_>], conflicts: &mut Vec<String>) {
        let importers: HashMap<_, _> = decisions
            .iter()
            .filter_map(|decision| Some((decision.import.as_ref()?.to_lowercase(), decision.name)))
            .collect();
        for decision in decisions {
            let (name, retirement) = (decision.name, &decision.retirement);
            if retirement.first && retirement.forget {
                conflicts.push(format!("`{name}` is retained, so its replacement needs another cloud name"));
            }
            let ids =
                retirement.objects.iter().filter(|_| !retirement.forget).filter_map(|object| object.cloud_id.as_ref());
            for importer in ids.filter_map(|id| importers.get(&id.to_lowercase())) {
                conflicts.push(format!(
                    "`{importer}` imports what deleting `{name}` would destroy; to rename it, use `aliases`"
                ));
            }
        }
        if self.by_id.is_empty() {
            return;
        }
        let decided: HashMap<_, _> = decisions.iter().map(|decision| (decision.id, decision)).collect();
        let mut users: HashMap<&String, Vec<&str>> = HashMap::new();
        for tracked in request.tracked {
            let decision = decided.get(&tracked.id);
            let Some(survivor) = decision.map_or(tracked.current(), |decision| decision.kept) else { continue };
            let own = decision.map_or(tracked.name.as_str(), |decision| decision.name);
            for used in mentioned(&survivor.record.applied, &self.by_id).into_iter().filter(|used| *used != own) {
                let moves_off = decision.is_some_and(|decision| {
                    let refers = decision.definition.is_some_and(|definition| definition.references.contains(used));
                    decision.action != Action::None
                        && !mentioned(&decision.inputs, &self.by_id).contains(&used)
                        && !(refers && decision.inputs.holds_unknown())
                });
                let names = users.entry(used).or_default();
                if !moves_off && names.last() != Some(&own) {
                    names.push(own);
                }
            }
        }
        conflicts.extend(users.iter().filter(|(_, names)| !names.is_empty()).map(|(used, names)| {
            format!(
                "`{used}` must be deleted before its cloud name can be used again, but is in use by {}; \
                 give the new one another name, or move them off it first",
                listed(names)
            )
        }));
    }
}
