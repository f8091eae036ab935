//! Microsoft.Network load balancers, whose parts refer to one another by ID.

use std::collections::HashSet;

use serde_json::json;

use super::address::is_within;
use super::kinds::{Draft, GENERIC, Kind, Part};
use super::network::{NETWORK_TYPE, fill_properties};
use super::records::ensure_unused;
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::tree;

const POOLS: &str = "properties.backendAddressPools";
const PARTS: &[Part] = &[
    Part::separate(POOLS),
    Part::embedded("properties.inboundNatRules"),
    Part::read_only("properties.frontendIPConfigurations"),
    Part::read_only("properties.loadBalancingRules"),
    Part::read_only("properties.outboundRules"),
    Part::read_only("properties.probes"),
];

pub const LOAD_BALANCER: Kind = Kind {
    name: "Microsoft.Network/loadBalancers",
    fixed: &["sku.name", "sku.tier"],
    parts: PARTS,
    admit,
    ..NETWORK_TYPE
};

pub const BACKEND_POOL: Kind = Kind {
    name: "Microsoft.Network/loadBalancers/backendAddressPools",
    in_use: Some("LoadBalancerBackendAddressPoolInUse"),
    ..GENERIC
};

fn admit(Draft { store, address, old, body }: &mut Draft) -> Result<()> {
    let members = PARTS.iter().flat_map(|part| tree::items(body, part.path));
    let held: HashSet<_> = members.map(|member| tree::text(member, "id").to_lowercase()).collect();
    let mut dangling = None;
    tree::each_string(tree::slot(body, "properties"), "", &mut |key, id| {
        if key == "id" && is_within(id, &address.id) && !held.contains(&id.to_lowercase()) {
            dangling = Some(id.clone());
        }
    });
    if let Some(id) = dangling {
        refuse!(400, "InvalidResourceReference", "Resource {id} referenced by resource {} was not found.", address.id);
    }
    // Unlike a network's subnets, pools that a PUT leaves out are deleted.
    if tree::get(body, POOLS).is_null() {
        for pool in tree::items(old, POOLS) {
            ensure_unused(store, tree::text(pool, "id"), &address.id)?;
        }
    }

    for part in PARTS {
        tree::edit_list(body, part.path, |_| {});
    }
    fill_properties(body, json!({}));
    tree::fill(body, json!({ "sku": { "name": "Standard", "tier": "Regional" } }));
    let frontend = json!({ "privateIPAllocationMethod": "Dynamic" });
    tree::fill_each(body, "properties.frontendIPConfigurations.properties", frontend);
    let rule = json!({ "idleTimeoutInMinutes": 4, "enableFloatingIP": false, "enableTcpReset": false });
    tree::fill_each(body, "properties.inboundNatRules.properties", rule.clone());
    tree::fill_each(body, "properties.loadBalancingRules.properties", rule);
    tree::fill_each(body, "properties.probes.properties", json!({ "intervalInSeconds": 15, "probeThreshold": 1 }));
    Ok(())
}
