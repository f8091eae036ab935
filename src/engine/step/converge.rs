//! Makes one cloud object match a definition: by adopting, creating or updating it.

use std::borrow::Cow;
use std::collections::HashMap;

use futures::future::try_join_all;
use itertools::Itertools;
use uuid::Uuid;

use super::{Flow, Run, Stop, Success, failure};
use crate::document::{Definition, Evaluator, Pins};
use crate::model::operation::Action;
use crate::model::{ErrorClass, Fault, Health, Live, Options, ResourceType, Review, Scope, Transition, Value, Write};
use crate::plan::compare::{Comparison, Difference, Leeway, Sides, compare};
use crate::plan::task::Converge;
use crate::plan::tracked::{CloudObject, Record, Tracked};
use crate::plan::{drift, hold_ignored, inputs, listed, naming, object_claim, overlay};

const CREATE: &str = "(create)";
/// How many more looks an object gets that the cloud has said it created.
const NEW_OBJECT_DOUBTED: u32 = 60;

/// What the step is working towards.
struct Goal<'g> {
    task: &'g Converge,
    kind: &'g ResourceType,
    options: &'g Options,
    connection: Option<&'g str>,
    scope: Scope,
    /// Without a name, if the document gives none.
    inputs: Value,
}

pub(super) fn invalid(faults: &[Fault]) -> Stop {
    failure(
        "InvalidDocument",
        faults.iter().take(10).map(|fault| format!("{}: {}", fault.path, fault.message)).join("; "),
    )
}

