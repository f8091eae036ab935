//! The protocol of every type whose IDs the cloud picks.
//!
//! Such an object is tagged as it is created, so one whose ID never reached us is found by its tag. The client token
//! covers the moment in which lists do not show it yet.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{TimeDelta, Utc};
use futures::{StreamExt, stream};
use itertools::Itertools;
use serde_json::json;

use super::client::{Client, Product, Region, required};
use super::kind::{Edit, Goal, Kind, Subject, Wait};
use super::parameters::{tag_list, tag_map};
use super::signature::sha256;
use crate::clouds::changes::Changes;
use crate::clouds::wire::{at, from_wire, items_at, put, relocate, text_at};
use crate::model::{
    CloudError, Driver, Health, Instance, Json, Live, OWNER_TAG, Object, Path, Pending, Purpose, Receipt, Report,
    Sighting, Target, Write,
};

/// From this many targets in a region, listing it is cheaper than reading each.
const LIST_FROM: usize = 4;
const READS_AT_ONCE: usize = 8;
const TAGS_PER_CALL: usize = 20;
/// How long lists may fail to show an object that was just written.
const READ_LAG: TimeDelta = TimeDelta::seconds(60);

pub struct RpcDriver {
    pub client: Arc<Client>,
    pub kind: &'static dyn Kind,
}

/// What a list of the whole region said of one object.
enum Seen {
    NotYet,
    Unlisted,
    Listed(Json),
}

pub fn region_of(client: &Arc<Client>, inputs: &Object, purpose: Purpose) -> Region {
    client.region(inputs.get("region").and_then(Json::as_str), purpose)
}

fn tags_of(listed: &Json) -> Object {
    tag_map(at(listed, "Tags.Tag"))
}

fn owner_of(listed: &Json) -> Option<String> {
    tags_of(listed).get(OWNER_TAG)?.as_str().map(str::to_owned)
}

impl RpcDriver {
    fn subject(&self, inputs: &Object, id: &str, purpose: Purpose) -> Subject {
        Subject { region: region_of(&self.client, inputs, purpose), api: self.kind.api(), id: id.to_owned() }
    }

    /// The objects that pass `filter`, by ID.
    async fn list(&self, region: &Region, filter: Json) -> Result<BTreeMap<String, Json>, CloudError> {
        let api = self.kind.api();
        let id = api.id_parameter();
        let existing =
            region.list(&api.listing, filter).await?.into_iter().filter(|item| self.kind.health(item).is_some());
        Ok(existing.filter_map(|item| Some((text_at(&item, &id)?.to_owned(), item))).collect())
    }

    async fn read(&self, region: &Region, id: &str) -> Result<Option<Json>, CloudError> {
        match self.list(region, (self.kind.api().by_id)(id)).await {
            Err(error) if error.code.contains(self.kind.api().noun) && error.code.ends_with("NotFound") => Ok(None),
            listed => Ok(listed?.remove(id)),
        }
    }

    async fn find(&self, region: &Region, target: &Target, inputs: &Object) -> Result<Option<Json>, CloudError> {
        if let Some(id) = &target.id {
            return self.read(region, id).await;
        }
        // A stranger's object is found too if it holds the unique name, and is then reported as not ours.
        if let Some((parameter, name)) = self.kind.by_name(inputs) {
            let listed = self.list(region, json!({parameter: [&name]})).await?;
            return Ok(listed.into_values().find(|item| item[parameter] == name));
        }
        let filter = json!({self.kind.api().tags.1: [{"Key": OWNER_TAG, "Value": target.owner}]});
        Ok(self.list(region, filter).await?.into_values().find(|item| owner_of(item).as_ref() == Some(&target.owner)))
    }

