//! A stack's own row.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde_json::json;
use sqlx::types::Json;
use sqlx::{FromRow, QueryBuilder};
use uuid::Uuid;

use super::{Numbered, Stacks, by_ordinal};
use crate::document::{Frame, Pins};
use crate::model::Value;
use crate::model::event::EventKind;
use crate::model::stack::{DriftPolicy, Labels, StackState};
use crate::queue::postgres::Columns;
use crate::store::events::{self, NewEvent};
use crate::store::idempotency::{self, Answer, Key};
use crate::store::{Store, StoreError};

/// Expands to the columns of a [`StackRow`], given `stacks s`. With `exists` in place of `limit 1`, Postgres would
/// hash every stack's rows to answer for one page.
macro_rules! stack_columns {
    () => {
        "s.id, s.name, s.revision, s.version, s.frame_revision, s.resource_count, s.labels, s.drift_policy,
         s.settings_version, s.deleting, s.created_at,
         (select sealed_frame from revisions where stack_id = s.id and number = s.frame_revision) as sealed_frame,
         array(select sealed from late_lookups where stack_id = s.id) as sealed_lookups,
         (select count(*) from resources where stack_id = s.id and not declared)::integer as leaving_count,
         (select id from resources where stack_id = s.id and drift is not null limit 1) is not null as drifted,
         case when (select true from operations where stack_id = s.id and finished_at is null and kind <> 'refresh'
                    limit 1) then 'changing'
              when (select true from resources where stack_id = s.id and unsettled limit 1) then 'failed'
              else 'ready' end as state"
    };
}

#[derive(Clone, FromRow)]
pub struct StackRow {
    pub id: Uuid,
    pub name: String,
    pub revision: i32,
    pub version: i64,
    pub frame_revision: Option<i32>,
    /// Those that its document declares.
    pub resource_count: i32,
    /// Those that have left its document and are not gone yet.
    pub leaving_count: i32,
    #[sqlx(json)]
    pub labels: Labels,
    #[sqlx(try_from = "String")]
    pub drift_policy: DriftPolicy,
    pub settings_version: i32,
    pub deleting: bool,
    pub created_at: DateTime<Utc>,
    pub drifted: bool,
    #[sqlx(try_from = "String")]
    pub state: StackState,
    sealed_frame: Option<Vec<u8>>,
    sealed_lookups: Vec<Vec<u8>>,
}

/// A stack, less its resources.
#[derive(Clone)]
pub struct Head {
    pub row: StackRow,
    pub frame: Frame,
    /// The lookups that steps have pinned.
    pub late_pins: Pins,
}

pub struct Settings {
    pub labels: Labels,
    pub drift_policy: DriftPolicy,
}

impl StackRow {
    /// The ID keeps a stack that was deleted and made again from matching its old tags.
    pub fn etag(&self) -> String {
        format!("{:08x}-{}-{}", self.id.as_u128() as u32, self.revision, self.settings_version)
    }

    fn open(mut self, store: &Store) -> Result<Head, StoreError> {
        let frame = self.sealed_frame.take().map(|sealed| store.open(&sealed)).transpose()?.unwrap_or_default();
        let late_pins = self.sealed_lookups.drain(..).map(|sealed| store.open(&sealed)).collect::<Result<_, _>>()?;
        Ok(Head { row: self, frame, late_pins })
    }
}

impl Head {
    pub fn pins(&self) -> Pins {
        self.late_pins.iter().chain(&self.frame.pins).map(|(key, pin)| (key.clone(), pin.clone())).collect()
    }
}

pub(super) async fn read(store: &Store, names: &[(String, String)]) -> Result<Vec<Option<Head>>, StoreError> {
    let rows: Vec<Numbered<StackRow>> = sqlx::query_as(concat!(
        "select wanted.ordinal, ",
        stack_columns!(),
        " from unnest($1::text[], $2::text[]) with ordinality as wanted (project, name, ordinal)
          cross join lateral (select * from stacks where project = wanted.project and name = wanted.name offset 0) s"
    ))
    .column(names, |(project, _)| project.as_str())
    .column(names, |(_, name)| name.as_str())
    .fetch_all(store.pool())
    .await?;
    let heads = rows.into_iter().map(|Numbered { ordinal, row }| Ok((ordinal, row.open(store)?)));
    heads.process_results(|heads| by_ordinal(names.len(), heads))
}

