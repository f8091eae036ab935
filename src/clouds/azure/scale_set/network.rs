//! A scale set's network interfaces.

use serde_json::json;

use crate::clouds::azure::properties::{BARE, resource_id, resource_ids};
use crate::clouds::wire::{text_at, under};
use crate::model::View;
use crate::model::schema::*;

pub const OLDEST_API: &str = "2020-11-01";

/// `Standard_Regional` is a name and a tier.
const NAME_AND_TIER: Codec = Codec {
    to_wire: |sku| {
        let parts = sku.as_str().and_then(|sku| sku.split_once('_'));
        parts.map(|(name, tier)| json!({ "name": name, "tier": tier })).into()
    },
    from_wire: |sku| {
        text_at(&sku, "name").map(|name| format!("{name}_{}", text_at(&sku, "tier").unwrap_or("Regional"))).into()
    },
};

pub fn properties() -> Vec<Property> {
    let api = choice("networkApiVersion", &[OLDEST_API, "2022-11-01"]).default(OLDEST_API);
    under("networkProfile", [api.doc("The network API version by which Azure makes the interfaces."), interfaces()])
}

/// A list whose items are `{name, properties}` on the wire.
fn named(list: &'static str, name: Property, members: impl IntoIterator<Item = Property>) -> Property {
    blocks(list, [name.required().case_blind()].into_iter().chain(under("properties", members))).keyed_by("name")
}

fn interfaces() -> Property {
    let members = [
        flag("primary").default(false).doc("Whether it is the primary interface."),
        flag("enableAcceleratedNetworking")
            .aliases(&["acceleratedNetworkingEnabled"])
            .default(false)
            .doc("Turns on accelerated networking."),
        flag("enableIpForwarding")
            .aliases(&["ipForwardingEnabled"])
            .default(false)
            .wire("enableIPForwarding")
            .doc("Lets the machine forward traffic."),
        text("dnsServers").list().wire("dnsSettings.dnsServers").doc("DNS servers, in place of the network's."),
        resource_id("networkSecurityGroupId").wire("networkSecurityGroup.id").doc("Its network security group."),
        choice("auxiliaryMode", &["AcceleratedConnections", "Floating"]).doc("The mode, for network appliances."),
        choice("auxiliarySku", &["A1", "A2", "A4", "A8"]).doc("The tier of `auxiliaryMode`."),
        ip_configurations(),
    ];
    named("networkInterfaces", text("name").replaces().doc("The interface's name."), members)
        .rule("auxiliarySku", "goes together with `auxiliaryMode`", |own| {
            own.has("auxiliaryMode") == own.has("auxiliarySku")
        })
        .rule("ipConfigurations", "must have exactly one primary, when there are several", |interface| {
            has_one_primary(interface, "ipConfigurations")
        })
        .wire("networkInterfaceConfigurations")
        .doc("Each machine's network interfaces.")
}

pub fn has_one_primary(holder: View<'_>, list: &str) -> bool {
    holder.items(list).count() < 2 || holder.items(list).filter(|item| item.on("primary")).count() == 1
}

fn ip_configurations() -> Property {
    let members = [
        flag("primary").default(false).doc("Whether it is the interface's primary address."),
        resource_id("subnetId").wire("subnet.id").doc("The subnet."),
        version().wire("privateIPAddressVersion"),
        resource_ids("loadBalancerBackendAddressPoolIds")
            .wire("loadBalancerBackendAddressPools")
            .doc("The load balancer pools to join."),
        resource_ids("applicationGatewayBackendAddressPoolIds")
            .wire("applicationGatewayBackendAddressPools")
            .doc("The application gateway pools to join."),
        resource_ids("applicationSecurityGroupIds")
            .count(0, 20)
            .wire("applicationSecurityGroups")
            .doc("The application security groups to join."),
        public_addresses(),
    ];
    named("ipConfigurations", text("name").doc("The configuration's name."), members)
        .rule("version", "cannot be IPv6 on a primary address", |own| !(own.on("primary") && own.is("version", "IPv6")))
        .required()
        .count(1, usize::MAX)
        .doc("The interface's addresses.")
}

fn public_addresses() -> Property {
    let inner = [
        text("domainNameLabel").wire("dnsSettings.domainNameLabel").doc("What each address's DNS name is made from."),
        integer("idleTimeoutInMinutes").range(4, 32).kept().doc("How long an idle connection stays open."),
        resource_id("publicIpPrefixId").wire("publicIPPrefix.id").replaces().doc("The prefix to take addresses from."),
        version().wire("publicIPAddressVersion").replaces(),
        blocks(
            "ipTags",
            [
                text("type").required().wire("ipTagType").doc("The kind of tag, such as `RoutingPreference`."),
                text("tag").required().doc("Its value, such as `Internet`."),
            ],
        )
        .unordered()
        .replaces()
        .doc("IP tags."),
    ];
    let outer = [
        text("name").required().case_blind().doc("The configuration's name."),
        choice("skuName", &["Basic_Regional", "Basic_Global", "Standard_Regional", "Standard_Global"])
            .wire("sku")
            .codec(NAME_AND_TIER)
            .replaces()
            .doc("The addresses' SKU and tier."),
    ];
    blocks("publicIpAddresses", outer.into_iter().chain(under("properties", inner)))
        .keyed_by("name")
        .count(0, 1)
        .wire("publicIPAddressConfiguration")
        .codec(BARE)
        .doc("Gives each machine a public address of its own.")
}

fn version() -> Property {
    choice("version", &["IPv4", "IPv6"]).default("IPv4").doc("The IP version.")
}
