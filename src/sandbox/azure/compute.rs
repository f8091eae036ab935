//! Microsoft.Compute: scale sets, and the machines in them.

use serde_json::{Value, json};
use uuid::Uuid;

use super::address::Address;
use super::fabric;
use super::kinds::{Draft, GENERIC, Kind, Part, Progress};
use super::records::STATE;
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

pub const SCALE_SETS: &str = "Microsoft.Compute/virtualMachineScaleSets";
pub const USER_DATA: &str = "properties.virtualMachineProfile.userData";
const MACHINES: &str = "Microsoft.Compute/virtualMachines";
const MEMBERS: &str = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines";
const PROFILE: &str = "properties.virtualMachineProfile";
const PASSWORD: &str = "properties.virtualMachineProfile.osProfile.adminPassword";
const CUSTOM_DATA: &str = "properties.virtualMachineProfile.osProfile.customData";
const EXTENSIONS: &str = "properties.virtualMachineProfile.extensionProfile.extensions";
const MAX_CAPACITY: u64 = 1000;

pub const SCALE_SET: Kind = Kind {
    name: SCALE_SETS,
    create: Progress::StatusUrl,
    update: Progress::StatusUrl,
    delete: Progress::BothUrls,
    required: &["location"],
    fixed: &[
        "properties.orchestrationMode",
        "properties.platformFaultDomainCount",
        "properties.virtualMachineProfile.priority",
        "properties.virtualMachineProfile.evictionPolicy",
        "properties.virtualMachineProfile.osProfile.adminUsername",
        "properties.virtualMachineProfile.osProfile.computerNamePrefix",
        "properties.virtualMachineProfile.storageProfile.osDisk.managedDisk.storageAccountType",
    ],
    kept: &[PROFILE, "sku", "sku.capacity", PASSWORD, CUSTOM_DATA, USER_DATA, EXTENSIONS],
    computed: &["properties.uniqueId", "properties.timeCreated"],
    withheld: &[
        PASSWORD,
        CUSTOM_DATA,
        USER_DATA,
        "properties.virtualMachineProfile.extensionProfile.extensions.properties.protectedSettings",
        "properties.virtualMachineProfile.osProfile.windowsConfiguration.additionalUnattendContent.content",
    ],
    parts: &[Part::embedded(EXTENSIONS)],
    has_etag: true,
    admit,
    ..GENERIC
};

fn admit(Draft { old, body, .. }: &mut Draft) -> Result<()> {
    let capacity = tree::get(body, "sku.capacity");
    if !capacity.is_null() && capacity.as_u64().is_none_or(|capacity| capacity > MAX_CAPACITY) {
        refuse!(400, "InvalidParameter", "The value of parameter sku.capacity must be between 0 and {MAX_CAPACITY}.");
    }
    if let Some(zone) = tree::items(old, "zones").iter().find(|zone| !tree::items(body, "zones").contains(zone)) {
        refuse!(409, "PropertyChangeNotAllowed", "Zone {zone} cannot be removed from a scale set.");
    }
    let single = "properties.singlePlacementGroup";
    if *tree::get(old, single) == false && *tree::get(body, single) == true {
        refuse!(409, "PropertyChangeNotAllowed", "Property 'singlePlacementGroup' cannot go from false to true.");
    }
    let flexible = is_flexible(body);
    if flexible {
        check_flexible(body)?;
    }

    if *tree::get(body, "properties.additionalCapabilities") == json!({}) {
        tree::remove(body, "properties.additionalCapabilities");
    }
    let defaults = json!({
        "orchestrationMode": "Uniform",
        "singlePlacementGroup": !flexible,
        "uniqueId": Uuid::new_v4(),
        "timeCreated": chrono::Utc::now(),
    });
    tree::fill(tree::slot(body, "properties"), defaults);
    tree::each(body, PROFILE, &mut fill_profile);
    Ok(())
}

fn is_flexible(scale_set: &Value) -> bool {
    tree::text(scale_set, "properties.orchestrationMode").eq_ignore_ascii_case("Flexible")
}

fn check_flexible(body: &Value) -> Result<()> {
    if tree::get(body, "properties.platformFaultDomainCount").is_null() {
        refuse!(400, "InvalidParameter", "Required parameter 'platformFaultDomainCount' is missing (null).");
    }
    let network = &tree::get(body, PROFILE)["networkProfile"];
    if !tree::items(network, "networkInterfaceConfigurations").is_empty() && network["networkApiVersion"].is_null() {
        refuse!(400, "InvalidParameter", "Required parameter 'networkProfile.networkApiVersion' is missing (null).");
    }
    if tree::text(body, "identity.type").contains("SystemAssigned")
        || *tree::get(body, "properties.overprovision") == true
    {
        refuse!(400, "InvalidParameter", "A Flexible scale set has no system-assigned identity or overprovisioning.");
    }
    Ok(())
}

