//! The machines of a scale set. Those that it makes itself are not stored.

use serde_json::{Value, json};

use super::address::Address;
use super::compute::{MAX_CAPACITY, PROFILE, is_flexible};
use super::fabric;
use super::records::{STATE, type_label};
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::store::Record;
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const MACHINES: &str = "Microsoft.Compute/virtualMachines";
const MEMBERS: &str = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines";

/// The machines that a list call asks for, if it asks for a scale set's. Its own follow from its capacity;
/// a filtered list also has those that were made apart and name it.
pub fn members(call: &Call, address: &Address) -> Result<Option<impl Iterator<Item = Value> + use<>>> {
    let (scale_set, nested) = match call.request.parameter("$filter") {
        _ if address.is(MEMBERS) => (&*address.parent, true),
        Some(filter) if address.is(MACHINES) => match filter.split_once(" eq ") {
            Some((field, id)) if field.trim_matches([' ', '\'']).eq_ignore_ascii_case("virtualMachineScaleSet/id") => {
                (id.trim_matches([' ', '\'']), false)
            }
            _ => {
                refuse!(400, "InvalidParameter", "The only filter allowed is 'virtualMachineScaleSet/id' eq '{{id}}'.")
            }
        },
        _ => return Ok(None),
    };
    let found = call.store.body(scale_set).or_else(|| fabric::backing_scale_set(call.store, scale_set));
    let Some(scale_set) = found else { return Ok(None) };
    let with_status =
        call.request.parameter("$expand").is_some_and(|expand| expand.eq_ignore_ascii_case("instanceView"));
    if nested && with_status && is_flexible(&scale_set) {
        refuse!(400, "BadRequest", "A Flexible scale set has no instance view. List its virtual machines instead.");
    }
    let capacity = tree::get(&scale_set, "sku.capacity").as_u64().unwrap_or(0).min(MAX_CAPACITY) as usize;
    let is_attached = |machine: &Value| {
        let owner = tree::text(machine, "properties.virtualMachineScaleSet.id");
        owner.eq_ignore_ascii_case(tree::text(&scale_set, "id"))
    };
    let stored = call.store.scan(&type_label(MACHINES), &format!("{}/", address.parent), "");
    let attached: Vec<_> = stored.map(Record::body).filter(is_attached).collect();
    Ok(Some((0..capacity).map(move |number| machine(&scale_set, number, nested, with_status)).chain(attached)))
}

fn machine(scale_set: &Value, number: usize, nested: bool, with_status: bool) -> Value {
    let (owner, state) = (tree::text(scale_set, "id"), tree::text(scale_set, STATE));
    let name = format!("{}_{number:08x}", tree::text(scale_set, "name"));
    let group = owner.split("/providers/").next().unwrap_or_default();
    let size = match tree::items(scale_set, "properties.skuProfile.vmSizes") {
        [] => tree::text(scale_set, "sku.name"),
        mix => tree::text(&mix[number % mix.len()], "name"),
    };
    let prefix = tree::text(tree::get(scale_set, PROFILE), "osProfile.computerNamePrefix");
    let mut machine = json!({
        "id": format!("{group}/providers/{MACHINES}/{name}"),
        "name": name,
        "type": MACHINES,
        "location": scale_set["location"],
        "properties": {
            "provisioningState": state,
            "virtualMachineScaleSet": { "id": owner },
            "hardwareProfile": { "vmSize": size },
            "osProfile": { "computerName": format!("{prefix}{number:06X}") },
            "timeCreated": tree::get(scale_set, "properties.timeCreated"),
        },
    });
    if let zones @ [_, ..] = tree::items(scale_set, "zones") {
        machine["zones"] = json!([zones[number % zones.len()]]);
    }
    if nested {
        let flexible = is_flexible(scale_set);
        let instance = if flexible { name } else { number.to_string() };
        machine["id"] = format!("{owner}/virtualMachines/{instance}").into();
        machine["type"] = MEMBERS.into();
        machine["instanceId"] = instance.into();
        machine["sku"] = json!({ "name": size });
        tree::remove(&mut machine, "properties.virtualMachineScaleSet");
    }
    if with_status {
        let power = if matches!(state, "Succeeded" | "Updating") { "running" } else { "stopped" };
        let statuses = json!([
            { "code": format!("ProvisioningState/{}", state.to_lowercase()), "level": "Info" },
            { "code": format!("PowerState/{power}"), "level": "Info", "displayStatus": format!("VM {power}") },
        ]);
        tree::set(&mut machine, "properties.instanceView.statuses", statuses);
    }
    machine
}