    async fn live(&self, region: &Region, target: &Target, seen: Seen) -> Result<Option<Live>, CloudError> {
        let (api, inputs) = (self.kind.api(), target.inputs());
        let listed = match seen {
            Seen::Listed(item) => Some(item),
            // A search by tag would be only another list.
            Seen::Unlisted if target.id.is_none() && self.kind.by_name(&inputs).is_none() => None,
            Seen::Unlisted | Seen::NotYet => self.find(region, target, &inputs).await?,
        };
        let Some(mut raw) = listed else {
            let (id, owner) = (target.id.clone().unwrap_or_default(), Some(target.owner.clone()));
            let lingers = self.kind.lingers(region, &target.memo).await?;
            return Ok(lingers.then(|| Live { id, owner, health: Health::Busy, ..Live::default() }));
        };
        let id = required(&raw, &api.id_parameter())?;
        // An imported object of such a type can never get our tag. Its ID, which is never reused, has to do.
        let is_ours_by_id = api.tag_type.is_none() && target.id.as_ref() == Some(&id);
        let owner = if is_ours_by_id { Some(target.owner.clone()) } else { owner_of(&raw) };

        let mut tags = tags_of(&raw);
        tags.remove(OWNER_TAG);
        put(&mut raw, api.tags.1, tag_list(&tags));
        relocate(&mut raw, api.moved);
        let mut properties = from_wire(self.kind.schema(), &raw);
        properties.insert("region".to_owned(), region.name.as_str().into());
        let health = self.kind.health(&raw).unwrap_or_default();
        let mut live = Live { uid: Some(id.clone()), id, owner, health, properties, raw, ..Live::default() };
        self.kind.complete(region, &inputs, &mut live).await?;
        Ok(Some(live))
    }

    async fn observe_region(
        &self,
        region: &Region,
        targets: &[(usize, &Target)],
        report: &Report,
    ) -> Result<(), CloudError> {
        let is_sweep = region.purpose == Purpose::Sweep;
        let lists = is_sweep || targets.len() >= LIST_FROM;
        let mut listed = if lists { self.list(region, json!({})).await? } else { BTreeMap::new() };
        let by_owner: HashMap<_, _> =
            listed.iter().filter_map(|(id, item)| Some((owner_of(item)?, id.clone()))).collect();
        let mut looks = Vec::with_capacity(targets.len());
        for &(index, target) in targets {
            let item = target.id.as_ref().or(by_owner.get(&target.owner)).and_then(|id| listed.remove(id));
            let seen = item.map_or(if lists { Seen::Unlisted } else { Seen::NotYet }, Seen::Listed);
            looks.push(async move {
                report.send(Sighting::Target(index, self.live(region, target, seen).await)).await.ok();
            });
        }
        stream::iter(looks).buffer_unordered(READS_AT_ONCE).collect::<()>().await;
        for (id, item) in listed.into_iter().filter(|_| is_sweep) {
            if let Some(owner) = owner_of(&item) {
                report.send(Sighting::Stray { id, owner }).await.ok();
            }
        }
        Ok(())
    }

    /// The ownership tag comes first.
    fn wanted_tags(&self, target: &Target, inputs: &Object) -> Vec<(String, Json)> {
        let declared = inputs.get(self.kind.api().tags.0).and_then(Json::as_object).cloned().unwrap_or_default();
        std::iter::once((OWNER_TAG.to_owned(), target.owner.as_str().into())).chain(declared).collect()
    }

    fn retag(&self, target: &Target, edit: &Edit<'_>) -> Vec<Write> {
        let Subject { region, api, id } = &edit.subject;
        let Some(tag_type) = api.tag_type else { return Vec::new() };
        let (held, wanted) = (tags_of(&edit.live.raw), Object::from_iter(self.wanted_tags(target, edit.inputs)));
        let dropped: Vec<Json> = held.keys().filter(|key| !wanted.contains_key(*key)).map(|key| json!(key)).collect();
        let added = tag_list(wanted.iter().filter(|(key, value)| held.get(*key) != Some(value)));

        let product = api.listing.product;
        let untag = if product == Product::Vpc { "UnTagResources" } else { "UntagResources" };
        let write = |action: &'static str, parameter: &str, batch: &[Json]| {
            let request = json!({"ResourceType": tag_type, "ResourceId": [id], parameter: batch});
            // Labels outlive the list of writes, which shrinks as each is done, so they cannot be positions.
            let label = format!("{action}/{}", &sha256(&request.to_string())[..8]);
            region.write(label, product, action, request)
        };
        let untagging = dropped.chunks(TAGS_PER_CALL).map(|keys| write(untag, "TagKey", keys));
        let tagging = items_at(&added, "").chunks(TAGS_PER_CALL).map(|tags| write("TagResources", "Tag", tags));
        untagging.chain(tagging).collect()
    }
}

