//! Microsoft.Network: virtual networks, security groups, public addresses and NAT gateways.

use std::collections::HashMap;

use ipnet::IpNet;
use serde_json::{Value, json};
use uuid::Uuid;

use super::kinds::{Draft, GENERIC, Kind, Part, Progress};
use super::records;
use crate::sandbox::exchange::{Refusal, Result, refuse};
use crate::sandbox::store::Store;
use crate::sandbox::tree;

const SUBNETS: &str = "properties.subnets";
const RULES: &str = "properties.securityRules";
const GUID: &str = "properties.resourceGuid";

pub const NETWORK_TYPE: Kind = Kind {
    create: Progress::StatusUrl,
    update: Progress::StatusUrl,
    delete: Progress::ResultUrl,
    patchable: &["tags"],
    required: &["location"],
    computed: &[GUID],
    has_etag: true,
    ..GENERIC
};

pub const VIRTUAL_NETWORK: Kind = Kind {
    name: "Microsoft.Network/virtualNetworks",
    required: &["location", "properties.addressSpace"],
    kept: &[SUBNETS],
    parts: &[Part::separate(SUBNETS)],
    admit: admit_network,
    ..NETWORK_TYPE
};

pub const SUBNET: Kind =
    Kind { name: "Microsoft.Network/virtualNetworks/subnets", in_use: Some("InUseSubnetCannotBeDeleted"), ..GENERIC };

pub const SECURITY_GROUP: Kind = Kind {
    name: "Microsoft.Network/networkSecurityGroups",
    computed: &[GUID, SUBNETS, "properties.defaultSecurityRules"],
    parts: &[Part::embedded(RULES), Part::read_only("properties.defaultSecurityRules")],
    in_use: Some("InUseNetworkSecurityGroupCannotBeDeleted"),
    admit: admit_security_group,
    decorate: list_subnets,
    ..NETWORK_TYPE
};

pub const PUBLIC_IP: Kind = Kind {
    name: "Microsoft.Network/publicIPAddresses",
    fixed: &["properties.publicIPAddressVersion", "sku.tier"],
    computed: &[GUID, "properties.ipAddress"],
    in_use: Some("PublicIPAddressCannotBeDeleted"),
    admit: admit_public_ip,
    ..NETWORK_TYPE
};

pub const NAT_GATEWAY: Kind = Kind {
    name: "Microsoft.Network/natGateways",
    computed: &[GUID, SUBNETS],
    in_use: Some("InUseNatGatewayCannotBeDeleted"),
    admit: |draft| {
        fill_properties(draft.body, json!({ "idleTimeoutInMinutes": 4 }));
        Ok(())
    },
    decorate: list_subnets,
    ..NETWORK_TYPE
};

/// Adds a type's defaults, and the GUID that every network resource has.
pub fn fill_properties(body: &mut Value, mut defaults: Value) {
    tree::set(&mut defaults, "resourceGuid", Uuid::new_v4().to_string());
    tree::fill(tree::slot(body, "properties"), defaults);
}

fn admit_network(Draft { body, .. }: &mut Draft) -> Result<()> {
    let space = ranges(tree::texts(body, "properties.addressSpace.addressPrefixes"))?;
    let mut taken = Vec::new();
    for subnet in tree::items(body, SUBNETS) {
        let (name, properties) = (tree::text(subnet, "name"), &subnet["properties"]);
        let single = properties["addressPrefix"].as_str().filter(|prefix| !prefix.is_empty());
        let mut prefixes = ranges(single.into_iter().chain(tree::texts(properties, "addressPrefixes")))?;
        prefixes.dedup();
        for prefix in prefixes {
            if !space.is_empty() && !space.iter().any(|range| range.contains(&prefix)) {
                refuse!(400, "NetcfgSubnetRangeOutsideVnet", "Subnet '{name}' is outside its network's address space.");
            }
            taken.push((prefix, name));
        }
    }
    taken.sort();
    if let Some([(_, one), (_, other)]) = taken.windows(2).find(|pair| pair[0].0.contains(&pair[1].0)) {
        refuse!(400, "NetcfgSubnetRangesOverlap", "The address range of subnet '{one}' overlaps that of '{other}'.");
    }

    fill_properties(body, json!({ "enableDdosProtection": false, "virtualNetworkPeerings": [] }));
    let subnet = json!({
        "delegations": [],
        "privateEndpointNetworkPolicies": "Disabled",
        "privateLinkServiceNetworkPolicies": "Enabled",
    });
    tree::fill_each(body, "properties.subnets.properties", subnet);
    Ok(())
}

