//! Stores how a run came out: when the step runs next, or how it ended.

use std::time::Duration;

use chrono::Utc;
use serde_json::json;

use super::progress::Deadline;
use super::{Flow, Run, Stop, Success};
use crate::model::event::EventKind;
use crate::model::operation::{Action, Failure, StepState};
use crate::model::{CloudError, ErrorClass, Health, Json};
use crate::plan::secrets::Secrets;
use crate::plan::task::{Retired, Task};
use crate::store::StoreError;
use crate::store::events::NewEvent;
use crate::store::stacks::{Ending, Next, Until};

/// A cloud's message is cut to this many characters.
const LONGEST_MESSAGE: usize = 4000;

impl Run<'_> {
    /// True if the step's next job, or its end, has been stored.
    pub(super) async fn conclude(&mut self, flow: Flow<Success>) -> Result<bool, StoreError> {
        match self.store_outcome(flow).await {
            Err(error) if error.is_second_owner() => {
                let refusal = self.second_owner();
                self.store_outcome(Err(refusal)).await
            }
            stored => stored,
        }
    }

    async fn store_outcome(&mut self, flow: Flow<Success>) -> Result<bool, StoreError> {
        match flow {
            Ok(success) => {
                self.progress.error = None;
                self.end(StepState::Succeeded, success).await
            }
            Err(Stop::Wait(delay)) => self.sleep(delay).await,
            Err(Stop::Lane(lane)) => {
                self.progress.deadline = Deadline::default();
                let delay = self.progress.lane_patience();
                self.save(Next::Sleep { delay, until: Until::LaneIsFree(lane) }, false).await
            }
            Err(Stop::Error(error)) if error.class == ErrorClass::Permanent => self.fail(error).await,
            Err(Stop::Error(_))
                if self.step.cancelled && self.progress.sent.is_none() && self.progress.written.is_empty() =>
            {
                self.cancel().await
            }
            Err(Stop::Error(error)) => {
                let delay = self.progress.backoff(&error);
                self.progress.error = Some(self.scrubbed(error).await?);
                self.sleep(delay).await
            }
            Err(Stop::Skip(message)) => {
                self.progress.error = Some(Failure { code: "DependencyFailed".to_owned(), message });
                self.end(StepState::Skipped, Success::default()).await
            }
            Err(Stop::Cancelled) => self.cancel().await,
            Err(Stop::Lost) => Ok(false),
            Err(Stop::Store(error)) => Err(error),
        }
    }

    async fn sleep(&mut self, delay: Duration) -> Result<bool, StoreError> {
        match self.progress.deadline.time_left() {
            Some(left) => {
                let until = if self.progress.polls_steadily(delay) { Until::PollIsDue } else { Until::TimeIsUp };
                self.save(Next::Sleep { delay: delay.min(left), until }, false).await
            }
            None => {
                let last = self
                    .progress
                    .error
                    .take()
                    .map(|last| format!("; the last error was {}: {}", last.code, last.message));
                self.fail(CloudError::permanent(
                    "Timeout",
                    format!("the step ran out of time{}", last.unwrap_or_default()),
                ))
                .await
            }
        }
    }

    async fn fail(&mut self, error: CloudError) -> Result<bool, StoreError> {
        let failure = self.scrubbed(error).await?;
        tracing::warn!(code = failure.code, message = failure.message, "a step failed");
        self.progress.error = Some(failure);
        self.take_stock().await?;
        self.end(StepState::Failed, Success::default()).await
    }

    async fn cancel(&mut self) -> Result<bool, StoreError> {
        self.progress.error = None;
        self.take_stock().await?;
        self.end(StepState::Cancelled, Success::default()).await
    }

    /// After a create or import that did not succeed, finds out whether it left anything. If it left nothing, there is nothing
    /// for a corrected document to replace. In any doubt the object stays tracked.
    async fn take_stock(&mut self) -> Result<(), StoreError> {
        if !self.progress.begun.contains(&self.step.id) {
            return Ok(());
        }
        self.load().await?;
        let unsure = self.object(self.step.id).filter(|object| !object.record.confirmed);
        let Some((mut object, kind)) =
            unsure.and_then(|object| Some((object.clone(), self.engine.catalogue.resource(&object.kind)?)))
        else {
            return Ok(());
        };
        let taken = self.progress.written.contains(&object.id);
        let under_way = self.progress.error.as_ref().is_some_and(|error| error.code == "Timeout") && taken;
        let may_arrive = object.unanswered_for(Utc::now()).is_some() || under_way;
        if object.record.imported {
            // A refused import leaves the resource as much a stranger's as it was.
            if !taken && !may_arrive {
                self.forget(object.id);
            }
            return Ok(());
        }
        let Ok(live) = self.look(kind, &object, &object.record.applied).await else { return Ok(()) };
        // Without a tag, what exists after a refused create is most likely the reason for the refusal.
        let ours = live.filter(|live| {
            object.owns(kind, live) && (kind.tagged || taken || may_arrive || matches!(live.health, Health::Failed(_)))
        });
        match ours {
            Some(live) => {
                object.observe(kind, &live);
                object.record.confirmed = true;
                self.put(object);
            }
            None if may_arrive => {}
            None => self.forget(object.id),
        }
        Ok(())
    }

    fn secrets(&self) -> Secrets {
        let records = self.stored.iter().chain(&self.objects).map(|object| &object.record);
        let values = records.flat_map(|record| record.attempted.iter().chain([&record.applied]));
        Secrets::of(values.chain(&self.progress.inputs), &self.connections)
    }

    async fn scrubbed(&mut self, error: CloudError) -> Result<Failure, StoreError> {
        self.load().await?;
        let mut failure = Failure::from(self.secrets().scrub_error(error));
        failure.message.truncate(failure.message.floor_char_boundary(LONGEST_MESSAGE));
        Ok(failure)
    }

    async fn end(&mut self, state: StepState, success: Success) -> Result<bool, StoreError> {
        let changes = match state {
            StepState::Succeeded => false,
            StepState::Failed => match &self.step.task {
                Task::Check => false,
                // What was applied still stands, and the next sweep tries the correction again.
                Task::Converge(task) if task.correcting => self.objects.iter().all(|object| object.id == self.step.id),
                _ => true,
            },
            _ => self.step.action != Action::None,
        };
        let mut warnings = Vec::new();
        if !self.progress.warnings.is_empty() {
            let secrets = self.secrets();
            warnings.extend(
                self.progress.warnings.iter().map(|warning| secrets.scrub(&format!("`{}`: {warning}", self.step.name))),
            );
        }
        let events = self.events(state, &success);
        let action = self.action_taken();
        let ending = Ending {
            state,
            action,
            converged: success.converged,
            unsettles: changes,
            drift: success.drift,
            warnings,
            events,
        };
        let stored = self.save(Next::End(ending), self.progress.lane.is_some()).await?;
        let labels = [("action", action.as_str()), ("state", state.as_str())];
        metrics::counter!("fleetplane_steps_total", &labels).increment(u64::from(stored));
        Ok(stored)
    }

    /// A step that finds drift does more than its plan said.
    fn action_taken(&self) -> Action {
        let written = &self.progress.written;
        match self.step.action {
            Action::None | Action::Update if self.progress.deleting.is_some() && !written.is_empty() => Action::Replace,
            Action::None | Action::Update if written.contains(&self.step.id) => Action::Create,
            Action::None if !written.is_empty() => Action::Update,
            planned => planned,
        }
    }

    fn events(&self, state: StepState, success: &Success) -> Vec<NewEvent> {
        let Some(tracked) = &self.tracked else { return Vec::new() };
        let object = success.converged.and_then(|id| self.object(id)).or(self.objects.first()).or(tracked.current());
        let event = |kind, detail: Option<(&str, Json)>| {
            let step = &self.step;
            let mut data = json!({
                "stack": step.stack, "name": step.name, "type": tracked.definition.kind, "operation": step.operation_id,
                "cloudId": object.and_then(|object| object.cloud_id.as_deref()), "labels": step.labels,
            });
            if let Some((key, value)) = detail {
                data[key] = value;
            }
            NewEvent { project: step.project.clone(), kind, actor: step.actor.clone(), data }
        };

        let mut events = Vec::new();
        let found = &self.progress.drift_found;
        if !found.is_empty() && *found != tracked.drift {
            metrics::counter!("fleetplane_drift_total").increment(1);
            events.push(event(EventKind::ResourceDrifted, Some(("drift", json!(found)))));
        }
        let changed = self.step.action != Action::None || !self.progress.written.is_empty() || tracked.unsettled;
        match (state, &self.step.task) {
            (_, Task::Check) => {}
            (StepState::Failed, _) => {
                events.push(event(EventKind::ResourceFailed, Some(("error", json!(self.progress.error)))))
            }
            (StepState::Succeeded, Task::Converge(_)) if changed => events.push(event(EventKind::ResourceReady, None)),
            (StepState::Succeeded, Task::Retire(task)) if task.which == Retired::All => {
                events.push(event(EventKind::ResourceDeleted, Some(("retained", task.forget.into()))));
            }
            _ => {}
        }
        events
    }
}
