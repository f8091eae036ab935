//! A worker's connection, and its row in `apalis.workers`.
//!
//! Any error ends the session, and the next one has a new name. Whatever the old name still holds, perhaps through
//! a claim whose answer never arrived, is then recovered like a dead worker's jobs.

use std::time::Duration;

use apalis::prelude::WorkerContext;
use apalis_postgres::{Config, Error, PgTask, queries};
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, Executor, PgConnection};
use ulid::Ulid;

use super::postgres::{Columns, PLANNER_SETTINGS};
use super::worker::Report;

pub(super) const HEARTBEAT: Duration = Duration::from_millis(1500);
/// A worker that is silent for this long loses its jobs.
const DEAD_AFTER_SECONDS: u64 = 6;

pub(super) struct Session {
    connection: PgConnection,
    worker: WorkerContext,
    queue: &'static str,
}

impl Session {
    pub async fn open(database: &PgConnectOptions, queue: &'static str) -> Result<Self, Error> {
        let mut connection = PgConnection::connect_with(database).await?;
        connection.execute(PLANNER_SETTINGS).await?;
        // If a commit is lost, a job runs again.
        connection.execute("set synchronous_commit = off").await?;
        let worker = WorkerContext::new(&Ulid::generate().to_string());
        // apalis's own registration would write this server's time, which others compare with the database's.
        sqlx::query(
            "with forgotten as (
                 delete from apalis.workers w
                 where last_seen < now() - interval '1 hour'
                   and not exists (select from apalis.jobs where lock_by = w.id)
             )
             insert into apalis.workers (id, worker_type, storage_name, started_at) values ($1, $2, 'fleetplane', now())",
        )
        .bind(worker.name())
        .bind(queue)
        .execute(&mut connection)
        .await?;
        Ok(Self { connection, worker, queue })
    }

    /// Shows that this worker lives, and frees the jobs of those that do not.
    pub async fn beat(&mut self) -> Result<(), Error> {
        queries::keep_alive(&mut self.connection, self.queue, &self.worker).await?;
        queries::reenqueue_orphaned(&mut self.connection, self.queue, DEAD_AFTER_SECONDS).await?;
        Ok(())
    }

    /// For how many seconds the longest-waiting job has been due.
    pub async fn lag(&mut self) -> Result<f64, Error> {
        let oldest_of_each_priority = sqlx::query_scalar(
            "with recursive heads (priority, run_at) as (
                 values (2147483648, now())
                 union all
                 select next.priority, next.run_at from heads, lateral (
                     select priority, run_at from apalis.jobs
                     where status = 'Pending' and job_type = $1 and priority < heads.priority
                     order by priority desc, run_at limit 1
                 ) next
             )
             select extract(epoch from now() - min(run_at))::float8 from heads",
        );
        Ok(oldest_of_each_priority.bind(self.queue).fetch_one(&mut self.connection).await?)
    }

    pub async fn claim(&mut self, most: usize) -> Result<Vec<PgTask>, Error> {
        let config = Config::default().queue(self.queue).batch_size(most);
        queries::fetch_next(&mut self.connection, &config, &self.worker).await
    }

    /// Deletes the jobs that are done and reschedules the others. A report on a job that has since been taken from
    /// its worker changes nothing, since `attempts` counts those takings.
    pub async fn settle(&mut self, reports: &[Report]) -> Result<(), Error> {
        sqlx::query(
            "with reports as (
                 select * from unnest($1::text[], $2::text[], $3::bigint[], $4::float8[]) as r (id, worker, attempts, delay)
             ), done as (
                 delete from apalis.jobs j using reports r
                 where r.delay is null and j.id = r.id
                   and (j.lock_by, j.attempts) is not distinct from (r.worker, r.attempts)
             )
             update apalis.jobs j
             set status = 'Pending', lock_by = null, lock_at = null, run_at = now() + make_interval(secs => r.delay)
             from reports r
             where r.delay is not null and j.id = r.id
               and (j.lock_by, j.attempts) is not distinct from (r.worker, r.attempts)",
        )
        .column(reports, |report| report.claim.id.as_str())
        .column(reports, |report| report.claim.worker.as_str())
        .column(reports, |report| report.claim.attempts)
        .column(reports, |report| report.delay().map(|delay| delay.as_secs_f64()))
        .execute(&mut self.connection)
        .await?;
        Ok(())
    }

    /// Hands back every job that this worker still holds.
    pub async fn close(mut self) -> Result<(), Error> {
        sqlx::query(
            "with handed_back as (
                 update apalis.jobs set status = 'Pending', lock_by = null, lock_at = null, attempts = attempts + 1
                 where lock_by = $1
             )
             delete from apalis.workers where id = $1",
        )
        .bind(self.worker.name())
        .execute(&mut self.connection)
        .await?;
        Ok(self.connection.close().await?)
    }
}
