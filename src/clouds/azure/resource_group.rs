//! Resource groups.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};

use super::arm::{Arm, Call, RESOURCES_VERSION};
use super::kind::{ArmType, Hooks};
use super::properties::{group_name, location};
use super::{DECLARED, network, scale_set};
use crate::clouds::wire::text_at;
use crate::model::schema::*;
use crate::model::{CloudError, Json, Live, Purpose, Target};

/// What a scale set makes and deletes by itself, with an API version that reads each.
const MACHINE_PARTS: [(&str, &str); 3] = [
    ("Microsoft.Compute/virtualMachines", scale_set::VERSION),
    ("Microsoft.Compute/disks", "2024-03-02"),
    ("Microsoft.Network/networkInterfaces", network::VERSION),
];
const READS_AT_ONCE: usize = 8;

pub fn declare() -> ArmType {
    ArmType::new("azure:core:ResourceGroup", "resourceGroups/{name}", RESOURCES_VERSION)
        .terraform(&["azurerm_resource_group"])
        .doc("A resource group. It is deleted only when it is empty.")
        .named(group_name("name").doc("The group's name."), 90)
        .with([location(), text("managedBy").doc("The ID of the resource or application that manages it.")])
        .tagged()
        .timeout_minutes(90)
        .hooks(&Group)
}

struct Group;

#[async_trait]
impl Hooks for Group {
    async fn contents(&self, arm: &Arm, _target: &Target, live: &Live) -> Result<Vec<String>, CloudError> {
        contents(arm, &live.id).await
    }
}

/// The IDs of what a group holds.
pub async fn contents(arm: &Arm, group: &str) -> Result<Vec<String>, CloudError> {
    let listed = arm.list(&Call::get(&format!("{group}/resources"), RESOURCES_VERSION), Purpose::Request).await?;
    let checked = stream::iter(listed).map(|resource| still_there(arm, resource)).buffered(READS_AT_ONCE);
    Ok(checked.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
}

/// The list goes on showing a resource for a while after it is deleted, so whatever may just have been is read.
async fn still_there(arm: &Arm, listed: Json) -> Result<Option<String>, CloudError> {
    let (Some(id), kind) = (text_at(&listed, "id"), text_at(&listed, "type").unwrap_or_default()) else {
        return Ok(None);
    };
    let machine_part =
        MACHINE_PARTS.iter().find(|(own, _)| own.eq_ignore_ascii_case(kind)).map(|(_, version)| *version);
    let declared = || DECLARED.iter().find(|kind| kind.place.respell(id).is_some()).map(|kind| kind.version);
    let Some(version) = machine_part.or_else(declared) else { return Ok(Some(id.to_owned())) };
    let body = arm.read(&Call::get(id, version), Purpose::Request).await?;
    let stays = body.is_some_and(|body| text_at(&body, "properties.provisioningState") != Some("Deleting"));
    Ok(stays.then(|| id.to_owned()))
}
