//! Stacks, their resources and cloud objects, and the operations and steps that work on them.
//!
//! Whatever changes which steps may run (accepting a write, ending a step, cancelling) first locks the stack's row.
//! The hot paths are written for many rows at once and sit behind a [`Batcher`], so under load requests share their
//! round trips and commits.

mod accept;
mod admission;
mod drift;
mod heads;
mod inventory;
mod operations;
mod revisions;
mod settle;
mod steps;
mod tracked;

use std::sync::Arc;

use sqlx::postgres::PgArguments;
use sqlx::query::{Query, QueryAs};
use sqlx::{Encode, Postgres, Type};
use uuid::Uuid;

pub use accept::{Acceptance, Accepted, ResourceWrite};
pub use drift::{Finding, Stray, Swept};
pub use heads::{Head, Settings, StackRow};
pub use inventory::{ResourceFilter, ResourceRow};
pub use operations::{OperationFilter, prune_operations};
pub use steps::{Claim, Claimed, Ending, Next, ObjectChange, Save, Wake};
pub use tracked::SealedObject;

use super::batch::{Batcher, Pace};
use super::{Store, StoreError};
use crate::plan::tracked::Tracked;

type Batched<In, Out> = Batcher<In, Result<Out, StoreError>>;

#[derive(Clone)]
pub struct Stacks {
    store: Store,
    batchers: Arc<Batchers>,
}

struct Batchers {
    heads: Batched<(String, String), Option<Head>>,
    accept: Batched<Acceptance, Accepted>,
    claim: Batched<steps::Bid, Claim>,
    renew: Batched<steps::Renewal, bool>,
    save: Batched<Save, bool>,
    tracked: Batched<Uuid, Option<Arc<Tracked>>>,
    resource: Batched<[String; 3], Option<ResourceRow>>,
}

/// Batches calls of `async fn(&Store, &[In]) -> Result<Vec<Out>>`. If a batch fails for any reason but an outage, its
/// calls are tried one by one, so that one bad call fails alone.
macro_rules! batched {
    ($store:expr, $run:path) => {{
        let store = $store.clone();
        Batcher::new(Pace::EAGER, move |inputs: Vec<_>| {
            let store = store.clone();
            async move {
                match $run(&store, &inputs).await {
                    Ok(outputs) => outputs.into_iter().map(Ok).collect(),
                    Err(error) if inputs.len() == 1 || error.is_unavailable() => {
                        inputs.iter().map(|_| Err(error.clone())).collect()
                    }
                    Err(_) => {
                        let mut outputs = Vec::new();
                        for input in inputs.chunks(1) {
                            outputs.push($run(&store, input).await.map(|mut alone| alone.remove(0)));
                        }
                        outputs
                    }
                }
            }
        })
    }};
}

impl Stacks {
    pub fn new(store: Store) -> Self {
        let batchers = Batchers {
            heads: batched!(store, heads::read),
            accept: batched!(store, accept::commit),
            claim: batched!(store, steps::claim),
            renew: batched!(store, steps::renew),
            save: batched!(store, steps::save),
            tracked: batched!(store, tracked::by_ids),
            resource: batched!(store, inventory::by_names),
        };
        Self { store, batchers: Arc::new(batchers) }
    }
}

/// Binds one field of many rows as an array, for `unnest`.
trait Columns<'q>: Sized {
    fn array<T>(self, values: Vec<T>) -> Self
    where
        Vec<T>: Encode<'q, Postgres> + Type<Postgres> + 'q;

    fn column<'r, Row, T>(self, rows: &'r [Row], field: impl FnMut(&'r Row) -> T) -> Self
    where
        Vec<T>: Encode<'q, Postgres> + Type<Postgres> + 'q,
    {
        self.array(rows.iter().map(field).collect())
    }
}

impl<'q> Columns<'q> for Query<'q, Postgres, PgArguments> {
    fn array<T>(self, values: Vec<T>) -> Self
    where
        Vec<T>: Encode<'q, Postgres> + Type<Postgres> + 'q,
    {
        self.bind(values)
    }
}

impl<'q, Row> Columns<'q> for QueryAs<'q, Postgres, Row, PgArguments> {
    fn array<T>(self, values: Vec<T>) -> Self
    where
        Vec<T>: Encode<'q, Postgres> + Type<Postgres> + 'q,
    {
        self.bind(values)
    }
}

/// As text for a `json` column. `jsonb` would refuse a NUL in what a cloud said.
fn json_text(value: &impl serde::Serialize) -> Option<String> {
    serde_json::to_string(value).ok()
}
