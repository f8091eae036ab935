//! `alicloud:ecs:AutoProvisioningGroup`.

use std::sync::LazyLock;

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{Listing, Paging, Product, Region};
use super::declare::*;
use super::kind::{Api, Edit, Kind, Subject};
use super::machines;
use crate::clouds::wire::{at, items_at, text_at};
use crate::model::schema::*;
use crate::model::{
    Capacity, CloudError, Health, Instance, Json, Live, Object, Receipt, ResourceType, Review, Rule, Transition, Value,
    Write,
};

pub const TOKEN: &str = "alicloud:ecs:AutoProvisioningGroup";

const CAPACITIES: [&str; 3] = ["totalTargetCapacity", "payAsYouGoTargetCapacity", "spotTargetCapacity"];
const OTHER_SETTINGS: [&str; 6] = [
    "autoProvisioningGroupName",
    "defaultTargetCapacityType",
    "excessCapacityTerminationPolicy",
    "maxSpotPrice",
    "terminateInstancesWithExpiration",
    "launchTemplateConfigs",
];
/// A machine that is still there after this is not going, and no longer keeps its deleted group tracked.
const LONGEST_RELEASE: TimeDelta = TimeDelta::minutes(8);
const MEMBERS: Listing = Listing {
    product: Product::Ecs,
    action: "DescribeAutoProvisioningGroupInstances",
    items: "Instances.Instance",
    paging: Paging::Numbered(100),
};

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let capacity = |name| integer(name).range(0, i32::MAX.into());
    let price = |name| number(name).range(0, i64::MAX);
    let time = |name| {
        let is_utc = |time: &str| time.ends_with('Z') && DateTime::parse_from_rfc3339(time).is_ok();
        text(name).check(is_utc, "a time in UTC, such as 2030-01-31T00:00:00Z").kept().replaces()
    };
    let config = [
        text("instanceType").doc("The size of machine. By default, the template's."),
        text("vswitchId").required().wire("VSwitchId").doc("The vSwitch, and so the zone, to start it in."),
        price("weightedCapacity").required().doc("How much of the target capacity one such machine meets."),
        price("maxPrice").required().doc("The highest spot bid for it, an hour."),
        integer("priority").range(0, i32::MAX.into()).kept().doc("For the `prioritized` strategy; 0 is first."),
    ];
    let properties = vec![
        region(),
        label("autoProvisioningGroupName", 2, 128).doc("The name shown in the console."),
        text("description").write_only().replaces().doc("What the group is for."),
        choice("autoProvisioningGroupType", &["request", "maintain"])
            .default("maintain")
            .replaces()
            .doc("Deliver the capacity once, or keep it up."),
        text("launchTemplateId").required().replaces().doc("The launch template of its machines."),
        text("launchTemplateVersion")
            .kept()
            .replaces()
            .doc("The template's version. By default, the default one at creation."),
        blocks("launchTemplateConfigs", config)
            .unordered()
            .count(1, 20)
            .required()
            .wire("LaunchTemplateConfig")
            .terraform(&["launch_template_config"])
            .doc("The machines that the group may choose from."),
        capacity("totalTargetCapacity").required().capacity().doc("The whole capacity to deliver, in weights."),
        capacity("payAsYouGoTargetCapacity").doc("The part to deliver as pay-as-you-go machines."),
        capacity("spotTargetCapacity").doc("The part to deliver as spot machines."),
        choice("defaultTargetCapacityType", &["PayAsYouGo", "Spot"]).default("Spot").doc("What makes up the rest."),
        choice("payAsYouGoAllocationStrategy", &["lowest-price", "prioritized"])
            .default("lowest-price")
            .replaces()
            .doc("How pay-as-you-go machines are chosen."),
        choice("spotAllocationStrategy", &["lowest-price", "diversified"])
            .default("lowest-price")
            .replaces()
            .doc("How spot machines are chosen."),
        choice("spotInstanceInterruptionBehavior", &["stop", "terminate"])
            .default("stop")
            .replaces()
            .doc("What happens to a reclaimed spot machine."),
        integer("spotInstancePoolsToUseCount")
            .range(0, 20)
            .kept()
            .replaces()
            .doc("How many of the cheapest choices `lowest-price` draws on."),
        price("maxSpotPrice").kept().doc("A ceiling on every choice's `maxPrice`."),
        choice("excessCapacityTerminationPolicy", &["no-termination", "termination"])
            .default("no-termination")
            .doc("Whether a scale-in releases machines, or leaves them running."),
        flag("terminateInstances")
            .default(false)
            .write_only()
            .doc("Whether deleting the group releases its machines. The value last applied counts."),
        flag("terminateInstancesWithExpiration").default(false).doc("Whether its expiry releases them."),
        time("validFrom").doc("When the group starts. By default, at once."),
        time("validUntil").doc("When it expires. By default, never."),
        text("status").output().volatile().doc("`submitted`, `active` or `modifying`."),
        text("state").output().volatile().doc("`pending-fulfillment`, `pending-termination`, `fulfilled` or `error`."),
    ];
    let rules = vec![Rule {
        at: "totalTargetCapacity",
        message: "must be at least `payAsYouGoTargetCapacity` plus `spotTargetCapacity`",
        holds: |group| {
            let [total, pay_as_you_go, spot] = CAPACITIES.map(|name| group.integer(name).unwrap_or_default());
            total >= pay_as_you_go + spot
        },
    }];
    Block { properties, rules }
});