impl Stacks {
    pub async fn head(&self, project: &str, name: &str) -> Result<Option<Head>, StoreError> {
        self.batchers.heads.call((project.to_owned(), name.to_owned())).await?
    }

    /// In order of name.
    pub async fn heads(
        &self,
        project: &str,
        labels: &Labels,
        after: Option<String>,
        limit: i64,
    ) -> Result<Vec<Head>, StoreError> {
        let mut query = QueryBuilder::new(concat!("select ", stack_columns!(), " from "));
        let name = if let Some((key, value)) = labels.first_key_value() {
            query.push("stack_labels l, lateral (select * from stacks where id = l.stack_id and labels @> ");
            query.push_bind(Json(labels)).push(" offset 0) s where l.project = ").push_bind(project);
            query.push(" and l.key = ").push_bind(key).push(" and l.value = ").push_bind(value);
            "l.stack"
        } else {
            query.push("stacks s where project = ").push_bind(project);
            "name"
        };
        query.push(format_args!(" and {name} > ")).push_bind(after.unwrap_or_default());
        query.push(format_args!(" order by {name} limit ")).push_bind(limit);
        let rows: Vec<StackRow> = query.build_query_as().fetch_all(self.store.pool()).await?;
        rows.into_iter().map(|row| row.open(&self.store)).collect()
    }

    /// False if the stack has changed since it was `seen`, or the idempotency key has been taken.
    pub async fn change_settings(
        &self,
        project: &str,
        actor: &str,
        seen: &StackRow,
        settings: &Settings,
        answer: Option<(Key, Answer)>,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.store.pool().begin().await?;
        let changed = sqlx::query(
            "update stacks set labels = $3, drift_policy = $4, settings_version = settings_version + 1, version = version + 1,
                               altered_version = version + 1
             where id = $1 and version = $2",
        )
        .bind(seen.id)
        .bind(seen.version)
        .bind(Json(&settings.labels))
        .bind(settings.drift_policy.as_str())
        .execute(&mut *transaction)
        .await?;
        if changed.rows_affected() == 0
            || !idempotency::record(&self.store, &mut transaction, answer.as_slice()).await?
        {
            return Ok(false);
        }
        if settings.labels != seen.labels {
            sqlx::query("delete from stack_labels where stack_id = $1")
                .bind(seen.id)
                .execute(&mut *transaction)
                .await?;
            sqlx::query(
                "insert into stack_labels (stack_id, project, stack, key, value)
                 select id, project, name, key, value from stacks, jsonb_each_text(labels) where id = $1",
            )
            .bind(seen.id)
            .execute(&mut *transaction)
            .await?;
        }
        let data = json!({ "stack": seen.name, "labels": settings.labels, "driftPolicy": settings.drift_policy });
        let event =
            NewEvent { project: project.to_owned(), kind: EventKind::StackUpdated, actor: actor.to_owned(), data };
        events::append(&mut transaction, &[event]).await?;
        transaction.commit().await?;
        self.store.announce(project);
        Ok(true)
    }

    /// Pins a lookup for the stack, and returns the pin: this one, or one that got there first.
    pub async fn pin_late(&self, stack: Uuid, key: &str, result: Value) -> Result<Value, StoreError> {
        let sealed: Vec<u8> = sqlx::query_scalar(
            "insert into late_lookups values ($1, $2, $3)
             on conflict (stack_id, digest) do update set sealed = late_lookups.sealed returning sealed",
        )
        .bind(stack)
        .bind(self.store.digest(key.as_bytes()))
        .bind(self.store.seal(&(key, result)))
        .fetch_one(self.store.pool())
        .await?;
        Ok(self.store.open::<(String, Value)>(&sealed)?.1)
    }

    /// Records an event that is no part of a write.
    pub async fn audit(&self, event: NewEvent) -> Result<(), StoreError> {
        events::append(&mut *self.store.pool().acquire().await?, std::slice::from_ref(&event)).await?;
        self.store.announce(&event.project);
        Ok(())
    }
}
