//! Reads and writes a resource by the type and API version that its document names.

use async_trait::async_trait;
use futures::{StreamExt, stream};

use super::SCHEMA;
use super::body::{exported, forget, merge, outline, respelt, withhold};
use crate::clouds::azure::arm::{Arm, Call, health};
use crate::clouds::azure::contents::Container;
use crate::clouds::azure::edit::{id_of, writable};
use crate::clouds::azure::{id, type_at};
use crate::clouds::changes::Changes;
use crate::clouds::wire::{self, text_at};
use crate::model::{CloudError, Driver, Json, Live, Path, Pending, Purpose, Report, Sighting, Target, Write};

const READS_AT_ONCE: usize = 16;

pub struct GenericDriver(pub Arm);

fn version(inputs: &Json) -> Result<&str, CloudError> {
    let version = text_at(inputs, "type").and_then(|kind| kind.split_once('@')).map(|(_, version)| version);
    version
        .ok_or_else(|| CloudError::permanent("ApiVersionRequired", "it can be read only with a `type` and API version"))
}

fn parent_of(id: &str) -> &str {
    let parent = id::parent(id);
    if id::name(id::collection(parent)).eq_ignore_ascii_case("providers") { id::parent(parent) } else { parent }
}

/// The members that `sensitiveBody` gives or ever gave, without their values. It is kept as the memo, so that a secret
/// that leaves the document is removed, and is not shown meanwhile.
fn secret_places(target: &Target, inputs: &Json) -> Json {
    let mut places = target.memo.clone();
    if inputs["sensitiveBody"].is_object() {
        merge(&mut places, &outline(&inputs["sensitiveBody"]));
    }
    places
}

/// The open body and the secret one, where they are given.
fn given_bodies(inputs: &Json) -> Result<Vec<&Json>, CloudError> {
    let invalid = |message: &str| Err(CloudError::permanent("InvalidBody", message));
    let given = ["body", "sensitiveBody"].into_iter().filter(|part| !inputs[part].is_null());
    if let Some(part) = given.clone().find(|part| !inputs[part].is_object()) {
        return invalid(&format!("`{part}` must be an object, not text or a list"));
    }
    let mut apart = inputs["body"].clone();
    withhold(&mut apart, &inputs["sensitiveBody"]);
    if apart != inputs["body"] {
        return invalid("`body` and `sensitiveBody` give the same member; lists are not merged, so give it in one");
    }
    Ok(given.map(|part| &inputs[part]).collect())
}

impl GenericDriver {
    async fn read(&self, target: &Target, purpose: Purpose) -> Result<Option<Live>, CloudError> {
        let (id, inputs) = (id_of(target)?, Json::from(target.inputs()));
        let Some(raw) = self.0.read(&Call::get(id, version(&inputs)?), purpose).await? else { return Ok(None) };
        let mut shown = raw.clone();
        withhold(&mut shown, &secret_places(target, &inputs));
        let mut properties = wire::from_wire(&SCHEMA, &shown);
        let output = exported(&shown, &inputs["responseExportValues"]);
        let own = [("name", id::name(id).into()), ("parentId", parent_of(id).into()), ("output", output)];
        properties.extend(own.map(|(name, value)| (name.to_owned(), value)));
        let mut body = writable(shown);
        for own_property in ["location", "tags", "identity"].iter().filter(|name| inputs["body"][name].is_null()) {
            wire::take(&mut body, own_property);
        }
        properties.extend(respelt(&body, &inputs["body"]).map(|body| ("body".to_owned(), body)));
        Ok(Some(Live { id: id.to_owned(), health: health(&raw), properties, raw, ..Live::default() }))
    }

    /// The body starts from what was read, so that a write keeps what the document does not mention.
    fn put(&self, label: &str, target: &Target, before: &Json, changed: &[Path]) -> Result<Write, CloudError> {
        let (given, mut body) = (target.inputs(), writable(before.clone()));
        wire::overlay(&SCHEMA, &given, &mut body);
        let inputs = Json::from(given);
        let secret_places = secret_places(target, &inputs);
        withhold(&mut body, &secret_places);
        changed.iter().filter(|path| path.root() == Some("body")).for_each(|path| forget(&mut body, &path[1..]));
        given_bodies(&inputs)?.into_iter().for_each(|given| merge(&mut body, given));
        let (arm, call) = (self.0.clone(), Call::put(id_of(target)?, version(&inputs)?, body).if_unchanged(before));
        Ok(Write { memo: Some(secret_places), ..Write::new(label, async move { arm.send(call).await }) })
    }
}

#[async_trait]
impl Driver for GenericDriver {
    async fn observe(&self, targets: &[Target], purpose: Purpose, report: &Report) -> Result<(), CloudError> {
        let look = |index: usize| async move {
            // A closed report means that nobody is waiting any more.
            report.send(Sighting::Target(index, self.read(&targets[index], purpose).await)).await.ok();
        };
        stream::iter(0..targets.len()).for_each_concurrent(READS_AT_ONCE, look).await;
        Ok(())
    }

    fn create(&self, target: &Target) -> Result<Write, CloudError> {
        self.put("create", target, &Json::Null, &[])
    }

    fn update(&self, target: &Target, live: &Live, changed: &[Path]) -> Result<Vec<Write>, CloudError> {
        if !changed.is_empty() && Changes(changed).are_within(&["responseExportValues", "schemaValidationEnabled"]) {
            return Ok(Vec::new());
        }
        Ok(vec![self.put("update", target, &live.raw, changed)?])
    }

    fn delete(&self, target: &Target, live: &Live) -> Result<Vec<Write>, CloudError> {
        Ok(vec![self.0.write("delete", Call::delete(&live.id, version(&target.inputs().into())?))])
    }

    async fn poll(&self, token: &Json) -> Result<Option<Pending>, CloudError> {
        self.0.poll(token).await
    }

    /// ARM has no list of a resource's children, so only what a declared type can hold is known.
    async fn contents(&self, target: &Target, live: &Live) -> Result<Vec<String>, CloudError> {
        let Some(kind) = type_at(&live.id) else { return Ok(Vec::new()) };
        let (mut body, declared) = (live.raw.clone(), target.inputs().remove("body").unwrap_or_default());
        kind.hooks.complete(&self.0, &live.id, Purpose::Step, &mut body).await?;
        Container { id: &live.id, body: &body, declared: &declared }.contents(&self.0, kind).await
    }
}
