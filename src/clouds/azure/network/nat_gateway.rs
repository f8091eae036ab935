//! NAT gateways.

use super::{idle_timeout, named};
use crate::clouds::azure::kind::ArmType;
use crate::clouds::azure::properties::zones;
use crate::model::schema::*;

pub fn declare() -> ArmType {
    named("azure:network:NatGateway", "Microsoft.Network/natGateways/{name}")
        .terraform(&["azurerm_nat_gateway"])
        .doc("A NAT gateway, which gives subnets a way out. Associations join it to addresses and subnets.")
        .in_group()
        .with([
            choice("skuName", &["Standard", "StandardV2"])
                .default("Standard")
                .wire("sku.name")
                .replaces()
                .doc("Its SKU."),
            zones().replaces(),
        ])
        .properties([idle_timeout(120), text("resourceGuid").output().doc("The GUID that Azure gave it.")])
        .one_write_at_a_time()
}
