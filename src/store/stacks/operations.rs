//! Reads, cancels and prunes operations.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::json;
use sqlx::types::Json;
use sqlx::{FromRow, QueryBuilder};
use uuid::Uuid;

use super::Stacks;
use super::settle::{self, Aftermath};
use crate::model::event::EventKind;
use crate::model::operation::{Counts, Failure, Operation, OperationKind, OperationState, Step};
use crate::model::stack::Labels;
use crate::queue::signals::Listener;
use crate::store::events::NewEvent;
use crate::store::idempotency::{self, Answer, Key};
use crate::store::{Store, StoreError};

const PRUNED_AT_ONCE: i64 = 200;

/// Expands to the columns of an [`OperationRow`], given `operations o`.
macro_rules! operation_columns {
    () => {
        "o.id, o.kind, o.stack, o.revision, o.actor, o.warnings, o.cancelled, o.created_at, o.finished_at, o.error,
         coalesce(o.counts, step_counts(o.id)) as counts"
    };
}
pub(super) use operation_columns;

#[derive(FromRow)]
pub(super) struct OperationRow {
    id: Uuid,
    #[sqlx(try_from = "String")]
    kind: OperationKind,
    stack: String,
    revision: i32,
    actor: String,
    #[sqlx(json)]
    warnings: Vec<String>,
    cancelled: bool,
    created_at: DateTime<Utc>,
    finished_at: Option<DateTime<Utc>>,
    #[sqlx(json(nullable))]
    error: Option<FirstFailure>,
    #[sqlx(json)]
    counts: Counts,
    #[sqlx(default)]
    steps: Option<Json<Vec<Step>>>,
}

#[derive(Deserialize)]
struct FirstFailure {
    resource: String,
    failure: Failure,
}

#[derive(Default)]
pub struct OperationFilter<'a> {
    pub stack: Option<&'a str>,
    pub active: bool,
}

impl OperationRow {
    pub(super) fn into_operation(self) -> Operation {
        let Counts { pending, running, succeeded, failed, skipped, cancelled, superseded, .. } = self.counts;
        let total = pending + running + succeeded + failed + skipped + cancelled + superseded;
        let state = match self.finished_at {
            None if pending + superseded == total => OperationState::Queued,
            None => OperationState::Running,
            Some(_) if self.cancelled => OperationState::Cancelled,
            Some(_) if failed + skipped > 0 => OperationState::Failed,
            Some(_) => OperationState::Succeeded,
        };
        let mut warnings = self.warnings;
        if superseded > 0 {
            warnings.push(format!("a later operation took over {superseded} of its {total} steps"));
        }
        let error = self.error.map(|FirstFailure { resource, failure }| Failure {
            message: format!("`{resource}`: {}", failure.message),
            ..failure
        });
        Operation {
            id: self.id,
            kind: self.kind,
            stack: self.stack,
            revision: self.revision,
            actor: self.actor,
            state,
            counts: Counts { total, ..self.counts },
            error,
            warnings,
            created_at: self.created_at,
            finished_at: self.finished_at,
            steps: self.steps.map(|steps| steps.0),
        }
    }
}

pub(super) fn topic(operation: Uuid) -> String {
    format!("operation/{operation}")
}

pub(super) fn event(project: &str, kind: EventKind, operation: &Operation, labels: &Labels) -> NewEvent {
    let mut data = json!(operation);
    data["labels"] = json!(labels);
    NewEvent { project: project.to_owned(), kind, actor: operation.actor.clone(), data }
}

