//! `alicloud:ecs:EcsLaunchTemplate`. The properties describe the latest version, so a version whose reply was lost is
//! seen at the next look, and not added again.

mod schema;

use std::collections::HashSet;

use async_trait::async_trait;
use serde_json::json;

use self::schema::{FLAT_SYSTEM_DISK, SCHEMA, VERSION};
use super::client::{Listing, Paging, Product, Region};
use super::declare::*;
use super::kind::{Api, Edit, Kind, Subject};
use super::provisioning_group::ProvisioningGroup;
use crate::clouds::wire::{at, from_wire, items_at, put, relocate, take, text_at, to_wire};
use crate::model::schema::{Block, Shape};
use crate::model::{CloudError, Json, Live, Object, Receipt, ResourceType, Scope, Value, Write};

pub const TOKEN: &str = "alicloud:ecs:EcsLaunchTemplate";

const MOST_VERSIONS: usize = 30;
/// As [`Api::moved`], for a version's data.
const MOVED_IN_VERSION: &[(&str, &str)] = &[
    ("DataDisks.DataDisk", "DataDisk"),
    ("NetworkInterfaces.NetworkInterface", "NetworkInterface"),
    ("SecurityGroupIds.SecurityGroupId", "SecurityGroupIds"),
    ("Tags.InstanceTag", "Tag"),
];
const VERSIONS: Listing = Listing {
    product: Product::Ecs,
    action: "DescribeLaunchTemplateVersions",
    items: "LaunchTemplateVersionSets.LaunchTemplateVersionSet",
    paging: Paging::Numbered(50),
};

pub fn declaration() -> ResourceType {
    ResourceType {
        terraform: &["alicloud_ecs_launch_template", "alicloud_launch_template"],
        doc: "A recipe for instances. An edit adds a version, and the default version moves only when told to.",
        naming: named_by("launchTemplateName"),
        ..resource_type(TOKEN, &SCHEMA, PickedId { claim: unique_name, ..PickedId::starting(&["lt-"]) })
    }
}

fn unique_name(scope: &Scope, inputs: &Value) -> Option<String> {
    let region = inputs.get("region").as_str().unwrap_or(&scope.home);
    Some(format!("launch-template:{region}:{}", inputs.get("launchTemplateName").as_str()?))
}

pub struct LaunchTemplate;

#[async_trait]
impl Kind for LaunchTemplate {
    fn api(&self) -> &'static Api {
        &Api {
            noun: "LaunchTemplate",
            listing: Listing {
                product: Product::Ecs,
                action: "DescribeLaunchTemplates",
                items: "LaunchTemplateSets.LaunchTemplateSet",
                paging: Paging::Numbered(50),
            },
            by_id: |id| json!({"LaunchTemplateId": [id]}),
            tags: ("templateTags", "TemplateTag"),
            tag_type: Some("launchtemplate"),
            takes_client_token: false,
            moved: &[("ResourceGroupId", "TemplateResourceGroupId")],
        }
    }

    fn schema(&self) -> &'static Block {
        &SCHEMA
    }

    fn by_name(&self, inputs: &Object) -> Option<(&'static str, String)> {
        Some(("LaunchTemplateName", inputs.get("launchTemplateName")?.as_str()?.to_owned()))
    }

    async fn complete(&self, region: &Region, inputs: &Object, live: &mut Live) -> Result<(), CloudError> {
        let mut versions = region.list(&VERSIONS, json!({"LaunchTemplateId": live.id, "DetailFlag": true})).await?;
        versions.sort_by_key(|version| version["VersionNumber"].as_i64());
        live.raw["Versions"] = versions.iter().map(|version| version["VersionNumber"].clone()).collect();
        live.properties.extend(read_version(versions.pop().unwrap_or_default(), inputs));
        if follows_latest(inputs) {
            let follows = live.raw["DefaultVersionNumber"] == live.raw["LatestVersionNumber"];
            live.properties.insert("updateDefaultVersionNumber".to_owned(), follows.into());
        }
        Ok(())
    }

    fn creation(&self, inputs: &Object) -> Json {
        let mut request = to_wire(&SCHEMA, inputs);
        take(&mut request, "DefaultVersionNumber");
        request
    }

    fn modify(&self, edit: &Edit<'_>) -> Vec<Write> {
        let (subject, raw) = (&edit.subject, &edit.live.raw);
        let mut writes = Vec::new();
        if VERSION.properties.iter().any(|property| edit.changes.touch(property.name)) {
            if items_at(raw, "Versions").len() >= MOST_VERSIONS {
                writes.push(Write::new("prune", drop_oldest_version(subject.clone(), raw.clone())));
            }
            writes.push(subject.write("CreateLaunchTemplateVersion", to_wire(&VERSION, edit.inputs)));
        }
        // Writes are listed afresh after each is done, so by its turn this one names the version just added.
        let default = match follows_latest(edit.inputs) {
            true => raw.get("LatestVersionNumber"),
            false => edit.inputs.get("defaultVersionNumber"),
        };
        if let Some(default) = default.filter(|default| **default != raw["DefaultVersionNumber"]) {
            writes.push(subject.write("ModifyLaunchTemplateDefaultVersion", json!({"DefaultVersionNumber": default})));
        }
        writes
    }
}

