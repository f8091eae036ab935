//! Loads resources with their definitions, objects and unfinished steps.

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryStreamExt;
use itertools::Itertools;
use sqlx::FromRow;
use uuid::Uuid;

use super::{Numbered, Stacks, json_text};
use crate::model::stack::Drift;
use crate::model::{Catalogue, Live};
use crate::plan::tracked::{CloudObject, OpenStep, Record, Tracked};
use crate::queue::postgres::Columns;
use crate::store::{Store, StoreError};

/// Expands to a query of the [`TrackedRow`]s that meet a condition on `resources r`.
macro_rules! select_tracked {
    ($condition:literal) => {
        concat!(
            "select r.id, r.name, r.declared, r.revision, r.unsettled, r.drift,
                    (select sealed from definitions where (stack_id, name, revision) = (r.stack_id, r.name, r.revision))
                        as sealed_definition,
                    array(select (id, type, connection, cloud_id, version, sealed) from cloud_objects
                          where resource_id = r.id order by id is not distinct from r.current_object desc, id desc)
                        as objects,
                    array(select jsonb_build_object(
                              'id', s.id, 'operation', s.operation_id, 'action', s.action, 'task', s.task,
                              'started', s.begun, 'waits_for', array(select blocker from waits where waiter = s.id))
                          from steps s where s.resource_id = r.id and s.finished_at is null) as steps
             from resources r where ",
            $condition
        )
    };
}

/// A cloud object, ready to store.
pub struct SealedObject {
    pub(super) id: Uuid,
    pub(super) kind: String,
    pub(super) connection: Option<String>,
    pub(super) cloud_id: Option<String>,
    pub(super) canonical_id: Option<String>,
    pub(super) version: i32,
    pub(super) record: Vec<u8>,
    pub(super) shown: Vec<u8>,
}

impl SealedObject {
    pub fn new(store: &Store, catalogue: &Catalogue, object: &CloudObject) -> Self {
        Self {
            id: object.id,
            kind: object.kind.clone(),
            connection: object.connection.clone(),
            cloud_id: object.cloud_id.clone(),
            canonical_id: object.record.canonical_id.clone(),
            version: object.version,
            record: store.seal(&object.record),
            shown: store.seal(&object.shown(catalogue.resource(&object.kind))),
        }
    }
}

type ObjectRow = (Uuid, String, Option<String>, Option<String>, i32, Vec<u8>);

#[derive(FromRow)]
struct TrackedRow {
    id: Uuid,
    name: String,
    declared: bool,
    revision: i32,
    unsettled: bool,
    #[sqlx(json(nullable))]
    drift: Option<Vec<Drift>>,
    sealed_definition: Vec<u8>,
    objects: Vec<ObjectRow>,
    steps: Vec<sqlx::types::Json<OpenStep>>,
}

impl TrackedRow {
    fn open(self, store: &Store) -> Result<Tracked, StoreError> {
        let objects = self.objects.into_iter().map(|(id, kind, connection, cloud_id, version, sealed)| {
            Ok::<_, StoreError>(CloudObject { id, kind, connection, cloud_id, version, record: store.open(&sealed)? })
        });
        Ok(Tracked {
            id: self.id,
            name: self.name,
            declared: self.declared,
            revision: self.revision,
            definition: store.open(&self.sealed_definition)?,
            unsettled: self.unsettled,
            drift: self.drift.unwrap_or_default(),
            objects: objects.try_collect()?,
            steps: self.steps.into_iter().map(|step| step.0).collect(),
        })
    }
}

async fn fetch<'q>(
    store: &Store,
    query: sqlx::query::QueryAs<'q, sqlx::Postgres, TrackedRow, sqlx::postgres::PgArguments>,
) -> Result<Vec<Tracked>, StoreError> {
    query.fetch(store.pool()).err_into().and_then(|row| std::future::ready(row.open(store))).try_collect().await
}

