//! Resource groups.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};

use super::arm::{Arm, Call, RESOURCES_VERSION};
use super::contents::Container;
use super::kind::{ArmType, Hooks};
use super::properties::{group_name, location};
use super::{network, scale_set, type_at};
use crate::clouds::wire::text_at;
use crate::model::schema::*;
use crate::model::{CloudError, Json, Purpose};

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
    async fn contents(&self, arm: &Arm, group: Container<'_>) -> Result<Vec<String>, CloudError> {
        let everything = Call::get(&format!("{}/resources", group.id), RESOURCES_VERSION);
        let listed = arm.list(&everything, Purpose::Request).await?;
        let checked = stream::iter(listed).map(|resource| still_there(arm, resource)).buffered(READS_AT_ONCE);
        Ok(checked.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }
}

/// The list goes on showing a resource for a while after it is deleted, so whatever may just have been is read.
async fn still_there(arm: &Arm, listed: Json) -> Result<Option<String>, CloudError> {
    let (Some(id), kind) = (text_at(&listed, "id"), text_at(&listed, "type").unwrap_or_default()) else {
        return Ok(None);
    };
    let machine_part =
        MACHINE_PARTS.iter().find(|(own, _)| own.eq_ignore_ascii_case(kind)).map(|(_, version)| *version);
    let declared = || type_at(id).map(|kind| kind.version);
    let Some(version) = machine_part.or_else(declared) else { return Ok(Some(id.to_owned())) };
    let body = arm.read(&Call::get(id, version), Purpose::Request).await?;
    let stays = body.is_some_and(|body| text_at(&body, "properties.provisioningState") != Some("Deleting"));
    Ok(stays.then(|| id.to_owned()))
}
