//! Reads many resources of one type by the fewest calls.
//!
//! The widest list that could pay is tried first: the subscription's, then each group's or parent's, then single
//! reads. A list is given up once it has cost half as many calls as reading would, and its length is remembered, so a
//! few looks never page through a large account.

use std::collections::HashMap;
use std::pin::pin;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use tokio::sync::mpsc;

use super::arm::{Arm, Call};
use super::id;
use crate::model::{CloudError, ErrorClass, Json, Purpose};

const CALLS_AT_ONCE: usize = 16;
const FINDINGS_HELD: usize = 32;

pub struct Search<'a> {
    pub arm: &'a Arm,
    pub version: &'a str,
    pub purpose: Purpose,
    /// The path that lists the type across the subscription.
    pub everywhere: Option<String>,
    pub expand: Option<&'static str>,
    /// Whether lists are read to the end, for the sake of what nobody asked about.
    pub wants_strays: bool,
}

/// One resource to look for.
pub struct Sought {
    pub id: String,
    /// The indexes of the targets that need it.
    pub targets: Vec<usize>,
    /// Whether being missing from a list is proof enough.
    pub trusts_lists: bool,
}

pub enum Finding {
    Read { targets: Vec<usize>, body: Result<Option<Json>, CloudError> },
    Listed { targets: Vec<usize>, body: Json },
    Stray(Json),
}

/// By lower-case ID.
type Wanted = HashMap<String, Sought>;
type Findings = mpsc::Sender<Finding>;

impl Search<'_> {
    /// Passes each finding to `take` as it comes, so that no more than a page is held at once.
    pub async fn run<'t>(
        &self,
        sought: Vec<Sought>,
        take: impl FnMut(Finding) -> BoxFuture<'t, ()> + Send,
    ) -> Result<(), CloudError> {
        let mut wanted = Wanted::with_capacity(sought.len());
        for Sought { id, targets, trusts_lists } in sought {
            let entry = wanted.entry(id.to_lowercase()).or_insert(Sought { id, targets: Vec::new(), trusts_lists });
            entry.targets.extend(targets);
            entry.trusts_lists &= trusts_lists;
        }
        let (findings, mut found) = mpsc::channel(FINDINGS_HELD);
        let found = stream::poll_fn(|context| found.poll_recv(context));
        let taking = found.for_each_concurrent(CALLS_AT_ONCE, take).boxed();
        tokio::join!(async move { self.across_subscription(wanted, &findings).await }, taking).0
    }

    async fn across_subscription(&self, mut wanted: Wanted, findings: &Findings) -> Result<(), CloudError> {
        let collections = count_collections(&wanted);
        if let Some(everywhere) = self.everywhere.as_ref().filter(|_| collections > 1 || self.wants_strays) {
            let pages = (wanted.len() / 2).min(collections + wanted.len() / 50);
            if self.scan(everywhere, pages, &mut wanted, findings).await? {
                self.read_each(wanted, findings).await;
                return Ok(());
            }
        }
        let mut by_collection = HashMap::<String, Wanted>::new();
        for (id, sought) in wanted {
            by_collection.entry(id::collection(&id).to_owned()).or_default().insert(id, sought);
        }
        let collections = stream::iter(by_collection.into_values()).map(Ok);
        collections.try_for_each_concurrent(CALLS_AT_ONCE, |siblings| self.among_siblings(siblings, findings)).await
    }

    async fn among_siblings(&self, mut wanted: Wanted, findings: &Findings) -> Result<(), CloudError> {
        if let Some(collection) = wanted.values().next().map(|sought| id::collection(&sought.id).to_owned()) {
            self.scan(&collection, wanted.len() / 2, &mut wanted, findings).await?;
        }
        self.read_each(wanted, findings).await;
        Ok(())
    }

    /// Takes out of `wanted` what a list settles. Says whether the list was read to its end.
    async fn scan(
        &self,
        path: &str,
        affordable: usize,
        wanted: &mut Wanted,
        findings: &Findings,
    ) -> Result<bool, CloudError> {
        if !self.wants_strays && self.arm.list_length(path) > affordable {
            return Ok(false);
        }
        let mut pages = pin!(self.arm.pages(&Call::get(path, self.version), self.purpose));
        let mut count = 0;
        while let Some(page) = pages.next().await {
            let page = match page {
                Ok(page) => page,
                // Such as a role that reaches the resources and not their list. Reads give each its own verdict.
                Err(error) if error.class == ErrorClass::Permanent => return Ok(false),
                Err(error) => return Err(error),
            };
            count += 1;
            for item in page.items() {
                match item.id().and_then(|id| wanted.remove(&id.to_lowercase())) {
                    Some(Sought { targets, .. }) => {
                        send(findings, Finding::Listed { targets, body: item.body() }).await
                    }
                    None if self.wants_strays => send(findings, Finding::Stray(item.body())).await,
                    None => {}
                }
            }
            if page.next_link().is_some() && !self.wants_strays && (wanted.len() < 2 || count >= affordable) {
                self.arm.note_list_length(path, self.arm.list_length(path).max(count + 1));
                return Ok(false);
            }
        }
        self.arm.note_list_length(path, count.max(1));
        // With no page at all, the parent itself was read as missing.
        let parent_is_gone = count == 0 && self.everywhere.as_deref() != Some(path);
        let absent: Vec<_> = wanted.extract_if(|_, sought| sought.trusts_lists || parent_is_gone).collect();
        for (_, Sought { targets, .. }) in absent {
            send(findings, Finding::Read { targets, body: Ok(None) }).await;
        }
        Ok(true)
    }

    async fn read_each(&self, wanted: Wanted, findings: &Findings) {
        stream::iter(wanted.into_values()).for_each_concurrent(CALLS_AT_ONCE, |one| self.read(one, findings)).await;
    }

    async fn read(&self, Sought { id, targets, .. }: Sought, findings: &Findings) {
        let call = self.expand.into_iter().fold(Call::get(&id, self.version), |call, what| call.query("$expand", what));
        let body = self.arm.read(&call, self.purpose).await;
        send(findings, Finding::Read { targets, body }).await;
    }
}

fn count_collections(wanted: &Wanted) -> usize {
    wanted.keys().map(|id| id::collection(id)).unique().count()
}

async fn send(findings: &Findings, finding: Finding) {
    // The receiver lives as long as the search does.
    findings.send(finding).await.ok();
}
