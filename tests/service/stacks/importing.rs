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
    let group = merged(fleet()["resources"]["group"].take(), json!({"options": {"import": group_id().to_uppercase()}}));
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

#[tokio::test]
async fn a_refused_import_is_not_ours_to_delete() {
    let app = App::start().await;
    app.cloud.plant(&group_id(), json!({"location": "westeurope"})).await;
    app.cloud
        .fault(json!({"method": "PATCH", "contains": "web-rg", "effect": "status", "status": 403, "times": 1}))
        .await;
    let group = merged(fleet()["resources"]["group"].take(), json!({"options": {"import": group_id()}}));
    app.put("stacks/main/resources/group?wait=60", group).await.ended("failed");

    app.destroy("main").await;

    assert_eq!(app.cloud_names().await, ["web-rg"]);
}

#[tokio::test]
async fn a_retried_update_of_an_import_does_not_take_its_new_password_for_a_change() {
    let app = App::start().await;
    let document = abandoned(&app).await;
    let no_password = json!({"osProfile": {"linuxConfiguration": {"adminPassword": null}}});
    app.apply("main", setting(&document, "set", no_password)).await;
    app.cloud
        .fault(json!({"contains": "ScaleSets/web", "method": "PATCH", "effect": "status", "status": 503, "times": 1}))
        .await;
    app.cloud
        .fault(json!({"contains": "ScaleSets/web", "method": "PUT", "effect": "status", "status": 503, "times": 1}))
        .await;

    app.apply("main?allowDestroy=*", setting(&document, "set", json!({"instances": 3}))).await;

    assert!(app.write_log().await.iter().all(|write| !write.starts_with("DELETE")));
}

#[tokio::test]
async fn a_replacement_may_be_by_something_that_exists() {
    let app = App::start().await;
    app.apply("main", with(&fleet(), "other", empty_set("other"))).await;
    app.delete("stacks/main/resources/other?wait=60&retain=true").await.ended("succeeded");
    let renamed = setting(&fleet(), "set", json!({"name": "other"}));
    assert_eq!(
        app.put("stacks/main?wait=60&allowDestroy=set", &renamed).await.ended("failed")["error"]["code"],
        "AlreadyExists"
    );

    app.apply("main?allowDestroy=set", with(&renamed, "set", json!({"options": {"import": set_id("other")}}))).await;

    assert_eq!(app.cloud_names().await, ["other", "web-rg"]);
}

#[tokio::test]
async fn another_spelling_of_an_id_does_not_give_its_object_a_second_owner() {
    let app = App::start().await;
    let properties = json!({"name": "keys", "location": "us-west1", "tenantId": GUID, "applicationId": GUID});
    let client = json!({"type": "gcp:container:AzureClient", "properties": properties});
    app.put("stacks/main/resources/client?wait=60", &client).await.ended("succeeded");

    let by_number = merged(client, json!({"options": {"import": "123456789012/us-west1/keys"}}));
    let operation = app.put("stacks/other/resources/client?wait=60", by_number).await.ended("failed");

    assert_eq!(operation["error"]["code"], "AlreadyManaged");
}

#[tokio::test]
async fn what_is_a_secret_to_its_owner_is_not_described() {
    let app = App::start().await;
    app.apply("main", setting(&fleet(), "group", json!({"tags": {"key": {"fn::secret": "hush-hush"}, "team": "web"}})))
        .await;

    let described = app.get(&format!("describe?id={}", group_id())).await.expect(200);
    let importing = merged(described.clone(), json!({"properties": {"tags": {"key": "guess"}}}));
    let plan = app.plan("other", json!({"resources": {"group": importing}})).await;

    assert_eq!(described["properties"]["tags"], json!({"team": "web"}));
    assert_eq!(summary(&plan["changes"][0]["diff"], &["path", "before"]), ["tags.key [secret]"]);
}