fn fill_profile(profile: &mut Value) {
    let windows = tree::get(profile, "osProfile.windowsConfiguration").is_object();
    let os = json!({ "secrets": [], "allowExtensionOperations": true, "requireGuestProvisionSignal": true });
    tree::fill_each(profile, "osProfile", os);
    tree::fill_each(profile, "osProfile.linuxConfiguration", json!({ "provisionVMAgent": true }));
    let updates = json!({ "provisionVMAgent": true, "enableAutomaticUpdates": true });
    tree::fill_each(profile, "osProfile.windowsConfiguration", updates);
    let disk = json!({ "diskSizeGB": if windows { 127 } else { 30 }, "deleteOption": "Delete" });
    tree::fill_each(profile, "storageProfile.osDisk", disk);
    let card =
        json!({ "disableTcpStateTracking": false, "dnsSettings": { "dnsServers": [] }, "deleteOption": "Delete" });
    tree::fill_each(profile, "networkProfile.networkInterfaceConfigurations.properties", card);
}

/// Compute's subscription-wide lists spell group names in capitals, in every ID.
pub fn upper_case_groups(body: &mut Value) {
    tree::each_string(body, "", &mut |key, id| {
        if key == "id" && id.starts_with("/subscriptions/") {
            let start: usize = id.split('/').take(4).map(|segment| segment.len() + 1).sum();
            let length = id.split('/').nth(4).map_or(0, str::len);
            if let Some(group) = id.get_mut(start..start + length) {
                group.make_ascii_uppercase();
            }
        }
    });
}

/// The machines that a list call asks for, if it asks for a scale set's. They follow from its capacity.
pub fn members(call: &Call, address: &Address) -> Result<Option<impl Iterator<Item = Value> + use<>>> {
    let (scale_set, nested) = match call.request.parameter("$filter") {
        _ if address.is(MEMBERS) => (&*address.parent, true),
        Some(filter) if address.is(MACHINES) => match filter.split_once(" eq ") {
            Some((field, id)) if field.trim_matches([' ', '\'']).eq_ignore_ascii_case("virtualMachineScaleSet/id") => {
                (id.trim_matches([' ', '\'']), false)
            }
            _ => {
                refuse!(400, "InvalidParameter", "The only filter allowed is 'virtualMachineScaleSet/id' eq '{{id}}'.")
            }
        },
        _ => return Ok(None),
    };
    let found = call.store.body(scale_set).or_else(|| fabric::backing_scale_set(call.store, scale_set));
    let Some(scale_set) = found else { return Ok(None) };
    let with_status =
        call.request.parameter("$expand").is_some_and(|expand| expand.eq_ignore_ascii_case("instanceView"));
    if nested && with_status && is_flexible(&scale_set) {
        refuse!(400, "BadRequest", "A Flexible scale set has no instance view. List its virtual machines instead.");
    }
    let capacity = tree::get(&scale_set, "sku.capacity").as_u64().unwrap_or(0).min(MAX_CAPACITY) as usize;
    Ok(Some((0..capacity).map(move |number| machine(&scale_set, number, nested, with_status))))
}

fn machine(scale_set: &Value, number: usize, nested: bool, with_status: bool) -> Value {
    let (owner, state) = (tree::text(scale_set, "id"), tree::text(scale_set, STATE));
    let name = format!("{}_{number:08x}", tree::text(scale_set, "name"));
    let group = owner.split("/providers/").next().unwrap_or_default();
    let size = match tree::items(scale_set, "properties.skuProfile.vmSizes") {
        [] => tree::text(scale_set, "sku.name"),
        mix => tree::text(&mix[number % mix.len()], "name"),
    };
    let prefix = tree::text(tree::get(scale_set, PROFILE), "osProfile.computerNamePrefix");
    let mut machine = json!({
        "id": format!("{group}/providers/{MACHINES}/{name}"),
        "name": name,
        "type": MACHINES,
        "location": scale_set["location"],
        "properties": {
            "provisioningState": state,
            "virtualMachineScaleSet": { "id": owner },
            "hardwareProfile": { "vmSize": size },
            "osProfile": { "computerName": format!("{prefix}{number:06X}") },
            "timeCreated": tree::get(scale_set, "properties.timeCreated"),
        },
    });
    if let zones @ [_, ..] = tree::items(scale_set, "zones") {
        machine["zones"] = json!([zones[number % zones.len()]]);
    }
    if nested {
        let flexible = is_flexible(scale_set);
        let instance = if flexible { name } else { number.to_string() };
        machine["id"] = format!("{owner}/virtualMachines/{instance}").into();
        machine["type"] = MEMBERS.into();
        machine["instanceId"] = instance.into();
        machine["sku"] = json!({ "name": size });
        tree::remove(&mut machine, "properties.virtualMachineScaleSet");
    }
    if with_status {
        let power = if matches!(state, "Succeeded" | "Updating") { "running" } else { "stopped" };
        let statuses = json!([
            { "code": format!("ProvisioningState/{}", state.to_lowercase()), "level": "Info" },
            { "code": format!("PowerState/{power}"), "level": "Info", "displayStatus": format!("VM {power}") },
        ]);
        tree::set(&mut machine, "properties.instanceView.statuses", statuses);
    }
    machine
}
