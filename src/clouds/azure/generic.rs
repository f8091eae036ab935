//! Any other ARM resource, in the shape of the azapi provider's `azapi_resource`.
//!
//! Nothing is known of the type: not whether it takes tags, nor whether its list is whole. So it is ours by the recorded
//! intent, and each one is read by itself.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use serde_json::json;

use super::arm::{Arm, Call, health};
use super::edit::{id_of, writable};
use super::place::within;
use super::properties::{AS_KEYS, location, resource_id, segment, tags};
use super::{id, resource_group};
use crate::clouds::wire::{self, at, text_at};
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{
    Addressing, CloudError, Driver, Json, Live, Naming, Object, Path, Pending, Purpose, Report, ResourceType, Rule,
    Scope, Segment, Sighting, Target, Value, Write,
};

pub const TOKEN: &str = "azapi:index:Resource";
const GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";
const READS_AT_ONCE: usize = 16;

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    Block {
    properties: vec![
        text("type")
            .required()
            .pattern(r"^[\w.]+(/[\w-]+)+@[\w.-]+$", "a type and API version, such as `Microsoft.Storage/storageAccounts@2024-01-01`")
            .case_blind()
            .write_only()
            .replaces_when(|before, after| !before.is_null() && type_of(before) != type_of(after))
            .unwired()
            .doc("The ARM type and its API version. Changing only the version does not replace the resource."),
        resource_id("parentId").required().replaces().unwired().doc("The subscription, group or resource that it is under."),
        segment("name").doc("Its name."),
        Property { required: false, ..location() },
        tags(),
        block("identity", [
            choice("type", &["SystemAssigned", "UserAssigned", "SystemAssigned, UserAssigned", "None"]).required().doc("Its kind."),
            resource_id("identityIds").set().wire("userAssignedIdentities").codec(AS_KEYS).doc("The user-assigned identities."),
            text("principalId").output().doc("The system-assigned identity's object ID."),
            text("tenantId").output().doc("That identity's tenant."),
        ])
        .doc("Its managed identity."),
        any("body").unwired().doc("The request body. Only the members given here are compared."),
        any("sensitiveBody").secret().write_only().unwired().doc("Secret members, merged into `body` on every write."),
        any("responseExportValues")
            .write_only()
            .unwired()
            .doc("The dotted paths of the response that `output` holds, as a list or by name. `*`, the default, is all of it."),
        flag("schemaValidationEnabled").write_only().unwired().doc("Has no effect: Azure checks the body."),
        any("output").output().volatile().unwired().doc("What Azure reports, less what `sensitiveBody` gives."),
    ],
    rules: vec![Rule {
        at: "parentId",
        message: "must be the ID of something that can hold this type",
        holds: |own| match (own.text("parentId"), own.text("type")) {
            (Some(parent), Some(kind)) => join(parent, kind, "name").is_some(),
            _ => true,
        },
    }],
}
});

pub fn declare() -> ResourceType {
    ResourceType {
        token: TOKEN,
        terraform: &["azapi_resource"],
        cloud: Some(Cloud::Azure),
        doc: "Any ARM resource in the connection's subscription, by its type, API version and request body.",
        schema: SCHEMA.clone(),
        naming: Some(Naming { property: "name", max_length: 24, lower_case: true, punctuation: "" }),
        tagged: false,
        timeout: Duration::from_secs(30 * 60),
        addressing: Arc::new(ByType),
        review: None,
    }
}

fn type_of(versioned: &Value) -> Option<String> {
    Some(versioned.as_str()?.split_once('@')?.0.to_lowercase())
}

/// The ID of a resource of type `versioned`: a group, a child of its parent, or one that starts a provider's path.
fn join(parent: &str, versioned: &str, name: &str) -> Option<String> {
    let kind = versioned.split_once('@')?.0;
    let (above, last) = kind.rsplit_once('/')?;
    let collection = match above.contains('/') {
        _ if kind.eq_ignore_ascii_case(GROUP_TYPE) => id::group(parent).is_none().then(|| "resourceGroups".to_owned()),
        true => id::kind(parent).filter(|own| own.eq_ignore_ascii_case(above)).map(|_| last.to_owned()),
        false => Some(format!("providers/{kind}")),
    }?;
    Some(format!("{parent}/{collection}/{name}")).filter(|joined| id::is_name(name) && id::is_id(joined))
}

fn parent_of(id: &str) -> &str {
    let parent = id::parent(id);
    if id::name(id::collection(parent)).eq_ignore_ascii_case("providers") { id::parent(parent) } else { parent }
}

struct ByType;

impl Addressing for ByType {
    fn id(&self, _scope: &Scope, inputs: &Value) -> Option<String> {
        join(inputs.get("parentId").as_str()?, inputs.get("type").as_str()?, inputs.get("name").as_str()?)
    }

    fn import(&self, scope: &Scope, given: &str) -> Result<String, String> {
        let id = given.trim().split('?').next().filter(|id| id::is_id(id) && id::segment(id, 2).is_some());
        within(scope, id.ok_or("must be an Azure resource ID, with or without `?api-version=`")?.to_owned())
    }

