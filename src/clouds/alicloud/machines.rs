//! ECS instances, which Fleetplane only ever reads.

use itertools::Itertools;
use serde_json::json;

use super::client::{Listing, Paging, Product, Region};
use super::kind::Subject;
use crate::clouds::wire::text_at;
use crate::model::{CloudError, ErrorClass, Json, Receipt};

const PAGE: u32 = 100;
const INSTANCES: Listing = Listing {
    product: Product::Ecs,
    action: "DescribeInstances",
    items: "Instances.Instance",
    paging: Paging::ByToken(PAGE),
};

fn ids(instances: &[Json]) -> impl Iterator<Item = &str> {
    instances.iter().filter_map(|instance| text_at(instance, "InstanceId"))
}

/// Drops the IDs of machines that are gone, asking no further than the first page that still has one.
pub async fn forget_released(region: &Region, waited_for: &mut Vec<String>) -> Result<(), CloudError> {
    while !waited_for.is_empty() {
        let asked = waited_for.split_off(waited_for.len().saturating_sub(PAGE as usize));
        let left = region.list(&INSTANCES, json!({"InstanceIds": json!(asked).to_string()})).await?;
        if !left.is_empty() {
            waited_for.extend(ids(&left).map(str::to_owned));
            break;
        }
    }
    Ok(())
}

/// Deletes something that machines can be attached to. A refusal names those that are.
pub async fn delete_if_unused(subject: &Subject) -> Result<Receipt, CloudError> {
    let refusal = match subject.delete(json!({})).await {
        Err(refusal) if refusal.code.starts_with("DependencyViolation") => refusal,
        outcome => return outcome,
    };
    let users = subject.region.list(&INSTANCES, json!({subject.api.id_parameter(): subject.id})).await?;
    Err(if !users.is_empty() {
        CloudError { message: format!("{} It is used by {}.", refusal.message, ids(&users).join(", ")), ..refusal }
    } else if refusal.code.ends_with("NetworkInterface") {
        // A released machine's interface outlives it for a moment.
        CloudError { class: ErrorClass::Transient, ..refusal }
    } else {
        refusal
    })
}
