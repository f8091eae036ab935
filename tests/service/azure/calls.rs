//! What work costs in cloud calls.

use serde_json::{Value, json};

use super::{group, id, placed, resource};
use crate::support::App;
use crate::support::fixtures::SCALE_SET;

fn many_sets(count: usize) -> Value {
    let set = |name: String| (name.clone(), resource(SCALE_SET, placed(&name, json!({"platformFaultDomainCount": 1}))));
    let sets = (0..count).map(|number| set(format!("set{number}")));
    json!({"resources": sets.chain([("group".into(), group())]).collect::<Value>()})
}

#[tokio::test]
async fn a_plan_of_many_scale_sets_reads_by_listing() {
    let app = App::start().await;
    let document = many_sets(120);
    app.apply("main", &document).await;
    app.cloud.forget_requests().await;
    assert_eq!(app.plan("main", &document).await["changes"], json!([]));
    let calls = app.cloud.requests().await;
    assert!(calls.len() <= 4, "{calls:#?}");

    app.cloud.remove(&id("Compute/virtualMachineScaleSets/set7")).await;
    let changes = &app.plan("main", &document).await["changes"];
    assert_eq!(
        (&changes[0]["resource"], &changes[0]["action"], &changes[1]),
        (&json!("set7"), &json!("create"), &Value::Null)
    );
}

#[tokio::test]
async fn two_servers_that_burst_past_the_quota_are_hardly_refused() {
    let app = App::start().await;
    let _second = app.worker().await;
    app.cloud.settings(json!({"throttle": true})).await;
    let group =
        |number| (format!("g{number}"), resource("azure:core:ResourceGroup", json!({"location": "westeurope"})));
    app.apply("main", json!({"resources": (0..260).map(group).collect::<Value>()})).await;
    let stats = app.cloud.control.get("stats").await.expect(200);
    assert!(stats["refused"].as_u64().unwrap() * 100 < stats["calls"].as_u64().unwrap(), "{stats}");
}
