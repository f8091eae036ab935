//! VPCs and vSwitches. A VPC takes one change at a time, its vSwitches' included.

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::params::{Params, timestamp};
use super::records::{self, INSTANCE, INSTANCE_SWITCH, Kind, NETWORK, SECURITY_GROUP, SWITCH, by, new_id};
use super::{DEFAULT_RESOURCE_GROUP, pages};
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::store::{Store, Verb};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const MAX_PAGE_SIZE: usize = 50;
const IPV6_PREFIX: &str = "2001:db8:0:1";

fn range(text: &str) -> Result<Ipv4Net> {
    match text.parse::<Ipv4Net>() {
        Ok(range) if range.trunc() == range && (8..=29).contains(&range.prefix_len()) => Ok(range),
        _ => refuse!(400, "InvalidCidrBlock.Malformed", "The CIDR block \"{text}\" is not valid."),
    }
}

fn range_of(body: &Value) -> Option<Ipv4Net> {
    tree::text(body, "CidrBlock").parse().ok()
}

/// The VPC that the call names, once it can take something new.
pub fn available_network(store: &Store, params: &Params) -> Result<Value> {
    let network = NETWORK.named(store, params)?;
    if network["Status"] != "Available" {
        refuse!(400, "IncorrectVpcStatus", "The current status of the VPC does not support this operation.");
    }
    Ok(network)
}

pub fn create_network(call: &mut Call, params: &Params) -> Result<Value> {
    params.required("RegionId")?;
    let mut body = NETWORK.new_body(params, "Tag")?;
    let (router, table) = (new_id("vrt-"), new_id("vtb-"));
    let group = params.text_or("ResourceGroupId", DEFAULT_RESOURCE_GROUP);
    let fields = json!({
        "VpcName": params.text_or("VpcName", ""),
        "Description": params.text_or("Description", ""),
        "CidrBlock": range(params.text_or("CidrBlock", "172.16.0.0/12"))?,
        "UserCidrs": { "UserCidr": params.texts("UserCidr") },
        "SecondaryCidrBlocks": { "SecondaryCidrBlock": [] },
        "ResourceGroupId": group,
        "VRouterId": router,
        "RouterTableIds": { "RouterTableIds": [table] },
        "IsDefault": false,
        "DnsHostnameStatus": "DISABLED",
        "Status": "Pending",
        "CreationTime": timestamp(call.now),
    });
    tree::fill(&mut body, fields);
    set_network_options(&mut body, params, params.flag("EnableIpv6")?.or(Some(false)))?;
    NETWORK.save(call.store, &body);
    let id = NETWORK.id(&body);
    records::begin(call, Verb::Create, id, id);
    Ok(json!({ "VpcId": id, "VRouterId": router, "RouteTableId": table, "ResourceGroupId": group }))
}

fn set_network_options(body: &mut Value, params: &Params, ipv6: Option<bool>) -> Result<()> {
    if let Some(on) = params.flag("EnableDnsHostname")? {
        body["DnsHostnameStatus"] = if on { "ENABLED" } else { "DISABLED" }.into();
    }
    if let Some(on) = ipv6 {
        let block = params.text("Ipv6CidrBlock").map_or_else(|| format!("{IPV6_PREFIX}00::/56"), String::from);
        let listed = on.then(|| json!({ "Ipv6CidrBlock": block, "Ipv6Isp": params.text_or("Ipv6Isp", "BGP") }));
        body["EnabledIpv6"] = on.into();
        body["Ipv6CidrBlock"] = if on { &block } else { "" }.into();
        body["Ipv6CidrBlocks"] = json!({ "Ipv6CidrBlock": Vec::from_iter(listed) });
    }
    Ok(())
}

fn with_switches(store: &Store, mut network: Value) -> Value {
    let switches: Value = SWITCH.with(store, "VpcId", NETWORK.id(&network)).map(|switch| switch.id.as_str()).collect();
    tree::set(&mut network, "VSwitchIds.VSwitchId", switches);
    network
}

pub fn list_networks(call: &mut Call, params: &Params) -> Result<Value> {
    params.required("RegionId")?;
    let filters = [("VpcId", params.texts("VpcId")), by(params, "VpcName"), by(params, "ResourceGroupId")];
    let found = NETWORK.select(call.store, params, "Tag", &filters);
    let show = |id: &&str| with_switches(call.store, records::without(call.store, id, &[]));
    pages::numbered(params, "Vpcs.Vpc", MAX_PAGE_SIZE, &found, show)
}

/// Describing one that does not exist succeeds, with empty fields.
fn described(call: &Call, params: &Params, kind: &Kind) -> Result<Value> {
    let found = kind.get(call.store, params, params.required(kind.id_field)?);
    Ok(found.unwrap_or_else(|_| json!({ kind.id_field: "", "Status": "", "CidrBlock": "" })))
}

pub fn describe_network(call: &mut Call, params: &Params) -> Result<Value> {
    let mut network = with_switches(call.store, described(call, params, &NETWORK)?);
    tree::remove(&mut network, "RouterTableIds");
    Ok(network)
}

pub fn modify_network(call: &mut Call, params: &Params) -> Result<Value> {
    let mut body = available_network(call.store, params)?;
    records::ensure_idle(call.store, NETWORK.id(&body))?;
    if let Some(wanted) = params.text("CidrBlock").map(range).transpose()? {
        let mut used =
            SWITCH.with(call.store, "VpcId", NETWORK.id(&body)).filter_map(|switch| range_of(&switch.body()));
        if let Some(outside) = used.find(|used| !wanted.contains(used)) {
            refuse!(400, "InvalidCidrBlock", "The CIDR block does not cover the vSwitch at {outside}.");
        }
    }
    params.assign(&mut body, &["VpcName", "Description", "CidrBlock"]);
    set_network_options(&mut body, params, params.flag("EnableIPv6")?)?;
    NETWORK.save(call.store, &body);
    Ok(json!({}))
}

