//! Sends events to webhooks, at least once.
//!
//! Each webhook with something due gets a lane: a task that sends a few of its deliveries at a time. A slow receiver
//! fills its own lane and nothing else. That is why deliveries are not jobs: in a shared queue, one receiver's
//! backlog would stand in front of everyone's.

mod guard;
mod sender;
mod signature;

use std::collections::HashMap;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use guard::{LOOPBACK, Settings};
pub use signature::new_secret;

use crate::store::webhooks::deliveries::{Attempted, Claimed};
use crate::store::{Store, StoreError};
use sender::Sender;

/// How many requests one server has open to one webhook.
const LANE_WIDTH: i64 = 16;
/// Outlasts an attempt, with time to record it.
const LEASE: Duration = sender::TIMEOUT.saturating_add(Duration::from_secs(5));
/// Finds retries that have fallen due, and events whose signal was lost.
const POLL: Duration = Duration::from_secs(1);
/// The least time between two looks for work, so that a busy server publishes events in batches.
const GAP: Duration = Duration::from_millis(50);
/// At shutdown, the time for attempts to end. Those that do not are made again when their lease runs out.
const DRAIN: Duration = Duration::from_secs(3);

/// The pause after each failure in a row, in seconds: a little over a day in all.
const RETRY_SCHEDULE: [u64; 10] = [2, 10, 60, 300, 1800, 3600, 2 * 3600, 5 * 3600, 8 * 3600, 8 * 3600];

/// Sends deliveries as they fall due, until `shutdown`. Any number of servers may.
pub async fn run(store: Store, settings: Settings, shutdown: CancellationToken) {
    let sender = match Sender::new(settings) {
        Ok(sender) => sender,
        Err(error) => return tracing::error!(?error, "this server cannot send webhooks"),
    };
    let mut announcements = store.listen_for_events(None);
    let mut lanes = Lanes { store, sender, shutdown: shutdown.clone(), tasks: JoinSet::new(), open: HashMap::new() };
    let sending = async {
        loop {
            if let Err(error) = lanes.open_where_due().await {
                tracing::warn!(%error, "webhook deliveries are out of reach");
                sleep(POLL).await;
            }
            sleep(GAP).await;
            tokio::select! {
                () = announcements.changed() => {}
                Some(_) = lanes.tasks.join_next() => {}
                () = sleep(POLL) => {}
            }
        }
    };
    shutdown.run_until_cancelled(sending).await;
    let _ = timeout(DRAIN, async { while lanes.tasks.join_next().await.is_some() {} }).await;
}

struct Lanes {
    store: Store,
    sender: Sender,
    shutdown: CancellationToken,
    tasks: JoinSet<()>,
    /// By webhook.
    open: HashMap<Uuid, tokio::task::AbortHandle>,
}

impl Lanes {
    async fn open_where_due(&mut self) -> Result<(), StoreError> {
        self.store.publish_events().await?;
        let due = self.store.webhooks_with_due_deliveries().await?;
        while self.tasks.try_join_next().is_some() {}
        self.open.retain(|_, task| !task.is_finished());
        for webhook in due {
            self.open.entry(webhook).or_insert_with(|| {
                let lane = Lane { webhook, store: self.store.clone(), sender: self.sender.clone() };
                let shutdown = self.shutdown.clone();
                self.tasks.spawn(async move {
                    if let Err(error) = lane.send_all_due(&shutdown).await {
                        tracing::warn!(%webhook, %error, "deliveries were interrupted, and will be sent again");
                    }
                })
            });
        }
        Ok(())
    }
}

struct Lane {
    webhook: Uuid,
    store: Store,
    sender: Sender,
}

impl Lane {
    async fn send_all_due(&self, shutdown: &CancellationToken) -> Result<(), StoreError> {
        while !shutdown.is_cancelled() {
            let claimed = self.store.claim_deliveries(self.webhook, LANE_WIDTH, LEASE).await?;
            if claimed.is_empty() {
                break;
            }
            let attempts = try_join_all(claimed.into_iter().map(|delivery| self.attempt(delivery))).await?;
            self.store.record_attempts(self.webhook, &attempts).await?;
        }
        Ok(())
    }

    async fn attempt(&self, delivery: Claimed) -> Result<Attempted, StoreError> {
        let attempt = self.sender.send(&delivery.receiver(&self.store)?, &delivery.event).await;
        let retry_in = attempt.error.as_ref().and_then(|_| pause_after(delivery.failures));
        let outcome = match (&attempt.error, retry_in) {
            (None, _) => "succeeded",
            (Some(_), Some(_)) => "retrying",
            (Some(error), None) => {
                let event = &delivery.event;
                tracing::warn!(project = event.project, event = %event.id, error, "a webhook delivery ran out of retries");
                "failed"
            }
        };
        metrics::counter!("fleetplane_webhook_attempts_total", "outcome" => outcome).increment(1);
        Ok(Attempted { delivery, attempt, retry_in })
    }
}

/// Up to a fifth longer than the schedule says, so that what failed together does not return together.
fn pause_after(earlier_failures: i32) -> Option<Duration> {
    let seconds = RETRY_SCHEDULE.get(usize::try_from(earlier_failures).ok()?)?;
    Some(Duration::from_secs(*seconds).mul_f64(rand::random_range(1.0..1.2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_begin_within_five_seconds_and_end_after_a_day() {
        let pauses: Vec<_> = (0..).map_while(pause_after).collect();
        assert!(pauses[0] + POLL + GAP < Duration::from_secs(5));
        assert!((24..30).contains(&(pauses.iter().sum::<Duration>().as_secs() / 3600)));
    }
}
