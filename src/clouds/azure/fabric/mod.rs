//! Service Fabric managed clusters, and the applications and services on them.

mod application;
mod child;
mod cluster;
mod node_types;
mod security_rules;
mod service;

use super::arm::{Arm, Call};
use super::kind::ArmType;
use crate::clouds::wire::text_at;
use crate::model::{CloudError, Purpose};

const VERSION: &str = "2024-04-01";

pub fn types() -> Vec<ArmType> {
    vec![
        cluster::declare(),
        application::declare_type(),
        application::declare_version(),
        application::declare(),
        service::declare(),
    ]
}

/// The IDs in these collections of one resource.
async fn ids_under(arm: &Arm, parent: &str, collections: &[&str]) -> Result<Vec<String>, CloudError> {
    let mut ids = Vec::new();
    for collection in collections {
        let listed = arm.list(&Call::get(&format!("{parent}/{collection}"), VERSION), Purpose::Step).await?;
        ids.extend(listed.iter().filter_map(|child| text_at(child, "id")).map(str::to_owned));
    }
    Ok(ids)
}
