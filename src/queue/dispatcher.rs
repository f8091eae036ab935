//! Decides when a worker claims jobs, records their outcomes and shows that it lives.
//!
//! It claims only as many jobs as can start at once, so none waits here while another server is idle.

use std::time::Duration;

use apalis_postgres::Error;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::session::{HEARTBEAT, Session};
use super::signals::Listener;
use super::worker::{Line, Report};
use super::{Queue, topic};

/// Finds the jobs whose nudge was lost.
const POLL: Duration = Duration::from_millis(500);
/// The least time from one claim to the next, so that a busy worker claims in batches.
const CLAIM_GAP: Duration = Duration::from_millis(3);
/// How long an outcome may wait for others to share its statement.
const SETTLE_WITHIN: Duration = Duration::from_millis(25);
/// A database that takes longer than this has already given this worker up.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);
/// At shutdown: the time for running jobs to end, then for handing back the rest.
const DRAIN: Duration = Duration::from_millis(6500);
const HAND_BACK: Duration = Duration::from_secs(1);

pub(super) struct Dispatcher {
    queue: Queue,
    name: &'static str,
    concurrency: usize,
    line: Line,
    nudges: Listener,
    session: Option<Session>,
    running: usize,
    unsettled: Vec<Report>,
    settle_at: Option<Instant>,
    beat_at: Instant,
    claim_at: Instant,
    claimed_at: Instant,
}

impl Dispatcher {
    pub fn new(queue: Queue, name: &'static str, concurrency: usize, line: Line) -> Self {
        let now = Instant::now();
        Self {
            nudges: queue.0.signals.listen(&topic(name)),
            queue,
            name,
            concurrency,
            line,
            session: None,
            running: 0,
            unsettled: Vec::new(),
            settle_at: None,
            beat_at: now,
            claim_at: now,
            claimed_at: now,
        }
    }

    pub async fn run(mut self, shutdown: CancellationToken) {
        let name = self.name;
        let out_of_time = async {
            shutdown.cancelled().await;
            sleep(DRAIN).await;
        };
        tokio::select! {
            () = self.work_until_drained(&shutdown) => {}
            () = out_of_time => tracing::warn!(queue = name, "jobs were still running at shutdown"),
        }
        if !matches!(timeout(HAND_BACK, self.hand_back()).await, Ok(Ok(()))) {
            tracing::warn!(queue = name, "jobs could not be handed back; other servers will recover them");
        }
    }

    async fn work_until_drained(&mut self, shutdown: &CancellationToken) {
        loop {
            if shutdown.is_cancelled() {
                self.concurrency = 0;
                if self.running == 0 {
                    return;
                }
            }
            let next = self.next_duty();
            if next <= Instant::now() {
                self.do_duties().await;
                continue;
            }
            tokio::select! {
                () = shutdown.cancelled(), if self.concurrency > 0 => {}
                () = self.nudges.changed() => self.claim_at = self.claimed_at + CLAIM_GAP,
                Some(report) = self.line.reports.recv() => self.note(report),
                () = sleep_until(next) => {}
            }
        }
    }

    fn free_slots(&self) -> usize {
        self.concurrency.saturating_sub(self.running)
    }

    fn next_duty(&self) -> Instant {
        let claim_at = (self.free_slots() > 0).then_some(self.claim_at);
        [claim_at, self.settle_at].into_iter().flatten().fold(self.beat_at, Instant::min)
    }

    fn note(&mut self, report: Report) {
        let settle_at = Instant::now() + report.delay().map_or(SETTLE_WITHIN, |delay| delay.min(SETTLE_WITHIN));
        self.settle_at = Some(self.settle_at.map_or(settle_at, |earlier| earlier.min(settle_at)));
        self.running -= 1;
        self.unsettled.push(report);
    }

    fn note_waiting_reports(&mut self) {
        while let Ok(report) = self.line.reports.try_recv() {
            self.note(report);
        }
    }

    async fn do_duties(&mut self) {
        self.note_waiting_reports();
        let error = match timeout(PATIENCE, self.try_duties()).await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the database did not answer".to_owned(),
        };
        tracing::warn!(queue = self.name, error, "the job queue is out of reach");
        sleep(PAUSE_AFTER_ERROR).await;
        self.note_waiting_reports();
    }

    /// The session is put back only on success, so an error or a timeout ends it.
    async fn try_duties(&mut self) -> Result<(), Error> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => Session::open(&self.queue.0.database, self.name).await?,
        };
        let now = Instant::now();
        if self.beat_at <= now {
            session.beat().await?;
            metrics::gauge!("fleetplane_queue_lag_seconds", "queue" => self.name).set(session.lag().await?);
            metrics::gauge!("fleetplane_queue_running_jobs", "queue" => self.name).set(self.running as f64);
            self.beat_at = now + HEARTBEAT;
        }
        if self.settle_at.is_some_and(|settle_at| settle_at <= now) {
            self.settle(&mut session).await?;
        }
        if self.claim_at <= now && self.free_slots() > 0 {
            self.claim(&mut session).await?;
        }
        self.session = Some(session);
        Ok(())
    }

    async fn settle(&mut self, session: &mut Session) -> Result<(), Error> {
        // Read before the statement is sent, so that no nudge comes before its job is due.
        let delays: Vec<_> = self.unsettled.iter().filter_map(Report::delay).collect();
        session.settle(&self.unsettled).await?;
        for delay in delays {
            self.queue.nudge_queue(self.name, delay);
        }
        metrics::counter!("fleetplane_queue_jobs_total", "queue" => self.name).increment(self.unsettled.len() as u64);
        self.unsettled.clear();
        self.settle_at = None;
        Ok(())
    }

    async fn claim(&mut self, session: &mut Session) -> Result<(), Error> {
        let wanted = self.free_slots();
        self.claimed_at = Instant::now();
        let jobs = session.claim(wanted).await?;
        self.claim_at = self.claimed_at + if jobs.len() == wanted { CLAIM_GAP } else { POLL };
        self.running += jobs.len();
        for job in jobs {
            // The worker outlives the dispatcher.
            let _ = self.line.jobs.send(job);
        }
        Ok(())
    }

    async fn hand_back(mut self) -> Result<(), Error> {
        let Some(mut session) = self.session.take() else { return Ok(()) };
        self.note_waiting_reports();
        self.settle(&mut session).await?;
        session.close().await?;
        self.queue.nudge_queue(self.name, Duration::ZERO);
        Ok(())
    }
}
