//! Makes one cloud object match a definition: finds the object to keep, or else adopts or creates one.

use std::borrow::Cow;
use std::collections::HashMap;

use futures::future::try_join_all;
use itertools::Itertools;
use uuid::Uuid;

use super::{Flow, Run, Stop, Success, failure};
use crate::document::{Definition, Evaluator, Pins};
use crate::model::operation::Action;
use crate::model::{ErrorClass, Fault, Live, Options, ResourceType, Scope, Value, Write};
use crate::plan::compare::{Sides, compare};
use crate::plan::task::Converge;
use crate::plan::tracked::{CloudObject, Record, Tracked};
use crate::plan::{block_inputs, drift, inputs, naming, object_claim, overlay};

const CREATE: &str = "(create)";
/// How many more looks an object gets that the cloud has said it created.
const NEW_OBJECT_DOUBTED: u32 = 60;

/// What the step is working towards.
pub(super) struct Goal<'g> {
    pub task: &'g Converge,
    pub kind: &'g ResourceType,
    pub options: &'g Options,
    pub connection: Option<&'g str>,
    pub scope: Scope,
    /// Without a name, if the document gives none.
    pub inputs: Value,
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
            .deadline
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
            self.enter_lane(kind, &object).await?;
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
        // An intent that is there already is that of an earlier try, which may have taken effect.
        let is_first_try = self.object(id).is_none();
        let sent = self.send(object, Write { label: CREATE.to_owned(), ..write }).await;
        if let Err(Stop::Error(error)) = &sent
            && matches!(error.class, ErrorClass::Throttled | ErrorClass::Declined)
            && is_first_try
        {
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
        let declared = kind.schema.with_defaults(block_inputs(&kind.schema, &declared, &declared));
        if self.step.action != Action::None {
            self.enter_lane(kind, &object).await?;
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
}

fn already_exists(live: &Live) -> Stop {
    failure(
        "AlreadyExists",
        format!("{} exists, and is not this resource's; to manage it, set the option `import` to that ID", live.id),
    )
}