pub fn delete_network(call: &mut Call, params: &Params) -> Result<Value> {
    let body = available_network(call.store, params)?;
    let id = NETWORK.id(&body).to_owned();
    for kind in [SWITCH, SECURITY_GROUP] {
        if let Some(inner) = kind.with(call.store, "VpcId", &id).next() {
            refuse!(400, format!("DependencyViolation.{}", kind.name), "The VPC still holds {}.", inner.id);
        }
    }
    begin_delete(call, &NETWORK, body, &id)
}

fn begin_delete(call: &mut Call, kind: &Kind, mut body: Value, network: &str) -> Result<Value> {
    records::ensure_idle(call.store, network)?;
    body["Status"] = "Deleting".into();
    kind.save(call.store, &body);
    records::begin(call, Verb::Delete, kind.id(&body), network);
    Ok(json!({}))
}

pub fn create_switch(call: &mut Call, params: &Params) -> Result<Value> {
    let (wanted, zone) = (range(params.required("CidrBlock")?)?, params.required("ZoneId")?);
    let network = available_network(call.store, params)?;
    let network_id = NETWORK.id(&network);
    records::ensure_idle(call.store, network_id)?;
    if !zone.starts_with(tree::text(&network, "RegionId")) {
        refuse!(404, "InvalidZoneId.NotFound", "The zone \"{zone}\" is not in the VPC's region.");
    }
    if wanted.prefix_len() < 16 || range_of(&network).is_some_and(|whole| !whole.contains(&wanted)) {
        refuse!(400, "InvalidCidrBlock.Malformed", "{wanted} must lie within the VPC, and be /16 or smaller.");
    }
    let overlaps = |other: Ipv4Net| other.contains(&wanted) || wanted.contains(&other);
    if let Some(other) =
        SWITCH.with(call.store, "VpcId", network_id).find(|switch| range_of(&switch.body()).is_some_and(overlaps))
    {
        refuse!(400, "InvalidCidrBlock.Overlapped", "{wanted} overlaps the CIDR block of {}.", other.id);
    }

    let mut body = SWITCH.new_body(params, "Tag")?;
    body["RegionId"] = network["RegionId"].clone();
    let fields = json!({
        "VpcId": network_id,
        "ZoneId": zone,
        "CidrBlock": wanted,
        "VSwitchName": params.text_or("VSwitchName", ""),
        "Description": params.text_or("Description", ""),
        "AvailableIpAddressCount": (1u32 << (32 - wanted.prefix_len())) - 4,
        "ResourceGroupId": network["ResourceGroupId"],
        "RouteTable": { "RouteTableId": network["RouterTableIds"]["RouterTableIds"][0], "RouteTableType": "System" },
        "EnabledIpv6": false,
        "Ipv6CidrBlock": "",
        "IsDefault": false,
        "Status": "Pending",
        "CreationTime": timestamp(call.now),
    });
    tree::fill(&mut body, fields);
    set_switch_ipv6(&mut body, params)?;
    SWITCH.save(call.store, &body);
    records::begin(call, Verb::Create, SWITCH.id(&body), network_id);
    Ok(json!({ "VSwitchId": SWITCH.id(&body) }))
}

/// `Ipv6CidrBlock` is the last eight bits of the vSwitch's /64.
fn set_switch_ipv6(body: &mut Value, params: &Params) -> Result<()> {
    let block = match (params.flag("EnableIPv6")?, params.parsed::<u8>("Ipv6CidrBlock")?) {
        (None, None) => return Ok(()),
        (Some(false), _) => String::new(),
        (_, number) => format!("{IPV6_PREFIX}{:02x}::/64", number.unwrap_or(0)),
    };
    body["EnabledIpv6"] = (!block.is_empty()).into();
    body["Ipv6CidrBlock"] = block.into();
    Ok(())
}

pub fn list_switches(call: &mut Call, params: &Params) -> Result<Value> {
    let filters = ["VSwitchId", "VSwitchName", "VpcId", "ZoneId"].map(|name| by(params, name));
    let found = SWITCH.select(call.store, params, "Tag", &filters);
    pages::numbered(params, "VSwitches.VSwitch", MAX_PAGE_SIZE, &found, |id| {
        records::without(call.store, id, &["RegionId"])
    })
}

pub fn describe_switch(call: &mut Call, params: &Params) -> Result<Value> {
    let mut switch = described(call, params, &SWITCH)?;
    tree::remove(&mut switch, "RegionId");
    Ok(switch)
}

fn available_switch(store: &Store, params: &Params) -> Result<Value> {
    let switch = SWITCH.named(store, params)?;
    if switch["Status"] != "Available" {
        refuse!(400, "IncorrectVSwitchStatus", "The current status of the vSwitch does not support this operation.");
    }
    Ok(switch)
}

pub fn modify_switch(call: &mut Call, params: &Params) -> Result<Value> {
    let mut body = available_switch(call.store, params)?;
    params.assign(&mut body, &["VSwitchName", "Description"]);
    set_switch_ipv6(&mut body, params)?;
    SWITCH.save(call.store, &body);
    Ok(json!({}))
}

pub fn delete_switch(call: &mut Call, params: &Params) -> Result<Value> {
    let body = available_switch(call.store, params)?;
    if let Some(instance) = INSTANCE.with(call.store, INSTANCE_SWITCH, SWITCH.id(&body)).next() {
        refuse!(400, "DependencyViolation.EcsInstance", "The vSwitch still holds instance {}.", instance.id);
    }
    let network = tree::text(&body, "VpcId").to_owned();
    begin_delete(call, &SWITCH, body, &network)
}
