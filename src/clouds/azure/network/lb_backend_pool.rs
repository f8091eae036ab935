//! A load balancer's backend pools.

use super::load_balancer::child;
use crate::clouds::azure::kind::ArmType;
use crate::clouds::azure::properties::{resource_id, resource_ids};
use crate::model::schema::*;

pub fn declare() -> ArmType {
    child("azure:lb:BackendAddressPool", "Microsoft.Network/loadBalancers/{}/backendAddressPools/{name}")
        .terraform(&["azurerm_lb_backend_address_pool"])
        .doc("A pool of machines behind a load balancer. A scale set joins it by its ID.")
        .properties([
            resource_id("virtualNetworkId")
                .wire("virtualNetwork.id")
                .doc("The network of members that are given by address."),
            choice("synchronousMode", &["Automatic", "Manual"])
                .wire("syncMode")
                .replaces()
                .doc("Whether Azure keeps those addresses in step with the machines."),
            blocks(
                "tunnelInterfaces",
                [
                    integer("identifier").required().doc("The tunnel's identifier."),
                    integer("port").required().range(0, 65_535).doc("Its port."),
                    choice("protocol", &["None", "Native", "VXLAN"]).required().doc("Its protocol."),
                    choice("type", &["None", "Internal", "External"]).required().doc("The traffic that it carries."),
                ],
            )
            .keyed_by("identifier")
            .doc("The tunnels of a gateway load balancer."),
            resource_ids("backendIpConfigurations").wire("backendIPConfigurations").output().doc("Its members."),
            resource_ids("inboundNatRules").output().doc("The NAT rules that use it."),
            resource_ids("loadBalancingRules").output().doc("The rules that use it."),
            resource_ids("outboundRules").output().doc("The outbound rules that use it."),
        ])
        .rule("synchronousMode", "needs `virtualNetworkId`", |pool| {
            !pool.has("synchronousMode") || pool.has("virtualNetworkId")
        })
}
