//! What follows when steps end: others are skipped or woken, resources change state, operations and stacks end.
//!
//! Everything here runs under the row locks of the stacks concerned.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;
use sqlx::types::Json;
use sqlx::{PgConnection, PgTransaction};
use uuid::Uuid;

use super::Wake;
use super::operations::{self, OperationRow, operation_columns};
use crate::model::event::EventKind;
use crate::model::operation::OperationState;
use crate::model::stack::Labels;
use crate::queue::postgres::Columns;
use crate::queue::{self, Job};
use crate::store::events::{self, NewEvent};
use crate::store::{Store, StoreError};

/// What a transaction has touched, and what it has to say once it commits.
#[derive(Default)]
pub(super) struct Aftermath {
    /// Those whose state may have changed.
    pub resources: Vec<Uuid>,
    /// Those that may have no step left.
    pub operations: Vec<Uuid>,
    pub events: Vec<NewEvent>,
    jobs: Vec<Job<Wake>>,
}

/// A step that has just ended.
#[derive(sqlx::FromRow)]
pub(super) struct Ended {
    pub id: Uuid,
    pub operation_id: Uuid,
    pub resource_id: Uuid,
    /// Whether those that need it may go on.
    pub succeeded: bool,
    /// Whether it leaves a change undone.
    pub unsettles: bool,
}

pub(super) async fn lock_stacks(transaction: &mut PgConnection, stacks: Vec<Uuid>) -> sqlx::Result<()> {
    sqlx::query("select from stacks where id = any($1) order by id for no key update")
        .bind(stacks)
        .execute(transaction)
        .await?;
    Ok(())
}

impl Aftermath {
    pub fn wake(&mut self, wake: Wake, delay: Duration, priority: i32) {
        self.jobs.push(Job { payload: wake, delay, priority });
    }

    pub fn wake_now(&mut self, steps: Vec<(Uuid, i32, i32)>) {
        for (step, turn, priority) in steps {
            self.wake(Wake::new(step, turn), Duration::ZERO, priority);
        }
    }

    /// Skips all that needed a step which did not succeed, and wakes what no longer waits for anything.
    pub async fn release(&mut self, transaction: &mut PgConnection, mut ended: Vec<Ended>) -> sqlx::Result<()> {
        let failed = ended.iter().filter(|step| !step.succeeded).map(|step| step.id).collect_vec();
        if !failed.is_empty() {
            let skipped = sqlx::query_as(
                "with recursive doomed (id) as (
                     select waiter from waits where blocker = any($1) and needs_success
                     union select waiter from doomed join waits on blocker = doomed.id and needs_success)
                 update steps set state = 'skipped', finished_at = now(), error = $2::json
                 where id = any(array(select id from doomed)) and state = 'pending'
                 returning id, operation_id, resource_id, false as succeeded, action <> 'none' as unsettles",
            )
            .bind(failed)
            .bind(
                json!({ "code": "DependencyFailed", "message": "a step that this one needs did not succeed" })
                    .to_string(),
            );
            ended.append(&mut skipped.fetch_all(&mut *transaction).await?);

            let unsettled = ended.iter().filter(|step| step.unsettles).collect_vec();
            sqlx::query(
                "with dropped as (delete from waits where waiter = any($1))
                 update resources set unsettled = true where id = any($2)",
            )
            .column(&ended, |step| step.id)
            .column(&unsettled, |step| step.resource_id)
            .execute(&mut *transaction)
            .await?;
        }

