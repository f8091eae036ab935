//! The action for each resource, decided in dependency order.

use std::collections::{HashMap, HashSet};

use super::clearance::{self, Clearance};
use super::decision::{Decision, planned_view, standing_view};
use super::retirement::Retirement;
use super::roster::{dependency_order, identify};
use super::tracked::Tracked;
use super::{Forecast, Request, listed};
use crate::document::{Definition, Evaluator};
use crate::model::operation::Action;
use crate::model::{Fault, Path, ResourceType, Review, Transition, Value, limits};

pub(super) fn decide<'a>(request: &Request<'a>) -> Forecast<'a> {
    let mut faults = Vec::new();
    let order = dependency_order(request, &mut faults);
    let identities = identify(request, &mut faults);
    let mut clearance = Clearance::default();
    // What must be deleted first can condemn a resource that was decided before it, so decide until that settles.
    for _ in 0..=limits::PLAN_ROUNDS {
        let condemned = clearance.len();
        let mut pass = Pass {
            request,
            evaluator: Evaluator::new(request.catalogue, request.pins),
            views: HashMap::new(),
            changed: HashSet::new(),
            clearance: &mut clearance,
            forecast: Forecast { faults: faults.clone(), ..Forecast::default() },
        };
        pass.run(&order, &identities);
        let Pass { mut forecast, evaluator, .. } = pass;
        clearance.settle_claims(request, &forecast.decisions, &mut forecast.faults);
        if clearance.len() == condemned {
            clearance::check_options(&forecast.decisions, &mut forecast.conflicts);
            clearance.check_survivors(request, &forecast.decisions, &mut forecast.conflicts);
            forecast.warnings.extend(gap_warning(&forecast.decisions));
            forecast.warnings.extend(retention_warning(request, &forecast.decisions));
            forecast.warnings.extend(exposure_warning(&forecast.decisions));
            return Forecast { wanted: evaluator.wanted, used: evaluator.used, ..forecast };
        }
    }
    let conflict = format!(
        "deleting one resource first forces out another, which does not refer to it, more than {} times in a row; \
         replace fewer resources at once",
        limits::PLAN_ROUNDS
    );
    Forecast { faults, conflicts: vec![conflict], ..Forecast::default() }
}

/// Names the resources that will for a while have no object.
fn gap_warning(decisions: &[Decision<'_>]) -> Option<String> {
    let has_gap = |decision: &&Decision<'_>| decision.retirement.first && decision.retirement.is_new();
    match decisions.iter().filter(has_gap).map(|decision| decision.name).collect::<Vec<_>>().as_slice() {
        [] => None,
        [name] => Some(format!("`{name}` is deleted before its replacement is created")),
        names => Some(format!("{} are deleted before their replacements are created", listed(names))),
    }
}

/// Names what a `removed` block leaves in the cloud, since its action reads as `delete`.
fn retention_warning(request: &Request<'_>, decisions: &[Decision<'_>]) -> Option<String> {
    let leaving = decisions.iter().filter(|decision| decision.definition.is_none()).map(|decision| decision.name);
    let retained: Vec<_> = leaving.filter(|name| request.frame.retains(name)).collect();
    (!retained.is_empty()).then(|| format!("only forgotten, and left in the cloud: {}", listed(&retained)))
}

/// Names what loses `protect`, which is no change to a cloud object and so shows nowhere else.
fn exposure_warning(decisions: &[Decision<'_>]) -> Option<String> {
    let is_exposed = |decision: &&Decision<'_>| {
        decision.is_protected() && decision.definition.is_some_and(|definition| !definition.options.protect)
    };
    let exposed: Vec<_> = decisions.iter().filter(is_exposed).map(|decision| decision.name).collect();
    (!exposed.is_empty()).then(|| format!("no longer protected: {}", listed(&exposed)))
}

