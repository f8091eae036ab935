//! The periodic search for drift: one server per account, a list per type.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc;
use uuid::Uuid;

use super::sessions::{SIGHTINGS_BUFFERED, Session};
use super::{Engine, Error};
use crate::model::access::SYSTEM;
use crate::model::event::EventKind;
use crate::model::stack::DriftPolicy;
use crate::model::{Live, Purpose, ResourceType, Sighting, Target};
use crate::plan::drift;
use crate::store::events::NewEvent;
use crate::store::stacks::{Finding, SealedObject, Stray, Swept};

/// The longest that a server goes without looking for an account that is due.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A throttled account is slow to sweep, and must not keep the others waiting.
const ACCOUNTS_AT_ONCE: usize = 4;

/// The resources to correct, by stack.
type Corrections = HashMap<String, HashSet<Uuid>>;

impl Engine {
    pub(super) async fn keep_sweeping(&self) {
        let interval = self.config.sweep_interval;
        let due = stream::repeat(()).then(|()| async move {
            loop {
                match self.stacks.claim_sweep(interval).await {
                    Ok(Some(account)) => return account,
                    Ok(None) => {}
                    Err(error) => tracing::warn!(%error, "cannot look for a sweep that is due"),
                }
                tokio::time::sleep((interval / 4).min(LONGEST_PAUSE)).await;
            }
        });
        let sweep = |account: String| async move {
            let keep_claim = async {
                loop {
                    tokio::time::sleep(interval / 2).await;
                    let _ = self.stacks.renew_sweep(&account).await;
                }
            };
            tokio::select! {
                swept = self.sweep(&account) => swept.unwrap_or_else(|error| tracing::warn!(account, %error, "a sweep failed")),
                () = keep_claim => {}
            }
        };
        due.for_each_concurrent(ACCOUNTS_AT_ONCE, sweep).await;
    }

    async fn sweep(&self, account: &str) -> Result<(), Error> {
        for (project, name) in self.stacks.connections_in_use(account).await? {
            let session = self.sessions.get(&project, &self.store.connections(&project).await?, Some(&name))?;
            let cloud = session.connection.as_ref().map(|connection| connection.settings.cloud());
            let mut corrections = Corrections::new();
            for kind in self.catalogue.types().iter().filter(|kind| kind.cloud == cloud) {
                let pass = Pass { engine: self, project: &project, connection: &name, session: &session, kind };
                if let Err(error) = pass.run(&mut corrections).await {
                    let error = session.secrets([]).scrub(&error.to_string());
                    tracing::warn!(project, connection = name, kind = kind.token, error, "cannot sweep a type");
                }
            }
            for (stack, resources) in corrections {
                if let Err(error) = self.correct(&project, &stack, &resources).await {
                    tracing::warn!(project, stack, %error, "cannot correct drift");
                }
            }
        }
        metrics::counter!("fleetplane_sweeps_total").increment(1);
        Ok(())
    }
}

/// One type, through one connection.
struct Pass<'a> {
    engine: &'a Engine,
    project: &'a str,
    connection: &'a str,
    session: &'a Session,
    kind: &'a ResourceType,
}

