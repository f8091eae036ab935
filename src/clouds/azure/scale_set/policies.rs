//! How a scale set chooses, upgrades, repairs and warns its machines.

use serde_json::json;

use super::size;
use crate::clouds::azure::properties::{duration, each, given, lasts_minutes};
use crate::clouds::wire::at;
use crate::model::schema::*;

const MOST_SIZES: usize = 5;

const NAMED: Codec = Codec {
    to_wire: |names| each(names, |name| json!({ "name": name })),
    from_wire: |sizes| each(sizes, |size| at(&size, "name").clone()),
};

/// Documents count ranks from 1, and Azure from 0.
const FROM_ZERO: Codec = Codec {
    to_wire: |rank| rank.as_i64().map(|rank| rank - 1).into(),
    from_wire: |rank| rank.as_i64().map(|rank| rank.saturating_add(1)).into(),
};

pub fn properties() -> Vec<Property> {
    vec![
        sku_profile(),
        block(
            "priorityMix",
            [
                integer("baseRegularCount")
                    .range(0, 1000)
                    .default(0)
                    .wire("baseRegularPriorityCount")
                    .doc("How many machines are regular before any is Spot."),
                integer("regularPercentageAboveBase")
                    .range(0, 100)
                    .default(0)
                    .wire("regularPriorityPercentageAboveBase")
                    .doc("The share of the rest that is regular."),
            ],
        )
        .wire("priorityMixPolicy")
        .doc("Mixes regular machines into a Spot set."),
        choice("upgradeMode", &["Automatic", "Manual", "Rolling"])
            .default("Manual")
            .wire("upgradePolicy.mode")
            .replaces()
            .doc("How running machines take a changed model."),
        rolling_upgrade_policy(),
        block(
            "automaticInstanceRepair",
            [
                flag("enabled").required().doc("Whether unhealthy machines are repaired."),
                choice("action", &["Replace", "Restart", "Reimage"])
                    .wire("repairAction")
                    .kept()
                    .doc("The repair to make."),
                duration("gracePeriod")
                    .check(|text| lasts_minutes(text, 10, 90), "from 10 to 90 minutes")
                    .kept()
                    .doc("How long after a change a machine is left alone."),
            ],
        )
        .wire("automaticRepairsPolicy")
        .doc("Repairs the machines that the health extension reports as unhealthy."),
    ]
}

fn sku_profile() -> Property {
    block(
        "skuProfile",
        [
            choice("allocationStrategy", &["LowestPrice", "CapacityOptimized", "Prioritized"])
                .required()
                .doc("How Azure chooses among the sizes."),
            size("vmSizes").set().count(0, MOST_SIZES).codec(NAMED).doc("The sizes, in azurerm 4's spelling."),
            blocks(
                "virtualMachineSizes",
                [
                    size("name").required().doc("The size."),
                    integer("rank").range(1, 3).codec(FROM_ZERO).doc("Its priority; 1 is chosen first."),
                ],
            )
            .keyed_by("name")
            .count(0, MOST_SIZES)
            .wire("vmSizes")
            .doc("The sizes."),
        ],
    )
    .rule("", "needs exactly one of `virtualMachineSizes` and `vmSizes`", |profile| {
        given(profile, &["virtualMachineSizes", "vmSizes"]) == 1
    })
    .rule("allocationStrategy", "must be Prioritized when a size has a `rank`", |profile| {
        profile.is("allocationStrategy", "Prioritized")
            || !profile.items("virtualMachineSizes").any(|size| size.has("rank"))
    })
    .doc("The sizes of a set whose `skuName` is `Mix`.")
}

fn rolling_upgrade_policy() -> Property {
    let percent = |name, least| integer(name).required().range(least, 100);
    block(
        "rollingUpgradePolicy",
        [
            percent("maxBatchInstancePercent", 5).doc("The largest share of machines upgraded at once."),
            percent("maxUnhealthyInstancePercent", 5).doc("The share of unhealthy machines that stops an upgrade."),
            percent("maxUnhealthyUpgradedInstancePercent", 0).doc("The same, among those already upgraded."),
            duration("pauseTimeBetweenBatches").required().doc("The wait between batches."),
            flag("crossZoneUpgradesEnabled")
                .default(false)
                .wire("enableCrossZoneUpgrade")
                .doc("Lets a batch span zones."),
            flag("maximumSurgeInstancesEnabled")
                .default(false)
                .wire("maxSurge")
                .doc("Makes new machines before deleting old ones, instead of upgrading in place."),
            flag("prioritizeUnhealthyInstancesEnabled")
                .default(false)
                .wire("prioritizeUnhealthyInstances")
                .doc("Upgrades unhealthy machines first."),
        ],
    )
    .wire("upgradePolicy.rollingUpgradePolicy")
    .replaces_when(|before, after| before.is_null() != after.is_null())
    .doc("The pace of a rolling upgrade. Adding or removing it replaces the set.")
}

pub fn termination_notification() -> Property {
    block(
        "terminationNotification",
        [
            flag("enabled").required().wire("enable").doc("Whether machines are warned."),
            duration("timeout")
                .check(|text| lasts_minutes(text, 5, 15), "from 5 to 15 minutes")
                .default("PT5M")
                .wire("notBeforeTimeout")
                .doc("How long a machine has after the warning."),
        ],
    )
    .wire("scheduledEventsProfile.terminateNotificationProfile")
    .doc("Warns a machine, through its metadata, before it is deleted.")
}