/// One round of deciding every resource.
pub(super) struct Pass<'a, 'p> {
    pub request: &'p Request<'a>,
    pub evaluator: Evaluator<'a>,
    /// What references to each resource will read.
    pub views: HashMap<&'a str, Value>,
    /// The resources whose views this write may change.
    changed: HashSet<&'a str>,
    pub clearance: &'p mut Clearance,
    pub forecast: Forecast<'a>,
}

impl<'a> Pass<'a, '_> {
    fn run(&mut self, order: &[(&'a str, &'a Definition)], identities: &HashMap<&'a str, &'a Tracked>) {
        let request = self.request;
        let continued: HashSet<_> = identities.values().map(|tracked| tracked.id).collect();
        let read: HashSet<_> =
            order.iter().flat_map(|(_, definition)| &definition.references).map(String::as_str).collect();

        for &(name, definition) in order {
            if self.forecast.faults.len() >= limits::FAULTS {
                return;
            }
            let Some(kind) = request.catalogue.resource(&definition.kind) else { continue };
            let tracked = identities.get(name).copied();
            let is_read = read.contains(name) || !request.outputs.is_empty();
            let in_focus = request.focus.includes(name);
            let affected = || {
                definition.references.iter().any(|reference| self.changed.contains(reference.as_str()))
                    || tracked.is_some_and(|tracked| tracked.objects.iter().any(|object| self.clearance.holds(object)))
            };
            if !in_focus && !affected() {
                self.views.extend(tracked.filter(|_| is_read).map(|tracked| (name, standing_view(kind, tracked))));
                continue;
            }
            let decision = self.converge(name, kind, definition, tracked);
            if is_read {
                self.views.insert(name, planned_view(kind, &decision));
            }
            let is_changed = decision.action != Action::None;
            if is_changed || tracked.is_some_and(|tracked| tracked.unsettled) {
                self.changed.insert(name);
            }
            if in_focus || is_changed {
                self.forecast.decisions.push(decision);
            }
        }

        let leaving = request.tracked.iter().filter(|tracked| !continued.contains(&tracked.id));
        for tracked in leaving.filter(|tracked| request.focus.includes(&tracked.name)) {
            self.remove(tracked);
        }
        for (name, output) in request.outputs {
            let mut faults = Vec::new();
            self.evaluator.evaluate(output, &|name| self.views.get(name), &mut faults);
            let path = Path::default().key("outputs").key(name);
            self.forecast.faults.extend(faults.into_iter().map(|fault| fault.under(&path)));
        }
    }

    fn remove(&mut self, tracked: &'a Tracked) {
        let mut decision = Decision::new(tracked.id, &tracked.name, Some(tracked), None);
        decision.action = Action::Delete;
        decision.retirement = Retirement::of_all(self.request, tracked);
        decision.destructive = decision.retirement.needs_consent;
        self.review_deletions(&decision);
        if decision.retirement.under_way.is_none() {
            self.forecast.decisions.push(decision);
        }
    }

    pub fn review_deletions(&mut self, decision: &Decision<'a>) {
        if decision.retirement.forget || !decision.retirement.is_new() {
            return;
        }
        for object in &decision.retirement.objects {
            if let Some(kind) = self.request.catalogue.resource(&object.kind) {
                let refusals = self.review(decision.name, kind, object.view(kind), None).into_iter();
                let reasons =
                    refusals.map(|refusal| format!("`{}` cannot be deleted: {}", decision.name, refusal.message));
                self.forecast.conflicts.extend(reasons);
            }
        }
    }

    /// Asks the type about a change; notes its warnings and returns its refusals.
    pub fn review(&mut self, name: &str, kind: &ResourceType, before: Value, after: Option<&Value>) -> Vec<Fault> {
        let Some(judge) = kind.review else { return Vec::new() };
        let mut review = Review::default();
        judge(Transition { before: &kind.schema.with_defaults(before), after }, &mut review);
        self.forecast.warnings.extend(review.warnings.iter().map(|warning| format!("`{name}`: {warning}")));
        let properties = Path::default().key("properties");
        review.refusals.into_iter().map(|(path, reason)| Fault::new(path, reason).under(&properties)).collect()
    }
}
