//! Auto provisioning groups.

use serde_json::{Value, json};

use super::pages::{self, MAX_PAGE_SIZE};
use super::params::{Params, invalid, timestamp};
use super::records::{self, GROUP, by, new_id};
use super::{DEFAULT_RESOURCE_GROUP, instances};
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::store::{Operation, Store, Verb};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

pub const CONFIGS: &str = "LaunchTemplateConfigs.LaunchTemplateConfig";
const HISTORY: &str = "History";
const MAX_CAPACITY: f64 = 1000.0;
const HISTORY_KEPT: usize = 20;

/// The total, pay-as-you-go and spot targets.
pub fn targets(group: &Value) -> [f64; 3] {
    ["TotalTargetCapacity", "PayAsYouGoTargetCapacity", "SpotTargetCapacity"]
        .map(|name| group["TargetCapacitySpecification"][name].as_f64().unwrap_or(0.0).min(MAX_CAPACITY))
}

pub fn create(call: &mut Call, params: &Params) -> Result<Value> {
    params.required("TotalTargetCapacity")?;
    let mut body = GROUP.new_body(params, "Tag")?;
    let template = call.store.body(params.text_or("LaunchTemplateId", "")).unwrap_or_default();
    let default_version = template["DefaultVersionNumber"].as_u64().unwrap_or(1).to_string();
    let kind = params.choice("AutoProvisioningGroupType", &["maintain", "request", "instant"])?.unwrap_or("maintain");
    let spot_strategy =
        params.choice("SpotAllocationStrategy", &["lowest-price", "diversified", "capacity-optimized"])?;
    let other_strategy = params.choice("PayAsYouGoAllocationStrategy", &["lowest-price", "prioritized"])?;
    let interruption = params.choice("SpotInstanceInterruptionBehavior", &["stop", "terminate"])?;
    let fields = json!({
        "AutoProvisioningGroupName": GROUP.id(&body),
        "AutoProvisioningGroupType": kind,
        "Description": params.text_or("Description", ""),
        "LaunchTemplateId": params.text_or("LaunchTemplateId", ""),
        "LaunchTemplateVersion": params.text_or("LaunchTemplateVersion", &default_version),
        "LaunchTemplateConfigs": { "LaunchTemplateConfig": [] },
        "TargetCapacitySpecification": {
            "DefaultTargetCapacityType": "Spot",
            "PayAsYouGoTargetCapacity": 0.0,
            "SpotTargetCapacity": 0.0,
        },
        "SpotOptions": {
            "AllocationStrategy": spot_strategy.unwrap_or("lowest-price"),
            "InstanceInterruptionBehavior": interruption.unwrap_or("terminate"),
            "InstancePoolsToUseCount": params.parsed::<u32>("SpotInstancePoolsToUseCount")?.unwrap_or(1),
        },
        "PayAsYouGoOptions": { "AllocationStrategy": other_strategy.unwrap_or("lowest-price") },
        "ExcessCapacityTerminationPolicy": "no-termination",
        "TerminateInstances": params.flag("TerminateInstances")?.unwrap_or(false),
        "TerminateInstancesWithExpiration": false,
        "ValidFrom": params.text_or("ValidFrom", &timestamp(call.now)),
        "ValidUntil": params.text_or("ValidUntil", "2099-12-31T23:59:59Z"),
        "ResourceGroupId": params.text_or("ResourceGroupId", DEFAULT_RESOURCE_GROUP),
        "CreationTime": timestamp(call.now),
    });
    tree::fill(&mut body, fields);
    let id = GROUP.id(&body).to_owned();
    change(call, params, body, Verb::Create)?;
    Ok(json!({ "AutoProvisioningGroupId": id }))
}

pub fn modify(call: &mut Call, params: &Params) -> Result<Value> {
    let body = GROUP.named(call.store, params)?;
    records::ensure_idle(call.store, GROUP.id(&body))?;
    change(call, params, body, Verb::Update)?;
    Ok(json!({}))
}

