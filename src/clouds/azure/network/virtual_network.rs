//! Virtual networks.

use std::collections::HashMap;

use async_trait::async_trait;
use serde_json::json;

use super::{address, each_inline, hide_unless_declared, inline, named, prefixes, subnet, with_id};
use crate::clouds::azure::arm::Arm;
use crate::clouds::azure::contents::Container;
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::{LISTED, edge_zone, given, resource_id};
use crate::clouds::wire::{at, items_at, items_mut, put, take, text_at};
use crate::model::schema::*;
use crate::model::{CloudError, Json, Live, Target};

const SUBNETS: &str = "properties.subnets";

pub fn declare() -> ArmType {
    named("azure:network:VirtualNetwork", "Microsoft.Network/virtualNetworks/{name}")
        .terraform(&["azurerm_virtual_network"])
        .doc("A virtual network.")
        .in_group()
        .with([edge_zone()])
        .properties([
            prefixes("addressSpaces")
                .terraform(&["address_space"])
                .wire("addressSpace.addressPrefixes")
                .doc("Its address ranges."),
            subnet::address_pool("ipAddressPools")
                .list()
                .count(0, 2)
                .keyed_by("id")
                .wire("addressSpace.ipamPoolPrefixAllocations"),
            address("dnsServers").list().wire("dhcpOptions.dnsServers").kept().doc("DNS servers, in place of Azure's."),
            text("bgpCommunity")
                .pattern(r"^\d+:\d+$", "an AS number and a value, such as `12076:20000`")
                .wire("bgpCommunities.virtualNetworkCommunity")
                .doc("The BGP community sent over ExpressRoute."),
            block(
                "ddosProtectionPlan",
                [
                    resource_id("id").required().wire("ddosProtectionPlan.id").doc("The plan."),
                    flag("enable").required().wire("enableDdosProtection").doc("Whether it protects the network."),
                ],
            )
            .wire("")
            .doc("DDoS protection."),
            block(
                "encryption",
                [choice("enforcement", &["AllowUnencrypted", "DropUnencrypted"])
                    .required()
                    .doc("What becomes of machines that cannot encrypt.")],
            )
            .doc("Encrypts traffic between machines."),
            integer("flowTimeoutInMinutes").range(4, 30).doc("How long an idle flow is tracked."),
            choice("privateEndpointVnetPolicies", &["Disabled", "Basic"])
                .default("Disabled")
                .wire("privateEndpointVNetPolicies")
                .doc("`Basic` allows more private endpoints."),
            subnets(),
            text("guid").wire("resourceGuid").output().doc("The GUID that Azure gave the network."),
        ])
        .rule("addressSpaces", "is required, or else `ipAddressPools`, but not both", |network| {
            given(network, &["addressSpaces", "ipAddressPools"]) == 1
        })
        .one_write_at_a_time()
        .holding(&[SUBNETS, "properties.virtualNetworkPeerings"])
        .hooks(&Network)
}

fn subnets() -> Property {
    let own = [
        prefixes("addressPrefixes").required().count(1, usize::MAX).doc("Its address ranges."),
        subnet::delegation("delegation").wire("delegations").codec(LISTED),
        resource_id("securityGroup").wire("networkSecurityGroup.id").doc("Its network security group."),
        resource_id("routeTableId").wire("routeTable.id").doc("Its route table."),
    ];
    with_id(inline("subnets", subnet::shared().into_iter().chain(own)))
        .kept()
        .holds_resources()
        .doc("Its subnets. One dropped from the list is removed, with consent; one never listed is left alone.")
}

struct Network;

#[async_trait]
impl Hooks for Network {
    /// A listed subnet is the network's own, but may be associated with something by another.
    async fn contents(&self, _arm: &Arm, network: Container<'_>) -> Result<Vec<String>, CloudError> {
        let name = |subnet| text_at(subnet, "name").map(str::to_lowercase);
        let listed: HashMap<_, _> = items_at(network.declared, SUBNETS).iter().map(|own| (name(own), own)).collect();
        let subnets = items_at(network.body, SUBNETS).iter();
        let own = subnets
            .filter_map(|body| Some(Container { id: text_at(body, "id")?, body, declared: listed.get(&name(body))? }));
        Ok(own.flat_map(Container::associations).collect())
    }

    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        if !edit.input("subnets").is_null() {
            each_inline(body, edit.before(), SUBNETS, subnet::write_prefixes);
        } else if items_at(body, SUBNETS).is_empty() {
            // An empty list would delete a subnet made since the read; no list leaves it.
            take(body, SUBNETS);
        }
        if !edit.input("encryption").is_null() {
            put(body, "properties.encryption.enabled", true);
        } else if edit.changes.touch("encryption") {
            put(body, "properties.encryption", json!({ "enabled": false }));
        }
        if text_at(body, "properties.bgpCommunities.virtualNetworkCommunity").is_none() {
            take(body, "properties.bgpCommunities");
        }
    }

    fn read(&self, target: &Target, live: &mut Live) {
        hide_unless_declared("subnets", target, live);
        let subnets = live.properties.get_mut("subnets").into_iter().flat_map(|subnets| items_mut(subnets, ""));
        for (read, body) in subnets.filter_map(Json::as_object_mut).zip(items_at(&live.raw, SUBNETS)) {
            subnet::read_prefix(body, read);
        }
        if at(&live.raw, "properties.encryption.enabled") != true {
            live.properties.remove("encryption");
        }
        if text_at(&live.raw, "properties.ddosProtectionPlan.id").is_none() {
            live.properties.remove("ddosProtectionPlan");
        }
        // A pool's ranges are the cloud's choice, and a document cannot give both.
        if live.properties.contains_key("ipAddressPools") {
            live.properties.remove("addressSpaces");
        }
    }
}
