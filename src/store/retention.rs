//! Removes history once it is old enough, a few thousand rows at a time. Any number of servers may do so at once.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Store, StoreError, stacks};

const EVERY: Duration = Duration::from_mins(5);
const ROWS_AT_ONCE: i64 = 5000;

/// How long history is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    pub events: Duration,
    pub operations: Duration,
    pub deliveries: Duration,
    pub idempotency_keys: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        let days = |days: u64| Duration::from_hours(days * 24);
        Self { events: days(30), operations: days(30), deliveries: days(7), idempotency_keys: days(2) }
    }
}

/// Prunes at once, and then every few minutes until `shutdown`.
pub async fn run(store: Store, retention: Retention, shutdown: CancellationToken) {
    let pruning = async {
        loop {
            if let Err(error) = prune(&store, retention).await {
                tracing::warn!(%error, "old history could not be removed this time");
            }
            tokio::time::sleep(EVERY).await;
        }
    };
    shutdown.run_until_cancelled(pruning).await;
}

pub async fn prune(store: &Store, retention: Retention) -> Result<(), StoreError> {
    let tables = [
        (EVENTS, retention.events),
        (DELIVERIES, retention.deliveries),
        (IDEMPOTENCY_KEYS, retention.idempotency_keys),
    ];
    for (statement, kept_for) in tables {
        let batch = || sqlx::query_scalar::<_, i64>(statement).bind(kept_for.as_secs_f64()).bind(ROWS_AT_ONCE);
        while batch().fetch_one(store.pool()).await? == ROWS_AT_ONCE {}
    }
    stacks::prune_operations(store, retention.operations).await
}

// Each statement removes at most $2 rows older than $1 seconds, and counts them. An event's ID is a time in
// microseconds, so the primary keys find the old ones.

const EVENTS: &str = "
    with removed as (
        delete from events where ctid = any (array(
            select old.ctid from projects p, lateral (
                select ctid from events
                where project = p.name collate \"C\" and id < ((extract(epoch from now()) - $1) * 1e6)::bigint
                order by id limit $2
            ) old limit $2))
        returning project, id
    ), horizons as (
        insert into event_horizons select project, max(id) from removed group by project order by project
        on conflict (project) do update set id = greatest(event_horizons.id, excluded.id)
    )
    select count(*) from removed";

const DELIVERIES: &str = "
    with removed as (
        delete from deliveries where state <> 'pending' and ctid = any (array(
            select old.ctid from webhooks w, lateral (
                select ctid from deliveries
                where webhook = w.id and state <> 'pending' and id < ((extract(epoch from now()) - $1) * 1e6)::bigint
                order by id limit $2
            ) old limit $2))
        returning 1
    )
    select count(*) from removed";

const IDEMPOTENCY_KEYS: &str = "
    with removed as (
        delete from idempotency_keys where ctid = any (array(
            select ctid from idempotency_keys where created_at < now() - make_interval(secs => $1) limit $2))
        returning 1
    )
    select count(*) from removed";
