//! Commits accepted writes: revision, resources, operation, steps, jobs and event, all or nothing.

use std::collections::HashSet;
use std::ops::Deref;
use std::time::Duration;

use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::admission::admit;
use super::settle::Aftermath;
use super::{Stacks, Wake};
use crate::model::event::EventKind;
use crate::model::operation::{Action, Operation};
use crate::model::stack::Labels;
use crate::plan::{NewStep, Schedule};
use crate::queue::postgres::Columns;
use crate::store::events::NewEvent;
use crate::store::idempotency::{self, Answer, Key};
use crate::store::{Store, StoreError};

/// A write that has been planned and allowed.
pub struct Acceptance {
    pub project: String,
    pub stack_id: Uuid,
    /// The version that it was planned against; `None` for a new stack.
    pub seen_version: Option<i64>,
    pub labels: Labels,
    /// It adds one resource and does nothing else, so other such writes do not outdate it.
    pub only_adds: bool,
    /// How many resources the document has, as planned.
    pub resource_count: i32,
    pub deleting: bool,
    /// Whether the operation's revision is a new one.
    pub revises: bool,
    pub frame_revision: Option<i32>,
    pub sealed_frame: Option<Vec<u8>>,
    pub clears_late_lookups: bool,
    pub resources: Vec<ResourceWrite>,
    /// The definitions that this revision no longer holds, by name and first revision.
    pub closed: Vec<(String, i32)>,
    /// The resources that leave the document.
    pub undeclared: Vec<Uuid>,
    /// Without its steps.
    pub operation: Operation,
    pub schedule: Schedule,
    pub idempotency: Option<(Key, Answer)>,
}

/// A resource with a new definition.
pub struct ResourceWrite {
    pub id: Uuid,
    pub is_new: bool,
    pub name: String,
    pub kind: String,
    pub connection: Option<String>,
    pub sealed_definition: Vec<u8>,
    pub references: Vec<Uuid>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Accepted {
    /// With the operation's revision.
    Committed(i32),
    /// Another write got there first. Read and plan again.
    Overtaken,
}

impl Stacks {
    pub async fn accept(&self, write: Acceptance) -> Result<Accepted, StoreError> {
        self.batchers.accept.call(write).await?
    }
}

impl Acceptance {
    /// Small operations go first, so that one huge apply holds up nobody else.
    fn priority(&self) -> i32 {
        -(self.schedule.steps.len().max(1).ilog(4) as i32)
    }
}

/// A write that has its place in its stack's history.
#[derive(Clone, Copy)]
struct Admitted<'w> {
    write: &'w Acceptance,
    /// An addition may follow others that it did not see, and so have a later revision than it planned for.
    revision: i32,
}

impl Deref for Admitted<'_> {
    type Target = Acceptance;

    fn deref(&self) -> &Acceptance {
        self.write
    }
}

pub(super) async fn commit(store: &Store, writes: &[Acceptance]) -> Result<Vec<Accepted>, StoreError> {
    let mut transaction = store.pool().begin().await?;
    let revisions = admit(&mut transaction, writes).await?;
    let admitted =
        writes.iter().zip(&revisions).filter_map(|(write, revision)| Some(Admitted { write, revision: (*revision)? }));
    let admitted: Vec<_> = admitted.collect();

    let answers: Vec<_> = admitted.iter().filter_map(Admitted::answer).collect();
    if !idempotency::record(store, &mut transaction, &answers).await? {
        return Ok(vec![Accepted::Overtaken; writes.len()]);
    }
    match insert(&mut transaction, &admitted).await {
        // Another addition has taken the name. In a larger batch the error has each write tried alone.
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() && writes.len() == 1 => {
            return Ok(vec![Accepted::Overtaken]);
        }
        inserted => inserted?,
    }
    let mut aftermath = Aftermath::default();
    aftermath.events.extend(admitted.iter().map(Admitted::event));
    retire_definitions(&mut transaction, &admitted).await?;
    schedule(&mut transaction, &admitted, &mut aftermath).await?;
    aftermath.commit(store, transaction).await?;
    Ok(revisions.into_iter().map(|revision| revision.map_or(Accepted::Overtaken, Accepted::Committed)).collect())
}

impl Admitted<'_> {
    fn answer(&self) -> Option<(Key, Answer)> {
        let (key, mut answer) = self.idempotency.clone()?;
        answer.body["revision"] = self.revision.into();
        Some((key, answer))
    }

    fn event(&self) -> NewEvent {
        let operation = Operation { revision: self.revision, ..self.operation.clone() };
        super::operations::event(&self.project, EventKind::OperationAccepted, &operation, &self.labels)
    }
}

