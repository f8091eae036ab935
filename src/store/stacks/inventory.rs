//! Resources as callers read them: one, a stack's, or a project's.

use sqlx::{FromRow, QueryBuilder};
use uuid::Uuid;

use super::tracked::{TrackedRow, tracked_columns};
use super::{Columns, Stacks};
use crate::model::operation::Failure;
use crate::model::stack::ResourceState;
use crate::plan::tracked::Tracked;
use crate::store::{Store, StoreError};

/// A resource with its standing. Its `steps` are not loaded.
pub struct ResourceRow {
    pub stack: String,
    pub state: ResourceState,
    pub error: Option<Failure>,
    pub tracked: Tracked,
}

#[derive(Default)]
pub struct ResourceFilter<'a> {
    pub stack: Option<&'a str>,
    /// Tokens; `None` for any type.
    pub kinds: Option<Vec<&'a str>>,
    pub state: Option<ResourceState>,
    pub drifted: Option<bool>,
    pub labels: crate::model::stack::Labels,
}

#[derive(FromRow)]
struct Row {
    #[sqlx(default)]
    ordinal: i64,
    stack: String,
    #[sqlx(try_from = "String")]
    state: ResourceState,
    #[sqlx(json(nullable))]
    error: Option<Failure>,
    #[sqlx(flatten)]
    tracked: TrackedRow,
}

impl Row {
    fn open(self, store: &Store) -> Result<ResourceRow, StoreError> {
        Ok(ResourceRow { stack: self.stack, state: self.state, error: self.error, tracked: self.tracked.open(store)? })
    }
}

pub(super) async fn by_names(store: &Store, names: &[[String; 3]]) -> Result<Vec<Option<ResourceRow>>, StoreError> {
    let rows: Vec<Row> = sqlx::query_as(concat!(
        "select wanted.ordinal, wanted.stack, r.state, r.error, ",
        tracked_columns!(),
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
    let mut found: Vec<_> = names.iter().map(|_| None).collect();
    for row in rows {
        let index = row.ordinal as usize - 1;
        found[index] = Some(row.open(store)?);
    }
    Ok(found)
}

impl Stacks {
    pub async fn resource(&self, project: &str, stack: &str, name: &str) -> Result<Option<ResourceRow>, StoreError> {
        self.batchers.resource.call([project, stack, name].map(str::to_owned)).await?
    }

    /// A stack's resources come in order of name, a project's in order of creation. `after` has both keys.
    pub async fn resources(
        &self,
        project: &str,
        filter: &ResourceFilter<'_>,
        after: Option<(String, Uuid)>,
        limit: i64,
    ) -> Result<Vec<ResourceRow>, StoreError> {
        let (after_name, after_id) = after.unwrap_or_default();
        let mut query = QueryBuilder::new(concat!(
            "select (select name from stacks where id = r.stack_id) as stack, r.state, r.error, ",
            tracked_columns!(),
            " from resources r where "
        ));
        match filter.stack {
            Some(stack) => {
                query.push("r.stack_id = (select id from stacks where project = ").push_bind(project);
                query.push(" and name = ").push_bind(stack).push(") and r.name > ").push_bind(after_name)
            }
            None => query.push("r.project = ").push_bind(project).push(" and r.id > ").push_bind(after_id),
        };
        match filter.kinds.as_deref() {
            // Only an equality lets the index keep the order.
            Some([kind]) => drop(query.push(" and r.type = ").push_bind(kind)),
            Some(kinds) => drop(query.push(" and r.type = any(").push_bind(kinds).push(")")),
            None => {}
        }
        if let Some(state) = filter.state {
            query.push(" and r.state = ").push_bind(state.as_str());
        }
        if let Some(drifted) = filter.drifted {
            query.push(if drifted { " and r.drift is not null" } else { " and r.drift is null" });
        }
        if !filter.labels.is_empty() {
            query
                .push(" and (select labels from stacks where id = r.stack_id) @> ")
                .push_bind(sqlx::types::Json(&filter.labels));
        }
        query
            .push(if filter.stack.is_some() { " order by r.name limit " } else { " order by r.id limit " })
            .push_bind(limit);
        let rows: Vec<Row> = query.build_query_as().fetch_all(self.store.pool()).await?;
        rows.into_iter().map(|row| row.open(&self.store)).collect()
    }
}
