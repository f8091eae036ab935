//! Which Alibaba Cloud account a connection is for.

use serde_json::json;

use super::fixtures::alibaba;
use super::*;
use crate::support::edits::merged;

/// The sandbox's own connection, with some fields changed.
fn connection(app: &App, changes: Value) -> Value {
    let (_, settings) = app.cloud.sandbox.connections().into_iter().find(|(name, _)| *name == "alicloud").unwrap();
    merged(settings, changes)
}

#[tokio::test]
async fn two_keys_of_one_account_share_its_budget_and_its_objects() {
    let (app, mut document) = (App::start().await, alibaba());
    app.apply("main", &document).await;
    app.put("connections/second", connection(&app, json!({"accessKeyId": "sandbox-access-key-2"}))).await.expect(201);
    let account = async |name| app.store.connection("default", name).await.unwrap().unwrap().account;
    assert_eq!(account("second").await, account("alicloud").await);

    for resource in document["resources"].as_object_mut().unwrap().values_mut() {
        resource["options"] = json!({"connection": "second"});
    }
    assert_eq!(settle(&app, "main", &document).await, [""; 0]);

    let twin = json!({"type": "alicloud:vpc:Network", "options": {"import": cloud_id(&app, "vpc").await}});
    let operation = app.put("stacks/other?wait=60", json!({"resources": {"vpc": twin}})).await.ended("failed");
    assert_eq!(step_error(&operation, "vpc").0, "AlreadyManaged");
}

#[tokio::test]
async fn a_connection_in_use_takes_any_key_or_role_of_its_account_and_nothing_else() {
    let app = App::start().await;
    app.apply("main", alibaba()).await;
    let put = async |changes| app.put("connections/alicloud", connection(&app, changes)).await;
    for same in
        [json!({"accessKeyId": "sandbox-access-key-2"}), json!({"roleArn": "acs:ram::1234567890123456:role/fleet"})]
    {
        put(same).await.expect(200);
        assert_eq!(settle(&app, "main", alibaba()).await, [""; 0]);
    }

    put(json!({"roleArn": "acs:ram::6543210987654321:role/fleet"})).await.refused(409, "AccountChanged");
    put(json!({"region": "cn-beijing"})).await.refused(409, "AccountChanged");
    let mistyped = put(json!({"accessKeySecret": "wrong"})).await;
    assert!(mistyped.json["code"] == "CloudRefused" && mistyped.text.contains("accessKeySecret"), "{mistyped:?}");
    app.destroy("main").await;
}