pub fn declaration() -> ResourceType {
    ResourceType {
        terraform: &["alicloud_auto_provisioning_group"],
        doc: "A fleet of spot and pay-as-you-go instances. Unless told otherwise, Alibaba Cloud leaves instances \
              running, and billed, after a scale-in or a delete.",
        naming: named_by("autoProvisioningGroupName"),
        review: Some(review),
        ..resource_type(TOKEN, &SCHEMA, PickedId::starting(&["apg-", "asg-"]))
    }
}

fn review(change: Transition<'_>, review: &mut Review) {
    match change.after {
        None if change.before.get("terminateInstances").as_bool() != Some(true) => review.warn(
            "its instances keep running and billing after the group is deleted; apply `terminateInstances: true` \
             first to release them",
        ),
        Some(after) if abandons_instances(change.before, after) => review.warn(
            "the instances that this scale-in drops keep running and billing; set `excessCapacityTerminationPolicy` \
             to `termination` to release them",
        ),
        _ => {}
    }
}

fn abandons_instances(before: &Value, after: &Value) -> bool {
    let lowers = |name: &&str| {
        let (before, after) = (before.get(name), after.get(name));
        !after.is_unknown() && after.as_i64().unwrap_or_default() < before.as_i64().unwrap_or_default()
    };
    CAPACITIES.iter().any(lowers) && after.get("excessCapacityTerminationPolicy").as_str() != Some("termination")
}

/// The memo of a group that is being deleted with its machines. Until they are gone, they hold its network.
#[derive(Serialize, Deserialize)]
struct Releasing {
    members: Vec<String>,
    until: DateTime<Utc>,
}

pub struct ProvisioningGroup;

