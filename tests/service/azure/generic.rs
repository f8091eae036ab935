//! The generic ARM resource, and the lookup of the connection's identity.

use serde_json::{Value, json};

use super::{failure, group, id, resource};
use crate::support::App;
use crate::support::edits::edited;
use crate::support::fixtures::GUID;

fn vault(edit: Value) -> Value {
    let vault = json!({
        "type": "Microsoft.KeyVault/vaults@2024-11-01", "parentId": "${group.id}", "name": "vault", "location": "westeurope",
        "body": {"properties": {"tenantId": "${me.tenantId}", "sku": {"name": "standard"}}},
    });
    let secret = json!({
        "type": "Microsoft.KeyVault/vaults/secrets@2024-11-01", "parentId": "${vault.id}", "name": "token",
        "body": {"properties": {"contentType": "text/plain"}}, "sensitiveBody": {"properties": {"value": "hush-hush"}},
    });
    json!({
        "variables": {"me": {"fn::invoke": {"function": "azure:core:getClientConfig"}}},
        "resources": {
            "group": group(),
            "vault": resource("azapi:index:Resource", edited(&vault, &edit)),
            "secret": resource("azapi:index:Resource", secret),
        },
        "outputs": {"tenant": "${vault.output.properties.tenantId}", "secret": "${secret.output}"},
    })
}

#[tokio::test]
async fn any_type_is_created_under_its_parent_and_keeps_its_secrets() {
    let app = App::start().await;
    app.apply("main", vault(json!({}))).await;
    app.assert_at_rest(&vault(json!({}))).await;
    let stored = app.cloud.body(&id("KeyVault/vaults/vault/secrets/token")).await.unwrap();
    assert_eq!(stored["properties"]["value"], "hush-hush");

    let stack = app.get("stacks/main").await;
    assert_eq!(stack.json["outputs"]["tenant"], GUID);
    let shown = stack.text + &app.get("stacks/main/resources/secret").await.text;
    assert!(!shown.contains("hush-hush"), "{shown}");
    app.destroy("main").await;
    assert_eq!(app.cloud.resources().await, [Value::Null; 0]);
}

#[tokio::test]
async fn drift_in_a_declared_member_is_repaired_and_the_rest_is_left() {
    let app = App::start().await;
    app.apply("main", vault(json!({}))).await;
    let theirs = json!({"properties": {"sku": {"name": "premium"}, "enablePurgeProtection": true}});
    app.cloud.patch(&id("KeyVault/vaults/vault"), theirs).await;

    let plan = app.plan("main", vault(json!({}))).await;
    assert_eq!(plan["changes"][0]["diff"][0]["path"], "body.properties.sku.name");
    app.apply("main", vault(json!({"type": "Microsoft.KeyVault/vaults@2025-05-01"}))).await;
    let stored = &app.cloud.body(&id("KeyVault/vaults/vault")).await.unwrap()["properties"];
    assert_eq!((&stored["sku"]["name"], &stored["enablePurgeProtection"]), (&json!("standard"), &json!(true)));
}

#[tokio::test]
async fn a_list_given_both_openly_and_as_a_secret_is_refused_rather_than_cut() {
    let app = App::start().await;
    let properties = json!({
        "type": "Microsoft.App/containerApps@2024-03-01", "parentId": "${group.id}", "name": "app", "location": "westeurope",
        "body": {"properties": {"env": [{"name": "open"}]}},
        "sensitiveBody": {"properties": {"env": [{"name": "hidden"}]}},
    });
    let document = json!({"resources": {"group": group(), "app": resource("azapi:index:Resource", properties)}});

    let operation = app.put("stacks/main?wait=60", document).await.ended("failed");

    assert_eq!(failure(&operation)["code"], "InvalidBody");
}
