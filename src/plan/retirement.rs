//! The cloud objects that a resource loses, and whether that needs consent.

use super::Request;
use super::clearance::Clearance;
use super::decision::Decision;
use super::ids::claim;
use super::task::{Retire, Retired, Task};
use super::tracked::{CloudObject, OpenStep, Tracked};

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
        let retain = request.retain || request.frame.retains(&tracked.name);
        // What an earlier write is about to forget must not depend on which of the two steps runs first.
        let forgets =
            |step: &OpenStep| matches!(step.task, Task::Retire(Retire { which: Retired::All, forget: true, .. }));
        let is_being_forgotten = !tracked.declared && tracked.steps.iter().any(forgets);
        let forget = retain || is_being_forgotten || tracked.definition.options.retain_on_delete;
        // A caller who asks for the deletion again waits for it, so gets a step of their own.
        let asked = tracked.declared || retain || request.consent.covers(&tracked.name);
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
                || clearance.is_used_by(old));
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
