//! Polls a long cloud operation without claiming its step.
//!
//! A poll changes nothing in the cloud, and while the answer is "still at work" there is nothing to store either. So
//! the same job just runs again, and the step's row is written only when there is news.

use std::time::Duration;

use super::progress::{Outlook, STEADY_POLL, Sent};
use crate::engine::Engine;
use crate::model::{CloudError, Json, Pending};
use crate::store::stacks::Wake;

/// Steps that began together drift apart by up to this share of a delay each time, and so stop polling in bursts.
const SPREAD: f64 = 0.02;

pub(super) enum Watched {
    Unchanged { again_in: Duration },
    News(Polled),
}

/// The cloud's answer, for the run that goes on to claim the step. Asking again would cost a call.
pub(super) struct Polled {
    pub token: Json,
    pub answer: Result<Option<Pending>, CloudError>,
}

impl Engine {
    /// `None` if the step cannot be polled as it is. Whatever the reason, a claim finds it too, and deals with it.
    pub(super) async fn watch(&self, wake: Wake) -> Option<Watched> {
        let resting = self.stacks.resting(wake).await.ok()??;
        let Outlook { deadline, sent } = self.store.open(&resting.sealed_progress).ok()?;
        let Sent { token, kind, connection, .. } = sent?;
        let (token, time_left) = (token?, deadline.time_left()?);

        let connections = self.store.connections(&resting.project).await.ok()?;
        let driver =
            self.sessions.get(&resting.project, &connections, connection.as_deref()).ok()?.driver(&kind).ok()?;
        Some(match driver.poll(&token).await {
            Ok(Some(pending)) if pending.token == token => {
                let delay = pending.retry_after.max(STEADY_POLL).mul_f64(1.0 + rand::random_range(0.0..SPREAD));
                Watched::Unchanged { again_in: delay.min(time_left) }
            }
            answer => Watched::News(Polled { token, answer }),
        })
    }
}
