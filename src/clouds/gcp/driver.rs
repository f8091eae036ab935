//! The protocol of the three GKE types. Their names are ours to pick, and a create never overwrites.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use reqwest::Method;

use super::client::{Call, Client, found};
use super::kind::{Kind, PREVENTED};
use super::names::{is_project_number, last_segment, project_of};
use crate::clouds::changes::Changes;
use crate::clouds::wire::{at, from_wire, items_at, put, text_at, to_wire};
use crate::model::{
    Addressing, CloudError, Driver, Health, Json, Live, OWNER_TAG, Object, Path, Pending, Purpose, Receipt, Report,
    Scope, Sighting, Target, Write,
};

/// From this many targets under one parent, listing is cheaper than reading each.
const LIST_FROM: usize = 2;
/// The memo of an object whose `deletionPolicy` left it in the cloud. From then on it counts as gone.
const ABANDONED: &str = "abandoned";

pub struct GkeDriver {
    pub client: Arc<Client>,
    pub scope: Scope,
    pub kind: &'static Kind,
}

fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('/').unwrap_or_default()
}

fn owner_of(body: &Json) -> Option<String> {
    body["annotations"][OWNER_TAG].as_str().map(str::to_owned)
}

fn health(body: &Json) -> Health {
    match text_at(body, "state") {
        Some("PROVISIONING" | "RECONCILING" | "STOPPING") => Health::Busy,
        _ if body["reconciling"] == true => Health::Busy,
        Some("ERROR") => {
            let reasons = items_at(body, "errors").iter().filter_map(|error| text_at(error, "message"));
            let advice = "Google cannot repair it; remove it from the document, then add it again";
            Health::Failed(CloudError::permanent("ERROR", reasons.chain([advice]).join("; ")))
        }
        _ => Health::Ready,
    }
}

fn deletion_policy(target: &Target) -> Json {
    target.inputs().remove("deletionPolicy").unwrap_or_default()
}

impl GkeDriver {
    fn name_of(&self, target: &Target) -> String {
        target.id.clone().or_else(|| self.kind.pattern.id(&self.scope, &target.inputs().into())).unwrap_or_default()
    }

    /// `name` is the one that it was asked for by. Google answers with the project's number either way.
    fn live(&self, name: &str, mut raw: Json) -> Live {
        let owner = owner_of(&raw);
        if let Some(annotations) = raw.get_mut("annotations").and_then(Json::as_object_mut) {
            annotations.remove(OWNER_TAG);
        }
        let mut properties = from_wire(&self.kind.schema, &raw);
        properties.extend(self.kind.pattern.properties(name));
        if self.kind.schema.property("reconciling").is_some() {
            properties.insert("reconciling".to_owned(), (raw["reconciling"] == true).into());
        }
        let uid = text_at(&raw, "uid").map(str::to_owned);
        let canonical_id = text_at(&raw, "name").map(str::to_owned);
        for project in [Some(name), canonical_id.as_deref()].into_iter().flatten().filter_map(project_of) {
            let output = if is_project_number(project) { "projectNumber" } else { "projectId" };
            properties.insert(output.to_owned(), project.into());
        }
        Live { id: name.to_owned(), canonical_id, uid, owner, health: health(&raw), properties, raw, ..Live::default() }
    }

    fn body(&self, name: &str, target: &Target, inputs: &Object) -> Json {
        let mut body = to_wire(&self.kind.schema, inputs);
        if self.kind.is_tagged() {
            body["annotations"][OWNER_TAG] = target.owner.as_str().into();
        }
        if body["fleet"].is_object() && at(&body, "fleet.project").is_null() {
            put(&mut body, "fleet.project", name.split('/').take(2).join("/"));
        }
        body
    }

