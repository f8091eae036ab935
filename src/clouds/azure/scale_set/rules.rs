//! The rules that span a scale set's top-level properties.

use itertools::Itertools;

use super::MIX;
use super::network::{OLDEST_API, has_one_primary};
use super::os_profile::{LONGEST_LINUX_PREFIX, LONGEST_WINDOWS_PREFIX, is_name_prefix};
use crate::clouds::azure::properties::given;
use crate::model::{Rule, View};

const LINUX: &str = "osProfile.linuxConfiguration";
const WINDOWS: &str = "osProfile.windowsConfiguration";
const NEEDS_HEALTH: &str = "needs an ApplicationHealthLinux or ApplicationHealthWindows extension";

/// What says nothing unless the set makes machines, and has no default.
const OF_MACHINES: &[&str] = &[
    "osProfile",
    "osDisk",
    "dataDisks",
    "networkInterfaces",
    "extensions",
    "sourceImageId",
    "sourceImageReference",
    "bootDiagnostics",
    "terminationNotification",
    "userDataBase64",
    "evictionPolicy",
    "capacityReservationGroupId",
];

fn rule(at: &'static str, message: &'static str, holds: fn(View<'_>) -> bool) -> Rule {
    Rule { at, message, holds }
}

pub fn all() -> impl Iterator<Item = Rule> {
    [sizes(), spot(), upgrades(), placement(), machines()].into_iter().flatten()
}

fn sizes() -> Vec<Rule> {
    vec![
        rule("skuName", "is required once machines are described; without it the set is only a container", |set| {
            set.has("skuName") || !describes_machines(set)
        }),
        rule("skuProfile", "is required when `skuName` is Mix", |set| !set.is("skuName", MIX) || set.has("skuProfile")),
        rule("skuName", "must be Mix with a `skuProfile`", |set| !set.has("skuProfile") || set.is("skuName", MIX)),
    ]
}

fn describes_machines(set: View<'_>) -> bool {
    let usual = [("licenseType", "None"), ("networkApiVersion", OLDEST_API), ("extensionsTimeBudget", "PT1H30M")];
    given(set, OF_MACHINES) > 0
        || set.integer("instances").is_some_and(|count| count > 0)
        || set.on("encryptionAtHostEnabled")
        || !set.on("extensionOperationsEnabled")
        || usual.iter().any(|(property, value)| set.has(property) && !set.is(property, value))
}

fn spot() -> Vec<Rule> {
    vec![
        rule("evictionPolicy", "is required when `priority` is Spot", |set| !is_spot(set) || set.has("evictionPolicy")),
        rule("evictionPolicy", "needs `priority` Spot", |set| is_spot(set) || !set.has("evictionPolicy")),
        rule("priorityMix", "needs `priority` Spot", |set| is_spot(set) || !set.has("priorityMix")),
        rule("maxBidPrice", "needs `priority` Spot", |set| is_spot(set) || bid(set) <= 0.0),
        rule("maxBidPrice", "must be -1, or at least 0.00001", |set| bid(set) == -1.0 || bid(set) >= 0.00001),
    ]
}

fn is_spot(set: View<'_>) -> bool {
    set.is("priority", "Spot")
}

fn bid(set: View<'_>) -> f64 {
    set.number("maxBidPrice").unwrap_or(-1.0)
}

fn upgrades() -> Vec<Rule> {
    vec![
        rule("rollingUpgradePolicy", "is required when `upgradeMode` is Rolling", |set| {
            !set.is("upgradeMode", "Rolling") || set.has("rollingUpgradePolicy")
        }),
        rule("rollingUpgradePolicy", "cannot be given when `upgradeMode` is Manual", |set| {
            !set.is("upgradeMode", "Manual") || !set.has("rollingUpgradePolicy")
        }),
        rule("rollingUpgradePolicy.crossZoneUpgradesEnabled", "needs `zones`", |set| {
            !set.on("rollingUpgradePolicy.crossZoneUpgradesEnabled") || set.has("zones")
        }),
        rule("upgradeMode", NEEDS_HEALTH, |set| !set.is("upgradeMode", "Rolling") || reports_health(set)),
        rule("automaticInstanceRepair", NEEDS_HEALTH, |set| {
            !set.on("automaticInstanceRepair.enabled") || reports_health(set)
        }),
        rule("osProfile.linuxConfiguration.patchMode", NEEDS_HEALTH, |set| may_be_patched(set, LINUX)),
        rule("osProfile.windowsConfiguration.patchMode", NEEDS_HEALTH, |set| may_be_patched(set, WINDOWS)),
        rule(
            "osProfile.windowsConfiguration.hotpatchingEnabled",
            "must be true with a hotpatch image, such as 2022-datacenter-azure-edition-core, and only with one",
            |set| {
                let sku = set.text("sourceImageReference.sku").filter(|_| set.has(WINDOWS));
                sku.is_none_or(|sku| is_hotpatch_image(sku) == set.get(WINDOWS).on("hotpatchingEnabled"))
            },
        ),
    ]
}

fn reports_health(set: View<'_>) -> bool {
    set.items("extensions")
        .any(|own| own.is("type", "ApplicationHealthLinux") || own.is("type", "ApplicationHealthWindows"))
}

fn may_be_patched(set: View<'_>, system: &str) -> bool {
    !set.get(system).is("patchMode", "AutomaticByPlatform") || reports_health(set)
}

/// Of Windows Server 2022's Azure edition only some images are; of 2025's, all.
fn is_hotpatch_image(sku: &str) -> bool {
    let sku = sku.to_ascii_lowercase();
    let starts = [
        "2022-datacenter-azure-edition-core",
        "2022-datacenter-azure-edition-hotpatch",
        "2025-datacenter-azure-edition",
    ];
    starts.iter().any(|start| sku.starts_with(start))
}

fn placement() -> Vec<Rule> {
    vec![
        rule("zoneBalance", "needs `zones`", |set| !set.on("zoneBalance") || set.has("zones")),
        rule(
            "capacityReservationGroupId",
            "cannot go with `proximityPlacementGroupId` or `singlePlacementGroup`",
            |set| {
                let is_confined = || set.has("proximityPlacementGroupId") || set.on("singlePlacementGroup");
                !(set.has("capacityReservationGroupId") && is_confined())
            },
        ),
    ]
}

fn machines() -> Vec<Rule> {
    vec![
        rule("sourceImageId", "cannot go with `sourceImageReference`", |set| {
            given(set, &["sourceImageId", "sourceImageReference"]) < 2
        }),
        rule("extensionOperationsEnabled", "must be false when `provisionVmAgent` is", |set| {
            let lacks_agent = |system| set.has(system) && !set.get(system).on("provisionVmAgent");
            !(set.on("extensionOperationsEnabled") && (lacks_agent(LINUX) || lacks_agent(WINDOWS)))
        }),
        rule(
            "osProfile.linuxConfiguration.computerNamePrefix",
            "is required, since the set's name is longer than 58 characters or holds `_`",
            |set| !lacks_prefix(set, LINUX) || set.text("name").is_none_or(|name| fits(name, LONGEST_LINUX_PREFIX)),
        ),
        rule(
            "osProfile.windowsConfiguration.computerNamePrefix",
            "is required, unless the set is given a name of at most 9 letters, digits and `-`",
            |set| {
                !lacks_prefix(set, WINDOWS) || set.text("name").is_some_and(|name| fits(name, LONGEST_WINDOWS_PREFIX))
            },
        ),
        rule("dataDisks", "must each have a `lun` of their own", |set| {
            set.items("dataDisks").filter(|disk| disk.integer("lun") == Some(0)).at_most_one().is_ok()
        }),
        rule("dataDisks", "can set IOPS or bandwidth only on PremiumV2_LRS, or with `ultraSsdEnabled`", |set| {
            let sets_rate = |disk| given(disk, &["ultraSsdDiskIopsReadWrite", "ultraSsdDiskMbpsReadWrite"]) > 0;
            set.on("additionalCapabilities.ultraSsdEnabled")
                || set.items("dataDisks").all(|disk| !sets_rate(disk) || disk.is("storageAccountType", "PremiumV2_LRS"))
        }),
        rule("networkInterfaces", "must have exactly one primary, when there are several", |set| {
            has_one_primary(set, "networkInterfaces")
        }),
        rule("networkApiVersion", "must be 2022-11-01 for an interface's `auxiliaryMode`", |set| {
            !set.is("networkApiVersion", OLDEST_API)
                || !set.items("networkInterfaces").any(|own| own.has("auxiliaryMode"))
        }),
    ]
}

fn lacks_prefix(set: View<'_>, system: &str) -> bool {
    set.has(system) && !set.get(system).has("computerNamePrefix")
}

fn fits(name: &str, longest: usize) -> bool {
    name.len() <= longest && is_name_prefix(name)
}
