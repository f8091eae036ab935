//! The instances that provisioning groups launch. They are resources of their own, since they can outlive a group.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::groups::{self, CONFIGS};
use super::pages::{self, MAX_PAGE_SIZE};
use super::params::{Params, timestamp};
use super::records::{self, GROUP, INSTANCE, INSTANCE_SECURITY_GROUP, INSTANCE_SWITCH, by, new_id};
use super::templates;
use crate::sandbox::exchange::Result;
use crate::sandbox::store::{Record, Store};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

/// Bounds the work of a group whose weights are tiny.
const MAX_LAUNCHES: usize = 1000;
const WEIGHT: &str = "WeightedCapacity";

fn members(store: &Store, group: &str) -> Vec<Value> {
    INSTANCE.with(store, GROUP.id_field, group).map(Record::body).collect()
}

fn weight(item: &Value) -> f64 {
    item[WEIGHT].as_f64().unwrap_or(1.0)
}

fn is_spot(instance: &Value) -> bool {
    instance["SpotStrategy"].as_str().is_some_and(|strategy| strategy != "NoSpot")
}

fn capacity(instances: &[Value], spot: bool) -> f64 {
    instances.iter().filter(|instance| is_spot(instance) == spot).fold(0.0, |sum, instance| sum + weight(instance))
}

/// A group's `CapacitySpecification`.
pub fn delivered(store: &Store, group: &str) -> Value {
    let members = members(store, group);
    let (spot, other) = (capacity(&members, true), capacity(&members, false));
    json!({ "TotalCapacity": spot + other, "SpotCapacity": spot, "PayAsYouGoCapacity": other, "PrePaidCapacity": 0.0 })
}

/// Launches and sheds instances until the group meets its targets.
pub fn deliver(store: &mut Store, group: &Value, now: DateTime<Utc>) {
    let [total, pay_as_you_go, spot] = groups::targets(group);
    let rest_is_spot = group["TargetCapacitySpecification"]["DefaultTargetCapacityType"] != "PayAsYouGo";
    let spot = if rest_is_spot { total - pay_as_you_go } else { spot };
    let template =
        templates::data(store, tree::text(group, "LaunchTemplateId"), tree::text(group, "LaunchTemplateVersion"));
    let priority = |config: &&Value| config["Priority"].as_f64().unwrap_or(0.0) as u64;
    let config = tree::items(group, CONFIGS).iter().min_by_key(priority).unwrap_or(&Value::Null);
    let members = members(store, GROUP.id(group));

    for (spot, target) in [(false, total - spot), (true, spot)] {
        let mut held = capacity(&members, spot);
        for instance in members.iter().filter(|instance| is_spot(instance) == spot) {
            if held - weight(instance) >= target {
                held -= weight(instance);
                shed(store, instance.clone(), group["ExcessCapacityTerminationPolicy"] == "termination");
            }
        }
        let launches = ((target - held) / weight(config)).ceil() as usize;
        for _ in 0..launches.min(MAX_LAUNCHES) {
            let instance = launch(store, group, config, &template, spot, now);
            INSTANCE.save(store, &instance);
        }
    }
}

fn launch(store: &Store, group: &Value, config: &Value, template: &Value, spot: bool, now: DateTime<Utc>) -> Value {
    let chosen =
        |field| [config, template].map(|source| tree::text(source, field)).into_iter().find(|text| !text.is_empty());
    let switch = chosen("VSwitchId").and_then(|id| store.body(id)).unwrap_or_default();
    let security_groups =
        template["SecurityGroupId"].as_str().into_iter().chain(tree::texts(template, INSTANCE_SECURITY_GROUP));
    json!({
        "InstanceId": new_id(INSTANCE.prefix),
        "AutoProvisioningGroupId": GROUP.id(group),
        WEIGHT: weight(config),
        "RegionId": group["RegionId"],
        "ZoneId": tree::text(&switch, "ZoneId"),
        "InstanceType": chosen("InstanceType").unwrap_or_default(),
        "ImageId": tree::text(template, "ImageId"),
        "InstanceNetworkType": "vpc",
        "VpcAttributes": { "VpcId": tree::text(&switch, "VpcId"), "VSwitchId": chosen("VSwitchId").unwrap_or_default() },
        "SecurityGroupIds": { "SecurityGroupId": Vec::from_iter(security_groups) },
        "SpotStrategy": if spot { "SpotWithPriceLimit" } else { "NoSpot" },
        "Status": "Running",
        "CreationTime": timestamp(now),
    })
}

/// Takes an instance out of its group. Unless it is terminated it keeps running.
fn shed(store: &mut Store, mut instance: Value, terminate: bool) {
    if terminate {
        store.remove(INSTANCE.id(&instance));
    } else {
        tree::remove(&mut instance, GROUP.id_field);
        INSTANCE.save(store, &instance);
    }
}

pub fn disband(store: &mut Store, group: &Value) {
    for instance in members(store, GROUP.id(group)) {
        shed(store, instance, group["TerminateInstances"] == true);
    }
}

pub fn list_in_group(call: &mut Call, params: &Params) -> Result<Value> {
    let group = GROUP.named(call.store, params)?;
    let found: Vec<_> = INSTANCE.with(call.store, GROUP.id_field, GROUP.id(&group)).collect();
    pages::numbered(params, "Instances.Instance", MAX_PAGE_SIZE, &found, |record| {
        let instance = record.body();
        let mut shown =
            json!({ "IsSpot": is_spot(&instance), "NetworkType": "vpc", "OsType": "linux", "IoOptimized": true });
        for field in ["InstanceId", "InstanceType", "RegionId", "ZoneId", "Status", "CreationTime"] {
            tree::copy(&instance, &mut shown, field);
        }
        shown
    })
}

pub fn list(call: &mut Call, params: &Params) -> Result<Value> {
    let filters = [
        ("InstanceId", params.texts("InstanceIds")),
        ("VpcAttributes.VpcId", params.texts("VpcId")),
        (INSTANCE_SWITCH, params.texts("VSwitchId")),
        (INSTANCE_SECURITY_GROUP, params.texts("SecurityGroupId")),
        by(params, "Status"),
    ];
    let found = INSTANCE.select(call.store, params, "Tag", &filters);
    let show = |id: &&str| records::without(call.store, id, &[GROUP.id_field, WEIGHT]);
    let mut page = pages::either(params, "Instances.Instance", &found, show)?;
    page["TotalCount"] = found.len().into();
    Ok(page)
}
