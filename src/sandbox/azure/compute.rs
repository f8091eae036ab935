//! Microsoft.Compute scale sets.

use serde_json::{Value, json};
use uuid::Uuid;

use super::kinds::{Draft, GENERIC, Kind, Part, Progress};
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::tree;

pub const SCALE_SETS: &str = "Microsoft.Compute/virtualMachineScaleSets";
pub const USER_DATA: &str = "properties.virtualMachineProfile.userData";
pub const PROFILE: &str = "properties.virtualMachineProfile";
const PASSWORD: &str = "properties.virtualMachineProfile.osProfile.adminPassword";
const CUSTOM_DATA: &str = "properties.virtualMachineProfile.osProfile.customData";
const EXTENSIONS: &str = "properties.virtualMachineProfile.extensionProfile.extensions";
pub const MAX_CAPACITY: u64 = 1000;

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

pub fn is_flexible(scale_set: &Value) -> bool {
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
