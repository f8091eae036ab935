//! A worker's own account of its hold on a step.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::store::stacks::Stacks;

/// It is counted from before the database was asked, so it runs out here no later than there.
pub(super) struct Lease {
    length: Duration,
    renewed_at: Mutex<Instant>,
}

impl Lease {
    /// Call it before the claim.
    pub fn begin(length: Duration) -> Self {
        Self { length, renewed_at: Mutex::new(Instant::now()) }
    }

    /// Notes a renewal that was asked for at `asked` and granted.
    pub fn renewed(&self, asked: Instant) {
        let mut renewed_at = self.renewed_at.lock();
        *renewed_at = asked.max(*renewed_at);
    }

    fn holds(&self) -> bool {
        self.renewed_at.lock().elapsed() < self.length
    }

    /// Renews the lease, and returns only when it has run out.
    pub async fn keep(&self, stacks: &Stacks, step: Uuid, fence: i32) {
        while self.holds() {
            tokio::time::sleep(self.length / 4).await;
            let asked = Instant::now();
            if matches!(stacks.renew(step, fence, self.length).await, Ok(true)) {
                self.renewed(asked);
            }
        }
    }

    /// Runs a cloud write, but takes it no further once the lease has run out. The clock is read before every poll,
    /// since a process that was frozen wakes with its timers yet to fire.
    pub async fn guard<T>(&self, mut write: BoxFuture<'_, T>) -> Option<T> {
        poll_fn(|context| if self.holds() { write.as_mut().poll(context).map(Some) } else { Poll::Ready(None) }).await
    }
}
