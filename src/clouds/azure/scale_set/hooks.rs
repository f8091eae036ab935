//! What a scale set's declarations cannot say.

use async_trait::async_trait;
use serde_json::json;

use super::machines::machines;
use super::{MIX, PROFILE};
use crate::clouds::azure::arm::Arm;
use crate::clouds::azure::contents::Container;
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::id;
use crate::clouds::azure::kind::Hooks;
use crate::clouds::wire::{at, items_at, items_mut, put, take, text_at};
use crate::model::{Capacity, CloudError, Health, Instance, Json, Live, Path, Target, Write};

/// A property, its path in the body, and the value there that switches it off.
type Switch = (&'static str, &'static str, fn() -> Json);

/// Azure keeps whatever a write leaves out, so each of these, once removed, is sent as switched off.
const OFF: [Switch; 8] = [
    ("identity", "identity", || json!({ "type": "None" })),
    ("automaticInstanceRepair", "properties.automaticRepairsPolicy", || json!({ "enabled": false })),
    (
        "priorityMix",
        "properties.priorityMixPolicy",
        || json!({ "baseRegularPriorityCount": 0, "regularPriorityPercentageAboveBase": 0 }),
    ),
    (
        "bootDiagnostics",
        "properties.virtualMachineProfile.diagnosticsProfile.bootDiagnostics",
        || json!({ "enabled": false }),
    ),
    (
        "terminationNotification",
        "properties.virtualMachineProfile.scheduledEventsProfile.terminateNotificationProfile",
        || json!({ "enable": false }),
    ),
    ("encryptionAtHostEnabled", "properties.virtualMachineProfile.securityProfile.encryptionAtHost", || json!(false)),
    ("licenseType", "properties.virtualMachineProfile.licenseType", || json!("None")),
    ("userDataBase64", "properties.virtualMachineProfile.userData", || json!("")),
];

pub struct ScaleSet;

#[async_trait]
impl Hooks for ScaleSet {
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        if edit.live.is_none() {
            put(body, "properties.orchestrationMode", "Flexible");
        }
        let mut profile = take(body, PROFILE);
        if let Some(sku) = sku(edit) {
            put(body, "sku", sku);
            finish_machine(edit, &mut profile);
            put(body, PROFILE, profile);
        } else {
            take(body, "sku");
        }
        for (property, path, off) in OFF {
            if edit.changes.touch(property) && edit.input(property).is_null() {
                put(body, path, off());
            }
        }
    }

    fn read(&self, target: &Target, live: &mut Live) {
        let (declared, body, read) = (Json::from(target.inputs()), &live.raw, &mut live.properties);
        let profile = at(body, PROFILE);

        // What is switched off is as good as absent, unless the document speaks of it.
        for (property, path, off) in OFF {
            if declared[property].is_null() && holds(at(body, path), &off()) {
                read.remove(property);
            }
        }
        if text_at(body, "identity.type").is_none_or(|kind| kind.eq_ignore_ascii_case("None")) {
            read.remove("identity");
        }
        if at(profile, "diagnosticsProfile.bootDiagnostics.enabled") == true {
            read.entry("bootDiagnostics").or_insert_with(|| json!({}));
        } else {
            read.remove("bootDiagnostics");
        }
        if text_at(body, "properties.upgradePolicy.mode").is_none_or(|mode| mode.eq_ignore_ascii_case("Manual")) {
            read.remove("rollingUpgradePolicy");
        }
        // Two spellings share a place in the body, and only one of each pair is reported.
        if let Some(os) = read.get_mut("osProfile") {
            let is_windows = at(profile, "osProfile.windowsConfiguration").is_object()
                || at(profile, "storageProfile.osDisk.osType") == "Windows";
            take(os, if is_windows { "linuxConfiguration" } else { "windowsConfiguration" });
        }
        if let Some(sizes) = read.get_mut("skuProfile") {
            take(
                sizes,
                if items_at(&declared, "skuProfile.vmSizes").is_empty() { "vmSizes" } else { "virtualMachineSizes" },
            );
        }
        let interfaces = read.get_mut("networkInterfaces").into_iter().flat_map(|all| items_mut(all, ""));
        for interface in interfaces.filter_map(Json::as_object_mut) {
            interface.retain(|name, value| !(name.starts_with("auxiliary") && value == "None"));
        }

        // Azure counts a machine in `capacity` when it is asked for; only success says that all were delivered.
        let count = |count: &Json| count.as_u64().and_then(|count| u32::try_from(count).ok());
        let actual = count(at(body, "sku.capacity")).filter(|_| live.health == Health::Ready);
        live.capacity =
            actual.map(|actual| Capacity { desired: count(&declared["instances"]).unwrap_or(actual), actual });
    }

    fn update(&self, edit: &Edit<'_>) -> Result<Vec<Write>, CloudError> {
        if text_at(edit.before(), "properties.orchestrationMode")
            .is_some_and(|mode| mode.eq_ignore_ascii_case("Uniform"))
        {
            return Err(CloudError::permanent("NotFlexible", "the scale set is in Uniform orchestration mode"));
        }
        let scales = edit.changes.touch("instances") && edit.changes_only(&["instances", "tags"]);
        let Some(sku) = sku(edit).filter(|_| scales) else { return Ok(vec![edit.lightest()]) };
        Ok(vec![edit.patch(json!({ "sku": sku, "tags": edit.tags() }))])
    }

    /// A set with no size makes no machines, so any that it holds are someone else's.
    async fn contents(&self, arm: &Arm, set: Container<'_>) -> Result<Vec<String>, CloudError> {
        if text_at(set.body, "sku.name").is_some() {
            return Ok(Vec::new());
        }
        Ok(machines(arm, set.id).await?.into_iter().map(|machine| machine.id).collect())
    }

    async fn instances(&self, arm: &Arm, set: &str) -> Result<Option<Vec<Instance>>, CloudError> {
        machines(arm, set).await.map(Some)
    }
}

