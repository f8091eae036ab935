//! The one driver of every declared ARM type.

use async_trait::async_trait;

use super::arm::{Arm, health};
use super::contents::Container;
use super::edit::{Edit, id_of};
use super::find::{Finding, Search, Sought};
use super::id;
use super::kind::ArmType;
use super::part::Part;
use crate::clouds::owner_tag;
use crate::clouds::wire::{self, text_at};
use crate::model::{
    CloudError, Driver, Instance, Json, Live, OWNER_TAG, Path, Pending, Purpose, Report, Sighting, Target, Write,
};

/// Where providers keep the GUID that tells a resource from an earlier one of the same name.
const UID_PATHS: [&str; 3] = ["properties.uniqueId", "properties.resourceGuid", "properties.clusterId"];

pub struct ArmDriver {
    pub arm: Arm,
    pub kind: &'static ArmType,
}

impl ArmDriver {
    /// Passes on what a finding says of each target that needed it.
    async fn report(&self, finding: Finding, targets: &[Target], purpose: Purpose, report: &Report) {
        let (indexes, body, listed) = match finding {
            Finding::Read { targets, body } => (targets, body, false),
            Finding::Listed { targets, body } => (targets, Ok(Some(body)), true),
            Finding::Stray(body) => {
                if let (Some(id), Some(owner)) = (text_at(&body, "id"), owner_of(&body)) {
                    report.send(Sighting::Stray { id: id.to_owned(), owner }).await.ok();
                }
                return;
            }
        };
        for (body, index) in std::iter::repeat_n(body, indexes.len()).zip(indexes) {
            let live = match body {
                Ok(Some(body)) => self.live(&targets[index], body, listed, purpose).await,
                other => other.map(|_| None),
            };
            // A closed report means that nobody is waiting any more.
            report.send(Sighting::Target(index, live)).await.ok();
        }
    }

    /// `body` is the parent's, for a part.
    async fn live(
        &self,
        target: &Target,
        body: Json,
        listed: bool,
        purpose: Purpose,
    ) -> Result<Option<Live>, CloudError> {
        let (kind, asked) = (self.kind, id_of(target)?);
        // Whoever reads by ID alone has no spelling of their own to keep. Lists garble the case of group names.
        let is_described = !listed && !target.confirmed && target.inputs().is_empty();
        let respelt = is_described.then(|| self.id_in(&body, asked)).flatten();
        let id = respelt.as_deref().unwrap_or(asked);
        let (health, body) = match kind.part {
            Some(part) => (health(&body), part.find(&body, id).cloned()),
            None => (health(&body), Some(body)),
        };
        let Some(mut body) = body else { return Ok(None) };
        kind.hooks.complete(&self.arm, id, purpose, &mut body).await?;

        let mut properties = wire::from_wire(&kind.schema, &body);
        properties.extend(kind.place.identify(id).into_iter().filter(|(name, _)| kind.schema.property(name).is_some()));
        if let Some(Json::Object(tags)) = properties.get_mut("tags") {
            tags.retain(|key, _| !owner_tag::is_it(key));
            if tags.is_empty() {
                properties.remove("tags");
            }
        }
        let mut live = Live {
            canonical_id: None,
            id: id.to_owned(),
            uid: UID_PATHS.iter().find_map(|path| text_at(&body, path)).map(str::to_owned),
            owner: owner_of(&body),
            health,
            properties,
            unseen: kind.expand.filter(|_| listed).map_or(&[], |(_, unseen)| unseen),
            capacity: None,
            raw: body,
        };
        kind.hooks.read(target, &mut live);
        Ok(Some(live))
    }

    /// `asked` in the letter case of the body that it led to.
    fn id_in(&self, body: &Json, asked: &str) -> Option<String> {
        let holder = text_at(body, "id")?;
        let own = match self.kind.part {
            None => holder.to_owned(),
            Some(part @ Part::Named(_)) => text_at(part.find(body, asked)?, "id")?.to_owned(),
            Some(part) => {
                let mut held = part.associations(&self.kind.place, holder, body).into_iter();
                held.find(|id| id.eq_ignore_ascii_case(asked))?
            }
        };
        self.kind.place.respell(&own)
    }

    fn edit<'a>(
        &'a self,
        target: &'a Target,
        live: Option<&'a Live>,
        changed: &'a [Path],
    ) -> Result<Edit<'a>, CloudError> {
        Edit::new(&self.arm, self.kind, target, live, changed)
    }
}

fn owner_of(body: &Json) -> Option<String> {
    text_at(wire::at(body, "tags"), OWNER_TAG).map(str::to_owned)
}

#[async_trait]
impl Driver for ArmDriver {
    async fn observe(&self, targets: &[Target], purpose: Purpose, report: &Report) -> Result<(), CloudError> {
        let kind = self.kind;
        let mut sought = Vec::with_capacity(targets.len());
        for (index, target) in targets.iter().enumerate() {
            match id_of(target) {
                Ok(id) => sought.push(Sought {
                    id: if kind.part.is_some() { id::parent(id) } else { id }.to_owned(),
                    targets: vec![index],
                    trusts_lists: purpose == Purpose::Step && !target.confirmed && kind.creates_if_absent,
                }),
                Err(error) => drop(report.send(Sighting::Target(index, Err(error))).await),
            }
        }
        let place = if kind.part.is_some() { &kind.place.parent() } else { &kind.place };
        let search = Search {
            arm: &self.arm,
            version: kind.version,
            purpose,
            everywhere: place.everywhere(self.arm.subscription()),
            expand: kind.expand.map(|(what, _)| what),
            wants_strays: purpose == Purpose::Sweep && kind.is_tagged(),
        };
        search.run(sought, |finding| Box::pin(self.report(finding, targets, purpose, report))).await
    }

    fn create(&self, target: &Target) -> Result<Write, CloudError> {
        let edit = self.edit(target, None, &[])?;
        Ok(self.kind.part.map_or_else(|| edit.put(), |part| part.write(&edit)))
    }

    fn update(&self, target: &Target, live: &Live, changed: &[Path]) -> Result<Vec<Write>, CloudError> {
        let edit = self.edit(target, Some(live), changed)?;
        match self.kind.part {
            Some(part) => Ok(vec![part.write(&edit)]),
            None => self.kind.hooks.update(&edit),
        }
    }

    fn delete(&self, target: &Target, live: &Live) -> Result<Vec<Write>, CloudError> {
        let edit = self.edit(target, Some(live), &[])?;
        match self.kind.part {
            Some(part) => Ok(vec![part.remove(&edit)]),
            None => self.kind.hooks.delete(&edit),
        }
    }

    async fn poll(&self, token: &Json) -> Result<Option<Pending>, CloudError> {
        self.arm.poll(token).await
    }

    async fn contents(&self, target: &Target, live: &Live) -> Result<Vec<String>, CloudError> {
        let declared = wire::to_wire(&self.kind.schema, &target.inputs());
        Container { id: &live.id, body: &live.raw, declared: &declared }.contents(&self.arm, self.kind).await
    }

    async fn instances(&self, target: &Target) -> Result<Option<Vec<Instance>>, CloudError> {
        self.kind.hooks.instances(&self.arm, id_of(target)?).await
    }
}
