//! Decides, under the stacks' row locks, which writes are still as good as when they were planned.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::Acceptance;
use crate::model::limits;
use crate::queue::postgres::Columns;

#[derive(FromRow)]
struct Standing {
    id: Uuid,
    version: i64,
    altered_version: i64,
    revision: i32,
    frame_revision: Option<i32>,
    resource_count: i32,
    deleting: bool,
}

impl Standing {
    /// Moves past the write, and returns its revision, unless it has been overtaken.
    fn advance(&mut self, write: &Acceptance) -> Option<i32> {
        let seen = write.seen_version?;
        if write.only_adds
            && seen >= self.altered_version
            && (self.resource_count as usize) < limits::RESOURCES_PER_STACK
        {
            self.revision += 1;
            self.resource_count += 1;
        } else if seen == self.version {
            self.altered_version = self.version + 1;
            self.revision = write.operation.revision;
            self.frame_revision = write.frame_revision;
            self.resource_count = write.resource_count;
            self.deleting = write.deleting;
        } else {
            return None;
        }
        self.version += 1;
        Some(self.revision)
    }
}

/// Creates or advances each write's stack. For each write, its revision, or `None` if it has been overtaken.
pub(super) async fn admit(transaction: &mut PgConnection, writes: &[Acceptance]) -> sqlx::Result<Vec<Option<i32>>> {
    let (existing, new): (Vec<_>, Vec<_>) = writes.iter().partition(|write| write.seen_version.is_some());
    let mut standings = lock(transaction, &existing).await?;
    let created = create(transaction, new).await?;
    let revisions = writes.iter().map(|write| match standings.get_mut(&write.stack_id) {
        Some(standing) => standing.advance(write),
        None => created.contains(&write.stack_id).then_some(1),
    });
    let revisions = revisions.collect();
    store(transaction, &standings.into_values().collect_vec()).await?;
    Ok(revisions)
}

async fn lock(transaction: &mut PgConnection, writes: &[&Acceptance]) -> sqlx::Result<HashMap<Uuid, Standing>> {
    if writes.is_empty() {
        return Ok(HashMap::new());
    }
    let locked = sqlx::query_as(
        "select id, version, altered_version, revision, frame_revision, resource_count, deleting
         from stacks where id = any($1) order by id for no key update",
    );
    let locked: Vec<Standing> = locked.column(writes, |write| write.stack_id).fetch_all(transaction).await?;
    Ok(locked.into_iter().map(|standing| (standing.id, standing)).collect())
}

async fn create(transaction: &mut PgConnection, mut writes: Vec<&Acceptance>) -> sqlx::Result<HashSet<Uuid>> {
    if writes.is_empty() {
        return Ok(HashSet::new());
    }
    // In one order, so that two batches with the same names do not deadlock.
    writes.sort_unstable_by_key(|write| (&write.project, &write.operation.stack));
    let created: Vec<Uuid> = sqlx::query_scalar(
        "insert into stacks (id, project, name, frame_revision, resource_count, revision)
         select *, 1 from unnest($1::uuid[], $2::text[], $3::text[], $4::integer[], $5::integer[])
         on conflict (project, name) do nothing
         returning id",
    )
    .column(&writes, |write| write.stack_id)
    .column(&writes, |write| write.project.as_str())
    .column(&writes, |write| write.operation.stack.as_str())
    .column(&writes, |write| write.frame_revision)
    .column(&writes, |write| write.resource_count)
    .fetch_all(transaction)
    .await?;
    Ok(created.into_iter().collect())
}

async fn store(transaction: &mut PgConnection, standings: &[Standing]) -> sqlx::Result<()> {
    if standings.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "update stacks s
         set version = u.version, altered_version = u.altered_version, revision = u.revision,
             frame_revision = u.frame_revision, resource_count = u.resource_count, deleting = u.deleting
         from unnest($1::uuid[], $2::bigint[], $3::bigint[], $4::integer[], $5::integer[], $6::integer[], $7::boolean[])
              as u (id, version, altered_version, revision, frame_revision, resource_count, deleting)
         where s.id = u.id",
    )
    .column(standings, |standing| standing.id)
    .column(standings, |standing| standing.version)
    .column(standings, |standing| standing.altered_version)
    .column(standings, |standing| standing.revision)
    .column(standings, |standing| standing.frame_revision)
    .column(standings, |standing| standing.resource_count)
    .column(standings, |standing| standing.deleting)
    .execute(transaction)
    .await?;
    Ok(())
}
