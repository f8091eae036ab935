//! A step's dealings with the cloud: look, take the lane, send, poll.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::Utc;
use uuid::Uuid;

use super::progress::Sent;
use super::{Flow, Run, Stop, failure};
use crate::model::{ErrorClass, Live, Pending, ResourceType, Value, Write};
use crate::plan::task::Task;
use crate::plan::tracked::CloudObject;
use crate::store::stacks::Next;

/// How long a read may lag behind the truth before a second one is believed.
const SECOND_LOOK: Duration = Duration::from_secs(1);

impl Run<'_> {
    pub(super) async fn look(
        &mut self,
        kind: &ResourceType,
        object: &CloudObject,
        inputs: &Value,
    ) -> Flow<Option<Live>> {
        let session = self.session(object.connection.as_deref())?;
        let alone = Arc::strong_count(&self.engine.at_work) <= 2;
        Ok(session.look(kind.token, object.target(kind, inputs), alone).await?)
    }

    /// Has the step look again, up to `times`, before it believes what it has just seen.
    pub(super) fn doubt(&mut self, times: u32) -> Flow<()> {
        if self.progress.doubts < times {
            self.progress.doubts += 1;
            return Err(Stop::Wait(SECOND_LOOK));
        }
        self.progress.doubts = 0;
        Ok(())
    }

    /// Waits while the cloud is at work on the object. A cancelled step waits only for what it started.
    pub(super) fn wait_for_cloud(&mut self, object: &CloudObject) -> Stop {
        if self.step.cancelled && !self.progress.written.contains(&object.id) {
            return Stop::Cancelled;
        }
        self.progress.recover();
        Stop::Wait(self.progress.patience())
    }

    /// Waits while an earlier write to the object may still take effect.
    pub(super) fn outwait_unanswered(&mut self, object: &CloudObject) -> Flow<()> {
        match object.unanswered_for(Utc::now()) {
            Some(_) if self.step.cancelled => Err(Stop::Cancelled),
            Some(left) => Err(Stop::Wait(left.min(self.progress.patience()))),
            None => Ok(()),
        }
    }

    /// Takes the lane of the object's parent. True if it has only now been taken, which outdates earlier looks.
    pub(super) async fn enter_lane(&mut self, kind: &ResourceType, object: &CloudObject) -> Flow<bool> {
        // From where the object is, and never from where a document would have it.
        let inputs = kind.schema.with_defaults(object.record.applied.clone());
        let Some(parent) = kind.addressing.lane(object.cloud_id.as_deref(), &inputs) else { return Ok(false) };
        let key = format!("{} {}", self.session(object.connection.as_deref())?.account_name(), parent.to_lowercase());
        if self.progress.lane.as_ref() == Some(&key) {
            return Ok(false);
        }
        // A step holds one lane at a time, so no two can wait for each other.
        if self.progress.lane.take().is_some() {
            self.hold(false, true).await?;
        }
        if self.step.cancelled {
            return Err(Stop::Cancelled);
        }
        if !self.engine.stacks.enter_lane(&key, self.step.id).await? {
            return Err(Stop::Lane(key));
        }
        self.progress.lane = Some(key);
        Ok(true)
    }

    /// Stores the step as it is, and renews the lease.
    async fn hold(&mut self, intends_write: bool, leaves_lane: bool) -> Flow<()> {
        let asked = Instant::now();
        match self.save(Next::Hold { lease: self.engine.config.lease, intends_write }, leaves_lane).await {
            Ok(true) => {
                self.lease.renewed(asked);
                self.step.begun |= intends_write;
                Ok(())
            }
            Ok(false) => Err(Stop::Lost),
            Err(error) if error.is_second_owner() => Err(self.second_owner()),
            Err(error) => Err(error.into()),
        }
    }

    /// The database has refused an object because another resource has its cloud ID.
    pub(super) fn second_owner(&mut self) -> Stop {
        self.objects.retain(|object| object.id != self.step.id);
        self.progress.begun.clear();
        let importing = matches!(&self.step.task, Task::Converge(task) if task.import.is_some());
        let code = if importing { "AlreadyManaged" } else { "AlreadyExists" };
        failure(
            code,
            "another resource manages this cloud resource; to move it, delete that one with `retain` and `import` it here",
        )
    }

    /// Stores `object` with the intent to write, then sends the write. It returns if the write has ended.
    pub(super) async fn send(&mut self, mut object: CloudObject, write: Write) -> Flow<()> {
        if self.step.cancelled {
            return Err(Stop::Cancelled);
        }
        // This step's own writes all aim at one state, so only another's can conflict.
        let is_first = !self.progress.begun.contains(&object.id);
        if is_first {
            self.outwait_unanswered(&object)?;
        }
        let now = Utc::now();
        let unanswered_before = object.record.unanswered_until.filter(|until| *until > now);
        object.record.unanswered_until = Some(now + self.engine.config.unanswered_window);
        object.record.memo = write.memo.unwrap_or(object.record.memo);
        let (id, kind, connection) = (object.id, object.kind.clone(), object.connection.clone());
        let sent = Sent { object: id, kind, connection, label: write.label, token: None, unanswered_before };

        let before = (self.objects.clone(), self.progress.sent.replace(sent));
        self.progress.begun.extend(is_first.then_some(id));
        self.put(object.clone());
        if let Err(stop) = self.hold(true, false).await {
            if !matches!(stop, Stop::Lost) {
                return Err(stop);
            }
            // Either the lease is lost, which the next save finds out, or the operation has just been cancelled.
            (self.objects, self.progress.sent) = before;
            return Err(Stop::Cancelled);
        }

        let answer = self.lease.guard(write.send).await.ok_or(Stop::Lost)?;
        if answer.as_ref().is_err_and(|error| error.class == ErrorClass::Unanswered) {
            return answer.map(drop).map_err(Stop::from);
        }
        object.record.unanswered_until = unanswered_before;
        let receipt = match answer {
            Ok(receipt) => receipt,
            Err(refusal) => {
                self.progress.sent = None;
                self.put(object);
                return Err(refusal.into());
            }
        };
        object.cloud_id = receipt.id.or(object.cloud_id);
        object.record.memo = receipt.memo.unwrap_or(object.record.memo);
        self.put(object);
        self.note_written(id);
        self.progress.warnings.extend(receipt.warnings);
        self.follow(receipt.pending)
    }

    fn note_written(&mut self, object: Uuid) {
        self.progress.recover();
        if !self.progress.written.contains(&object) {
            self.progress.written.push(object);
        }
    }

    /// The write that got no answer, if a look has yet to show what became of it.
    pub(super) fn unanswered_label(&self, object: &CloudObject) -> Option<&str> {
        self.progress.sent.as_ref().filter(|sent| sent.object == object.id).map(|sent| sent.label.as_str())
    }

    /// A look has shown that the write which got no answer did arrive.
    pub(super) fn note_arrived(&mut self, object: &mut CloudObject) {
        if let Some(sent) = self.progress.sent.take_if(|sent| sent.object == object.id) {
            object.record.unanswered_until = sent.unanswered_before;
            self.note_written(object.id);
        }
    }

    /// Asks once after the write under way. It returns if there is none, or it has ended.
    pub(super) async fn poll(&mut self) -> Flow<()> {
        let Some(Sent { token: Some(token), kind, connection, .. }) = &self.progress.sent else { return Ok(()) };
        let pending = match self.polled.take().filter(|polled| polled.token == *token) {
            Some(polled) => polled.answer?,
            None => self.session(connection.as_deref())?.driver(kind)?.poll(token).await?,
        };
        self.progress.recover();
        self.follow(pending)
    }

    fn follow(&mut self, pending: Option<Pending>) -> Flow<()> {
        let (Some(pending), Some(sent)) = (pending, &mut self.progress.sent) else {
            self.progress.complete();
            return Ok(());
        };
        sent.token = Some(pending.token);
        Err(Stop::Wait(self.progress.poll_delay(pending.retry_after)))
    }

    /// The first of `writes` that this step has not completed.
    pub(super) fn next_write(&mut self, object: &mut CloudObject, writes: Vec<Write>) -> Option<Write> {
        if self.unanswered_label(object).is_some_and(|label| writes.iter().all(|write| write.label != label)) {
            self.note_arrived(object);
        }
        writes.into_iter().find(|write| !self.progress.has_completed(object.id, &write.label))
    }
}
