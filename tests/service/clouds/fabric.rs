use serde_json::json;

use super::fixtures::{cluster_id, fabric, fabric_services, lb_rule};
use super::*;
use crate::support::until;

async fn cluster(app: &App) -> Value {
    app.cloud.body(&cluster_id()).await.unwrap()
}

async fn has_node_type(app: &App, name: &str) -> bool {
    app.cloud.body(&format!("{}/nodeTypes/{name}", cluster_id())).await.is_some()
}

#[tokio::test]
async fn the_primary_node_type_is_made_first_and_order_means_nothing() {
    let app = App::start().await;
    assert_eq!(settle(&app, "main", fabric(&["b", "a"])).await, ["PUT fabric", "PUT main", "PUT a", "PUT b"]);
    assert_eq!(settle(&app, "main", fabric(&["a", "b"])).await, [""; 0]);

    assert_eq!(app.status("cluster").await["capacity"], json!({"desired": 10, "actual": 10}));
    let instances = app.list("stacks/main/resources/cluster/instances").await;
    assert_eq!((instances.len(), instances.iter().filter(|instance| instance["nodeType"] == "b").count()), (10, 5));
}

#[tokio::test]
async fn a_tag_that_azure_adds_is_no_drift_and_a_dropped_one_still_goes() {
    let (app, mut document) = (App::start().await, fabric(&["a"]));
    properties(&mut document, "cluster")["tags"] = json!({"team": "shop"});
    app.apply("main", &document).await;
    app.cloud.patch(&cluster_id(), json!({"tags": {"SFRP.DisableDefaultOutboundAccess": "true"}})).await;
    assert_eq!(settle(&app, "main", &document).await, [""; 0]);

    assert_eq!(settle(&app, "main", fabric(&["a"])).await, ["PATCH main"]);
    let tags = cluster(&app).await["tags"].take();
    assert_eq!(json!([tags["team"], tags["SFRP.DisableDefaultOutboundAccess"]]), json!([null, "true"]));
}

#[tokio::test]
async fn derived_security_rules_have_distinct_priorities_that_stay() {
    let (app, mut document) = (App::start().await, fabric(&["a"]));
    let mut priorities = async |ports: &[u16]| {
        properties(&mut document, "cluster")["lbRules"] = ports.iter().map(|port| lb_rule(*port)).collect();
        settle(&app, "main", &document).await;
        let rules = cluster(&app).await["properties"]["networkSecurityRules"].take();
        let rules = rules.as_array().unwrap().iter();
        Value::from_iter(
            rules.map(|rule| (rule["destinationPortRanges"][0].as_str().unwrap(), rule["priority"].clone())),
        )
    };
    assert_eq!(priorities(&[80, 443]).await, json!({"80": 1000, "443": 1001}));
    assert_eq!(priorities(&[22, 443, 80]).await, json!({"80": 1000, "443": 1001, "22": 1002}));
    assert_eq!(priorities(&[443]).await, json!({"443": 1001}));
}

#[tokio::test]
async fn removing_one_node_type_deletes_only_that_and_the_primary_cannot_go() {
    let app = App::start().await;
    app.apply("main", fabric(&["a", "b", "c"])).await;
    app.put("stacks/main", fabric(&["a", "c"])).await.refused(409, "DestructiveChange");
    assert_eq!(settle(&app, "main?allowDestroy=cluster", fabric(&["a", "c"])).await, ["DELETE b"]);

    let refusal = app.put("stacks/main?allowDestroy=cluster", fabric(&["c"])).await.refused(422, "InvalidDocument");
    assert!(refusal.to_string().contains("primary node type"), "{refusal}");
    assert_eq!(take_writes(&app).await, [""; 0]);
}

#[tokio::test]
async fn a_node_type_that_a_crash_interrupted_is_finished_and_can_be_removed() {
    let app = App::with(|config| {
        config.role = crate::support::Role::Api;
        config.engine.lease = std::time::Duration::from_secs(1);
    })
    .await;
    app.cloud.fault(json!({"method": "PUT", "contains": "nodeTypes/b", "effect": "hang", "times": 1})).await;
    let doomed = app.worker().await;
    let operation = app.put("stacks/main", fabric(&["a", "b", "c"])).await.expect(202);
    until("the second node type", async || has_node_type(&app, "b").await).await;
    drop(doomed);
    app.cloud.forget_requests().await;

    let _successor = app.worker().await;
    app.finish(&operation, "succeeded").await;
    assert_eq!(take_writes(&app).await, ["PUT c"]);
    assert_eq!(settle(&app, "main?allowDestroy=cluster", fabric(&["a", "c"])).await, ["DELETE b"]);
}

#[tokio::test]
async fn a_node_type_that_failed_is_sent_again_alone() {
    let app = App::start().await;
    app.cloud.fault(json!({"method": "PUT", "contains": "nodeTypes/b", "effect": "failOperation", "times": 1})).await;
    app.put("stacks/main?wait=60", fabric(&["a", "b"])).await.ended("failed");
    assert_eq!(settle(&app, "main", fabric(&["a", "b"])).await, ["PUT b"]);
}

