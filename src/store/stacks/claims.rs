//! A step's job, and the lease that the job takes on it.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use uuid::Uuid;

use super::{Numbered, Stacks, by_ordinal};
use crate::model::operation::Action;
use crate::model::stack::Labels;
use crate::plan::task::Task;
use crate::queue::Payload;
use crate::queue::postgres::Columns;
use crate::store::{Store, StoreError};

/// How soon to try again for a step whose row another transaction has locked.
const LOCKED_RETRY: Duration = Duration::from_millis(50);

/// The job that wakes a step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Wake {
    pub step: Uuid,
    pub turn: i32,
    /// The step is waiting for a long cloud operation, so most likely there is nothing to do but ask after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub polls: bool,
}

impl Wake {
    pub fn new(step: Uuid, turn: i32) -> Self {
        Self { step, turn, polls: false }
    }
}

impl Payload for Wake {
    const QUEUE: &'static str = "steps";
}

pub(super) type Bid = (Wake, Duration);
pub(super) type Renewal = (Uuid, i32, Duration);

pub enum Claim {
    Won(Box<Claimed>),
    /// Somebody else holds it for this long. They may be dead, so the job has to stay.
    Held(Duration),
    /// The step has ended, or has a newer job.
    Stale,
}

#[derive(FromRow)]
pub struct Claimed {
    pub id: Uuid,
    pub fence: i32,
    pub priority: i32,
    pub operation_id: Uuid,
    pub project: String,
    pub stack_id: Uuid,
    pub stack: String,
    #[sqlx(json)]
    pub labels: Labels,
    pub actor: String,
    /// The operation's.
    pub revision: i32,
    pub cancelled: bool,
    pub resource_id: Uuid,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub action: Action,
    #[sqlx(json)]
    pub task: Task,
    /// Whether it has stored the intent of a write.
    pub begun: bool,
    pub sealed_progress: Option<Vec<u8>>,
}

/// A step between two runs.
pub struct Resting {
    pub project: String,
    pub sealed_progress: Vec<u8>,
}

impl Stacks {
    /// Reads the step without claiming it. `None` if it is claimed, has ended, or has a newer job.
    pub async fn resting(&self, wake: Wake) -> Result<Option<Resting>, StoreError> {
        self.batchers.resting.call(wake).await?
    }

    pub async fn claim(&self, wake: Wake, lease: Duration) -> Result<Claim, StoreError> {
        self.batchers.claim.call((wake, lease)).await?
    }

    /// False if the step is somebody else's by now.
    pub async fn renew(&self, step: Uuid, fence: i32, lease: Duration) -> Result<bool, StoreError> {
        self.batchers.renew.call((step, fence, lease)).await?
    }
}

pub(super) async fn resting(store: &Store, wakes: &[Wake]) -> Result<Vec<Option<Resting>>, StoreError> {
    let rows: Vec<(i64, String, Vec<u8>)> = sqlx::query_as(
        "select wake.ordinal, (select project from operations where id = s.operation_id), s.sealed_progress
         from unnest($1::uuid[], $2::integer[]) with ordinality as wake (id, turn, ordinal)
         cross join lateral (select * from steps where id = wake.id offset 0) s
         where s.turn = wake.turn and s.state = 'running' and s.leased_until is null and s.sealed_progress is not null",
    )
    .column(wakes, |wake| wake.step)
    .column(wakes, |wake| wake.turn)
    .fetch_all(store.pool())
    .await?;
    let found =
        rows.into_iter().map(|(ordinal, project, sealed_progress)| (ordinal, Resting { project, sealed_progress }));
    Ok(by_ordinal(wakes.len(), found))
}

pub(super) async fn claim(store: &Store, bids: &[Bid]) -> Result<Vec<Claim>, StoreError> {
    let won: Vec<Numbered<Claimed>> = sqlx::query_as(
        "update steps s
         set state = 'running', fence = s.fence + 1, started_at = coalesce(s.started_at, now()),
             leased_until = now() + make_interval(secs => bid.lease)
         from unnest($1::uuid[], $2::integer[], $3::float8[]) with ordinality as bid (id, turn, lease, ordinal)
         cross join lateral (
             select id, operation_id from steps
             where id = bid.id and turn = bid.turn and state in ('pending', 'running')
               and (leased_until is null or leased_until < now())
             for no key update skip locked) free
         cross join lateral (select * from operations where id = free.operation_id offset 0) o
         where s.id = free.id
         returning bid.ordinal, s.id, s.fence, s.priority, s.operation_id, o.project, o.stack_id, o.stack, o.actor,
                   o.revision, o.cancelled, s.resource_id, s.name, s.action, s.task, s.begun, s.sealed_progress,
                   (select labels from stacks where id = o.stack_id) as labels",
    )
    .column(bids, |(wake, _)| wake.step)
    .column(bids, |(wake, _)| wake.turn)
    .column(bids, |(_, lease)| lease.as_secs_f64())
    .fetch_all(store.pool())
    .await?;

    let mut claims: Vec<_> = bids.iter().map(|_| Claim::Stale).collect();
    if won.len() < bids.len() {
        let held: Vec<(i64, f64)> = sqlx::query_as(
            "select bid.ordinal, greatest(extract(epoch from s.leased_until - now()), 0)::float8
             from unnest($1::uuid[], $2::integer[]) with ordinality as bid (id, turn, ordinal)
             join steps s on s.id = bid.id and s.turn = bid.turn and s.state in ('pending', 'running')",
        )
        .column(bids, |(wake, _)| wake.step)
        .column(bids, |(wake, _)| wake.turn)
        .fetch_all(store.pool())
        .await?;
        for (ordinal, seconds) in held {
            claims[ordinal as usize - 1] = Claim::Held(Duration::from_secs_f64(seconds) + LOCKED_RETRY);
        }
    }
    for Numbered { ordinal, row } in won {
        claims[ordinal as usize - 1] = Claim::Won(Box::new(row));
    }
    Ok(claims)
}

pub(super) async fn renew(store: &Store, renewals: &[Renewal]) -> Result<Vec<bool>, StoreError> {
    // Rows that a save has locked are skipped rather than waited for, which could deadlock.
    let rows: Vec<(Uuid, i32)> = sqlx::query_as(
        "update steps s set leased_until = now() + make_interval(secs => u.lease)
         from unnest($1::uuid[], $2::integer[], $3::float8[]) as u (id, fence, lease)
         cross join lateral (select id from steps where id = u.id and fence = u.fence and leased_until is not null
                             for no key update skip locked) held
         where s.id = held.id
         returning s.id, s.fence",
    )
    .column(renewals, |renewal| renewal.0)
    .column(renewals, |renewal| renewal.1)
    .column(renewals, |renewal| renewal.2.as_secs_f64())
    .fetch_all(store.pool())
    .await?;
    let rows: HashSet<_> = rows.into_iter().collect();
    Ok(renewals.iter().map(|(step, fence, _)| rows.contains(&(*step, *fence))).collect())
}
