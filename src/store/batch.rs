//! Turns many concurrent calls into few, so that they share a round trip and a commit.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, oneshot};

/// The most calls in one batch.
const LARGEST: usize = 500;

/// A call that finds the batcher idle runs at once, alone. Calls that arrive meanwhile form the next batch, so a
/// batch never serves a call with work that began before it was made.
pub struct Batcher<In, Out> {
    calls: mpsc::UnboundedSender<(In, oneshot::Sender<Out>)>,
}

#[derive(Clone, Copy)]
pub struct Pace {
    /// How many batches may run at once.
    pub in_flight: usize,
    /// The least time from the start of one batch to the start of the next.
    pub gap: Duration,
    /// How long the next batch waits for this one to end. It grows meanwhile, but a slow one does not hold it up.
    pub patience: Duration,
}

impl Pace {
    pub const EAGER: Self = Self { in_flight: 4, gap: Duration::ZERO, patience: Duration::from_millis(10) };
}

/// The batch panicked, or the runtime is shutting down.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the batch ended without an answer")]
pub struct Abandoned;

impl<In: Send + 'static, Out: Send + 'static> Batcher<In, Out> {
    /// `run` answers its inputs in order.
    pub fn new<Run>(pace: Pace, run: impl Fn(Vec<In>) -> Run + Send + 'static) -> Self
    where
        Run: Future<Output = Vec<Out>> + Send + 'static,
    {
        let (calls, mut waiting) = mpsc::unbounded_channel::<(In, oneshot::Sender<Out>)>();
        tokio::spawn(async move {
            let slots = Arc::new(Semaphore::new(pace.in_flight));
            while let Ok(slot) = slots.clone().acquire_owned().await {
                let mut batch = Vec::new();
                if waiting.recv_many(&mut batch, LARGEST).await == 0 {
                    break;
                }
                let (inputs, callers): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
                let running = run(inputs);
                let answering = tokio::spawn(async move {
                    for (caller, output) in callers.into_iter().zip(running.await) {
                        // A caller that has gone needs no answer.
                        let _ = caller.send(output);
                    }
                    drop(slot);
                });
                if !pace.gap.is_zero() {
                    tokio::time::sleep(pace.gap).await;
                }
                let _ = tokio::time::timeout(pace.patience, answering).await;
            }
        });
        Self { calls }
    }

    pub async fn call(&self, input: In) -> Result<Out, Abandoned> {
        let (caller, answer) = oneshot::channel();
        self.calls.send((input, caller)).map_err(|_| Abandoned)?;
        answer.await.map_err(|_| Abandoned)
    }
}