pub(super) async fn by_ids(store: &Store, ids: &[Uuid]) -> Result<Vec<Option<Arc<Tracked>>>, StoreError> {
    let query = sqlx::query_as(select_tracked!("r.id = any($1)")).bind(ids.iter().copied().unique().collect_vec());
    let found: HashMap<_, _> =
        fetch(store, query).await?.into_iter().map(|tracked| (tracked.id, Arc::new(tracked))).collect();
    Ok(ids.iter().map(|id| found.get(id).cloned()).collect())
}

/// What a neighbourhood lies around.
pub(super) struct Centre {
    stack: Uuid,
    name: String,
    others: Vec<String>,
}

pub(super) async fn neighbourhoods(store: &Store, centres: &[Centre]) -> Result<Vec<Vec<Tracked>>, StoreError> {
    let query = sqlx::query_as::<_, Numbered<TrackedRow>>(concat!(
        "select centre.ordinal, near.*
         from unnest($1::uuid[], $2::text[], $3::text[]) with ordinality as centre (stack, name, others, ordinal)
         cross join lateral (",
        select_tracked!(
            "r.id = any(array(
                with own as (select id from resources where stack_id = centre.stack and name = centre.name),
                     users as (select id as source from own union all select source from own join links on target = own.id)
                select (select id from resources where stack_id = centre.stack and name = other)
                from json_array_elements_text(centre.others::json) other
                union select id from resources where stack_id = centre.stack and not declared
                union select source from users
                union select links.target from users join links using (source)))"
        ),
        " offset 0) near"
    ));
    let query = query.column(centres, |centre| centre.stack).column(centres, |centre| centre.name.as_str());
    let mut rows = query.column(centres, |centre| json_text(&centre.others)).fetch(store.pool());
    let mut found = vec![Vec::new(); centres.len()];
    while let Some(Numbered { ordinal, row }) = rows.try_next().await? {
        found[ordinal as usize - 1].push(row.open(store)?);
    }
    Ok(found)
}

impl Stacks {
    pub async fn tracked(&self, resource: Uuid) -> Result<Option<Arc<Tracked>>, StoreError> {
        self.batchers.tracked.call(resource).await?
    }

    pub async fn all_tracked(&self, stack: Uuid) -> Result<Vec<Tracked>, StoreError> {
        fetch(&self.store, sqlx::query_as(select_tracked!("r.stack_id = $1 order by r.name")).bind(stack)).await
    }

    pub async fn tracked_by_name(&self, stack: Uuid, names: &[&str]) -> Result<Vec<Tracked>, StoreError> {
        let query = sqlx::query_as(select_tracked!(
            "r.id = any(array(select (select id from resources where stack_id = $1 and name = wanted)
                              from unnest($2::text[]) wanted))"
        ));
        fetch(&self.store, query.bind(stack).bind(names)).await
    }

    /// A resource, the resources that refer to it, all that any of these refer to, the `others`, and those
    /// that are leaving the stack, whose cloud names may be wanted.
    pub async fn neighbourhood(&self, stack: Uuid, name: &str, others: &[&str]) -> Result<Vec<Tracked>, StoreError> {
        let others = others.iter().map(|&other| other.to_owned()).collect();
        self.batchers.neighbourhood.call(Centre { stack, name: name.to_owned(), others }).await?
    }

    /// The record of the cloud object, in any project, whose ownership tag `live` carries.
    pub async fn owner_of(&self, live: &Live) -> Result<Option<Record>, StoreError> {
        let Some(object) = live.owner.as_ref().and_then(|owner| owner.parse::<Uuid>().ok()) else { return Ok(None) };
        let query = sqlx::query_scalar("select sealed from cloud_objects where id = $1").bind(object);
        let sealed: Option<Vec<u8>> = query.fetch_optional(self.store.pool()).await?;
        // A copy of an object has its tag too, but not its lasting identity.
        let record: Option<Record> = sealed.map(|sealed| self.store.open(&sealed)).transpose()?;
        Ok(record.filter(|record| record.uid.is_none() || record.uid == live.uid))
    }
}