#[tokio::test]
async fn a_cluster_whose_node_type_is_sparse_can_be_imported() {
    let (app, mut document) = (App::start().await, fabric(&["a"]));
    app.apply("main", &document).await;
    app.destroy("main?retain=true").await;
    let node_type = format!("{}/nodeTypes/a", cluster_id());
    let sparse = json!({"applicationPorts": null, "ephemeralPorts": null, "vmSecrets": null, "capacities": null});
    app.cloud.patch(&node_type, json!({"properties": sparse})).await;

    document["resources"]["group"]["options"] = json!({"import": cluster_id().split("/providers").next()});
    document["resources"]["cluster"]["options"] = json!({"import": cluster_id()});
    settle(&app, "main", &document).await;
    assert_eq!(app.cloud.body(&node_type).await.unwrap()["properties"]["applicationPorts"]["startPort"], 20000);
}

#[tokio::test]
async fn an_unchanged_service_is_never_written_and_its_keys_are_exact() {
    let app = App::start().await;
    app.apply("main", fabric_services()).await;
    app.cloud
        .fault(json!({"method": "PUT", "contains": "/services/", "effect": "status", "status": 400, "times": 100}))
        .await;
    assert_eq!(settle(&app, "main", fabric_services()).await, [""; 0]);

    let store = app.cloud.body(&cloud_id(&app, "store").await).await.unwrap();
    let partitions = &store["properties"]["partitionDescription"];
    assert_eq!(
        (partitions["lowKey"].as_i64(), partitions["highKey"].as_i64()),
        (Some(i64::MIN + 1), Some(i64::MAX - 1))
    );
}

#[tokio::test]
async fn a_cluster_or_application_that_holds_something_foreign_is_not_deleted() {
    let app = App::start().await;
    app.apply("main", fabric_services()).await;
    let store = cloud_id(&app, "store").await;
    app.delete("stacks/main/resources/store?retain=true&wait=60").await.ended("succeeded");

    let operation = app.delete("stacks/main?wait=60").await.ended("failed");
    let (code, message) = step_error(&operation, "app");
    assert!(code == "NotEmpty" && message.contains("services/store"), "{operation}");
    assert!(app.cloud.body(&store).await.is_some());
}

#[tokio::test]
async fn node_types_are_held_to_the_rules_that_azure_states() {
    let app = App::start().await;
    app.apply("main", fabric(&["a", "b"])).await;
    for (member, value, at, saying) in [
        ("ephemeralPortRange", json!("50000-50253"), "ephemeralPortRange", "255 ports"),
        ("ephemeralPortRange", json!("30000-40000"), "ephemeralPortRange", "overlap"),
        ("applicationPortRange", json!("30000-20000"), "applicationPortRange", "in order"),
        ("primary", json!(true), "nodeTypes", "only one"),
        ("vmInstanceCount", json!(4), "nodeTypes", "at least 5"),
        ("vmSize", json!("Standard_D4s_v3"), "nodeTypes[1].vmSize", "cannot change"),
        ("stateless", json!(true), "nodeTypes[1].stateless", "cannot change"),
    ] {
        let mut document = fabric(&["a", "b"]);
        properties(&mut document, "cluster")["nodeTypes"][1][member] = value;
        assert_invalid(&app, &document, at, saying).await;
    }
    let mut document = fabric(&["a", "b"]);
    properties(&mut document, "cluster")["nodeTypes"][1]["ephemeralPortRange"] = json!("30001-30255");
    assert_eq!(settle(&app, "main", &document).await, ["PUT b"]);
}

#[tokio::test]
async fn a_service_takes_only_its_own_variants_properties() {
    let (app, mut document) = (App::start().await, fabric_services());
    properties(&mut document, "web")["properties"]["minReplicaSetSize"] = json!(3);
    assert_invalid(&app, &document, "minReplicaSetSize", "Stateful").await;
    properties(&mut document, "store")["properties"]["partitionDescription"]["lowKey"] = json!(i64::MAX);
    assert_invalid(&app, &document, "highKey", "at least `lowKey`").await;
}

#[tokio::test]
async fn a_node_type_that_somebody_else_added_is_never_deleted() {
    let app = App::start().await;
    app.apply("main", fabric(&["a", "b"])).await;
    let (theirs, ours) = (format!("{}/nodeTypes/hand", cluster_id()), format!("{}/nodeTypes/b", cluster_id()));
    app.cloud
        .plant(&theirs, app.cloud.body(&ours).await.map(|body| json!({"properties": body["properties"]})).unwrap())
        .await;

    app.apply("main", fabric(&["a", "b"])).await;
    app.apply("main?allowDestroy=cluster", fabric(&["a"])).await;
    let destroy = app.delete("stacks/main?wait=60").await.ended("failed");

    assert_eq!(destroy["error"]["code"], "NotEmpty");
    assert_eq!((app.cloud.body(&theirs).await.is_some(), app.cloud.body(&ours).await.is_some()), (true, false));
}
