//! Taking over what exists.

use serde_json::json;

use super::*;

/// Leaves [`machines`] in the cloud, untracked, and returns the document that imports it.
async fn abandoned(app: &App) -> Value {
    app.apply("main", machines()).await;
    let mut document = machines();
    for resource in app.list("stacks/main/resources").await {
        document["resources"][resource["name"].as_str().unwrap()]["options"] =
            json!({"import": resource["status"]["cloudId"]});
    }
    app.destroy("main?retain=true").await;
    app.cloud.forget_requests().await;
    document
}

#[tokio::test]
async fn a_matching_document_imports_with_no_write_but_the_ownership_tag() {
    let app = App::start().await;
    let document = abandoned(&app).await;
    assert_eq!(app.changes(&document).await, ["group import", "network import", "set import", "subnet import"]);

    app.apply("main", &document).await;

    let writes = app.cloud.writes().await;
    assert_eq!(writes.len(), 3);
    assert!(writes.iter().all(|write| write["body"].as_object().unwrap().keys().eq(["tags"])), "{writes:#?}");
    app.assert_at_rest(&document).await;
    app.assert_at_rest(&machines()).await;
    app.destroy("main").await;
    assert!(app.cloud_names().await.is_empty());
}

#[tokio::test]
async fn an_import_that_cannot_match_changes_and_tracks_nothing() {
    let app = App::start().await;
    let document = setting(&abandoned(&app).await, "set", json!({"platformFaultDomainCount": 2}));
    assert!(app.plan("main", &document).await["warnings"].to_string().contains("cannot be imported"));

    let operation = app.put("stacks/main?wait=60&allowDestroy=*", &document).await.ended("failed");

    assert_eq!(operation["error"]["code"], "ImportMismatch");
    assert_eq!(app.status("set").await["cloudId"], Value::Null);
    assert!(app.write_log().await.iter().all(|write| !write.ends_with(" web")));
}

#[tokio::test]
async fn a_cloud_object_belongs_to_one_resource() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    let group = edited(fleet()["resources"]["group"].take(), json!({"options": {"import": group_id().to_uppercase()}}));
    app.cloud.forget_requests().await;

    let operation = app.put("stacks/other/resources/group?wait=60", group).await.ended("failed");

    assert_eq!(operation["error"]["code"], "AlreadyManaged");
    app.destroy("other").await;
    assert!(app.cloud.writes().await.is_empty());
}

#[tokio::test]
async fn a_described_resource_can_be_sent_as_it_is_and_given_its_password_later() {
    let app = App::start().await;
    abandoned(&app).await;
    app.cloud.patch(&set_id("web"), json!({"tags": {"price": "${5}"}})).await;

    let described = app.get(&format!("describe?id={}", set_id("web"))).await.expect(200);
    assert_eq!(described["type"], SCALE_SET);
    app.put("stacks/main/resources/set?wait=60", &described).await.ended("succeeded");
    let password = json!({"properties": {"osProfile": {"linuxConfiguration": {"adminPassword": PASSWORD}}}});
    app.patch("stacks/main/resources/set?wait=60", password).await.ended("succeeded");

    assert_eq!(app.write_log().await, ["PATCH web"]);
    assert_eq!(app.cloud.body(&set_id("web")).await.unwrap()["tags"]["price"], "${5}");
    app.get(&format!("describe?id={}", set_id("absent"))).await.refused(404, "NotFound");
}
