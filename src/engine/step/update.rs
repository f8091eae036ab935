//! Brings an object that exists, and is ours, to the goal.

use itertools::Itertools;
use uuid::Uuid;

use super::converge::{Goal, invalid};
use super::{Flow, Run, Stop, Success, failure};
use crate::model::{CloudError, ErrorClass, Fault, Health, Live, Path, Review, Transition, Value};
use crate::plan::compare::{Comparison, Difference, Leeway, Sides, compare};
use crate::plan::tracked::CloudObject;
use crate::plan::{drift, hold_ignored, listed, naming};

impl Run<'_> {
    /// Sends the next write that the object needs. With none left, the step has succeeded.
    pub(super) async fn update(
        &mut self,
        goal: &Goal<'_>,
        mut object: CloudObject,
        live: Live,
    ) -> Flow<Option<Success>> {
        let kind = goal.kind;
        let adopting = object.record.imported && !object.record.confirmed;
        object.observe(kind, &live);
        object.record.confirmed |= !adopting;
        if live.health == Health::Busy {
            self.note_arrived(&mut object);
            self.put_if_tracked(&object);
            return Err(self.wait_for_cloud(&object));
        }
        self.put_if_tracked(&object);

        let desired = naming::named_as(kind, goal.inputs.clone(), &object.record.applied);
        let mut comparison = self.compare(goal, &object, &desired, &[]);
        let written = self.progress.written.contains(&object.id);
        if goal.task.correcting && !written && self.progress.drift_found.is_empty() {
            self.progress.drift_found = comparison.differences.iter().map(Difference::as_drift).collect();
        }
        // After our own write, a fixed value that differs is one that the cloud has restated. It stays as drift.
        let left_alone = comparison.differences.iter().filter(|difference| match goal.task.correcting {
            true => !difference.is_harmless_to_undo(),
            false => difference.forces_replacement && written,
        });
        let left_alone = left_alone.map(|difference| difference.path.clone()).collect_vec();
        if !left_alone.is_empty() {
            comparison = self.compare(goal, &object, &desired, &left_alone);
        }
        let fixed = paths(&comparison, |difference| difference.forces_replacement);
        if !fixed.is_empty() && adopting {
            self.forget(object.id);
            return Err(failure(
                "ImportMismatch",
                format!("{} cannot be changed, and the document differs from {}", listed(&fixed), live.id),
            ));
        } else if !fixed.is_empty() {
            return self.replace_unplanned(goal, object.id, format!("{} cannot be changed", listed(&fixed))).await;
        }
        self.permit(goal, &object, &comparison)?;

        let untagged = kind.tagged && live.owner != Some(object.id.to_string());
        let broken = matches!(live.health, Health::Failed(_));
        if let (Health::Failed(error), true) = (&live.health, written) {
            return Err(Stop::Error(CloudError { class: ErrorClass::Permanent, ..error.clone() }));
        }
        let mut writes = Vec::new();
        if untagged || broken || !comparison.differences.is_empty() {
            let changed = comparison.differences.iter().map(|difference| difference.path.clone()).collect_vec();
            writes = self.session(goal.connection)?.driver(kind.token)?.update(
                &object.target(kind, &comparison.target),
                &live,
                &changed,
            )?;
        }
        let Some(write) = self.next_write(&mut object, writes) else {
            return Ok(Some(self.settle(goal, object, desired, &live)));
        };
        if !self.enter_lane(kind, &object).await? {
            self.warn_of_scale_in(&object, &comparison);
            let record = &mut object.record;
            record.attempted = Some(hold_ignored(desired, &record.applied, &goal.options.ignore_changes));
            record.uses = record.uses.iter().chain(goal.task.references.values()).copied().unique().collect();
            self.send(object, write).await?;
        }
        Ok(None)
    }

    /// The plan has warned of a scale-in from what was applied, but not of one from what the cloud has drifted to.
    fn warn_of_scale_in(&mut self, object: &CloudObject, comparison: &Comparison) {
        let unforeseen =
            |found: &&Difference| found.lowers_capacity && *object.record.applied.at(&found.path) != found.before;
        if !self.progress.begun.contains(&object.id) {
            self.progress
                .warnings
                .extend(comparison.differences.iter().filter(unforeseen).map(Difference::as_scale_in));
        }
    }

    /// An object that is being imported is not tracked until something is done with it.
    fn put_if_tracked(&mut self, object: &CloudObject) {
        if object.record.confirmed || self.object(object.id).is_some() {
            self.put(object.clone());
        }
    }

    fn compare(&self, goal: &Goal<'_>, object: &CloudObject, desired: &Value, also_ignored: &[Path]) -> Comparison {
        let ignore = [&goal.options.ignore_changes, also_ignored].concat();
        let leeway = Leeway { ignore: &ignore, ..object.leeway(goal.options) };
        compare(
            &goal.kind.schema,
            Sides { desired, applied: &object.memory(goal.kind), live: &object.record.reported },
            leeway,
        )
    }

    fn has_consent(&self, goal: &Goal<'_>, object: Uuid) -> bool {
        goal.task.consent.contains(&if object == self.step.id { Uuid::nil() } else { object })
    }

    /// Refuses an update that the type forbids, or that destroys data without consent.
    fn permit(&self, goal: &Goal<'_>, object: &CloudObject, comparison: &Comparison) -> Flow<()> {
        let dropped = paths(comparison, |difference| difference.drops_data);
        if !dropped.is_empty() && !self.has_consent(goal, object.id) {
            return Err(self.consent_required(&format!("the update would drop {}", listed(&dropped))));
        }
        let mut review = Review::default();
        if let Some(judge) = goal.kind.review.filter(|_| !comparison.differences.is_empty()) {
            let before = goal.kind.schema.with_defaults(object.record.reported.clone());
            judge(Transition { before: &before, after: Some(&comparison.target) }, &mut review);
        }
        let faults = review.refusals.into_iter().map(|(path, reason)| Fault::new(path, reason)).collect_vec();
        if faults.is_empty() { Ok(()) } else { Err(invalid(&faults)) }
    }

    /// Deletes an object to make way for a new one, which only drift or a value that was not known calls for.
    pub(super) async fn replace_unplanned(
        &mut self,
        goal: &Goal<'_>,
        object: Uuid,
        reason: String,
    ) -> Flow<Option<Success>> {
        if object == self.step.id || !self.has_consent(goal, object) || goal.options.retain_on_delete {
            return Err(self.consent_required(&format!("it has to be replaced, since {reason}")));
        }
        self.progress.deleting = Some(object);
        self.delete(object, goal.options).await.map(|()| None)
    }

    pub(super) fn consent_required(&self, what: &str) -> Stop {
        failure(
            "ConsentRequired",
            format!("{what}; to go ahead, send the write again with `allowDestroy={}`", self.step.name),
        )
    }

    /// Records the goal as applied. What the cloud still holds otherwise is drift.
    fn settle(&mut self, goal: &Goal<'_>, mut object: CloudObject, desired: Value, live: &Live) -> Success {
        let record = &mut object.record;
        record.applied = hold_ignored(desired, &record.applied, &goal.options.ignore_changes);
        record.attempted = None;
        record.confirmed = true;
        record.uses = goal.task.references.values().copied().collect();
        let drift = drift::measure(goal.kind, goal.options, &mut object, live).drift;
        if !drift.is_empty() && !goal.task.correcting {
            let paths = drift.iter().map(|entry| &entry.path).collect_vec();
            self.progress
                .warnings
                .push(format!("the cloud took the write, but reports other values for {}", listed(&paths)));
        }
        let converged = Some(object.id);
        self.put(object);
        Success { converged, drift: Some(drift) }
    }
}

fn paths(comparison: &Comparison, test: impl Fn(&Difference) -> bool) -> Vec<String> {
    comparison
        .differences
        .iter()
        .filter(|difference| test(difference))
        .map(|difference| difference.path.to_string())
        .collect()
}
