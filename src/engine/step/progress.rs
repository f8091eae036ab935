//! Where a step has got to: all that its next run needs, on whichever server.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::model::operation::Failure;
use crate::model::stack::Drift;
use crate::model::{CloudError, ErrorClass, Json, Value};

const SHORTEST_DELAY: Duration = Duration::from_millis(25);
const FIRST_POLL: Duration = Duration::from_millis(5);
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(15);
/// The most that polls are spaced out when the cloud asks for less.
pub(super) const STEADY_POLL: Duration = Duration::from_secs(1);

/// Stored sealed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Progress {
    pub deadline: Deadline,
    /// The definition's values, evaluated once so that every write of the step aims at the same state.
    pub inputs: Option<Value>,
    /// The object that a converging step is deleting, to replace it.
    pub deleting: Option<Uuid>,
    /// The lane that the step holds.
    pub lane: Option<String>,
    /// The write that is under way, or was last sent with no answer.
    pub sent: Option<Sent>,
    /// The writes that have ended, by object and label.
    pub completed: Vec<(Uuid, String)>,
    /// The objects that this step has tried to write.
    pub begun: Vec<Uuid>,
    /// The objects for which the cloud has taken a write of this step.
    pub written: Vec<Uuid>,
    /// How often in a row a look has been doubted.
    pub doubts: u32,
    pub warnings: Vec<String>,
    /// What a correcting step found.
    pub drift_found: Vec<Drift>,
    /// What is being retried.
    pub error: Option<Failure>,
    retries: u32,
    waits: u32,
}

/// The part of a stored [`Progress`] that a poll needs.
#[derive(Deserialize)]
pub(super) struct Outlook {
    pub deadline: Deadline,
    pub sent: Option<Sent>,
}

/// Set by the first run. Waiting for a lane does not count.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Deadline(Option<DateTime<Utc>>);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sent {
    pub object: Uuid,
    pub kind: String,
    pub connection: Option<String>,
    pub label: String,
    /// What to poll, once the cloud has answered.
    pub token: Option<Json>,
    /// The object's `unanswered_until` before this write, to go back to once it is known what became of it.
    pub unanswered_before: Option<DateTime<Utc>>,
}

impl Deadline {
    /// Starts the clock, unless it is running.
    pub fn allow(&mut self, time: Duration) {
        let limit = || chrono::TimeDelta::from_std(time).ok().and_then(|time| Utc::now().checked_add_signed(time));
        self.0 = self.0.or_else(limit);
    }

    /// `None` once it has passed.
    pub fn time_left(&self) -> Option<Duration> {
        self.0.map_or(Some(Duration::MAX), |deadline| (deadline - Utc::now()).to_std().ok())
    }
}

impl Progress {
    /// Whether all that the step does after `delay` is poll, at a pace that has stopped growing.
    pub fn polls_steadily(&self, delay: Duration) -> bool {
        delay >= STEADY_POLL && self.error.is_none() && self.sent.as_ref().is_some_and(|sent| sent.token.is_some())
    }

    pub fn has_completed(&self, object: Uuid, label: &str) -> bool {
        self.completed.iter().any(|(own, completed)| *own == object && completed == label)
    }

    pub fn complete(&mut self) {
        self.completed.extend(self.sent.take().map(|sent| (sent.object, sent.label)));
        (self.waits, self.doubts) = (0, 0);
    }

    /// The cloud has answered, so what was being retried is over.
    pub fn recover(&mut self) {
        (self.retries, self.error) = (0, None);
    }

    /// The delay before another look at something that is not there yet. It grows with the wait.
    pub fn patience(&mut self) -> Duration {
        self.waits += 1;
        grown(SHORTEST_DELAY * 2, 1.5, self.waits).min(LONGEST_BETWEEN_LOOKS)
    }

    /// A step that waits for a lane is woken when its turn comes. This is in case that wake-up is missed.
    pub fn lane_patience(&mut self) -> Duration {
        self.waits += 1;
        grown(Duration::from_secs(1), 2.0, self.waits).min(LONGEST_BACKOFF)
    }

    pub fn poll_delay(&mut self, asked: Duration) -> Duration {
        self.waits += 1;
        asked.max(grown(FIRST_POLL, 2.0, self.waits).min(STEADY_POLL))
    }

    pub fn backoff(&mut self, error: &CloudError) -> Duration {
        if let (ErrorClass::Throttled, Some(turn)) = (error.class, error.retry_after) {
            // The budget has spread its waiters out already.
            return turn.max(SHORTEST_DELAY);
        }
        self.retries += 1;
        let first = if error.retry_after.is_some() { SHORTEST_DELAY } else { FIRST_BACKOFF };
        let jittered = grown(first, 2.0, self.retries).min(LONGEST_BACKOFF).mul_f64(rand::random_range(0.5..1.0));
        jittered.max(error.retry_after.unwrap_or_default())
    }
}

fn grown(first: Duration, factor: f64, time: u32) -> Duration {
    first.mul_f64(factor.powi(time.clamp(1, 20) as i32 - 1))
}