impl Pass<'_> {
    async fn run(&self, corrections: &mut Corrections) -> Result<(), Error> {
        let (swept, targets) = self.targets().await?;
        if targets.is_empty() && !self.kind.tagged {
            return Ok(());
        }
        let driver = self.session.driver(self.kind.token)?;
        let (report, mut sightings) = mpsc::channel(SIGHTINGS_BUFFERED);
        let observe = async move { Ok(driver.observe(&targets, Purpose::Sweep, &report).await?) };
        let record = async {
            let mut page = Vec::new();
            while sightings.recv_many(&mut page, SIGHTINGS_BUFFERED).await > 0 {
                self.record(&swept, std::mem::take(&mut page), corrections).await?;
            }
            Ok(())
        };
        tokio::try_join!(observe, record).map(drop)
    }

    async fn targets(&self) -> Result<(Vec<Swept>, Vec<Target>), Error> {
        let stacks = &self.engine.stacks;
        let (mut swept, mut targets, mut after) = (Vec::new(), Vec::new(), Uuid::nil());
        loop {
            let mut page = stacks.swept(self.project, self.connection, self.kind.token, after).await?;
            let Some(last) = page.last() else { return Ok((swept, targets)) };
            after = last.object;
            page.retain(|entry| entry.drift_policy != DriftPolicy::Off);
            let tracked = try_join_all(page.iter().map(|entry| stacks.tracked(entry.resource))).await?;
            for (entry, tracked) in page.into_iter().zip(tracked) {
                let at_rest = tracked.as_ref().filter(|tracked| tracked.steps.is_empty());
                if let Some(object) =
                    at_rest.and_then(|tracked| tracked.current()).filter(|object| object.id == entry.object)
                {
                    targets.push(object.target(self.kind, &object.record.applied));
                    swept.push(entry);
                }
            }
        }
    }

    async fn record(
        &self,
        swept: &[Swept],
        sightings: Vec<Sighting>,
        corrections: &mut Corrections,
    ) -> Result<(), Error> {
        let (mut seen, mut strays) = (Vec::new(), Vec::new());
        for sighting in sightings {
            match sighting {
                Sighting::Target(index, Ok(live)) => seen.push((&swept[index], live)),
                Sighting::Target(index, Err(error)) => {
                    tracing::debug!(stack = swept[index].stack, code = error.code, "not read")
                }
                Sighting::Stray { id, owner } => {
                    let data = json!({ "type": self.kind.token, "cloudId": id, "connection": self.connection });
                    // The swept objects are in order of ID.
                    let may_be =
                        owner.parse().ok().filter(|tag| swept.binary_search_by_key(tag, |entry| entry.object).is_err());
                    strays.push(Stray {
                        cloud_id: id.to_lowercase(),
                        may_be,
                        event: self.event(EventKind::ResourceUntracked, data),
                    });
                }
            }
        }
        let mut findings = Vec::new();
        for (entry, (finding, correctable)) in seen
            .iter()
            .map(|(entry, _)| entry)
            .zip(try_join_all(seen.iter().map(|(entry, live)| self.judge(entry, live.as_ref()))).await?)
        {
            findings.extend(finding);
            if correctable && entry.drift_policy == DriftPolicy::Correct {
                corrections.entry(entry.stack.clone()).or_default().insert(entry.resource);
            }
        }
        self.engine.stacks.record_findings(findings).await?;
        Ok(self.engine.stacks.report_strays(self.project, strays).await?)
    }

    /// What is news about an object, if anything, and whether its drift can be corrected.
    async fn judge(&self, entry: &Swept, live: Option<&Live>) -> Result<(Option<Finding>, bool), Error> {
        let Some(tracked) = self.engine.stacks.tracked(entry.resource).await? else { return Ok((None, false)) };
        let untouched = tracked.current().filter(|object| (object.id, object.version) == (entry.object, entry.version));
        let Some(before) = untouched else { return Ok((None, false)) };

        let mut object = before.clone();
        let drift::Assessment { drift, correctable } =
            drift::assess(self.kind, &tracked.definition.options, &mut object, live);
        let is_news = drift != tracked.drift;
        let event = (is_news && !drift.is_empty()).then(|| {
            metrics::counter!("fleetplane_drift_total").increment(1);
            let data = json!({
                "stack": entry.stack, "name": tracked.name, "type": object.kind, "cloudId": object.cloud_id,
                "drift": drift, "labels": entry.labels,
            });
            self.event(EventKind::ResourceDrifted, data)
        });
        let finding = (is_news || object != *before).then(|| Finding {
            stack_id: entry.stack_id,
            resource: tracked.id,
            object: SealedObject::new(&self.engine.store, &self.engine.catalogue, &object),
            drift,
            event,
        });
        Ok((finding, correctable && !tracked.unsettled))
    }

    fn event(&self, kind: EventKind, data: crate::model::Json) -> NewEvent {
        NewEvent { project: self.project.to_owned(), kind, actor: SYSTEM.to_owned(), data }
    }
}