#[async_trait]
impl Kind for ProvisioningGroup {
    fn api(&self) -> &'static Api {
        &Api {
            noun: "AutoProvisioningGroup",
            listing: Listing {
                product: Product::Ecs,
                action: "DescribeAutoProvisioningGroups",
                items: "AutoProvisioningGroups.AutoProvisioningGroup",
                paging: Paging::Numbered(100),
            },
            by_id: |id| json!({"AutoProvisioningGroupId": [id]}),
            tags: ("tags", "Tag"),
            tag_type: None,
            takes_client_token: true,
            moved: &[
                ("LaunchTemplateConfigs.LaunchTemplateConfig", "LaunchTemplateConfig"),
                ("TargetCapacitySpecification.TotalTargetCapacity", "TotalTargetCapacity"),
                ("TargetCapacitySpecification.PayAsYouGoTargetCapacity", "PayAsYouGoTargetCapacity"),
                ("TargetCapacitySpecification.SpotTargetCapacity", "SpotTargetCapacity"),
                ("TargetCapacitySpecification.DefaultTargetCapacityType", "DefaultTargetCapacityType"),
                ("PayAsYouGoOptions.AllocationStrategy", "PayAsYouGoAllocationStrategy"),
                ("SpotOptions.AllocationStrategy", "SpotAllocationStrategy"),
                ("SpotOptions.InstanceInterruptionBehavior", "SpotInstanceInterruptionBehavior"),
                ("SpotOptions.InstancePoolsToUseCount", "SpotInstancePoolsToUseCount"),
            ],
        }
    }

    fn schema(&self) -> &'static Block {
        &SCHEMA
    }

    /// Spot capacity may never come, so a group is at rest before it is fulfilled.
    fn health(&self, listed: &Json) -> Option<Health> {
        match text_at(listed, "Status") {
            Some("deleted" | "deleted-running") => None,
            Some("submitted" | "modifying") => Some(Health::Busy),
            _ => Some(Health::Ready),
        }
    }

    async fn complete(&self, region: &Region, _inputs: &Object, live: &mut Live) -> Result<(), CloudError> {
        let weight = |path| at(&live.raw, path).as_f64().unwrap_or_default().round() as u32;
        let (desired, actual) = (weight("TotalTargetCapacity"), weight("CapacitySpecification.TotalCapacity"));
        live.capacity = Some(Capacity { desired, actual });
        if live.health == Health::Ready && live.raw["State"] == "error" {
            live.health = Health::Failed(last_failure(region, &live.id).await?);
        }
        Ok(())
    }

    fn modify(&self, edit: &Edit<'_>) -> Vec<Write> {
        let is_failed = matches!(edit.live.health, Health::Failed(_));
        // Stating the capacity again makes a failed group try again.
        let retry = || is_failed.then(|| json!({"TotalTargetCapacity": edit.inputs.get("totalTargetCapacity")}));
        let Some(request) = edit.request(&[&CAPACITIES[..], &OTHER_SETTINGS].concat()).or_else(retry) else {
            return Vec::new();
        };
        let abandons = abandons_instances(&edit.live.properties.clone().into(), &edit.inputs.clone().into());
        let subject = edit.subject.clone();
        vec![Write::new("modify", async move {
            let members = if abandons { member_ids(&subject).await? } else { Vec::new() };
            subject.call("ModifyAutoProvisioningGroup", request).await?;
            let warnings =
                left_running("the scale-in released none of these instances, which keep running and billing", &members);
            Ok(Receipt { warnings, ..Receipt::default() })
        })]
    }

    /// A deleted group no longer says what it held, and the reply to its delete may be lost.
    fn before_removal(&self, subject: &Subject, inputs: &Object) -> Option<Write> {
        let (subject, releases) = (subject.clone(), releases(inputs));
        Some(Write::new("census", async move {
            let members = member_ids(&subject).await?;
            if releases {
                let memo = json!(Releasing { members, until: Utc::now() + LONGEST_RELEASE });
                return Ok(Receipt { memo: Some(memo), ..Receipt::default() });
            }
            let warnings = left_running("deleting the group leaves these instances running and billing", &members);
            Ok(Receipt { warnings, memo: Some(json!({})), ..Receipt::default() })
        }))
    }

    async fn lingers(&self, region: &Region, memo: &Json) -> Result<bool, CloudError> {
        match Releasing::deserialize(memo) {
            Ok(Releasing { members, until }) if Utc::now() < until => machines::any_exists(region, &members).await,
            _ => Ok(false),
        }
    }

    async fn remove(&self, subject: Subject, inputs: Object) -> Result<Receipt, CloudError> {
        subject.delete(json!({"TerminateInstances": releases(&inputs)})).await
    }

    async fn instances(&self, subject: &Subject) -> Result<Option<Vec<Instance>>, CloudError> {
        members(subject).await.map(Some)
    }
}

fn releases(inputs: &Object) -> bool {
    inputs.get("terminateInstances").is_some_and(|releases| releases == true)
}

async fn members(group: &Subject) -> Result<Vec<Instance>, CloudError> {
    let instance = |listed: &Json| {
        let text = |name| text_at(listed, name).map(str::to_owned);
        Some(Instance {
            id: text("InstanceId")?,
            name: text("InstanceId")?,
            state: text("Status").unwrap_or_default(),
            size: text("InstanceType"),
            zone: text("ZoneId"),
            spot: listed["IsSpot"].as_bool(),
            node_type: None,
        })
    };
    let listed = group.region.list(&MEMBERS, json!({"AutoProvisioningGroupId": group.id})).await?;
    Ok(listed.iter().filter_map(instance).collect())
}

async fn member_ids(group: &Subject) -> Result<Vec<String>, CloudError> {
    Ok(members(group).await?.into_iter().map(|instance| instance.id).collect())
}

fn left_running(warning: &str, ids: &[String]) -> Vec<String> {
    Vec::from_iter((!ids.is_empty()).then(|| format!("{warning}: {}", ids.join(", "))))
}

/// Why the group delivered nothing, which only its history says.
async fn last_failure(region: &Region, id: &str) -> Result<CloudError, CloudError> {
    let request = json!({"AutoProvisioningGroupId": id});
    let history = region.call(Product::Ecs, "DescribeAutoProvisioningGroupHistory", &request).await?;
    let tasks = items_at(&history, "AutoProvisioningGroupHistories.AutoProvisioningGroupHistory").iter();
    let oldest_first = tasks.sorted_by_key(|task| text_at(task, "StartTime"));
    let mut steps = oldest_first.flat_map(|task| items_at(task, "ActivityDetails.ActivityDetail"));
    let step = steps.rfind(|step| text_at(step, "Status") != Some("Successful")).unwrap_or(&Json::Null);
    let error = items_at(step, "ErrorMessages.ErrorMessage").first().unwrap_or(&Json::Null);
    let message =
        text_at(error, "Message").or(text_at(step, "Detail")).unwrap_or("the group could not start its instances");
    Ok(CloudError::permanent(text_at(error, "Code").unwrap_or("ProvisioningFailed"), message))
}
