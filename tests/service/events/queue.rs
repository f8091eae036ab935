use std::time::Duration;

use fleetplane::queue::{self, Job, Outcome, Payload};
use fleetplane::store::Store;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{cut_connections, eventually};
use crate::support::{Database, until};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
struct Numbered(u32);

impl Payload for Numbered {
    const QUEUE: &str = "numbered";
}

fn job(number: u32) -> Job<Numbered> {
    Job { payload: Numbered(number), delay: Duration::ZERO, priority: 0 }
}

async fn push(store: &Store, jobs: impl IntoIterator<Item = Job<Numbered>>) {
    let jobs: Vec<_> = jobs.into_iter().collect();
    queue::push(&mut store.pool().acquire().await.unwrap(), &jobs).await.unwrap();
    store.queue().nudge::<Numbered>(jobs[0].delay);
}

async fn statuses(store: &Store) -> Option<Vec<String>> {
    sqlx::query_scalar("select status from apalis.jobs order by status").fetch_all(store.pool()).await.ok()
}

async fn emptied(store: &Store) {
    until("the queue to empty", async || statuses(store).await.is_some_and(|left| left.is_empty())).await;
}

/// A worker whose jobs wait for the test to say how they end. Dropping the sender makes the job panic.
struct Worker {
    started: mpsc::UnboundedReceiver<(u32, oneshot::Sender<Outcome>)>,
    shutdown: CancellationToken,
    task: JoinHandle<()>,
}

impl Worker {
    fn start(store: &Store, concurrency: usize) -> Self {
        let (starts, started) = mpsc::unbounded_channel();
        let handler = move |Numbered(number)| {
            let (end, outcome) = oneshot::channel();
            starts.send((number, end)).unwrap();
            async { outcome.await.expect("the test asked for a panic") }
        };
        let (queue, shutdown) = (store.queue().clone(), CancellationToken::new());
        let stop = shutdown.clone();
        Self { started, shutdown, task: tokio::spawn(async move { queue.work(concurrency, stop, handler).await }) }
    }

    async fn next(&mut self) -> (u32, oneshot::Sender<Outcome>) {
        eventually("a job to start", self.started.recv()).await.unwrap()
    }

    async fn end_next(&mut self, outcome: Outcome) -> u32 {
        let (number, end) = self.next().await;
        end.send(outcome).unwrap();
        number
    }
}

async fn start() -> (Database, Store) {
    let database = Database::create().await;
    let store = database.connect().await;
    (database, store)
}

#[tokio::test]
async fn due_jobs_run_by_priority_and_others_do_not_run() {
    let (_database, store) = start().await;
    let mut rolled_back = store.pool().begin().await.unwrap();
    queue::push(&mut rolled_back, &[job(8)]).await.unwrap();
    rolled_back.rollback().await.unwrap();
    let (low, high) = (Job { priority: i32::MIN, ..job(3) }, Job { priority: i32::MAX, ..job(1) });
    push(&store, [low, job(2), high, Job { delay: HOUR, priority: 5, ..job(9) }]).await;

    let mut worker = Worker::start(&store, 1);
    for expected in [1, 2, 3] {
        assert_eq!(worker.end_next(Outcome::Done).await, expected);
    }
    until("only the future job to be left", async || statuses(&store).await.unwrap() == ["Pending"]).await;
}

#[tokio::test]
async fn a_job_runs_again_when_it_asks_to_and_when_it_panics() {
    let (_database, store) = start().await;
    let mut worker = Worker::start(&store, 4);
    push(&store, [job(1)]).await;

    worker.end_next(Outcome::Again(Duration::from_millis(30))).await;
    drop(worker.next().await);
    worker.end_next(Outcome::Done).await;
    emptied(&store).await;
}

#[tokio::test]
async fn an_unreadable_job_is_kept_and_holds_up_no_other() {
    let (_database, store) = start().await;
    push(&store, [job(1)]).await;
    sqlx::query("update apalis.jobs set job = 'nonsense'").execute(store.pool()).await.unwrap();
    push(&store, [job(2)]).await;

    assert_eq!(Worker::start(&store, 1).end_next(Outcome::Done).await, 2);
    until("the unreadable job to be left", async || statuses(&store).await.unwrap() == ["Pending"]).await;
}

#[tokio::test]
async fn a_dead_workers_job_runs_elsewhere_and_a_busy_workers_does_not() {
    let (_database, store) = start().await;
    let (mut busy, mut doomed) = (Worker::start(&store, 1), Worker::start(&store, 1));
    push(&store, [job(1), job(2)]).await;
    let ((_, end_slow), (lost, _end_lost)) = (busy.next().await, doomed.next().await);
    doomed.task.abort();

    let mut heir = Worker::start(&store, 2);
    assert_eq!(heir.end_next(Outcome::Done).await, lost);
    end_slow.send(Outcome::Done).unwrap();
    emptied(&store).await;
    assert!(heir.started.is_empty());
}

#[tokio::test]
async fn a_late_report_does_not_end_a_job_that_was_taken_back() {
    let (_database, store) = start().await;
    let mut worker = Worker::start(&store, 2);
    push(&store, [job(1)]).await;
    let (_, stale) = worker.next().await;
    // What another server does when this one freezes.
    let take_back = "update apalis.jobs set status = 'Pending', lock_by = null, attempts = attempts + 1";
    sqlx::query(take_back).execute(store.pool()).await.unwrap();
    let (_, current) = worker.next().await;

    stale.send(Outcome::Done).unwrap();
    push(&store, [job(2)]).await;
    worker.end_next(Outcome::Done).await;
    until("the reports to be settled", async || statuses(&store).await.unwrap().len() < 2).await;

    current.send(Outcome::Again(Duration::ZERO)).unwrap();
    assert_eq!(worker.end_next(Outcome::Done).await, 1);
}

#[tokio::test]
async fn shutdown_lets_quick_jobs_end_and_hands_back_the_rest() {
    let (_database, store) = start().await;
    let mut worker = Worker::start(&store, 2);
    push(&store, (1..=3).map(job)).await;
    let ((_, quick), (_, mut endless)) = (worker.next().await, worker.next().await);

    worker.shutdown.cancel();
    quick.send(Outcome::Done).unwrap();
    eventually("the worker to stop", worker.task).await.unwrap();

    assert_eq!(statuses(&store).await.unwrap(), ["Pending", "Pending"]);
    eventually("the endless job to be stopped", endless.closed()).await;
}

#[tokio::test]
async fn no_job_is_lost_when_connections_are_cut() {
    const JOBS: u32 = 2000;
    let (database, store) = start().await;
    push(&store, (0..JOBS).map(job)).await;
    let mut worker = Worker::start(&store, 64);

    let mut seen = std::collections::HashSet::new();
    while seen.len() < JOBS as usize {
        if seen.insert(worker.end_next(Outcome::Done).await) && seen.len() % 600 == 0 {
            cut_connections(&database).await;
        }
    }
    // Jobs whose end was not recorded run a second time.
    tokio::spawn(async move {
        while let Some((_, end)) = worker.started.recv().await {
            let _ = end.send(Outcome::Done);
        }
    });
    emptied(&store).await;
}
