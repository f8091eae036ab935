//! No orphan, no twin and no leak, whatever goes wrong.

mod backup;
mod chaos;
mod crashes;
mod leaks;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Body, Client, Cloud};

/// `every_type.yaml`, with these values for its `config`.
fn every_type(config: Value) -> Body {
    Body::Files(vec![("stack.yaml".into(), include_bytes!("every_type.yaml").into())], Some(config))
}

/// The values that create, update and replace [`every_type`].
fn stages() -> [Value; 3] {
    [json!({}), json!({"step": 2}), json!({"step": 2, "generation": 2, "region": "northeurope"})]
}

/// How many of each type the cloud holds.
async fn census(cloud: &Cloud) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for resource in cloud.resources().await {
        *counts.entry(resource["type"].as_str().unwrap().to_lowercase()).or_default() += 1;
    }
    counts
}

/// What the cloud holds that no resource accounts for. Machines, and what lives inside a tracked object, are parts.
async fn orphans(api: &Client, cloud: &Cloud) -> Vec<String> {
    // Google spells a project by its number.
    let key = |id: &str| id.to_lowercase().replace("123456789012", "demo-project");
    let resources = api.list("resources?limit=1000").await;
    let tracked: BTreeSet<_> =
        resources.iter().filter_map(|resource| resource["status"]["cloudId"].as_str()).map(key).collect();
    let held = cloud.resources().await.into_iter().filter(|resource| resource["type"] != "Instance");
    let is_tracked = |id: &String| tracked.contains(id.split("/nodetypes/").next().unwrap());
    held.map(|resource| key(resource["id"].as_str().unwrap())).filter(|id| !is_tracked(id)).collect()
}