fn ranges<'a>(prefixes: impl Iterator<Item = &'a str>) -> Result<Vec<IpNet>> {
    let parse = |prefix: &str| {
        let range = prefix.parse::<IpNet>().ok().filter(|range| range.trunc() == *range);
        range.ok_or_else(|| Refusal::new(400, "InvalidCIDRNotation", format!("'{prefix}' is not a valid CIDR prefix.")))
    };
    prefixes.map(parse).collect()
}

fn admit_security_group(Draft { body, .. }: &mut Draft) -> Result<()> {
    check_priorities(tree::items(body, RULES).iter().map(|rule| (tree::text(rule, "name"), &rule["properties"])))?;
    let built_in = [
        ("AllowVnetInBound", 65000, "Inbound", "Allow", "VirtualNetwork", "VirtualNetwork"),
        ("AllowAzureLoadBalancerInBound", 65001, "Inbound", "Allow", "AzureLoadBalancer", "*"),
        ("DenyAllInBound", 65500, "Inbound", "Deny", "*", "*"),
        ("AllowVnetOutBound", 65000, "Outbound", "Allow", "VirtualNetwork", "VirtualNetwork"),
        ("AllowInternetOutBound", 65001, "Outbound", "Allow", "*", "Internet"),
        ("DenyAllOutBound", 65500, "Outbound", "Deny", "*", "*"),
    ];
    let built_in = built_in.map(|(name, priority, direction, access, source, destination)| {
        let id = format!("{}/defaultSecurityRules/{name}", tree::text(body, "id"));
        json!({ "id": id, "name": name, "properties": {
            "priority": priority, "direction": direction, "access": access, "protocol": "*",
            "sourceAddressPrefix": source, "sourcePortRange": "*",
            "destinationAddressPrefix": destination, "destinationPortRange": "*",
        }})
    });
    fill_properties(body, json!({ "securityRules": [], "defaultSecurityRules": built_in }));
    let lists = json!({
        "sourcePortRanges": [], "destinationPortRanges": [], "sourceAddressPrefixes": [], "destinationAddressPrefixes": [],
    });
    tree::fill_each(body, "properties.securityRules.properties", lists);
    Ok(())
}

/// Refuses two security rules with one priority and direction.
pub fn check_priorities<'a>(rules: impl Iterator<Item = (&'a str, &'a Value)>) -> Result<()> {
    let mut seen = HashMap::new();
    for (name, rule) in rules {
        let Some(priority) = rule["priority"].as_u64().filter(|priority| (100..=4096).contains(priority)) else {
            refuse!(400, "SecurityRuleInvalidPriority", "Rule {name} needs a priority between 100 and 4096.");
        };
        if let Some(other) = seen.insert((priority, tree::text(rule, "direction").to_lowercase()), name) {
            refuse!(400, "SecurityRuleConflict", "Rules {name} and {other} have the same priority and direction.");
        }
    }
    Ok(())
}

fn admit_public_ip(Draft { body, .. }: &mut Draft) -> Result<()> {
    let version = tree::text(body, "properties.publicIPAddressVersion");
    let defaults = json!({
        "ipAddress": public_address(version.eq_ignore_ascii_case("IPv6")),
        "publicIPAddressVersion": "IPv4",
        "idleTimeoutInMinutes": 4,
        "ipTags": [],
    });
    fill_properties(body, defaults);
    tree::fill(body, json!({ "sku": { "name": "Standard", "tier": "Regional" } }));
    tree::remove(body, "properties.dnsSettings.fqdn");
    if let Some(label) = tree::get(body, "properties.dnsSettings.domainNameLabel").as_str() {
        tree::set(body, "properties.dnsSettings.fqdn", host_name(label, body));
    }
    Ok(())
}

/// An address from a range reserved for testing, so that nothing real is ever behind it.
pub fn public_address(ipv6: bool) -> String {
    let [high, low]: [u8; 2] = rand::random();
    if ipv6 { format!("2001:db8::1{high:02x}:1{low:02x}") } else { format!("198.18.{high}.{low}") }
}

pub fn host_name(label: &str, resource: &Value) -> String {
    format!("{label}.{}.cloudapp.azure.com", tree::text(resource, "location"))
}

fn list_subnets(store: &Store, body: &mut Value) {
    let users = records::users(store, tree::text(body, "id")).filter(|user| user.kind == SUBNET.name);
    let subnets: Vec<_> = users.map(|subnet| json!({ "id": subnet.id })).collect();
    if !subnets.is_empty() {
        tree::set(body, SUBNETS, subnets);
    }
}
