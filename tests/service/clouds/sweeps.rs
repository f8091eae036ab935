use std::time::Duration;

use serde_json::json;

use super::fixtures::{alibaba, gke};
use super::*;
use crate::support::until;

/// Changes `resource` behind the service's back, and has the service forget `twin`, which keeps its tag.
async fn assert_sweep_reports(mut document: Value, resource: &str, patch: Value, path: &str, twin: Value) {
    let app = App::with(|config| config.engine.sweep_interval = Duration::from_millis(300)).await;
    document["resources"]["twin"] = twin;
    app.apply("main", document).await;
    let twin = cloud_id(&app, "twin").await;
    app.delete("stacks/main/resources/twin?retain=true&wait=60").await.ended("succeeded");
    let id = cloud_id(&app, resource).await.replace("demo-project", "123456789012");
    app.cloud.patch(&id, patch).await;

    until("the drift", async || app.status(resource).await["drift"][0]["path"] == path).await;
    let untracked = async || {
        let events = app.list("events").await.into_iter().filter(|event| event["type"] == "resource.untracked");
        events.map(|event| event["data"].to_string()).collect::<Vec<_>>()
    };
    until("the untracked object", async || !untracked().await.is_empty()).await;
    assert!(untracked().await.iter().all(|event| event.contains(&twin)));
    assert_eq!(app.list("resources?drifted=true").await.len(), 1);
}

#[tokio::test]
async fn a_sweep_finds_drift_and_strays_in_alibaba_cloud() {
    let patch = json!({"TargetCapacitySpecification": {"TotalTargetCapacity": 9.0}});
    assert_sweep_reports(alibaba(), "group", patch, "totalTargetCapacity", json!({"type": "alicloud:vpc:Network"}))
        .await;
}

#[tokio::test]
async fn a_sweep_finds_drift_and_strays_in_gke() {
    let mut twin = gke()["resources"]["pool"].take();
    twin["properties"]["name"] = json!("twin");
    assert_sweep_reports(gke(), "pool", json!({"autoscaling": {"maxNodeCount": 9}}), "autoscaling.maxNodeCount", twin)
        .await;
}

#[tokio::test]
async fn a_sweep_finds_an_alibaba_stray_that_is_the_only_one_of_its_type() {
    let document =
        json!({"resources": {"vpc": {"type": "alicloud:vpc:Network", "properties": {"description": "ours"}}}});
    let twin = json!({"type": "alicloud:ecs:SecurityGroup"});
    assert_sweep_reports(document, "vpc", json!({"Description": "theirs"}), "description", twin).await;
}
