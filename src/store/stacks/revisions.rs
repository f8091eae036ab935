//! What a stack's document was at each revision.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::Stacks;
use crate::document::{Definition, Document};
use crate::model::stack::Revision;
use crate::store::StoreError;

/// The frame, and the definitions by name.
type SealedDocument = (Option<Vec<u8>>, Vec<(String, Vec<u8>)>);

impl Stacks {
    /// Newest first, from revision `from` down.
    pub async fn revisions(&self, stack: Uuid, from: i32, limit: i64) -> Result<Vec<Revision>, StoreError> {
        let rows: Vec<(i32, String, Uuid, DateTime<Utc>)> = sqlx::query_as(
            "select number, actor, operation_id, created_at from revisions
             where stack_id = $1 and number <= $2 order by number desc limit $3",
        )
        .bind(stack)
        .bind(from)
        .bind(limit)
        .fetch_all(self.store.pool())
        .await?;
        let revision = |(revision, actor, operation, created_at)| Revision {
            revision,
            actor,
            operation,
            created_at,
            document: None,
        };
        Ok(rows.into_iter().map(revision).collect())
    }

    /// It hops from name to name, so a long history of each costs nothing.
    pub async fn document(&self, stack: Uuid, revision: i32) -> Result<Option<Document>, StoreError> {
        let row: Option<SealedDocument> = sqlx::query_as(
            "with recursive names (name) as (
                 select min(name) from definitions where stack_id = $1
                 union all
                 select (select min(name) from definitions where stack_id = $1 and name > names.name)
                 from names where name is not null)
             select (select sealed_frame from revisions where stack_id = $1 and number = r.frame_revision),
                    array(select (d.name, d.sealed) from names, lateral (
                              select * from definitions where stack_id = $1 and name = names.name and revision <= $2
                              order by revision desc limit 1) d
                          where d.until_revision is null or d.until_revision > $2)
             from revisions r where stack_id = $1 and number = $2",
        )
        .bind(stack)
        .bind(revision)
        .fetch_optional(self.store.pool())
        .await?;
        let Some((frame, definitions)) = row else { return Ok(None) };
        let frame = frame.map(|sealed| self.store.open(&sealed)).transpose()?.unwrap_or_default();
        let resources = definitions.into_iter().map(|(name, sealed)| Ok((name, self.store.open(&sealed)?)));
        Ok(Some(Document {
            resources: resources.collect::<Result<BTreeMap<_, _>, StoreError>>()?,
            frame,
            ..Document::default()
        }))
    }

    /// The definition that `revision` gave to the resource.
    pub async fn definition(&self, stack: Uuid, name: &str, revision: i32) -> Result<Definition, StoreError> {
        let query =
            sqlx::query_scalar("select sealed from definitions where stack_id = $1 and name = $2 and revision = $3");
        let sealed: Vec<u8> = query.bind(stack).bind(name).bind(revision).fetch_one(self.store.pool()).await?;
        self.store.open(&sealed)
    }
}
