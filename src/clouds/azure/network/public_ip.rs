//! Public IP addresses.

use serde_json::json;

use super::{idle_timeout, named};
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::{edge_zone, resource_id, zones};
use crate::clouds::wire::{at, items_at, take, text_at};
use crate::model::Json;
use crate::model::schema::*;

const IP_TAGS: Codec = Codec {
    to_wire: |tags| {
        tags.as_object().into_iter().flatten().map(|(kind, tag)| json!({ "ipTagType": kind, "tag": tag })).collect()
    },
    from_wire: |tags| {
        items_at(&tags, "")
            .iter()
            .filter_map(|own| Some((text_at(own, "ipTagType")?, at(own, "tag").clone())))
            .collect()
    },
};

pub fn declare() -> ArmType {
    named("azure:network:PublicIp", "Microsoft.Network/publicIPAddresses/{name}")
        .terraform(&["azurerm_public_ip"])
        .doc("A public IP address.")
        .in_group()
        .with([
            choice("sku", &["Basic", "Standard", "StandardV2"])
                .default("Standard")
                .wire("sku.name")
                .replaces()
                .doc("Its SKU."),
            choice("skuTier", &["Regional", "Global"]).default("Regional").wire("sku.tier").replaces().doc("Its tier."),
            zones().replaces(),
            edge_zone(),
        ])
        .properties([
            choice("allocationMethod", &["Static", "Dynamic"])
                .required()
                .wire("publicIPAllocationMethod")
                .doc("A dynamic address is given only once it is in use."),
            choice("ipVersion", &["IPv4", "IPv6"])
                .default("IPv4")
                .wire("publicIPAddressVersion")
                .replaces()
                .doc("The IP version."),
            idle_timeout(30),
            text("domainNameLabel")
                .pattern(
                    "^[a-z][a-z0-9-]{1,61}[a-z0-9]$",
                    "3 to 63 lower-case letters, digits and `-`, starting with a letter",
                )
                .wire("dnsSettings.domainNameLabel")
                .doc("The first label of its DNS name."),
            choice("domainNameLabelScope", &["NoReuse", "ResourceGroupReuse", "SubscriptionReuse", "TenantReuse"])
                .wire("dnsSettings.domainNameLabelScope")
                .replaces_when(|before, _| !before.is_null())
                .doc(
                    "Adds a hash to the DNS name, so that nobody outside this scope can take it over. Fixed once set.",
                ),
            text("reverseFqdn")
                .case_blind()
                .wire("dnsSettings.reverseFqdn")
                .doc("The name that the address resolves back to."),
            choice("ddosProtectionMode", &["Disabled", "Enabled", "VirtualNetworkInherited"])
                .default("VirtualNetworkInherited")
                .wire("ddosSettings.protectionMode")
                .doc("Its DDoS protection."),
            resource_id("ddosProtectionPlanId")
                .wire("ddosSettings.ddosProtectionPlan.id")
                .doc("The DDoS protection plan."),
            text("ipTags")
                .map()
                .codec(IP_TAGS)
                .replaces()
                .doc("IP tags by type, such as `RoutingPreference: Internet`."),
            resource_id("publicIpPrefixId").wire("publicIPPrefix.id").replaces().doc("The prefix to take it from."),
            text("ipAddress").output().doc("The address."),
            text("fqdn").wire("dnsSettings.fqdn").output().volatile().doc("Its DNS name."),
        ])
        .rule("allocationMethod", "must be Static unless `sku` is Basic", |ip| {
            ip.is("sku", "Basic") || ip.is("allocationMethod", "Static")
        })
        .rule("ddosProtectionPlanId", "needs `ddosProtectionMode` Enabled", |ip| {
            !ip.has("ddosProtectionPlanId") || ip.is("ddosProtectionMode", "Enabled")
        })
        .hooks(&PublicIp)
}

struct PublicIp;

impl Hooks for PublicIp {
    /// The name that was read follows from the old label.
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        let has_name = ["domainNameLabel", "reverseFqdn"].iter().any(|name| !edit.input(name).is_null());
        take(body, if has_name { "properties.dnsSettings.fqdn" } else { "properties.dnsSettings" });
    }
}