#[async_trait]
impl Driver for RpcDriver {
    async fn observe(&self, targets: &[Target], purpose: Purpose, report: &Report) -> Result<(), CloudError> {
        let place = |target: &Target| region_of(&self.client, &target.inputs(), purpose).name;
        let mut by_region = targets.iter().enumerate().into_group_map_by(|(_, target)| place(target));
        if purpose == Purpose::Sweep {
            // A stray may be the only one of its type.
            by_region.entry(self.client.region(None, purpose).name).or_default();
        }
        for (name, targets) in by_region {
            let region = self.client.region(Some(&name), purpose);
            // One region's trouble is not another's.
            if let Err(error) = self.observe_region(&region, &targets, report).await {
                for (index, _) in targets {
                    report.send(Sighting::Target(index, Err(error.clone()))).await.ok();
                }
            }
        }
        Ok(())
    }

    fn create(&self, target: &Target) -> Result<Write, CloudError> {
        let (api, inputs) = (self.kind.api(), target.inputs());
        let mut request = self.kind.creation(&inputs);
        let tags = self.wanted_tags(target, &inputs);
        put(&mut request, api.tags.1, tag_list(tags.iter().take(TAGS_PER_CALL).map(|(key, value)| (key, value))));
        if api.takes_client_token {
            request["ClientToken"] = target.owner.as_str().into();
        }
        let region = region_of(&self.client, &inputs, Purpose::Step);
        Ok(Write::new("create", async move {
            let answer = region.call(api.listing.product, &format!("Create{}", api.noun), &request).await?;
            let id = required(&answer, &api.id_parameter())?;
            let waiting = Subject { region, api, id: id.clone() }.until(Goal::Rest);
            Ok(Receipt { id: Some(id), ..waiting })
        }))
    }

    fn update(&self, target: &Target, live: &Live, changed: &[Path]) -> Result<Vec<Write>, CloudError> {
        let inputs = target.inputs();
        let subject = self.subject(&inputs, &live.id, Purpose::Step);
        let edit = Edit { subject, schema: self.kind.schema(), inputs: &inputs, live, changes: Changes(changed) };
        Ok(self.retag(target, &edit).into_iter().chain(self.kind.modify(&edit)).collect())
    }

    fn delete(&self, target: &Target, live: &Live) -> Result<Vec<Write>, CloudError> {
        let inputs = target.inputs();
        let subject = self.subject(&inputs, &live.id, Purpose::Step);
        let first = self.kind.before_removal(&subject, &inputs);
        Ok(first.into_iter().chain([Write::new("delete", self.kind.remove(subject, inputs))]).collect())
    }

    async fn poll(&self, token: &Json) -> Result<Option<Pending>, CloudError> {
        let Ok(wait) = serde_json::from_value::<Wait>(token.clone()) else { return Ok(None) };
        let region = self.client.region(Some(&wait.region), Purpose::Step);
        let health = self.read(&region, &wait.id).await?.and_then(|listed| self.kind.health(&listed));
        let is_at_work = match (&wait.goal, health) {
            (Goal::Rest, Some(health)) => health == Health::Busy,
            (Goal::Rest, None) => Utc::now() - wait.since < READ_LAG,
            (Goal::Gone, health) => health.is_some(),
        };
        Ok(is_at_work.then(|| wait.pending()))
    }

    async fn contents(&self, target: &Target, live: &Live) -> Result<Vec<String>, CloudError> {
        self.kind.contents(&self.subject(&target.inputs(), &live.id, Purpose::Step)).await
    }

    async fn instances(&self, target: &Target) -> Result<Option<Vec<Instance>>, CloudError> {
        let Some(id) = &target.id else { return Ok(None) };
        self.kind.instances(&self.subject(&target.inputs(), id, Purpose::Request)).await
    }
}
