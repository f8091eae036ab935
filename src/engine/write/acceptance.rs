//! From a sound plan to the rows that store it, if the caller has allowed what it does.

use std::collections::HashMap;

use chrono::{SubsecRound, Utc};
use itertools::Itertools;
use uuid::Uuid;

use super::draft::Draft;
use super::{Author, Edit};
use crate::document::Frame;
use crate::engine::Error;
use crate::model::operation::{Counts, Operation, OperationKind, OperationState, Step, StepState};
use crate::model::{Path, limits};
use crate::plan::task::Task;
use crate::plan::{Decision, Forecast, NewStep, Schedule};
use crate::store::stacks::{Acceptance, Head, ResourceWrite};

/// An operation that leaves the stack's document as it is, and the caller's copy of it.
pub(super) fn begin(
    author: &Author,
    stack: &str,
    head: Option<&Head>,
    kind: OperationKind,
    revision: i32,
    schedule: Schedule,
    warnings: Vec<String>,
) -> (Acceptance, Operation) {
    let step = |step: &NewStep| Step {
        resource: step.name.clone(),
        action: step.action,
        state: StepState::Pending,
        error: None,
        started_at: None,
        finished_at: None,
    };
    let steps: Vec<_> = schedule.steps.iter().unique_by(|step| step.resource).map(step).collect();
    // To the precision that Postgres keeps.
    let now = Utc::now().trunc_subsecs(6);
    let operation = Operation {
        id: Uuid::now_v7(),
        kind,
        stack: stack.to_owned(),
        revision,
        actor: author.actor.clone(),
        state: OperationState::Queued,
        counts: Counts { total: steps.len() as u32, pending: steps.len() as u32, ..Counts::default() },
        error: None,
        warnings,
        created_at: now,
        finished_at: None,
        steps: None,
    };
    let answer = Operation { steps: Some(steps), ..operation.clone() };
    let row = head.map(|head| &head.row);
    let acceptance = Acceptance {
        project: author.project.clone(),
        stack_id: row.map_or_else(Uuid::now_v7, |row| row.id),
        seen_version: row.map(|row| row.version),
        labels: row.map(|row| row.labels.clone()).unwrap_or_default(),
        only_adds: false,
        resource_count: row.map_or(0, |row| row.resource_count),
        deleting: row.is_some_and(|row| row.deleting),
        revises: row.is_none_or(|row| row.revision != revision),
        frame_revision: row.and_then(|row| row.frame_revision),
        sealed_frame: None,
        clears_late_lookups: false,
        resources: Vec::new(),
        closed: Vec::new(),
        undeclared: Vec::new(),
        operation,
        schedule,
        idempotency: author.answer(&answer),
    };
    (acceptance, answer)
}

impl Draft<'_> {
    pub fn allow(&self, author: &Author, mut forecast: Forecast<'_>) -> Result<(Acceptance, Operation), Error> {
        self.check_consent(&forecast)?;
        let resources = self.redefined(&forecast);
        let (mut closed, mut undeclared) = (Vec::new(), Vec::new());
        for decision in
            forecast.decisions.iter().filter(|decision| decision.definition.is_none() || decision.is_redefined())
        {
            if let Some(stored) = decision.tracked.filter(|stored| stored.declared) {
                closed.push((stored.name.clone(), stored.revision));
                undeclared.extend(decision.definition.is_none().then_some(stored.id));
            }
        }
        let frame = self.frame(&forecast);
        let reframes = self.reframes(&frame);
        let revises = reframes || self.revises_resources(&forecast);
        let revision = self.head.as_ref().filter(|_| !revises).map_or(self.next_revision(), |head| head.row.revision);

        let destroys = matches!(self.edit, Edit::Destroy);
        let kind = if destroys { OperationKind::Destroy } else { OperationKind::Apply };
        let (warnings, schedule) = (self.warnings(&forecast), std::mem::take(&mut forecast.schedule));
        let (mut acceptance, answer) =
            begin(author, self.stack, self.head.as_ref(), kind, revision, schedule, warnings);

        acceptance.resource_count += resources.len() as i32 - closed.len() as i32;
        if acceptance.resource_count as usize > limits::RESOURCES_PER_STACK {
            let message = format!("a stack holds at most {} resources", limits::RESOURCES_PER_STACK);
            return Err(Error::invalid(Path::default().key("resources"), message));
        }
        if reframes {
            acceptance.sealed_frame = (frame != Frame::default()).then(|| self.engine.store.seal(&frame));
            acceptance.frame_revision = acceptance.sealed_frame.as_ref().map(|_| revision);
        }
        let adds = matches!((self.edit, &resources[..]), (Edit::Resource { .. }, [added]) if added.is_new);
        acceptance.only_adds = adds && !reframes && !acceptance.deleting && self.options.plan.is_none();
        // Removing what a failed destroy left behind carries that destroy on.
        acceptance.deleting = destroys || (acceptance.deleting && matches!(self.edit, Edit::Remove { .. }));
        acceptance.clears_late_lookups = self.options.refresh_lookups && matches!(self.edit, Edit::Document { .. });
        Ok((Acceptance { resources, closed, undeclared, ..acceptance }, answer))
    }

    pub fn reframes(&self, frame: &Frame) -> bool {
        frame != self.head.as_ref().map_or(&Frame::default(), |head| &head.frame)
    }

    pub fn revises_resources(&self, forecast: &Forecast<'_>) -> bool {
        let differs = |decision: &Decision<'_>| match decision.definition {
            Some(_) => decision.is_redefined(),
            None => decision.tracked.is_some_and(|stored| stored.declared),
        };
        matches!(self.edit, Edit::Rollback { .. }) || forecast.decisions.iter().any(differs)
    }

    fn check_consent(&self, forecast: &Forecast<'_>) -> Result<(), Error> {
        let plan = || Box::new(self.plan(forecast));
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        if self.options.plan.as_ref().is_some_and(|reviewed| *reviewed != self.digest(self.frame(forecast))) {
            return Err(Error::PlanChanged(plan()));
        }
        let protected = forecast.protected();
        if !protected.is_empty() {
            return Err(Error::Protected(owned(protected), plan()));
        }
        let unconsented = forecast.unconsented(&self.options.consent);
        if !unconsented.is_empty() && !matches!(self.edit, Edit::Destroy | Edit::Remove { .. }) {
            return Err(Error::Destructive(owned(unconsented), plan()));
        }
        Ok(())
    }

    fn redefined(&self, forecast: &Forecast<'_>) -> Vec<ResourceWrite> {
        let redefined: HashMap<_, _> = forecast
            .decisions
            .iter()
            .filter(|decision| decision.is_redefined())
            .map(|decision| (decision.id, decision))
            .collect();
        let converging = forecast.schedule.steps.iter().filter_map(|step| match &step.task {
            Task::Converge(task) => Some((*redefined.get(&step.resource)?, task)),
            _ => None,
        });
        converging
            .filter_map(|(decision, task)| {
                let definition = decision.definition?;
                Some(ResourceWrite {
                    id: decision.id,
                    is_new: decision.tracked.is_none(),
                    name: decision.name.to_owned(),
                    kind: definition.kind.clone(),
                    connection: decision.connection.clone(),
                    sealed_definition: self.engine.store.seal(definition),
                    references: task.references.values().copied().collect(),
                })
            })
            .collect()
    }
}
