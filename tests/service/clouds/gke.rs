use serde_json::json;

use super::fixtures::gke;
use super::*;

#[tokio::test]
async fn an_update_names_only_what_changed_and_carries_the_etag() {
    let (app, mut document) = (App::start().await, gke());
    settle(&app, "main", &document).await;
    let etag = app.status("pool").await["outputs"]["etag"].take();

    properties(&mut document, "pool")["autoscaling"]["maxNodeCount"] = json!(6);
    app.apply("main", &document).await;
    let [write] = &app.cloud.writes().await[..] else { panic!("more than one write") };
    assert_eq!(write["query"]["updateMask"], "autoscaling.maxNodeCount");
    assert!(etag.is_string() && write["body"]["etag"] == etag, "{write}");
}

#[tokio::test]
async fn lost_replies_are_recovered_without_a_second_create() {
    let app = App::start().await;
    for collection in ["azureNodePools", "azureClients", "azureClusters"] {
        app.cloud.fault(json!({"method": "POST", "contains": collection, "effect": "dropReply", "times": 1})).await;
    }
    assert_eq!(settle(&app, "main", gke()).await, ["POST azureClients", "POST azureClusters", "POST azureNodePools"]);
    app.destroy("main").await;
    assert_eq!(app.cloud.resources().await, Vec::<Value>::new());
}

#[tokio::test]
async fn a_failed_operation_fails_its_step_and_the_pool_stays_tracked() {
    let app = App::start().await;
    app.cloud
        .fault(json!({"method": "POST", "contains": "azureNodePools", "effect": "failOperation", "times": 1}))
        .await;
    let operation = app.put("stacks/main?wait=60", gke()).await.ended("failed");
    assert!(
        step_error(&operation, "pool").0.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'),
        "{operation}"
    );
    assert_eq!(app.status("pool").await["state"], "failed");
    app.destroy("main").await;
    assert_eq!(app.cloud.resources().await, Vec::<Value>::new());
}

#[tokio::test]
async fn the_deletion_policy_can_prevent_a_delete_or_abandon_the_object() {
    let (app, mut document) = (App::start().await, gke());
    properties(&mut document, "pool")["deletionPolicy"] = json!("PREVENT");
    app.apply("main", &document).await;
    let refusal = app.delete("stacks/main/resources/pool?wait=60").await;
    assert!(refusal.status >= 400 && refusal.text.contains("PREVENT"), "{refusal:?}");

    properties(&mut document, "pool")["deletionPolicy"] = json!("ABANDON");
    assert_eq!(settle(&app, "main", &document).await, [""; 0]);
    let operation = app.delete("stacks/main?wait=60").await.ended("failed");
    let (code, message) = step_error(&operation, "cluster");
    assert!(code == "NotEmpty" && message.contains("azureNodePools/workers"), "{operation}");
    assert_eq!(take_writes(&app).await, [""; 0]);
    app.get("stacks/main/resources/pool").await.refused(404, "NotFound");
}

#[tokio::test]
async fn the_versions_lookup_leaves_out_withdrawn_versions() {
    let app = App::start().await;
    let lookup =
        json!({"fn::invoke": {"function": "gcp:container:getAzureVersions", "arguments": {"location": "us-west1"}}});
    let outputs = json!({"versions": "${gke.validVersions}", "regions": "${gke.supportedRegions}"});
    app.apply("main", json!({"variables": {"gke": lookup}, "resources": {}, "outputs": outputs})).await;
    let expected = json!({"versions": ["1.30.5-gke.100", "1.29.8-gke.200"], "regions": ["westus2", "eastus2"]});
    assert_eq!(app.get("stacks/main").await.expect(200)["outputs"], expected);
}

#[tokio::test]
async fn only_a_service_accounts_key_is_taken_as_credentials() {
    let app = App::start().await;
    let credentials = json!({"type": "external_account", "credential_source": {"file": "token"}}).to_string();
    let refusal =
        app.put("connections/other", json!({"cloud": "gcp", "project": "p", "credentials": credentials})).await;
    assert!(refusal.status == 422 && refusal.text.contains("service account"), "{refusal:?}");
}

#[tokio::test]
async fn respelling_the_project_changes_nothing_and_naming_another_replaces() {
    let in_project = |project: &str| {
        let mut document = gke();
        for resource in ["client", "cluster", "pool"] {
            properties(&mut document, resource)["project"] = json!(project);
        }
        document
    };
    let app = App::start().await;
    app.apply("main", in_project("demo-project")).await;
    for spelling in ["123456789012", "demo-project"] {
        for path in ["stacks/main/plan", "stacks/main/plan?refresh=false"] {
            assert_eq!(app.post(path, in_project(spelling)).await.expect(200)["changes"], json!([]), "{spelling}");
        }
        assert_eq!(settle(&app, "main", in_project(spelling)).await, [""; 0]);
        app.post("stacks/main/refresh?wait=60", json!({})).await.ended("succeeded");
        assert_eq!(app.list("resources?drifted=true").await, [Value::Null; 0]);
        for other in ["999999999999", "other-project"] {
            app.put("stacks/main", in_project(other)).await.refused(409, "DestructiveChange");
        }
    }
}

#[tokio::test]
async fn the_ownership_annotation_cannot_be_declared() {
    let (app, mut document) = (App::start().await, gke());
    properties(&mut document, "pool")["annotations"] = json!({"fleetplane-id": "mine"});
    assert_invalid(&app, &document, "annotations", "marks ownership").await;
}
