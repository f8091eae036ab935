//! The machines of a Flexible set, which are ordinary ones and are listed with their group.

use super::VERSION;
use crate::clouds::azure::arm::{Arm, Call};
use crate::clouds::azure::id;
use crate::clouds::wire::{items_at, text_at};
use crate::model::{CloudError, Instance, Json, Purpose};

pub async fn machines(arm: &Arm, set: &str) -> Result<Vec<Instance>, CloudError> {
    let path = format!("{}/providers/Microsoft.Compute/virtualMachines", id::group(set).unwrap_or(set));
    let filter = format!("'virtualMachineScaleSet/id' eq '{set}'");
    let call = Call::get(&path, VERSION).query("$filter", filter).query("$expand", "instanceView");
    let is_member = |machine: &&Json| {
        text_at(machine, "properties.virtualMachineScaleSet.id").is_some_and(|own| own.eq_ignore_ascii_case(set))
    };
    Ok(arm.list(&call, Purpose::Request).await?.iter().filter(is_member).map(instance).collect())
}

fn instance(machine: &Json) -> Instance {
    let text = |path| text_at(machine, path).map(str::to_owned);
    let statuses = items_at(machine, "properties.instanceView.statuses").iter();
    let power = statuses.filter_map(|status| text_at(status, "code")).find_map(|code| code.strip_prefix("PowerState/"));
    let provisioning = text("properties.provisioningState").unwrap_or_default();
    Instance {
        id: text("id").unwrap_or_default(),
        name: text("name").unwrap_or_default(),
        state: power.filter(|_| provisioning == "Succeeded").map_or(provisioning, str::to_owned),
        size: text("properties.hardwareProfile.vmSize"),
        zone: items_at(machine, "zones").first().and_then(Json::as_str).map(str::to_owned),
        spot: Some(text_at(machine, "properties.priority") == Some("Spot")),
        node_type: None,
    }
}