/// Each of a write's `parts`, beside the write.
fn each<'w, Parts: IntoIterator>(
    writes: &[Admitted<'w>],
    parts: impl Fn(&'w Acceptance) -> Parts,
) -> Vec<(Admitted<'w>, Parts::Item)> {
    writes.iter().flat_map(|&write| parts(write.write).into_iter().map(move |part| (write, part))).collect()
}

/// One statement for all that is only ever added, since a statement costs more than a row. The lock keeps each
/// resource's connection from being found unused meanwhile.
async fn insert(transaction: &mut PgConnection, writes: &[Admitted<'_>]) -> sqlx::Result<()> {
    let revisions: Vec<_> = writes.iter().filter(|write| write.revises).collect();
    let resources = each(writes, |write| &write.resources);
    let links: Vec<_> = resources
        .iter()
        .flat_map(|(_, resource)| resource.references.iter().map(|target| (resource.id, *target)))
        .collect();
    let steps: Vec<(_, (_, &NewStep))> = each(writes, |write| (0i32..).zip(&write.schedule.steps));
    sqlx::query(
        "with new_revisions as (
             insert into revisions (stack_id, number, actor, operation_id, frame_revision, sealed_frame)
             select * from unnest($1::uuid[], $2::integer[], $3::text[], $4::uuid[], $5::integer[], $6::bytea[])
         ), new_definitions as (
             insert into definitions (stack_id, name, revision, sealed)
             select * from unnest($7::uuid[], $8::text[], $9::integer[], $10::bytea[])
         ), new_resources as (
             insert into resources (stack_id, name, revision, id, project, type, connection, state)
             select r.*, 'pending'
             from unnest($7, $8, $9, $11::uuid[], $12::text[], $13::text[], $14::text[])
                      as r (stack_id, name, revision, id, project, type, connection),
                  pg_advisory_xact_lock_shared(hashtext(r.project), hashtext(r.connection))
             on conflict (id) do update set name = excluded.name, revision = excluded.revision, type = excluded.type,
                                            connection = excluded.connection, declared = true
         ), new_links as (
             insert into links (source, target) select * from unnest($15::uuid[], $16::uuid[]) on conflict do nothing
         ), new_operations as (
             insert into operations (id, project, stack_id, stack, kind, revision, actor, created_at, warnings)
             select * from unnest($17::uuid[], $18::text[], $19::uuid[], $20::text[], $21::text[], $22::integer[],
                                  $23::text[], $24::timestamptz[], $25::jsonb[])
         )
         insert into steps (id, operation_id, position, resource_id, name, action, task, priority)
         select * from unnest($26::uuid[], $27::uuid[], $28::integer[], $29::uuid[], $30::text[], $31::text[],
                              $32::jsonb[], $33::integer[])",
    )
    .column(&revisions, |write| write.stack_id)
    .column(&revisions, |write| write.revision)
    .column(&revisions, |write| write.operation.actor.as_str())
    .column(&revisions, |write| write.operation.id)
    .column(&revisions, |write| write.frame_revision)
    .column(&revisions, |write| write.sealed_frame.as_deref())
    .column(&resources, |(write, _)| write.stack_id)
    .column(&resources, |(_, resource)| resource.name.as_str())
    .column(&resources, |(write, _)| write.revision)
    .column(&resources, |(_, resource)| resource.sealed_definition.as_slice())
    .column(&resources, |(_, resource)| resource.id)
    .column(&resources, |(write, _)| write.project.as_str())
    .column(&resources, |(_, resource)| resource.kind.as_str())
    .column(&resources, |(_, resource)| resource.connection.as_deref())
    .column(&links, |(source, _)| *source)
    .column(&links, |(_, target)| *target)
    .column(writes, |write| write.operation.id)
    .column(writes, |write| write.project.as_str())
    .column(writes, |write| write.stack_id)
    .column(writes, |write| write.operation.stack.as_str())
    .column(writes, |write| write.operation.kind.as_str())
    .column(writes, |write| write.revision)
    .column(writes, |write| write.operation.actor.as_str())
    .column(writes, |write| write.operation.created_at)
    .column(writes, |write| Json(&write.operation.warnings))
    .column(&steps, |(_, (_, step))| step.id)
    .column(&steps, |(write, _)| write.operation.id)
    .column(&steps, |(_, (position, _))| *position)
    .column(&steps, |(_, (_, step))| step.resource)
    .column(&steps, |(_, (_, step))| step.name.as_str())
    .column(&steps, |(_, (_, step))| step.action.as_str())
    .column(&steps, |(_, (_, step))| Json(&step.task))
    .column(&steps, |(write, _)| write.priority())
    .execute(transaction)
    .await?;
    Ok(())
}

async fn retire_definitions(transaction: &mut PgConnection, writes: &[Admitted<'_>]) -> sqlx::Result<()> {
    let closed = each(writes, |write| &write.closed);
    let undeclared = each(writes, |write| &write.undeclared);
    let unpinned: Vec<_> = writes.iter().filter(|write| write.clears_late_lookups).collect();
    if closed.is_empty() && unpinned.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "with leaving as (update resources set declared = false where id = any($1)),
              unpinned as (delete from late_lookups where stack_id = any($2))
         update definitions d set until_revision = c.until_revision
         from unnest($3::uuid[], $4::text[], $5::integer[], $6::integer[]) as c (stack_id, name, revision, until_revision)
         where (d.stack_id, d.name, d.revision) = (c.stack_id, c.name, c.revision)",
    )
    .column(&undeclared, |(_, resource)| **resource)
    .column(&unpinned, |write| write.stack_id)
    .column(&closed, |(write, _)| write.stack_id)
    .column(&closed, |(_, (name, _))| name.as_str())
    .column(&closed, |(_, (_, revision))| *revision)
    .column(&closed, |(write, _)| write.revision)
    .execute(transaction)
    .await?;
    Ok(())
}

/// Takes over from unstarted steps, records who waits for whom, and wakes the steps that wait for nobody.
async fn schedule(
    transaction: &mut PgConnection,
    writes: &[Admitted<'_>],
    aftermath: &mut Aftermath,
) -> sqlx::Result<()> {
    supersede(transaction, writes, aftermath).await?;

    let waits = each(writes, |write| &write.schedule.waits);
    let mut blocked = HashSet::new();
    if !waits.is_empty() {
        // A blocker may have ended since the write was planned.
        let stored: Vec<Uuid> = sqlx::query_scalar(
            "insert into waits (blocker, waiter, needs_success)
             select * from unnest($1::uuid[], $2::uuid[], $3::boolean[]) as w (blocker, waiter, needs_success)
             where (select finished_at is null from steps where id = w.blocker)
             returning waiter",
        )
        .column(&waits, |(_, wait)| wait.blocker)
        .column(&waits, |(_, wait)| wait.waiter)
        .column(&waits, |(_, wait)| wait.needs_success)
        .fetch_all(&mut *transaction)
        .await?;
        blocked.extend(stored);
    }

    for write in writes {
        let new: HashSet<_> =
            write.resources.iter().filter(|resource| resource.is_new).map(|resource| resource.id).collect();
        for step in &write.schedule.steps {
            if !blocked.contains(&step.id) {
                aftermath.wake(Wake::new(step.id, 0), Duration::ZERO, write.priority());
            }
            if step.action != Action::None && !new.contains(&step.resource) {
                aftermath.resources.push(step.resource);
            }
        }
        if write.schedule.steps.is_empty() {
            aftermath.operations.push(write.operation.id);
        }
    }
    Ok(())
}

async fn supersede(
    transaction: &mut PgConnection,
    writes: &[Admitted<'_>],
    aftermath: &mut Aftermath,
) -> sqlx::Result<()> {
    let successions = each(writes, |write| &write.schedule.superseded);
    if successions.is_empty() {
        return Ok(());
    }
    let superseded: Vec<(Uuid, Uuid, Uuid, Uuid)> = sqlx::query_as(
        "update steps s set state = 'superseded', finished_at = now(), leased_until = null, awaited_lane = null,
                            sealed_progress = null, error = null
         from unnest($1::uuid[], $2::uuid[]) as u (old, new)
         where s.id = u.old and s.finished_at is null and not s.begun
         returning s.id, u.new, s.operation_id, s.resource_id",
    )
    .column(&successions, |(_, (old, _))| *old)
    .column(&successions, |(_, (_, new))| *new)
    .fetch_all(&mut *transaction)
    .await?;
    sqlx::query("delete from waits where waiter = any($1)")
        .column(&superseded, |step| step.0)
        .execute(&mut *transaction)
        .await?;
    sqlx::query(
        "with moved as (
             delete from waits w using unnest($1::uuid[], $2::uuid[]) as u (old, new) where w.blocker = u.old
             returning u.new, w.waiter, w.needs_success)
         insert into waits (blocker, waiter, needs_success) select * from moved on conflict do nothing",
    )
    .column(&superseded, |step| step.0)
    .column(&superseded, |step| step.1)
    .execute(transaction)
    .await?;
    aftermath.operations.extend(superseded.iter().map(|step| step.2));
    aftermath.resources.extend(superseded.iter().map(|step| step.3));
    Ok(())
}
