//! Revisions, rollback and outputs.

use serde_json::json;

use super::*;

#[tokio::test]
async fn a_rollback_is_a_new_revision_with_the_old_secrets() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    app.apply("main?allowDestroy=set", with(&machines(), "set", Value::Null)).await;

    let operation = app.post("stacks/main/rollback?wait=60", json!({"revision": 1})).await.ended("succeeded");

    assert_eq!(operation["revision"], 3);
    assert!(app.cloud.body(&set_id("web")).await.unwrap().to_string().contains(PASSWORD));
    assert_eq!(summary(&app.list("stacks/main/revisions?limit=2").await.into(), &["revision"]), ["1", "2", "3"]);
    app.post("stacks/main/rollback", json!({"revision": 2})).await.refused(409, "DestructiveChange");
    app.post("stacks/main/rollback", json!({"revision": 4})).await.refused(404, "NotFound");
}

#[tokio::test]
async fn a_revisions_document_hides_its_secrets_and_can_be_sent_back() {
    let app = App::start().await;
    let linux = json!({"osProfile": {"linuxConfiguration": {"adminPassword": "${password}"}}});
    let extras =
        json!({"variables": {"password": PASSWORD}, "outputs": {"login": "ops:${password}", "group": "${group.name}"}});
    app.apply("main", merged(setting(&machines(), "set", linux), extras)).await;

    let revision = app.get("stacks/main/revisions/1").await;

    assert!(!revision.text.contains(PASSWORD));
    app.assert_at_rest(&revision.expect(200)["document"]).await;
    assert_eq!(app.get("stacks/main").await.json["outputs"], json!({"login": "[secret]", "group": "web-rg"}));
    app.as_role("operator").await.get("stacks/main?reveal=true").await.refused(403, "Forbidden");
    let revealed = app.as_role("admin").await.get("stacks/main?reveal=true").await.expect(200);
    assert_eq!(revealed["outputs"]["login"], format!("ops:{PASSWORD}"));
    assert_eq!(summary(&app.list("events?type=stack.revealed").await.into(), &["actor"]), ["token:admin"]);
}

#[tokio::test]
async fn a_lookup_stays_pinned_until_it_is_refreshed() {
    let app = App::start().await;
    let zones = json!({"fn::invoke": {"function": "alicloud:getZones", "arguments": {}}});
    let document = json!({"resources": {}, "variables": {"zones": zones}, "outputs": {"zone": "${zones.zones[0].id}"}});
    let asked = async || app.cloud.requests().await.len();
    app.apply("main", &document).await;
    let once = asked().await;

    app.apply("main", merged(document.clone(), json!({"outputs": {"more": 1}}))).await;
    assert_eq!(asked().await, once);
    app.apply("main?refreshLookups=true", &document).await;

    assert!(once > 0 && asked().await == 2 * once);
    assert!(app.get("stacks/main").await.json["outputs"]["zone"].is_string());
}

#[tokio::test]
async fn a_stacks_etag_follows_its_desired_state_alone() {
    let app = App::start().await;
    let operation = app.put("stacks/main", fleet()).header("If-None-Match", "*").await.expect(202);
    let before = app.get("stacks/main").await;
    app.finish(&operation, "succeeded").await;
    let guarded =
        async |document| app.put("stacks/main?wait=60", document).header("If-Match", before.header("etag")).await;

    guarded(setting(&fleet(), "set", json!({"zones": ["1"]}))).await.ended("succeeded");

    guarded(fleet()).await.refused(412, "PreconditionFailed");
    app.delete("stacks/main").header("If-Match", before.header("etag")).await.refused(412, "PreconditionFailed");
}

#[tokio::test]
async fn a_new_project_does_not_inherit_the_operations_of_a_deleted_namesake() {
    let app = App::start().await;
    let tenant = app.project("tenant").await;
    tenant.apply("main", fleet()).await;
    app.delete("/v1/projects/tenant").await.refused(409, "InUse");
    tenant.destroy("main").await;
    assert_eq!(tenant.list("operations").await.len(), 2);

    app.delete("/v1/projects/tenant").await.expect(204);

    assert!(app.project("tenant").await.list("operations").await.is_empty());
}

#[tokio::test]
async fn a_rollback_across_a_rename_destroys_nothing() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    let renamed = merged(empty_set("web"), json!({"options": {"aliases": ["set"]}}));
    app.apply("main", with(&with(&fleet(), "set", Value::Null), "pool", renamed)).await;
    app.cloud.forget_requests().await;

    app.post("stacks/main/rollback?wait=60", json!({"revision": 1})).await.ended("succeeded");

    assert_eq!(app.status("set").await["cloudId"], set_id("web"));
    assert!(app.cloud.writes().await.is_empty());
}
