//! The apalis worker: it runs the jobs that the dispatcher has claimed, and reports on every one.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use apalis::prelude::{MemorySink, MemoryStorage, Task, WorkerBuilder};
use apalis_postgres::PgTask;
use futures::{FutureExt, SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Outcome, Payload};

const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(2);
/// A newer server may understand the payload, so it is kept.
const PAUSE_WHEN_UNREADABLE: Duration = Duration::from_secs(30);

/// The dispatcher's end of the worker.
pub(super) struct Line {
    pub jobs: mpsc::UnboundedSender<PgTask>,
    pub reports: mpsc::UnboundedReceiver<Report>,
}

/// The job's row as it was claimed.
pub(super) struct Claim {
    pub id: String,
    pub worker: String,
    pub attempts: i64,
}

pub(super) struct Report {
    pub claim: Claim,
    pub outcome: Outcome,
    pub at: Instant,
}

impl Report {
    /// How long from now the job is to run again, if it is.
    pub fn delay(&self) -> Option<Duration> {
        match self.outcome {
            Outcome::Done => None,
            Outcome::Again(delay) => Some(delay.saturating_sub(self.at.elapsed())),
        }
    }
}

/// Dropping the returned future stops the jobs that are still running.
pub(super) fn start<T, Run>(handler: impl Fn(T) -> Run + Send + Sync + 'static) -> (Line, impl Future<Output = ()>)
where
    T: Payload,
    Run: Future<Output = Outcome> + Send + 'static,
{
    let (jobs, mut claimed) = mpsc::unbounded_channel();
    let (reporter, reports) = mpsc::unbounded_channel();
    let handler = Arc::new(handler);
    let stop = CancellationToken::new();
    let stop_on_drop = stop.clone().drop_guard();

    let service = tower::service_fn(move |task: Task<(Claim, Vec<u8>)>| {
        let (claim, payload) = task.args;
        let (handler, reporter) = (handler.clone(), reporter.clone());
        // A task of its own lets jobs use every core, and contains a panic.
        let running = tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            match serde_json::from_slice(&payload) {
                Ok(payload) => handler(payload).await,
                Err(error) => {
                    tracing::error!(queue = T::QUEUE, %error, "a job cannot be read");
                    Outcome::Again(PAUSE_WHEN_UNREADABLE)
                }
            }
        }));
        async move {
            let outcome = running.await.ok().flatten().unwrap_or(Outcome::Again(PAUSE_AFTER_PANIC));
            // Once the dispatcher has gone, the job has been handed back.
            let _ = reporter.send(Report { claim, outcome, at: Instant::now() });
            Ok::<_, Infallible>(())
        }
    });

    // Nothing is pushed through this backend: it only passes on what was claimed.
    let no_pushes = futures::sink::drain().sink_map_err(|never| match never {});
    let backend = MemoryStorage::new_with(
        MemorySink::new(Arc::new(futures::lock::Mutex::new(Box::new(no_pushes)))),
        futures::stream::poll_fn(move |context| claimed.poll_recv(context)).map(with_claim).boxed(),
    );
    let running = WorkerBuilder::new(T::QUEUE).backend(backend).build(service).run().boxed();
    let worker = async move {
        let _stop_on_drop = stop_on_drop;
        if let Err(error) = running.await {
            tracing::error!(queue = T::QUEUE, %error, "the worker stopped");
        }
    };
    (Line { jobs, reports }, worker)
}

/// Notes the claim before the worker counts this run as another attempt.
fn with_claim(task: PgTask) -> Task<(Claim, Vec<u8>)> {
    let claim = Claim {
        id: task.task_id().map(ToString::to_string).unwrap_or_default(),
        worker: task.lock_by().unwrap_or_default().to_owned(),
        attempts: task.attempt() as i64,
    };
    task.map_args(|payload| (claim, payload))
}
