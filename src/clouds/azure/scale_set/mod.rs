//! Virtual machine scale sets in Flexible orchestration mode.

mod extensions;
mod hooks;
mod machines;
mod network;
mod os_profile;
mod policies;
mod rules;
mod storage;

use super::kind::ArmType;
use super::properties::{AS_KEYS, resource_id, resource_ids, segment, zones};
use crate::clouds::wire::under;
use crate::model::schema::*;
use crate::model::{Review, Transition, Value};

pub const VERSION: &str = "2024-11-01";
/// Where the body describes each machine.
const PROFILE: &str = "properties.virtualMachineProfile";
/// The `skuName` of a set whose sizes are in its `skuProfile`.
const MIX: &str = "Mix";

pub fn declare() -> ArmType {
    let path = "Microsoft.Compute/virtualMachineScaleSets/{name}";
    let meaning = "letters, digits, `_`, `.` and `-`, not starting with `_` or ending in `.` or `-`";
    let name = segment("name").length(1, 64).pattern(r"^[[:alnum:]]([[:word:].-]*[[:word:]])?$", meaning);
    let mut kind = ArmType::new("azure:compute:OrchestratedVirtualMachineScaleSet", path, VERSION)
        .terraform(&["azurerm_orchestrated_virtual_machine_scale_set"])
        .doc(
            "A virtual machine scale set in Flexible orchestration mode. Without `skuName` it is an empty container \
             for machines made elsewhere. An update changes the model; running machines follow by `upgradeMode`.",
        )
        .named(name.doc("The scale set's name."), os_profile::LONGEST_LINUX_PREFIX)
        .in_group()
        .with(envelope())
        .properties(placement())
        .properties(policies::properties())
        .with(under(PROFILE, machine()))
        .timeout_minutes(60)
        .review(review)
        .hooks(&hooks::ScaleSet);
    kind.schema.rules.extend(rules::all());
    ArmType { expand: Some(("userData", &["userDataBase64"])), creates_if_absent: true, ..kind }
}

fn envelope() -> Vec<Property> {
    vec![
        size("skuName")
            .wire("sku.name")
            .replaces_when(|before, after| before.is_null() || after.is_null() || is_mix(before))
            .doc(
                "The machines' size, or `Mix` to use `skuProfile`. Adding or removing it, or leaving `Mix`, replaces.",
            ),
        integer("instances")
            .range(0, 1000)
            .wire("sku.capacity")
            .kept()
            .capacity()
            .doc("How many machines to run. Leave it out, or ignore changes to it, when an autoscaler decides."),
        zones().replaces_when(loses_a_zone).doc("Availability zones, such as `1`. Removing one replaces the set."),
        block(
            "plan",
            [
                text("name").required().doc("The plan's name."),
                text("product").required().doc("The marketplace offer."),
                text("publisher").required().doc("The marketplace publisher."),
            ],
        )
        .replaces()
        .doc("The purchase plan of a marketplace image."),
        block(
            "identity",
            [
                choice("type", &["UserAssigned"])
                    .required()
                    .doc("A Flexible set cannot have a system-assigned identity."),
                resource_ids("identityIds")
                    .required()
                    .count(1, usize::MAX)
                    .wire("userAssignedIdentities")
                    .codec(AS_KEYS)
                    .doc("The user-assigned identities."),
            ],
        )
        .doc("The managed identities of the machines."),
    ]
}

fn placement() -> Vec<Property> {
    vec![
        integer("platformFaultDomainCount")
            .required()
            .range(1, 5)
            .replaces()
            .doc("How many fault domains the machines spread over. 1 spreads them as widely as Azure can."),
        flag("singlePlacementGroup").kept().doc("Limits the set to 100 machines. Once off, it cannot be turned on."),
        flag("zoneBalance").replaces().doc("Keeps the machines strictly even across `zones`."),
        resource_id("proximityPlacementGroupId")
            .wire("proximityPlacementGroup.id")
            .replaces()
            .doc("The proximity placement group of the machines."),
        block(
            "additionalCapabilities",
            [flag("ultraSsdEnabled")
                .default(false)
                .wire("ultraSSDEnabled")
                .replaces()
                .doc("Allows data disks of type `UltraSSD_LRS`.")],
        )
        .doc("Capabilities of the machines."),
        text("uniqueId").output().doc("The GUID that Azure gave the set."),
    ]
}

/// What applies only with a `skuName`.
fn machine() -> Vec<Property> {
    let own = [
        choice("priority", &["Regular", "Spot"]).default("Regular").replaces().doc("`Spot` machines can be evicted."),
        choice("evictionPolicy", &["Deallocate", "Delete"]).replaces().doc("What becomes of an evicted Spot machine."),
        number("maxBidPrice")
            .range(-1, i64::MAX)
            .default(-1)
            .wire("billingProfile.maxPrice")
            .doc("The most to pay for a Spot machine, in US dollars an hour; -1 never evicts on price."),
        choice("licenseType", &["None", "Windows_Client", "Windows_Server"])
            .equal_by(|left, right| [left, right].iter().all(|own| own.is_empty() || own.eq_ignore_ascii_case("None")))
            .doc("The on-premises licence to use (Azure Hybrid Benefit)."),
        flag("encryptionAtHostEnabled")
            .wire("securityProfile.encryptionAtHost")
            .doc("Encrypts every disk, temporary ones too, on the host."),
        resource_id("capacityReservationGroupId")
            .wire("capacityReservation.capacityReservationGroup.id")
            .replaces()
            .doc("The capacity reservation group to draw on."),
        os_profile::base64("userDataBase64").wire("userData").doc("Data that machines can read from their metadata."),
        block(
            "bootDiagnostics",
            [text("storageAccountUri")
                .wire("storageUri")
                .doc("The blob endpoint to write to. Without it, Azure manages the storage.")],
        )
        .wire("diagnosticsProfile.bootDiagnostics")
        .doc("Turns on boot diagnostics, even when empty."),
        policies::termination_notification(),
    ];
    let parts = [os_profile::properties(), storage::properties(), network::properties(), extensions::properties()];
    own.into_iter().chain(parts.into_iter().flatten()).collect()
}

fn size(name: &'static str) -> Property {
    text(name).pattern(r"^(?i:Mix|[[:alnum:]]+(_[[:alnum:]-]+)+)$", "a size, such as `Standard_D2s_v5`").case_blind()
}

fn is_mix(sku: &Value) -> bool {
    sku.as_str().is_some_and(|sku| sku.eq_ignore_ascii_case(MIX))
}

fn loses_a_zone(before: &Value, after: &Value) -> bool {
    let after = after.as_list().unwrap_or_default();
    before.as_list().unwrap_or_default().iter().any(|zone| !after.iter().any(|kept| kept.as_str() == zone.as_str()))
}

fn review(change: Transition<'_>, review: &mut Review) {
    let Some(after) = change.after else { return };
    let single = |set: &Value| set.get("singlePlacementGroup").as_bool();
    if (single(change.before), single(after)) == (Some(false), Some(true)) {
        review.refuse("singlePlacementGroup", "cannot go from false to true");
    }
}
