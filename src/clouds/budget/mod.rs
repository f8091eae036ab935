//! One account's call budget.
//!
//! A client takes a [`Turn`] before each call, and tells it what the cloud said about quota. Servers share no counter:
//! the remainder that the cloud reports shows what the others have spent, and each stakes only a part of it at a time.
//! A cloud that reports none is held back only once it refuses a call.

mod bucket;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, Semaphore, SemaphorePermit, broadcast};
use tokio::time::{Instant, sleep, timeout};

use bucket::{Bucket, Wait};

use crate::model::{CloudError, ErrorClass, Purpose};

const CALLS_IN_FLIGHT: usize = 64;
const STEP_PATIENCE: Duration = Duration::from_millis(250);
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
/// How long a step queues behind calls in flight. Coming back would cost it another look at the cloud.
const QUEUE_PATIENCE: Duration = Duration::from_secs(5);
/// For a refusal that names no delay.
const USUAL_PAUSE: Duration = Duration::from_secs(1);

/// One of a cloud's token buckets, as its vendor documents it. The figures only pace calls that have to wait.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub name: &'static str,
    pub burst: f64,
    pub per_second: f64,
}

/// A cloud's refusal for lack of quota, as one server tells the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub(super) budget: String,
    pub(super) quota: String,
    pub(super) length: Duration,
}

pub struct Budget {
    name: String,
    in_flight: Semaphore,
    buckets: Mutex<HashMap<String, Bucket>>,
    answered: Notify,
    pauses: broadcast::Sender<Pause>,
}

/// Leave to make one call. Hold it until the answer has come.
pub struct Turn<'a> {
    budget: &'a Budget,
    quotas: &'a [Quota],
    taken: Instant,
    _permit: SemaphorePermit<'a>,
}

impl Budget {
    pub fn new(name: String, pauses: broadcast::Sender<Pause>) -> Self {
        Self {
            name,
            in_flight: Semaphore::new(CALLS_IN_FLIGHT),
            buckets: Mutex::default(),
            answered: Notify::new(),
            pauses,
        }
    }

    /// For calls that belong to no known account.
    pub fn unshared() -> Arc<Self> {
        Arc::new(Self::new(String::new(), broadcast::Sender::new(1)))
    }

    /// Waits as long as `purpose` allows for a call that draws on all of `quotas`. Writes and polls are
    /// [`Purpose::Step`].
    pub async fn turn<'a>(&'a self, quotas: &'a [Quota], purpose: Purpose) -> Result<Turn<'a>, CloudError> {
        let (mut patience, queue_patience) = match purpose {
            Purpose::Step => (STEP_PATIENCE, QUEUE_PATIENCE),
            Purpose::Request => (REQUEST_PATIENCE, REQUEST_PATIENCE),
            Purpose::Sweep => (Duration::MAX, Duration::MAX),
        };
        let mut queueing_since = Instant::now();
        loop {
            let queue_left = queue_patience.saturating_sub(queueing_since.elapsed());
            let crowded = || exhausted("concurrent calls", queue_patience.mul_f64(rand::random()));
            // The permit comes first, so that a queued call is judged by the reports that arrive while it queues.
            let Ok(Ok(permit)) = timeout(queue_left, self.in_flight.acquire()).await else { return Err(crowded()) };
            let (answered, now) = (self.answered.notified(), Instant::now());
            let Some((quota, wait)) = self.take(quotas, purpose, now) else {
                return Ok(Turn { budget: self, quotas, taken: now, _permit: permit });
            };
            drop(permit);
            match wait {
                Wait::Answer(_) if queue_left.is_zero() => return Err(crowded()),
                Wait::Answer(longest) => drop(timeout(longest.min(queue_left), answered).await),
                Wait::Tokens(wait) if wait <= patience => {
                    patience -= wait;
                    queueing_since += wait;
                    sleep(wait).await;
                }
                Wait::Tokens(wait) => {
                    metrics::counter!("fleetplane_cloud_calls_deferred_total", "quota" => quota.name).increment(1);
                    let delay = if purpose == Purpose::Step { self.book(quota, wait) } else { wait };
                    return Err(exhausted(quota.name, delay));
                }
            }
        }
    }

    /// Draws on every quota, or on none and names the one to wait for.
    fn take<'a>(&self, quotas: &'a [Quota], purpose: Purpose, now: Instant) -> Option<(&'a Quota, Wait)> {
        let buckets = &mut *self.buckets.lock();
        let waits =
            quotas.iter().filter_map(|quota| Some((quota, bucket(buckets, quota.name).wait(quota, purpose, now)?)));
        let longest = waits.max_by_key(|(_, wait)| *wait);
        if longest.is_none() {
            quotas.iter().for_each(|quota| bucket(buckets, quota.name).begin_call(now));
        }
        longest
    }

    fn book(&self, quota: &Quota, wait: Duration) -> Duration {
        bucket(&mut self.buckets.lock(), quota.name).book(quota, wait, Instant::now())
    }

    /// Whether that is news, and not the pause already in force.
    pub(super) fn pause(&self, quota: &str, length: Duration) -> bool {
        bucket(&mut self.buckets.lock(), quota).pause(length, Instant::now())
    }
}

impl Turn<'_> {
    /// Takes in how many calls the cloud says are left of `quota`, or that a good answer did not say.
    pub fn report(&self, quota: &Quota, remaining: Option<u32>) {
        bucket(&mut self.budget.buckets.lock(), quota.name).report(quota, remaining, self.taken, Instant::now());
    }

    /// Takes in a refusal for lack of `quota`, which pauses it on every server. The error comes back with this
    /// caller's own time to return.
    pub fn refused(&self, quota: &Quota, error: CloudError) -> CloudError {
        let length = error.retry_after.unwrap_or(USUAL_PAUSE);
        if self.budget.pause(quota.name, length) {
            let pause = Pause { budget: self.budget.name.clone(), quota: quota.name.to_owned(), length };
            // With no listener there is nobody to tell.
            self.budget.pauses.send(pause).ok();
        }
        error.retry_after(self.budget.book(quota, length))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        for quota in self.quotas {
            bucket(&mut self.budget.buckets.lock(), quota.name).end_call(Instant::now());
        }
        self.budget.answered.notify_waiters();
    }
}

fn bucket<'a>(buckets: &'a mut HashMap<String, Bucket>, name: &str) -> &'a mut Bucket {
    buckets.entry(name.to_owned()).or_default()
}

fn exhausted(what: &str, delay: Duration) -> CloudError {
    let message = format!("waiting for the account's quota of {what}");
    CloudError::new(ErrorClass::Throttled, "Throttled", message).retry_after(delay)
}
