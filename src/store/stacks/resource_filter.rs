//! Which resources a list holds, and the index that leads to them. A page must not cost more in a larger project.

use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{Postgres, QueryBuilder};
use uuid::Uuid;

use crate::model::stack::{Labels, ResourceState};

#[derive(Default)]
pub struct ResourceFilter<'a> {
    pub stack: Option<&'a str>,
    /// Tokens; `None` for any type.
    pub kinds: Option<Vec<&'a str>>,
    pub state: Option<ResourceState>,
    pub drifted: Option<bool>,
    pub labels: Labels,
}

/// A resource's place in a list, whichever order that has.
#[derive(Default, Serialize, Deserialize)]
pub struct ResourceKey {
    pub stack: String,
    pub name: String,
    pub id: Uuid,
}

/// The part of a filter that an index answers. What that finds is sifted by the whole filter.
enum Lead<'f> {
    Stack(&'f str),
    State(ResourceState),
    Label(&'f str, &'f str),
    Kinds(&'f [&'f str]),
    Project,
}

impl ResourceFilter<'_> {
    /// The one that is likely to find the fewest.
    fn lead(&self) -> Lead<'_> {
        match (self, self.labels.first_key_value()) {
            (Self { stack: Some(stack), .. }, _) => Lead::Stack(stack),
            // What has drifted has a partial index.
            (Self { drifted: Some(true), .. }, _) => Lead::Project,
            (Self { state: Some(state), .. }, _) if *state != ResourceState::Ready => Lead::State(*state),
            (_, Some((key, value))) => Lead::Label(key, value),
            (Self { kinds: Some(kinds), .. }, _) => Lead::Kinds(kinds),
            (Self { state: Some(state), .. }, _) => Lead::State(*state),
            _ => Lead::Project,
        }
    }

    /// Adds all that follows `from`, for one page of rows called `r`.
    ///
    /// A state or a type is asked for as a range, so that only its own index has the order. Given an equality, a plan
    /// that is kept may walk the whole project for a value that few resources have.
    pub(super) fn push_page(&self, query: &mut QueryBuilder<Postgres>, project: &str, after: ResourceKey, limit: i64) {
        let lead = self.lead();
        let order = match lead {
            Lead::Stack(stack) => {
                query.push("resources r where r.stack_id = (select id from stacks where project = ").push_bind(project);
                query.push(" and name = ").push_bind(stack).push(") and r.name > ").push_bind(after.name);
                "r.name"
            }
            Lead::State(state) => {
                query.push("resources r where r.project = ").push_bind(project);
                query.push(" and r.state <= ").push_bind(state.as_str());
                query
                    .push(" and (r.state, r.id) > (")
                    .push_bind(state.as_str())
                    .push(", ")
                    .push_bind(after.id)
                    .push(")");
                "r.state, r.id"
            }
            Lead::Label(key, value) => {
                query.push("(select stack, stack_id from stack_labels where project = ").push_bind(project);
                query.push(" and key = ").push_bind(key).push(" and value = ").push_bind(value);
                query.push(" and stack >= ").push_bind(&after.stack).push(" order by stack offset 0) l");
                query.push(", lateral (select * from resources r where r.stack_id = l.stack_id");
                query.push(" and r.name > case when l.stack = ").push_bind(after.stack);
                query.push(" then ").push_bind(after.name).push(" else '' end");
                "r.name"
            }
            Lead::Kinds(kinds) => {
                query.push("unnest(").push_bind(kinds).push(") as kind");
                query.push(", lateral (select * from resources r where r.project = ").push_bind(project);
                query.push(" and r.type <= kind and (r.type, r.id) > (kind, ").push_bind(after.id).push(")");
                "r.type, r.id"
            }
            Lead::Project => {
                query
                    .push("resources r where r.project = ")
                    .push_bind(project)
                    .push(" and r.id > ")
                    .push_bind(after.id);
                "r.id"
            }
        };
        self.push_sieve(query, &lead);
        query.push(format_args!(" order by {order} limit ")).push_bind(limit);
        match lead {
            // A lateral join keeps the order of its loops. Asked to sort, Postgres may first read every such stack.
            Lead::Label(..) => query.push(") r limit ").push_bind(limit),
            Lead::Kinds(_) => query.push(") r order by r.id limit ").push_bind(limit),
            _ => query,
        };
    }

    /// The type and the state are tested in ways that no index serves, so as not to lure Postgres away from the lead's.
    fn push_sieve(&self, query: &mut QueryBuilder<Postgres>, lead: &Lead<'_>) {
        if let Some(kinds) = self.kinds.as_ref().filter(|_| !matches!(lead, Lead::Kinds(_))) {
            query.push(" and array[r.type] <@ ").push_bind(kinds);
        }
        if let Some(state) = self.state.filter(|_| !matches!(lead, Lead::State(_))) {
            query.push(" and r.state is not distinct from ").push_bind(state.as_str());
        }
        if let Some(drifted) = self.drifted {
            query.push(if drifted { " and r.drift is not null" } else { " and r.drift is null" });
        }
        if !self.labels.is_empty() {
            query.push(" and (select labels from stacks where id = r.stack_id) @> ").push_bind(Json(&self.labels));
        }
    }
}
