//! ECS instances, which Fleetplane only ever reads.

use itertools::Itertools;
use serde_json::json;

use super::client::{Listing, Paging, Product, Region};
use super::kind::Subject;
use crate::clouds::wire::text_at;
use crate::model::{CloudError, ErrorClass, Receipt};

const PAGE: u32 = 100;
const INSTANCES: Listing = Listing {
    product: Product::Ecs,
    action: "DescribeInstances",
    items: "Instances.Instance",
    paging: Paging::ByToken(PAGE),
};

pub async fn any_exists(region: &Region, ids: &[String]) -> Result<bool, CloudError> {
    for batch in ids.chunks(PAGE as usize) {
        if !region.list(&INSTANCES, json!({"InstanceIds": json!(batch).to_string()})).await?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Deletes something that machines can be attached to. A refusal names those that are.
pub async fn delete_if_unused(subject: &Subject) -> Result<Receipt, CloudError> {
    let refusal = match subject.delete(json!({})).await {
        Err(refusal) if refusal.code.starts_with("DependencyViolation") => refusal,
        outcome => return outcome,
    };
    let users = subject.region.list(&INSTANCES, json!({subject.api.id_parameter(): subject.id})).await?;
    let users = users.iter().filter_map(|machine| text_at(machine, "InstanceId")).join(", ");
    Err(if !users.is_empty() {
        CloudError { message: format!("{} It is used by {users}.", refusal.message), ..refusal }
    } else if refusal.code.ends_with("NetworkInterface") {
        // A released machine's interface outlives it for a moment.
        refusal.classed(ErrorClass::Declined)
    } else {
        refusal
    })
}
