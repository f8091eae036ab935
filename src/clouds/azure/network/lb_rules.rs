//! A load balancer's rules: those that spread traffic over a pool, and those that forward a port to one machine.

use super::load_balancer::child;
use super::{idle_timeout, name};
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::id;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::part::Part;
use crate::clouds::azure::properties::{given, group_name, resource_id, resource_ids};
use crate::clouds::wire::{items_at, put, take, text_at};
use crate::model::schema::*;
use crate::model::{Json, Live, Target};

const FRONTEND: &str = "properties.frontendIPConfiguration.id";
const ONE_POOL: &str = "properties.backendAddressPool";
const POOLS: &str = "properties.backendAddressPools";

pub fn balancing() -> ArmType {
    child("azure:lb:Rule", "Microsoft.Network/loadBalancers/{}/loadBalancingRules/{name}")
        .terraform(&["azurerm_lb_rule"])
        .doc("Spreads the traffic to a frontend's port over a pool.")
        .part(Part::Named("properties.loadBalancingRules"))
        .properties(shared())
        .properties([
            integer("frontendPort").required().range(0, 65_534).doc("The port to listen on; 0 is every port."),
            integer("backendPort").required().range(0, 65_535).doc("The machines' port; 0 is every port."),
            resource_ids("backendAddressPoolIds")
                .count(0, 2)
                .wire("backendAddressPools")
                .doc("The pool. A gateway load balancer may have two."),
            resource_id("probeId").wire("probe.id").doc("The probe that says which machines are healthy."),
            choice("loadDistribution", &["Default", "SourceIP", "SourceIPProtocol"])
                .default("Default")
                .doc("What keeps a client on one machine."),
            flag("disableOutboundSnat")
                .default(false)
                .doc("Keeps the machines from going out by the frontend's address."),
            idle_timeout(100),
        ])
        .hooks(&Balancing)
}

pub fn nat() -> ArmType {
    let port = |name, path| integer(name).range(1, 65_534).wire(path);
    child("azure:lb:NatRule", "Microsoft.Network/loadBalancers/{}/inboundNatRules/{name}")
        .terraform(&["azurerm_lb_nat_rule"])
        .doc("Forwards a frontend's port to one machine, or a range of ports to the machines of a pool, one each.")
        .part(Part::Named("properties.inboundNatRules"))
        .with([group_name("resourceGroupName").kept().doc("The load balancer's resource group.")])
        .properties(shared())
        .properties([
            port("frontendPort", "frontendPort").doc("The port to listen on."),
            port("frontendPortStart", "frontendPortRangeStart").doc("The first port of the range."),
            port("frontendPortEnd", "frontendPortRangeEnd").doc("The last port of the range."),
            integer("backendPort").required().range(1, 65_535).doc("The machines' port."),
            resource_id("backendAddressPoolId").wire("backendAddressPool.id").doc("The pool that the range leads to."),
            idle_timeout(30),
            text("backendIpConfigurationId")
                .wire("backendIPConfiguration.id")
                .output()
                .doc("The interface that it leads to."),
        ])
        .rule(
            "frontendPort",
            "is required, or else all of `frontendPortStart`, `frontendPortEnd` and `backendAddressPoolId`",
            |rule| {
                let of_range = given(rule, &["frontendPortStart", "frontendPortEnd", "backendAddressPoolId"]);
                of_range == if rule.has("frontendPort") { 0 } else { 3 }
            },
        )
        .rule("frontendPortEnd", "cannot be below `frontendPortStart`", |rule| {
            rule.integer("frontendPortEnd").is_none_or(|end| rule.integer("frontendPortStart") <= Some(end))
        })
        .rule("resourceGroupName", "must be the load balancer's", |rule| {
            let group = rule.text("loadbalancerId").and_then(id::group_name);
            !rule.has("resourceGroupName") || group.is_some_and(|group| rule.is("resourceGroupName", group))
        })
        .hooks(&Nat)
}

fn shared() -> [Property; 5] {
    let frontend = name("frontendIpConfigurationName").required().doc("The frontend to listen on.");
    [
        Property { replaces: Replaces::Never, ..frontend },
        choice("protocol", &["Tcp", "Udp", "All"]).required().doc("The protocol."),
        flag("floatingIpEnabled")
            .aliases(&["enableFloatingIp"])
            .default(false)
            .wire("enableFloatingIP")
            .doc("Delivers packets with the frontend's address as their destination."),
        flag("tcpResetEnabled")
            .aliases(&["enableTcpReset"])
            .default(false)
            .wire("enableTcpReset")
            .doc("Resets idle connections instead of dropping them."),
        text("frontendIpConfigurationId")
            .wire("frontendIPConfiguration.id")
            .output()
            .volatile()
            .doc("The frontend's ID."),
    ]
}

fn write_frontend(edit: &Edit<'_>, body: &mut Json) {
    let frontend = edit.input("frontendIpConfigurationName").as_str().unwrap_or_default();
    put(body, FRONTEND, format!("{}/frontendIPConfigurations/{frontend}", id::parent(edit.id)));
}

fn read_frontend(live: &mut Live) {
    let frontend = text_at(&live.raw, FRONTEND).map(id::name);
    live.properties.extend(frontend.map(|name| ("frontendIpConfigurationName".to_owned(), name.into())));
}

struct Balancing;

impl Hooks for Balancing {
    /// One pool and two go in different members.
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        write_frontend(edit, body);
        take(body, ONE_POOL);
        if let [only] = items_at(body, POOLS) {
            let only = only.clone();
            take(body, POOLS);
            put(body, ONE_POOL, only);
        }
    }

    fn read(&self, _target: &Target, live: &mut Live) {
        read_frontend(live);
        if let Some(only) = text_at(&live.raw, "properties.backendAddressPool.id") {
            live.properties.entry("backendAddressPoolIds").or_insert_with(|| vec![only].into());
        }
    }
}

struct Nat;

impl Hooks for Nat {
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        write_frontend(edit, body);
    }

    fn read(&self, _target: &Target, live: &mut Live) {
        read_frontend(live);
        live.properties.extend(id::group_name(&live.id).map(|group| ("resourceGroupName".to_owned(), group.into())));
        // Azure gives 0 for the form that is not in use.
        live.properties.retain(|name, value| !(name.starts_with("frontendPort") && value == 0));
    }
}
