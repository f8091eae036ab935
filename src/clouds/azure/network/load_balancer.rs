//! Load balancers. Their pools, probes and rules are resources of their own.

use super::{address, beside, each_inline, inline, named, with_id};
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::{edge_zone, given, id_of_a, resource_id, resource_ids, zones};
use crate::clouds::wire::{at, items_at, put, text_at};
use crate::model::schema::*;
use crate::model::{Json, Live, Target};

const FRONTENDS: &str = "properties.frontendIPConfigurations";

pub fn declare() -> ArmType {
    named("azure:lb:LoadBalancer", "Microsoft.Network/loadBalancers/{name}")
        .terraform(&["azurerm_lb"])
        .doc("A load balancer. Its pools, probes and rules are resources of their own, and an update keeps them.")
        .in_group()
        .with([
            choice("sku", &["Basic", "Standard", "Gateway"])
                .default("Standard")
                .wire("sku.name")
                .replaces()
                .doc("Its SKU."),
            choice("skuTier", &["Regional", "Global"]).default("Regional").wire("sku.tier").replaces().doc("Its tier."),
            edge_zone(),
            text("privateIpAddress").output().volatile().unwired().doc("The first private address of its frontends."),
            text("privateIpAddresses")
                .list()
                .output()
                .volatile()
                .unwired()
                .doc("The private addresses of its frontends."),
        ])
        .properties([frontends()])
        .rule("skuTier", "can be Global only when `sku` is Standard", |own| {
            !own.is("skuTier", "Global") || own.is("sku", "Standard")
        })
        .one_write_at_a_time()
        .holding(&[
            "properties.backendAddressPools",
            "properties.probes",
            "properties.loadBalancingRules",
            "properties.inboundNatRules",
            "properties.inboundNatPools",
            "properties.outboundRules",
        ])
        .hooks(&LoadBalancer)
}

/// A child of a load balancer.
pub fn child(token: &'static str, path: &'static str) -> ArmType {
    named(token, path).under(id_of_a("loadbalancerId", "loadBalancers").doc("The load balancer."))
}

fn frontends() -> Property {
    let members = [
        resource_id("publicIpAddressId").wire("publicIPAddress.id").doc("Its public address."),
        resource_id("publicIpPrefixId").wire("publicIPPrefix.id").doc("Its public prefix."),
        resource_id("subnetId").wire("subnet.id").doc("The subnet of a private frontend."),
        address("privateIpAddress").wire("privateIPAddress").kept().doc("Its address in that subnet."),
        choice("privateIpAddressAllocation", &["Dynamic", "Static"])
            .wire("privateIPAllocationMethod")
            .kept()
            .doc("Whether Azure picks the private address."),
        choice("privateIpAddressVersion", &["IPv4", "IPv6"])
            .wire("privateIPAddressVersion")
            .kept()
            .doc("Its IP version."),
        resource_id("gatewayLoadBalancerFrontendIpConfigurationId")
            .wire("gatewayLoadBalancer.id")
            .doc("The gateway load balancer's frontend that traffic passes through."),
        resource_ids("inboundNatRules").output().doc("The NAT rules that use it."),
        resource_ids("loadBalancerRules").wire("loadBalancingRules").output().doc("The rules that use it."),
        resource_ids("outboundRules").output().doc("The outbound rules that use it."),
    ];
    let zones = zones().replaces_when(|before, after| !before.is_null() && !after.is_null());
    beside(with_id(inline("frontendIpConfigurations", members)), [zones])
        .rule("", "needs exactly one of `publicIpAddressId`, `publicIpPrefixId` and `subnetId`", |frontend| {
            given(frontend, &["publicIpAddressId", "publicIpPrefixId", "subnetId"]) == 1
        })
        .wire("frontendIPConfigurations")
        .doc("The addresses that it listens on.")
}

struct LoadBalancer;

impl Hooks for LoadBalancer {
    /// Azure passes over an address unless its allocation is static.
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        const ADDRESS: &str = "properties.privateIPAddress";
        each_inline(body, edit.before(), FRONTENDS, |frontend, before| {
            if text_at(frontend, ADDRESS).is_some() && at(frontend, ADDRESS) != at(before, ADDRESS) {
                put(frontend, "properties.privateIPAllocationMethod", "Static");
            }
        });
    }

    fn read(&self, _target: &Target, live: &mut Live) {
        let frontends = items_at(&live.raw, FRONTENDS).iter();
        let addresses: Vec<_> = frontends.filter_map(|own| text_at(own, "properties.privateIPAddress")).collect();
        live.properties.extend(addresses.first().map(|first| ("privateIpAddress".to_owned(), Json::from(*first))));
        live.properties.insert("privateIpAddresses".to_owned(), addresses.into());
    }
}