/// Applies the parameters that can be modified, and starts delivering the result.
fn change(call: &mut Call, params: &Params, before: Value, verb: Verb) -> Result<()> {
    let mut given = json!({
        "AutoProvisioningGroupName": params.text("AutoProvisioningGroupName"),
        "ExcessCapacityTerminationPolicy":
            params.choice("ExcessCapacityTerminationPolicy", &["no-termination", "termination"])?,
        "MaxSpotPrice": params.number("MaxSpotPrice")?,
        "TerminateInstancesWithExpiration": params.flag("TerminateInstancesWithExpiration")?,
        "TargetCapacitySpecification": {
            "DefaultTargetCapacityType": params.choice("DefaultTargetCapacityType", &["PayAsYouGo", "Spot"])?,
            "TotalTargetCapacity": params.number("TotalTargetCapacity")?,
            "PayAsYouGoTargetCapacity": params.number("PayAsYouGoTargetCapacity")?,
            "SpotTargetCapacity": params.number("SpotTargetCapacity")?,
        },
        "Status": if verb == Verb::Create { "submitted" } else { "modifying" },
        "State": "pending-fulfillment",
    });
    if params.number("TotalTargetCapacity")? > Some(MAX_CAPACITY) {
        refuse!(403, "QuotaExceed.TargetCapacity", "The sandbox delivers a capacity of at most {MAX_CAPACITY}.");
    }
    let configs =
        params.list("LaunchTemplateConfig").map(|config| launch_config(&config)).collect::<Result<Vec<_>>>()?;
    if !configs.is_empty() {
        tree::set(&mut given, CONFIGS, configs);
    }
    tree::fill(&mut given, before);
    let mut body = given;
    if body["MaxSpotPrice"].is_null() {
        tree::remove(&mut body, "MaxSpotPrice");
    }
    let [total, pay_as_you_go, spot] = targets(&body);
    if pay_as_you_go + spot > total {
        refuse!(400, "InvalidParameter.TargetCapacity", "The spot and pay-as-you-go capacities exceed the total.");
    }
    GROUP.save(call.store, &body);
    records::begin(call, verb, GROUP.id(&body), GROUP.id(&body));
    Ok(())
}

fn launch_config(config: &Params) -> Result<Value> {
    let weight = config.number("WeightedCapacity")?.unwrap_or(1.0);
    if weight == 0.0 {
        return Err(invalid("LaunchTemplateConfig.N.WeightedCapacity"));
    }
    Ok(json!({
        "InstanceType": config.text_or("InstanceType", ""),
        "VSwitchId": config.text_or("VSwitchId", ""),
        "MaxPrice": config.number("MaxPrice")?.unwrap_or(0.0),
        "Priority": config.number("Priority")?.unwrap_or(0.0),
        "WeightedCapacity": weight,
    }))
}

pub fn list(call: &mut Call, params: &Params) -> Result<Value> {
    let mut filters =
        [GROUP.id_field, "AutoProvisioningGroupName", "ResourceGroupId"].map(|name| by(params, name)).to_vec();
    filters.push(("Status", params.texts("AutoProvisioningGroupStatus")));
    let found = GROUP.select(call.store, params, "Tag", &filters);
    pages::numbered(params, "AutoProvisioningGroups.AutoProvisioningGroup", MAX_PAGE_SIZE, &found, |id| {
        let mut group = records::without(call.store, id, &["Description", HISTORY]);
        tree::set(&mut group, "CapacitySpecification", instances::delivered(call.store, id));
        group
    })
}

pub fn history(call: &mut Call, params: &Params) -> Result<Value> {
    let group = GROUP.named(call.store, params)?;
    let list = "AutoProvisioningGroupHistories.AutoProvisioningGroupHistory";
    pages::numbered(params, list, MAX_PAGE_SIZE, tree::items(&group, HISTORY), Value::clone)
}

pub fn delete(call: &mut Call, params: &Params) -> Result<Value> {
    let mut body = GROUP.named(call.store, params)?;
    records::ensure_idle(call.store, GROUP.id(&body))?;
    if let Some(terminate) = params.flag("TerminateInstances")? {
        body["TerminateInstances"] = terminate.into();
    }
    body["Status"] = "deleted-running".into();
    body["State"] = "pending-termination".into();
    GROUP.save(call.store, &body);
    records::begin(call, Verb::Delete, GROUP.id(&body), GROUP.id(&body));
    Ok(json!({}))
}

/// A group that could not deliver is still `active`: only its `State` and history say so.
pub fn finish(store: &mut Store, operation: &Operation, mut group: Value) {
    if operation.verb == Verb::Delete {
        instances::disband(store, &group);
        return store.remove(&operation.target);
    }
    let (state, status, detail) = match &operation.failure {
        None => {
            instances::deliver(store, &group, operation.ends);
            ("fulfilled", "success", json!({ "Status": "Successful", "Detail": "The target capacity was reached." }))
        }
        Some(failure) => {
            let errors = json!({ "ErrorMessage": [{ "Code": failure.code, "Message": failure.message }] });
            ("error", "failed", json!({ "Status": "Failed", "Detail": failure.message, "ErrorMessages": errors }))
        }
    };
    let task = json!({
        "TaskId": new_id("apg-task-"),
        "Status": status,
        "StartTime": timestamp(operation.started),
        "LastEventTime": timestamp(operation.ends),
        "ActivityDetails": { "ActivityDetail": [detail] },
    });
    tree::edit_list(&mut group, HISTORY, |history| {
        history.insert(0, task);
        history.truncate(HISTORY_KEPT);
    });
    group["Status"] = "active".into();
    group["State"] = state.into();
    GROUP.save(store, &group);
}
