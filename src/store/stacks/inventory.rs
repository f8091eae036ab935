//! Resources as callers read them: one, a stack's, or a project's.

use serde::Deserialize;
use serde_json::value::RawValue;
use sqlx::{FromRow, QueryBuilder};
use uuid::Uuid;

use super::{Numbered, ResourceFilter, ResourceKey, Stacks, by_ordinal};
use crate::model::operation::Failure;
use crate::model::stack::{Drift, Resource, ResourceState, ResourceStatus};
use crate::plan::tracked::Shown;
use crate::queue::postgres::Columns;
use crate::store::{Store, StoreError};

/// Expands to the rest of a [`Row`]'s columns, given `resources r`.
macro_rules! resource_columns {
    () => {
        "r.id, r.name, r.type, r.revision, r.state, r.error, r.drift,
         (select sealed from definitions where (stack_id, name, revision) = (r.stack_id, r.name, r.revision))
             as sealed_definition,
         coalesce((select (cloud_id, sealed_shown) from cloud_objects where id = r.current_object),
                  (select (cloud_id, sealed_shown) from cloud_objects where resource_id = r.id order by id desc limit 1))
             as object"
    };
}

pub struct ResourceRow {
    pub id: Uuid,
    /// Of its definition.
    pub revision: i32,
    pub resource: Resource<Box<RawValue>>,
}

impl ResourceRow {
    pub fn key(&self) -> ResourceKey {
        ResourceKey { stack: self.resource.stack.clone(), name: self.resource.name.clone(), id: self.id }
    }
}

/// The part of a [`Definition`](crate::document::Definition) that reads back.
#[derive(Deserialize)]
struct Readable {
    references: Vec<String>,
    written: Written,
}

#[derive(Deserialize)]
struct Written {
    properties: Box<RawValue>,
    options: Box<RawValue>,
}

#[derive(FromRow)]
pub(super) struct Row {
    stack: String,
    id: Uuid,
    name: String,
    #[sqlx(rename = "type")]
    kind: String,
    revision: i32,
    #[sqlx(try_from = "String")]
    state: ResourceState,
    #[sqlx(json(nullable))]
    error: Option<Failure>,
    #[sqlx(json(nullable))]
    drift: Option<Vec<Drift>>,
    sealed_definition: Vec<u8>,
    object: Option<(Option<String>, Vec<u8>)>,
}

impl Row {
    fn open(self, store: &Store) -> Result<ResourceRow, StoreError> {
        let Readable { references, written: Written { properties, options } } = store.open(&self.sealed_definition)?;
        let empty = || RawValue::from_string("{}".to_owned()).unwrap_or_default();
        let (cloud_id, Shown { inputs, outputs, capacity }) = match self.object {
            Some((cloud_id, shown)) => (cloud_id, store.open(&shown)?),
            None => (None, Shown { inputs: empty(), outputs: empty(), capacity: None }),
        };
        let Self { id, revision, name, stack, kind, state, error, drift, .. } = self;
        let drift = drift.unwrap_or_default();
        let status =
            ResourceStatus { state, cloud_id, inputs, outputs, dependencies: references, capacity, drift, error };
        Ok(ResourceRow { id, revision, resource: Resource { name, stack, kind, properties, options, status } })
    }
}

/// The rows stay sealed: callers open their own, side by side, while the next batch is read.
pub(super) async fn by_names(store: &Store, names: &[[String; 3]]) -> Result<Vec<Option<Row>>, StoreError> {
    let rows: Vec<Numbered<Row>> = sqlx::query_as(concat!(
        "select wanted.ordinal, wanted.stack, ",
        resource_columns!(),
        " from unnest($1::text[], $2::text[], $3::text[]) with ordinality as wanted (project, stack, name, ordinal)
          cross join lateral (
              select * from resources
              where stack_id = (select id from stacks where project = wanted.project and name = wanted.stack)
                and name = wanted.name
              offset 0) r"
    ))
    .column(names, |[project, ..]| project.as_str())
    .column(names, |[_, stack, _]| stack.as_str())
    .column(names, |[.., name]| name.as_str())
    .fetch_all(store.pool())
    .await?;
    Ok(by_ordinal(names.len(), rows.into_iter().map(|Numbered { ordinal, row }| (ordinal, row))))
}

impl Stacks {
    pub async fn resource(&self, project: &str, stack: &str, name: &str) -> Result<Option<ResourceRow>, StoreError> {
        let row = self.batchers.resource.call([project, stack, name].map(str::to_owned)).await??;
        row.map(|row| row.open(&self.store)).transpose()
    }

    pub async fn resources(
        &self,
        project: &str,
        filter: &ResourceFilter<'_>,
        after: ResourceKey,
        limit: i64,
    ) -> Result<Vec<ResourceRow>, StoreError> {
        let mut query = QueryBuilder::new(concat!(
            "select (select name from stacks where id = r.stack_id) as stack, ",
            resource_columns!(),
            " from "
        ));
        filter.push_page(&mut query, project, after, limit);
        let rows: Vec<Row> = query.build_query_as().fetch_all(self.store.pool()).await?;
        rows.into_iter().map(|row| row.open(&self.store)).collect()
    }
}