impl Run<'_> {
    pub(super) async fn converge(&mut self, tracked: &Tracked, task: &Converge) -> Flow<Success> {
        let revision = task.revision.unwrap_or(self.step.revision);
        let definition = match tracked.revision == revision {
            true => Cow::Borrowed(&tracked.definition),
            false => Cow::Owned(self.engine.stacks.definition(self.step.stack_id, &self.step.name, revision).await?),
        };
        let (kind, options) = (self.kind(&definition.kind)?, &definition.options);
        let creates = matches!(self.step.action, Action::Create | Action::Replace);
        self.progress
            .allow(if creates { options.timeouts.create } else { options.timeouts.update }.unwrap_or(kind.timeout));

        let connection = kind.cloud.map(|cloud| options.connection.as_deref().unwrap_or(cloud.into()));
        let scope = self.session(connection)?.scope();
        let inputs = match &self.progress.inputs {
            Some(inputs) => inputs.clone(),
            None => self.resolve(kind, &definition, &scope, task).await?,
        };
        self.progress.inputs.get_or_insert_with(|| inputs.clone());
        let goal = Goal { task, kind, options, connection, scope, inputs };
        loop {
            let finished = match self.choose(&goal) {
                Some(object) => self.tend(&goal, object).await?,
                None => self.begin(&goal).await?,
            };
            if let Some(success) = finished {
                return Ok(success);
            }
        }
    }

    /// Evaluates the definition against what its references have become.
    async fn resolve(
        &self,
        kind: &ResourceType,
        definition: &Definition,
        scope: &Scope,
        task: &Converge,
    ) -> Flow<Value> {
        let engine = self.engine;
        let needed = try_join_all(task.references.values().map(|id| engine.stacks.tracked(*id))).await?;
        let mut views = HashMap::new();
        for (name, tracked) in task.references.keys().zip(needed) {
            let view = tracked.and_then(|tracked| engine.view(&tracked));
            views.insert(
                name.as_str(),
                view.ok_or_else(|| Stop::Skip(format!("it needs `{name}`, which does not exist")))?,
            );
        }
        let evaluate = |evaluator: &mut Evaluator<'_>| {
            let mut faults = Vec::new();
            let inputs = inputs::evaluate(kind, definition, scope, evaluator, &|name| views.get(name), &mut faults);
            (inputs, faults, evaluator.wanted.is_empty())
        };
        // Few definitions have a lookup left in them, so the stack's pins are fetched only for those.
        let (inputs, faults, _) = match evaluate(&mut Evaluator::new(&engine.catalogue, &Pins::new())) {
            evaluated @ (.., true) => evaluated,
            _ => {
                engine
                    .evaluate_pinned(
                        &self.step.project,
                        &engine.head(&self.step.project, &self.step.stack).await?,
                        evaluate,
                    )
                    .await?
            }
        };
        if !faults.is_empty() {
            return Err(invalid(&faults));
        }
        if inputs.holds_unknown() {
            return Err(failure("InvalidDocument", "a value that it reads is still not known"));
        }
        Ok(inputs)
    }

    /// The object to keep: the one that this step made, else the one that the plan kept, else one that the plan
    /// gave up on but that fits now that every value is known.
    fn choose(&self, goal: &Goal<'_>) -> Option<CloudObject> {
        let account = |name: Option<&str>| {
            self.connections.iter().find(|known| Some(known.name.as_str()) == name).map(|known| &known.account)
        };
        let alike = self.objects.iter().filter(|object| {
            object.kind == goal.kind.token && account(object.connection.as_deref()) == account(goal.connection)
        });
        let (given_up, planned): (Vec<_>, Vec<_>) =
            alike.partition(|object| goal.task.retired_later.contains(&object.id));
        let fits = |object: &&CloudObject| {
            let (applied, reported) = (&object.record.applied, &object.record.reported);
            let desired = naming::named_as(goal.kind, goal.inputs.clone(), applied);
            let live = if reported.is_null() { applied.clone() } else { overlay(&goal.kind.schema, applied, reported) };
            let sides = Sides { desired: &desired, applied, live: &live };
            !compare(&goal.kind.schema, sides, object.leeway(goal.options)).forces_replacement()
        };
        let own = self.object(self.step.id);
        let chosen = own.or(planned.first().copied()).or_else(|| given_up.into_iter().find(fits))?;
        Some(CloudObject { connection: goal.connection.map(str::to_owned), ..chosen.clone() })
    }

    /// Adopts or creates an object, the resource having none that will do.
    async fn begin(&mut self, goal: &Goal<'_>) -> Flow<Option<Success>> {
        let Goal { task, kind, .. } = *goal;
        let inputs = naming::named(kind, goal.inputs.clone(), task.name.clone().map_or(Value::Null, Value::from));
        let complete = kind.schema.with_defaults(inputs.clone());
        let mut object = CloudObject {
            // Fixed when the write was accepted, so even a restored backup recognises what was made since.
            id: self.step.id,
            kind: kind.token.to_owned(),
            connection: goal.connection.map(str::to_owned),
            cloud_id: task.import.clone().or_else(|| kind.addressing.id(&goal.scope, &complete)),
            version: 0,
            record: Record { applied: inputs, uses: task.references.values().copied().collect(), ..Record::default() },
        };
        if let Some(obstacle) = self.obstacle(goal, &object) {
            return self.replace_unplanned(goal, obstacle, "the plan did not foresee this".to_owned()).await;
        }
        if task.import.is_none() {
            self.enter_lane(kind, &object, &complete).await?;
        }
        match (self.look(kind, &object, &complete).await?, &task.import) {
            (None, Some(id)) => Err(failure("NotFound", format!("there is nothing to import at {id}"))),
            (None, None) => self.create(goal, object).await,
            (Some(live), Some(_)) => {
                object.record.imported = true;
                object.record.applied = naming::named_as(kind, goal.inputs.clone(), &live.properties.clone().into());
                self.update(goal, object, live).await
            }
            (Some(live), None) if kind.tagged && object.owns(kind, &live) => self.update(goal, object, live).await,
            (Some(live), None) => Err(already_exists(&live)),
        }
    }

    /// An object of the resource that no later step will delete, or that holds what the new one needs.
    fn obstacle(&self, goal: &Goal<'_>, new: &CloudObject) -> Option<Uuid> {
        let claim =
            |object: &CloudObject| object_claim(self.engine.catalogue.resource(&object.kind)?, &goal.scope, object);
        let clashes = |object: &CloudObject| claim(new).is_some_and(|wanted| claim(object) == Some(wanted));
        self.objects
            .iter()
            .find(|object| !goal.task.retired_later.contains(&object.id) || clashes(object))
            .map(|object| object.id)
    }

    async fn create(&mut self, goal: &Goal<'_>, object: CloudObject) -> Flow<Option<Success>> {
        let driver = self.session(goal.connection)?.driver(goal.kind.token)?;
        let write = driver.create(&object.target(goal.kind, &object.record.applied))?;
        let id = object.id;
        let sent = self.send(object, Write { label: CREATE.to_owned(), ..write }).await;
        let throttled = matches!(&sent, Err(Stop::Error(error)) if error.class == ErrorClass::Throttled);
        if throttled && self.object(id).is_some_and(|object| object.record.unanswered_until.is_none()) {
            // With the intent withdrawn, what a stranger creates meanwhile is not taken for ours.
            self.forget(id);
        }
        sent.map(|()| None)
    }

    /// Looks at the object, and takes one step towards the goal.
    async fn tend(&mut self, goal: &Goal<'_>, mut object: CloudObject) -> Flow<Option<Success>> {
        let kind = goal.kind;
        if self.progress.deleting == Some(object.id) {
            return self.delete(object.id, goal.options).await.map(|()| None);
        }
        // A driver reports some parts only if they are declared, and one that was dropped has yet to be removed.
        let declared = overlay(
            &kind.schema,
            &naming::named_as(kind, goal.inputs.clone(), &object.record.applied),
            &object.record.applied,
        );
        let declared = kind.schema.with_defaults(crate::plan::block_inputs(&kind.schema, &declared, &declared));
        if self.step.action != Action::None {
            self.enter_lane(kind, &object, &declared).await?;
        }
        match self.look(kind, &object, &declared).await? {
            None => self.missing(goal, object).await,
            Some(live) if object.owns(kind, &live) => {
                if self.unanswered_label(&object) == Some(CREATE) {
                    self.note_arrived(&mut object);
                }
                self.update(goal, object, live).await
            }
            Some(live) => {
                self.forget(object.id);
                Err(already_exists(&live))
            }
        }
    }

    async fn missing(&mut self, goal: &Goal<'_>, object: CloudObject) -> Flow<Option<Success>> {
        if object.id == self.step.id {
            if !self.progress.written.contains(&object.id) && !object.record.imported {
                // The same create again, under the same client token, cannot make a twin.
                return self.create(goal, object).await;
            }
            self.doubt(NEW_OBJECT_DOUBTED)?;
            return Err(failure("NotFound", "the cloud reported it made, but does not have it"));
        }
        self.outwait_unanswered(&object)?;
        self.doubt(u32::from(object.record.confirmed))?;
        if goal.task.correcting {
            self.progress.drift_found = vec![drift::gone(&object)];
        }
        self.forget(object.id);
        Ok(None)
    }

    async fn update(&mut self, goal: &Goal<'_>, mut object: CloudObject, live: Live) -> Flow<Option<Success>> {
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
            return Err(Stop::Error(crate::model::CloudError { class: ErrorClass::Permanent, ..error.clone() }));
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
        if !self.enter_lane(kind, &object, &comparison.target).await? {
            object.record.attempted = Some(desired);
            self.send(object, write).await?;
        }
        Ok(None)
    }

    /// An object that is being imported is not tracked until something is done with it.
    fn put_if_tracked(&mut self, object: &CloudObject) {
        if object.record.confirmed || self.object(object.id).is_some() {
            self.put(object.clone());
        }
    }

    fn compare(
        &self,
        goal: &Goal<'_>,
        object: &CloudObject,
        desired: &Value,
        also_ignored: &[crate::model::Path],
    ) -> Comparison {
        let ignore = [&goal.options.ignore_changes, also_ignored].concat();
        let mut leeway = Leeway { ignore: &ignore, ..object.leeway(goal.options) };
        // `replaceOnChanges` is about changes to the document, which the plan has dealt with. Drift is repaired in place.
        leeway.replace_on = &[];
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
    async fn replace_unplanned(&mut self, goal: &Goal<'_>, object: Uuid, reason: String) -> Flow<Option<Success>> {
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

fn already_exists(live: &Live) -> Stop {
    failure(
        "AlreadyExists",
        format!("{} exists, and is not this resource's; to manage it, set the option `import` to that ID", live.id),
    )
}
