//! Stacks, their resources and cloud objects, and the operations and steps that work on them.
//!
//! Whatever changes which steps may run (accepting a write, ending a step, cancelling) first locks the stack's row.
//! The hot paths are written for many rows at once and sit behind a [`Batcher`], so under load requests share their
//! round trips and commits.

mod accept;
mod admission;
mod claims;
mod drift;
mod heads;
mod inventory;
mod operations;
mod resource_filter;
mod revisions;
mod saves;
mod settle;
mod tracked;

use std::sync::Arc;

use uuid::Uuid;

pub use accept::{Acceptance, Accepted, ResourceWrite};
pub use claims::{Claim, Claimed, Wake};
pub use drift::{Finding, Stray, Swept};
pub use heads::{Head, Settings, StackRow};
pub use inventory::ResourceRow;
pub use operations::{OperationFilter, prune_operations};
pub use resource_filter::{ResourceFilter, ResourceKey};
pub use saves::{Ending, Next, ObjectChange, Save, Until};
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
    resting: Batched<Wake, Option<claims::Resting>>,
    claim: Batched<claims::Bid, Claim>,
    renew: Batched<claims::Renewal, bool>,
    save: Batched<Save, bool>,
    tracked: Batched<Uuid, Option<Arc<Tracked>>>,
    neighbourhood: Batched<tracked::Centre, Vec<Tracked>>,
    resource: Batched<[String; 3], Option<inventory::Row>>,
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
            resting: batched!(store, claims::resting),
            claim: batched!(store, claims::claim),
            renew: batched!(store, claims::renew),
            save: batched!(store, saves::save),
            tracked: batched!(store, tracked::by_ids),
            neighbourhood: batched!(store, tracked::neighbourhoods),
            resource: batched!(store, inventory::by_names),
        };
        Self { store, batchers: Arc::new(batchers) }
    }
}

/// A row for one of a batch's calls, which count from 1.
#[derive(sqlx::FromRow)]
struct Numbered<Row> {
    ordinal: i64,
    #[sqlx(flatten)]
    row: Row,
}

/// One answer for each of a batch's `calls`, from the rows that `with ordinality` numbered.
fn by_ordinal<T>(calls: usize, rows: impl IntoIterator<Item = (i64, T)>) -> Vec<Option<T>> {
    let mut answers: Vec<_> = std::iter::repeat_with(|| None).take(calls).collect();
    for (ordinal, row) in rows {
        answers[ordinal as usize - 1] = Some(row);
    }
    answers
}

/// As text for a `json` column. `jsonb` would refuse a NUL in what a cloud said.
fn json_text(value: &impl serde::Serialize) -> Option<String> {
    serde_json::to_string(value).ok()
}