/// The count is sent only when it is the change: an autoscaler may have moved it since it was read.
fn sku(edit: &Edit<'_>) -> Option<Json> {
    let name = edit.input("skuName").as_str()?;
    let mut sku = if name.eq_ignore_ascii_case(MIX) {
        json!({ "name": MIX })
    } else {
        json!({ "name": name, "tier": "Standard" })
    };
    if edit.live.is_none() || edit.changes.touch("instances") {
        put(&mut sku, "capacity", edit.input("instances").as_u64().unwrap_or(0));
    }
    Some(sku)
}

fn finish_machine(edit: &Edit<'_>, profile: &mut Json) {
    let os = edit.input("osProfile");
    if os.is_null() {
        // An image that is already set up takes no `osProfile`, not even for a default.
        take(profile, "osProfile");
    } else if text_at(profile, "osProfile.computerNamePrefix").is_none() {
        put(profile, "osProfile.computerNamePrefix", id::name(edit.id));
    }
    if at(profile, "storageProfile.osDisk").is_object() {
        put(profile, "storageProfile.osDisk.createOption", "FromImage");
        if !os.is_null() {
            let system = if os["windowsConfiguration"].is_null() { "Linux" } else { "Windows" };
            put(profile, "storageProfile.osDisk.osType", system);
        }
    }
    if at(profile, "storageProfile.osDisk.diskSizeGB") == 0 {
        take(profile, "storageProfile.osDisk.diskSizeGB");
    }
    if !edit.input("bootDiagnostics").is_null() {
        put(profile, "diagnosticsProfile.bootDiagnostics.enabled", true);
    }
    if edit.input("priority") != "Spot" {
        take(profile, "billingProfile");
    }
    if edit.live.is_some() {
        finish_update(edit, profile);
    } else if edit.input("licenseType") == "None" {
        take(profile, "licenseType");
    }
}

fn finish_update(edit: &Edit<'_>, profile: &mut Json) {
    // It cannot change, and an imported set's may not be the document's.
    take(profile, "osProfile.adminPassword");
    let custom_data = Path::default().key("osProfile").key("customData");
    if edit.input("osProfile")["customData"].is_null() && edit.changes.overlap(&custom_data) {
        put(profile, "osProfile.customData", "");
    }
    for (index, extension) in items_mut(profile, "extensionProfile.extensions").iter_mut().enumerate() {
        for settings in ["settings", "protectedSettings"] {
            let path = format!("properties.{settings}");
            let place = Path::default().key("extensions").index(index).key(settings);
            if at(extension, &path).is_null() && edit.changes.0.contains(&place) {
                put(extension, &path, json!({}));
            }
        }
    }
}

/// Whether `value` is `part`, or an object with at least its members.
fn holds(value: &Json, part: &Json) -> bool {
    part.as_object().map_or(value == part, |members| members.iter().all(|(key, member)| at(value, key) == member))
}