        let freed = sqlx::query_scalar("delete from waits where blocker = any($1) returning waiter")
            .column(&ended, |step| step.id);
        let freed: Vec<Uuid> = freed.fetch_all(&mut *transaction).await?;
        if !freed.is_empty() {
            let ready = sqlx::query_as(
                "select id, turn, priority from steps s
                 where id = any($1) and state = 'pending' and (select waiter from waits where waiter = s.id limit 1) is null",
            );
            self.wake_now(ready.bind(freed.into_iter().unique().collect_vec()).fetch_all(transaction).await?);
        }
        self.resources.extend(ended.iter().map(|step| step.resource_id));
        self.operations.extend(ended.iter().map(|step| step.operation_id));
        Ok(())
    }

    pub async fn commit(mut self, store: &Store, mut transaction: PgTransaction<'_>) -> Result<(), StoreError> {
        restate_resources(&mut transaction, &self.resources).await?;
        let finished = self.finish_operations(&mut transaction).await?;
        queue::push(&mut transaction, &self.jobs).await?;
        events::append(&mut transaction, &self.events).await?;
        transaction.commit().await?;

        self.jobs.iter().map(|job| job.delay).unique().for_each(|delay| store.queue().nudge::<Wake>(delay));
        self.events.iter().map(|event| &event.project).unique().for_each(|project| store.announce(project));
        finished.into_iter().for_each(|operation| store.signals().send(&operations::topic(operation)));
        Ok(())
    }

    async fn finish_operations(&mut self, transaction: &mut PgConnection) -> sqlx::Result<Vec<Uuid>> {
        #[derive(sqlx::FromRow)]
        struct Finished {
            project: String,
            stack_id: Uuid,
            labels: Json<Labels>,
            deleting: bool,
            #[sqlx(flatten)]
            operation: OperationRow,
        }

        if self.operations.is_empty() {
            return Ok(Vec::new());
        }
        // `counts` is null as long as `finished_at` is, and tempts the planner with no index of its own.
        let finished: Vec<Finished> = sqlx::query_as(concat!(
            "update operations o set finished_at = clock_timestamp(), counts = step_counts(o.id), error = first_failure(o.id)
             from stacks s
             where o.id = any($1) and o.counts is null and s.id = o.stack_id
               and (select id from steps where operation_id = o.id and finished_at is null limit 1) is null
             returning o.project, o.stack_id, s.labels, s.deleting, ",
            operation_columns!()
        ))
        .bind(self.operations.iter().copied().unique().collect_vec())
        .fetch_all(&mut *transaction)
        .await?;

        let deleting =
            finished.iter().filter(|finished| finished.deleting).map(|finished| finished.stack_id).collect_vec();
        let mut deleted = delete_empty_stacks(transaction, deleting).await?;
        let mut ids = Vec::new();
        for Finished { project, stack_id, labels, operation, .. } in finished {
            let operation = operation.into_operation();
            if deleted.remove(&stack_id) {
                let data = json!({ "stack": operation.stack, "operation": operation.id, "labels": labels });
                let actor = operation.actor.clone();
                self.events.push(NewEvent { project: project.clone(), kind: EventKind::StackDeleted, actor, data });
            }
            let kind = match operation.state {
                OperationState::Cancelled => EventKind::OperationCancelled,
                OperationState::Failed => EventKind::OperationFailed,
                _ => EventKind::OperationSucceeded,
            };
            metrics::counter!("fleetplane_operations_total", "state" => operation.state.as_str()).increment(1);
            self.events.push(operations::event(&project, kind, &operation, &labels));
            ids.push(operation.id);
        }
        Ok(ids)
    }
}

/// Derives each resource's state, and drops those that have left the document and the cloud.
async fn restate_resources(transaction: &mut PgConnection, resources: &[Uuid]) -> sqlx::Result<()> {
    if resources.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "with derived as materialized (
             select r.id, r.state as was, not r.declared and open.count = 0 and objects.count = 0 as gone,
                    not r.unsettled and open.count = 0 and objects.count > 1 as half_replaced,
                    coalesce(open.state,
                             case when r.error is not null then 'failed' when objects.current then 'ready' else 'pending' end)
                        as state
             from resources r,
             lateral (select count(*), (array_agg(
                          case when action in ('create', 'import') and state = 'pending' then 'pending'
                               when action in ('create', 'import') then 'creating'
                               when action = 'update' then 'updating'
                               when action = 'replace' then 'replacing'
                               else 'deleting' end
                          order by state = 'running' desc, id desc) filter (where action <> 'none'))[1] as state
                      from steps where resource_id = r.id and finished_at is null) open,
             lateral (select count(*), bool_or(id = r.current_object) as current
                      from cloud_objects where resource_id = r.id) objects
             where r.id = any($1)
         ), gone as (
             select array(select id from derived where gone) as ids
         ), dropped as (
             delete from resources where id = any((select ids from gone)::uuid[])
         ), sources as (
             delete from links where source = any((select ids from gone)::uuid[])
         ), targets as (
             delete from links where target = any((select ids from gone)::uuid[])
         )
         update resources r set state = d.state, unsettled = r.unsettled or d.half_replaced
         from derived d where r.id = d.id and not d.gone and (d.state <> d.was or d.half_replaced)",
    )
    .bind(resources.iter().copied().unique().collect_vec())
    .execute(transaction)
    .await?;
    Ok(())
}

async fn delete_empty_stacks(transaction: &mut PgConnection, stacks: Vec<Uuid>) -> sqlx::Result<HashSet<Uuid>> {
    if stacks.is_empty() {
        return Ok(HashSet::new());
    }
    let deleted = sqlx::query_scalar(
        "with deleted as (
             delete from stacks s
             where id = any($1)
               and (select id from resources where stack_id = s.id limit 1) is null
               and (select id from operations where stack_id = s.id and finished_at is null limit 1) is null
             returning id
         ), history as (
             delete from revisions where stack_id = any(array(select id from deleted))
         ), documents as (
             delete from definitions where stack_id = any(array(select id from deleted))
         ), labels as (
             delete from stack_labels where stack_id = any(array(select id from deleted))
         ), pins as (
             delete from late_lookups where stack_id = any(array(select id from deleted))
         )
         select id from deleted",
    );
    Ok(deleted.bind(stacks).fetch_all(transaction).await?.into_iter().collect())
}