    fn write(&self, method: Method, name: &str, query: Vec<(&'static str, String)>, body: Option<Json>) -> Write {
        let (client, name) = (self.client.clone(), name.to_owned());
        Write::new(method.to_string(), async move {
            let query = query.iter().map(|(key, value)| (*key, value.as_str())).collect_vec();
            client.write(Call { method, name: &name, query: &query, body: body.as_ref() }).await
        })
    }

    async fn list(&self, collection: &str, purpose: Purpose) -> Result<HashMap<String, Json>, CloudError> {
        let named = |body: Json| Some((format!("{collection}/{}", last_segment(text_at(&body, "name")?)), body));
        Ok(self.client.list(collection, purpose).await?.into_iter().filter_map(named).collect())
    }
}

#[async_trait]
impl Driver for GkeDriver {
    async fn observe(&self, targets: &[Target], purpose: Purpose, report: &Report) -> Result<(), CloudError> {
        let named = targets.iter().map(|target| self.name_of(target)).enumerate();
        for (collection, members) in named.into_group_map_by(|(_, name)| split(name).0.to_owned()) {
            let lists = purpose == Purpose::Sweep || members.len() >= LIST_FROM;
            let mut listed = if lists { self.list(&collection, purpose).await } else { Ok(HashMap::new()) };
            for (index, name) in members {
                let trusts_list = lists && purpose == Purpose::Step && !targets[index].confirmed;
                let body = match listed.as_mut().map(|listed| listed.remove(&name)) {
                    Ok(None) if !trusts_list => found(self.client.get(&name, purpose).await),
                    listed => listed.map_err(|error| error.clone()),
                };
                let is_abandoned = targets[index].memo == ABANDONED;
                let live = body.map(|body| body.filter(|_| !is_abandoned).map(|body| self.live(&name, body)));
                report.send(Sighting::Target(index, live)).await.ok();
            }
            for (id, body) in listed.into_iter().flatten().filter(|_| purpose == Purpose::Sweep) {
                if let Some(owner) = owner_of(&body) {
                    report.send(Sighting::Stray { id, owner }).await.ok();
                }
            }
        }
        Ok(())
    }

    fn create(&self, target: &Target) -> Result<Write, CloudError> {
        let name = self.name_of(target);
        let (collection, id) = split(&name);
        let body = self.body(&name, target, &target.inputs());
        Ok(self.write(Method::POST, collection, vec![(self.kind.id_parameter, id.to_owned())], Some(body)))
    }

    fn update(&self, target: &Target, live: &Live, changed: &[Path]) -> Result<Vec<Write>, CloudError> {
        let needs_tag = live.owner.as_ref() != Some(&target.owner);
        let differs = |property: &str| {
            (needs_tag && property == "annotations") || Changes(changed).overlap(&property.parse().unwrap_or_default())
        };
        let masked = self.kind.updatable.iter().filter(|(property, _)| differs(property));
        let mask = masked.map(|(property, wire)| wire.unwrap_or(property)).join(",");
        if mask.is_empty() {
            return Ok(Vec::new());
        }
        let mut body = self.body(&live.id, target, &target.inputs());
        body["etag"] = live.raw["etag"].clone();
        Ok(vec![self.write(Method::PATCH, &live.id, vec![("updateMask", mask)], Some(body))])
    }

    fn delete(&self, target: &Target, live: &Live) -> Result<Vec<Write>, CloudError> {
        match deletion_policy(target).as_str() {
            Some("PREVENT") => Err(CloudError::permanent("Protected", PREVENTED)),
            Some("ABANDON") => {
                let warnings =
                    vec![format!("{} was left in the cloud, since its `deletionPolicy` is ABANDON", live.id)];
                let receipt = Receipt { warnings, memo: Some(ABANDONED.into()), ..Receipt::default() };
                Ok(vec![Write::new("abandon", async { Ok(receipt) })])
            }
            _ => {
                let etag = text_at(&live.raw, "etag").map(|etag| ("etag", etag.to_owned()));
                let query = etag.into_iter().chain([("allowMissing", "true".to_owned())]).collect();
                Ok(vec![self.write(Method::DELETE, &live.id, query, None)])
            }
        }
    }

    async fn poll(&self, token: &Json) -> Result<Option<Pending>, CloudError> {
        self.client.poll(token).await
    }

    async fn contents(&self, target: &Target, live: &Live) -> Result<Vec<String>, CloudError> {
        let Some(children) = self.kind.children.filter(|_| deletion_policy(target) != "ABANDON") else {
            return Ok(Vec::new());
        };
        Ok(self.list(&format!("{}/{children}", live.id), Purpose::Step).await?.into_keys().sorted().collect())
    }
}