fn follows_latest(inputs: &Object) -> bool {
    inputs.get("updateDefaultVersionNumber").is_some_and(|follows| follows == true)
}

fn read_version(mut version: Json, inputs: &Object) -> Object {
    let mut data = take(&mut version, "LaunchTemplateData");
    put(&mut data, "VersionDescription", take(&mut version, "VersionDescription"));
    relocate(&mut data, MOVED_IN_VERSION);
    // The service's own answers spell these members with a dot.
    for (name, value) in data.as_object().cloned().unwrap_or_default() {
        if name.starts_with("SystemDisk.") {
            put(&mut data, &name, value);
        }
    }
    let mut properties = from_wire(&VERSION, &data);
    drop_placeholders(&VERSION, &mut properties);
    properties.retain(|name, _| !FLAT_SYSTEM_DISK.contains(&name.as_str()) || inputs.contains_key(name));
    // The cloud may echo a lone security group in both forms, and refuses a request that has both.
    if properties.contains_key("securityGroupId") && properties.contains_key("securityGroupIds") {
        properties.remove(if inputs.contains_key("securityGroupId") { "securityGroupIds" } else { "securityGroupId" });
    }
    properties
}

/// A number that was never set comes back as 0 or -1, which the next version would be refused for.
fn drop_placeholders(block: &Block, members: &mut Object) {
    members.retain(|name, value| match (block.property(name).map(|property| &property.shape), value) {
        (Some(Shape::Integer { min, .. }), value) => value.as_i64().is_some_and(|number| number >= *min),
        (Some(Shape::Block(inner)), Json::Object(members)) => {
            drop_placeholders(inner, members);
            true
        }
        _ => true,
    });
}

/// Makes room for a version by deleting the oldest that nothing depends on.
async fn drop_oldest_version(subject: Subject, template: Json) -> Result<Receipt, CloudError> {
    let groups = subject.region.list(&ProvisioningGroup.api().listing, json!({})).await?;
    let users = groups
        .iter()
        .filter(|group| group["LaunchTemplateId"] == subject.id && ProvisioningGroup.health(group).is_some());
    let mut needed: HashSet<i64> =
        users.filter_map(|group| text_at(group, "LaunchTemplateVersion")?.parse().ok()).collect();
    needed
        .extend(["DefaultVersionNumber", "LatestVersionNumber"].iter().filter_map(|name| at(&template, name).as_i64()));

    let mut versions = items_at(&template, "Versions").iter().filter_map(Json::as_i64);
    let Some(oldest) = versions.find(|version| !needed.contains(version)) else {
        return Err(CloudError::permanent("LaunchTemplateFull", format!("all {MOST_VERSIONS} versions are in use")));
    };
    subject.call("DeleteLaunchTemplateVersion", json!({"DeleteVersion": [oldest]})).await?;
    let warning = format!("version {oldest} of {} was deleted: a launch template holds {MOST_VERSIONS}", subject.id);
    Ok(Receipt { warnings: vec![warning], ..Receipt::default() })
}