impl Stacks {
    pub async fn operation(&self, project: &str, id: Uuid) -> Result<Option<Operation>, StoreError> {
        let query = sqlx::query_as(concat!(
            "select ",
            operation_columns!(),
            ", (select coalesce(json_agg(json_build_object(
                           'resource', name, 'action', action, 'state', state, 'error', error,
                           'startedAt', started_at, 'finishedAt', finished_at) order by position), '[]')
                from resource_steps where operation_id = $2) as steps
             from operations o where id = $2 and project = $1"
        ));
        let row: Option<OperationRow> = query.bind(project).bind(id).fetch_optional(self.store.pool()).await?;
        Ok(row.map(OperationRow::into_operation))
    }

    /// Whether there is such an operation and it has not ended. Unlike a read, it costs the same at any size.
    pub async fn is_active(&self, project: &str, id: Uuid) -> Result<bool, StoreError> {
        let query = sqlx::query_scalar("select finished_at is null from operations where id = $2 and project = $1");
        Ok(query.bind(project).bind(id).fetch_optional(self.store.pool()).await?.unwrap_or(false))
    }

    /// Fires when the operation may have ended.
    pub fn watch_operation(&self, id: Uuid) -> Listener {
        self.store.signals().listen(&topic(id))
    }

    /// Newest first.
    pub async fn operations(
        &self,
        project: &str,
        filter: &OperationFilter<'_>,
        before: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<Operation>, StoreError> {
        let mut query = QueryBuilder::new(concat!(
            "select ",
            operation_columns!(),
            " from (select * from operations where project = "
        ));
        query.push_bind(project).push(" and id < ").push_bind(before.unwrap_or(Uuid::max()));
        if let Some(stack) = filter.stack {
            query.push(" and stack = ").push_bind(stack);
        }
        query.push(match filter.active {
            true => " and finished_at is null order by finished_at desc, id desc limit ",
            false => " order by id desc limit ",
        });
        query.push_bind(limit).push(") o order by id desc");
        let rows: Vec<OperationRow> = query.build_query_as().fetch_all(self.store.pool()).await?;
        Ok(rows.into_iter().map(OperationRow::into_operation).collect())
    }

    /// Cancels the unstarted steps, and wakes the others so that they notice. False if it has ended already.
    pub async fn cancel(
        &self,
        project: &str,
        id: Uuid,
        actor: &str,
        replay: Option<(Key, Answer)>,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.store.pool().begin().await?;
        let stack = sqlx::query_scalar("select stack_id from operations where id = $2 and project = $1");
        let stacks = stack.bind(project).bind(id).fetch_all(&mut *transaction).await?;
        settle::lock_stacks(&mut transaction, stacks).await?;
        let marked = sqlx::query(
            "update operations set cancelled = true, warnings = case when cancelled then warnings else warnings || $3 end
             where id = $2 and project = $1 and finished_at is null",
        );
        let marked = marked.bind(project).bind(id).bind(json!([format!("cancelled by {actor}")]));
        if marked.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        if let Some(replay) = replay
            && !idempotency::record(&self.store, &mut transaction, &[replay]).await?
        {
            // The same request is being served elsewhere.
            return Ok(true);
        }

        let mut aftermath = Aftermath::default();
        let cancelled = sqlx::query_as(
            "update steps set state = 'cancelled', finished_at = now()
             where operation_id = $1 and finished_at is null and state = 'pending'
             returning id, operation_id, resource_id, false as succeeded, action <> 'none' as unsettles",
        );
        let cancelled = cancelled.bind(id).fetch_all(&mut *transaction).await?;
        aftermath.release(&mut transaction, cancelled).await?;
        let resting = sqlx::query_as(
            "update steps set turn = turn + 1
             where id = any(array(select id from steps where operation_id = $1 and finished_at is null and leased_until is null
                                  for no key update skip locked))
             returning id, turn, priority",
        );
        aftermath.wake_now(resting.bind(id).fetch_all(&mut *transaction).await?);
        aftermath.commit(&self.store, transaction).await?;
        Ok(true)
    }
}

/// Deletes the operations that ended longer ago than `older_than`, with their steps.
pub async fn prune_operations(store: &Store, older_than: Duration) -> Result<(), StoreError> {
    let cutoff = chrono::TimeDelta::from_std(older_than).ok().and_then(|age| Utc::now().checked_sub_signed(age));
    let Some(cutoff) = cutoff.filter(|cutoff| cutoff.timestamp() > 0) else { return Ok(()) };
    // IDs begin with their time, so the primary key finds the old ones.
    let first_kept =
        uuid::Builder::from_unix_timestamp_millis(cutoff.timestamp_millis() as u64, &[0xff; 10]).into_uuid();
    loop {
        let pruned: i64 = sqlx::query_scalar(
            "with old as (
                 delete from operations
                 where id = any(array(select id from operations where id < $1 and finished_at < $2
                                      order by id limit $3 for update skip locked))
                 returning id
             ), their_steps as (
                 delete from steps where operation_id = any(array(select id from old))
             )
             select count(*) from old",
        )
        .bind(first_kept)
        .bind(cutoff)
        .bind(PRUNED_AT_ONCE)
        .fetch_one(store.pool())
        .await?;
        if pruned < PRUNED_AT_ONCE {
            return Ok(());
        }
    }
}
