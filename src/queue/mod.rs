//! Durable jobs on apalis and Postgres, and every workaround that apalis needs.
//!
//! A job is pushed in its caller's transaction and runs at least once; it may also run twice at the same time.
//! apalis supplies the tables, the queries that claim jobs and recover them from dead workers, and the worker that
//! runs them. Its Postgres backend decides *when* to run those queries in ways that do not suit us: it misses
//! wake-ups, ignores delays, stops its heartbeat while busy, and dies on any error. So a [`dispatcher`] makes those
//! decisions and feeds the worker.

mod dispatcher;
pub mod postgres;
mod session;
pub mod signals;
mod worker;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use apalis_postgres::PostgresStorage;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::PgConnection;
use sqlx::migrate::MigrateError;
use sqlx::postgres::PgConnectOptions;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use ulid::Ulid;

use self::postgres::Columns;
use self::signals::Signals;

/// Delayed nudges that fall within one tick share a timer.
const TICK: Duration = Duration::from_millis(5);
/// A job further off than this gets no timer, and starts at a worker's next poll after it is due.
const LONGEST_TIMER: Duration = Duration::from_secs(600);

/// What a job carries. Each type has a queue of its own.
pub trait Payload: Serialize + DeserializeOwned + Send + 'static {
    const QUEUE: &'static str;
}

#[derive(Clone, Debug)]
pub struct Job<T> {
    pub payload: T,
    /// By the database's clock, from the push.
    pub delay: Duration,
    /// Higher runs first. A claim looks at each value in use, so keep to a few dozen.
    pub priority: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// Run the same job again after this long.
    Again(Duration),
}

/// Brings apalis's tables up to date. Servers that start together take turns.
pub async fn migrate(connection: &mut PgConnection) -> Result<(), MigrateError> {
    PostgresStorage::migrations().run(connection).await
}

/// Adds jobs in the caller's transaction. [`Queue::nudge`] after the commit makes them start promptly.
///
/// apalis's own `push_tasks` would round each delay down to a second of this server's clock.
pub async fn push<T: Payload>(connection: &mut PgConnection, jobs: &[Job<T>]) -> sqlx::Result<()> {
    if jobs.is_empty() {
        return Ok(());
    }
    let payloads: Result<Vec<_>, _> = jobs.iter().map(|job| serde_json::to_vec(&job.payload)).collect();
    sqlx::query(
        "insert into apalis.jobs (job_type, id, job, run_at, priority)
         select $1, id, job, statement_timestamp() + make_interval(secs => delay), priority
         from unnest($2::text[], $3::bytea[], $4::float8[], $5::integer[]) as new (id, job, delay, priority)",
    )
    .bind(T::QUEUE)
    .column(jobs, |_| Ulid::generate().to_string())
    .bind(payloads.map_err(|error| sqlx::Error::Encode(error.into()))?)
    .column(jobs, |job| job.delay.as_secs_f64())
    .column(jobs, |job| job.priority)
    .execute(connection)
    .await?;
    Ok(())
}

#[derive(Clone)]
pub struct Queue(Arc<Shared>);

struct Shared {
    database: PgConnectOptions,
    signals: Signals,
    /// Ticks count from here.
    epoch: Instant,
    /// The queues and ticks for which a timer is running.
    timers: Mutex<HashSet<(&'static str, u128)>>,
}

impl Queue {
    pub fn new(database: PgConnectOptions, signals: Signals) -> Self {
        Self(Arc::new(Shared { database, signals, epoch: Instant::now(), timers: Mutex::default() }))
    }

    /// Tells every server's workers, after `delay`, that a job is due. Without it the job waits for their next poll.
    pub fn nudge<T: Payload>(&self, delay: Duration) {
        self.nudge_queue(T::QUEUE, delay);
    }

    /// Runs jobs, at most `concurrency` at once, through any database failure, until `shutdown`. Then it gives those
    /// under way a few seconds to end, and hands back the rest.
    pub async fn work<T, Run>(
        &self,
        concurrency: usize,
        shutdown: CancellationToken,
        handler: impl Fn(T) -> Run + Send + Sync + 'static,
    ) where
        T: Payload,
        Run: Future<Output = Outcome> + Send + 'static,
    {
        let (line, worker) = worker::start(handler);
        tokio::select! {
            () = dispatcher::Dispatcher::new(self.clone(), T::QUEUE, concurrency, line).run(shutdown) => {}
            () = worker => {}
        }
    }

    fn nudge_queue(&self, queue: &'static str, delay: Duration) {
        if delay.is_zero() {
            return self.0.signals.send(&topic(queue));
        }
        if delay > LONGEST_TIMER {
            return;
        }
        let tick = (self.0.epoch.elapsed() + delay).as_micros().div_ceil(TICK.as_micros());
        if self.0.timers.lock().insert((queue, tick)) {
            let due = self.0.epoch + Duration::from_micros((tick * TICK.as_micros()) as u64);
            let shared = Arc::downgrade(&self.0);
            tokio::spawn(async move {
                sleep_until(due).await;
                if let Some(shared) = shared.upgrade() {
                    shared.timers.lock().remove(&(queue, tick));
                    shared.signals.send(&topic(queue));
                }
            });
        }
    }
}

fn topic(queue: &str) -> String {
    format!("jobs/{queue}")
}