    fn lane(&self, id: Option<&str>, _inputs: &Value) -> Option<String> {
        id.and_then(id::top_level).map(str::to_lowercase)
    }
}

pub struct GenericDriver(pub Arm);

fn version(inputs: &Json) -> Result<&str, CloudError> {
    let version = text_at(inputs, "type").and_then(|kind| kind.split_once('@')).map(|(_, version)| version);
    version
        .ok_or_else(|| CloudError::permanent("ApiVersionRequired", "it can be read only with a `type` and API version"))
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
        let mut apart = inputs["body"].clone();
        withhold(&mut apart, &inputs["sensitiveBody"]);
        if apart != inputs["body"] {
            let message = "`body` and `sensitiveBody` give the same member; lists are not merged, so give it in one";
            return Err(CloudError::permanent("InvalidBody", message));
        }
        withhold(&mut body, &secret_places);
        changed.iter().filter(|path| path.root() == Some("body")).for_each(|path| forget(&mut body, &path[1..]));
        for part in ["body", "sensitiveBody"] {
            match &inputs[part] {
                Json::Null => {}
                members @ Json::Object(_) => merge(&mut body, members),
                _ => {
                    return Err(CloudError::permanent(
                        "InvalidBody",
                        format!("`{part}` must be an object, not text or a list"),
                    ));
                }
            }
        }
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
        let is_local = |path: &Path| matches!(path.root(), Some("responseExportValues" | "schemaValidationEnabled"));
        if !changed.is_empty() && changed.iter().all(is_local) {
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

    async fn contents(&self, _target: &Target, live: &Live) -> Result<Vec<String>, CloudError> {
        let is_group = id::group(&live.id) == Some(&live.id);
        if is_group { resource_group::contents(&self.0, &live.id).await } else { Ok(Vec::new()) }
    }
}

/// The live body, with the IDs that Azure has put in another letter case spelt as `declared` spells them.
fn respelt(live: &Json, declared: &Json) -> Option<Json> {
    match (live, declared) {
        (Json::Null, _) | (_, Json::Null) => None,
        (Json::Object(live), Json::Object(declared)) => {
            let mut all = live.clone();
            all.extend(declared.iter().filter_map(|(key, own)| Some((key.clone(), respelt(live.get(key)?, own)?))));
            Some(all.into())
        }
        (Json::Array(live), Json::Array(declared)) if live.len() == declared.len() => Some(
            live.iter().zip(declared).map(|(live, own)| respelt(live, own).unwrap_or_else(|| live.clone())).collect(),
        ),
        (Json::String(live), Json::String(own)) if id::is_id(own) && live.eq_ignore_ascii_case(own) => {
            Some(declared.clone())
        }
        _ => Some(live.clone()),
    }
}

/// Objects merge; anything else is replaced.
fn merge(body: &mut Json, given: &Json) {
    match (body, given) {
        (Json::Object(body), Json::Object(given)) => {
            given.iter().for_each(|(key, member)| merge(body.entry(key).or_insert(Json::Null), member));
        }
        (body, given) => *body = given.clone(),
    }
}

/// Takes out the member at `path`, so that only the document can put it back. Lists are replaced whole anyway.
fn forget(body: &mut Json, path: &[Segment]) {
    match (path, body.as_object_mut()) {
        ([Segment::Key(key)], Some(members)) => drop(members.remove(key)),
        ([Segment::Key(key), rest @ ..], Some(members)) => {
            members.get_mut(key).into_iter().for_each(|inner| forget(inner, rest))
        }
        _ => {}
    }
}

/// The members that `sensitiveBody` gives or ever gave, without their values. It is kept as the memo, so that a secret
/// that leaves the document is removed, and is not shown meanwhile.
fn secret_places(target: &Target, inputs: &Json) -> Json {
    fn outline(secret: &Json) -> Json {
        let members = |members: &Object| members.iter().map(|(key, member)| (key.clone(), outline(member))).collect();
        secret.as_object().map_or(Json::Bool(true), members)
    }
    let mut places = target.memo.clone();
    if inputs["sensitiveBody"].is_object() {
        merge(&mut places, &outline(&inputs["sensitiveBody"]));
    }
    places
}

/// Takes out whatever lies where `secret` has a value.
fn withhold(body: &mut Json, secret: &Json) {
    let (Some(members), Some(secret)) = (body.as_object_mut(), secret.as_object()) else { return };
    members.retain(|key, member| match secret.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)) {
        Some((_, inner)) => {
            withhold(member, inner);
            inner.is_object() && member.is_object()
        }
        None => true,
    });
}

fn exported(body: &Json, wanted: &Json) -> Json {
    let value = |path: &Json| path.as_str().map_or(Json::Null, |path| at(body, path).clone());
    match wanted {
        Json::Object(named) => named.iter().map(|(name, path)| (name.clone(), value(path))).collect::<Object>().into(),
        Json::Array(paths) if !paths.contains(&json!("*")) => {
            let mut output = json!({});
            for path in paths {
                wire::put(&mut output, path.as_str().unwrap_or_default(), value(path));
            }
            output
        }
        _ => body.clone(),
    }
}
