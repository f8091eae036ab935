//! The objects that must go before anything takes their place, and the conflicts that this causes.

use std::collections::{BTreeMap, HashMap, HashSet};

use uuid::Uuid;

use super::decision::Decision;
use super::ids::{claim, containers, mentioned};
use super::tracked::CloudObject;
use super::{Request, listed};
use crate::model::operation::Action;
use crate::model::{Fault, Path};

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

    pub fn condemn(&mut self, object: &CloudObject, resource: &str) {
        self.objects.insert(object.id);
        self.by_id.extend(object.cloud_id.as_ref().map(|id| (id.to_lowercase(), resource.to_owned())));
    }

    /// Whether `object` lives inside something that goes first, and so goes with it.
    pub fn holds(&self, object: &CloudObject) -> bool {
        let id = object.cloud_id.as_ref().filter(|_| !self.by_id.is_empty()).map(|id| id.to_lowercase());
        id.is_some_and(|id| containers(&id).any(|container| self.by_id.contains_key(container)))
    }

    /// Whether `object` was given the ID of something that goes first.
    pub fn is_used_by(&self, object: &CloudObject) -> bool {
        !mentioned(&object.record.applied, &self.by_id).is_empty()
    }

    /// Finds resources that want the same cloud name: a fault if both stay, and otherwise the old one goes first.
    pub fn settle_claims(&mut self, request: &Request<'_>, decisions: &[Decision<'_>], faults: &mut Vec<Fault>) {
        let mut wanted: HashMap<&str, &str> = HashMap::new();
        let mut clash = |name: &str, other: &str| {
            faults.push(Fault::new(Path::of_resource(name), format!("is the same cloud resource as `{other}`")));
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
        if self.by_id.is_empty() {
            return;
        }
        let decided: HashMap<_, _> = decisions.iter().map(|decision| (decision.id, decision)).collect();
        let mut users: BTreeMap<&String, Vec<&str>> = BTreeMap::new();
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

/// Refuses a retirement that contradicts `retainOnDelete` or another resource's `import`.
pub(super) fn check_options(decisions: &[Decision<'_>], conflicts: &mut Vec<String>) {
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
}
