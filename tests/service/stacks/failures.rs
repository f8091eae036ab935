//! When the cloud says no, or says nothing.

use serde_json::json;

use super::*;

#[tokio::test]
async fn a_permanent_error_fails_its_step_at_once_and_skips_only_its_dependents() {
    let app = App::start().await;
    let refusal =
        json!({"method": "PUT", "contains": "subnets/workers", "effect": "status", "status": 400, "times": 1});
    app.cloud.fault(merged(refusal, json!({"code": "NoRoom", "message": "the range is taken"}))).await;
    let document = with(&machines(), "spare", empty_set("spare"));

    let operation = app.put("stacks/main?wait=60", &document).await.ended("failed");

    let expected = [
        "group succeeded",
        "network succeeded",
        "set skipped DependencyFailed",
        "spare succeeded",
        "subnet failed NoRoom",
    ];
    assert_eq!(outcomes(&operation), expected);
    assert!(operation["error"]["message"].as_str().unwrap().contains("the range is taken"));
    assert_eq!(
        summary(&app.list("resources?state=failed").await.into(), &["name", "status/error/code"]),
        ["subnet NoRoom"]
    );
    // The refused create left nothing, so a fixed property can be corrected without consent.
    app.apply("main", setting(&document, "subnet", json!({"name": "others"}))).await;
}

#[tokio::test]
async fn a_create_that_fails_but_leaves_a_resource_stays_tracked_and_converges_without_import() {
    let app = App::start().await;
    app.cloud.fault(json!({"method": "PUT", "contains": "ScaleSets/web", "effect": "failOperation", "times": 1})).await;
    app.put("stacks/main?wait=60", machines()).await.ended("failed");
    let status = app.status("set").await;
    assert_eq!((&status["state"], &status["cloudId"]), (&json!("failed"), &json!(set_id("web"))));

    let corrected = setting(&machines(), "set", json!({"skuName": "Standard_D4s_v5"}));
    app.apply("main", &corrected).await;

    app.assert_at_rest(&corrected).await;
    app.destroy("main").await;
    assert!(app.cloud_names().await.is_empty());
}

#[tokio::test]
async fn after_half_a_replacement_the_old_document_plans_a_create() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud
        .fault(json!({"method": "PUT", "contains": "ScaleSets/web", "effect": "status", "status": 400, "times": 1}))
        .await;
    let replaced = setting(&fleet(), "set", json!({"platformFaultDomainCount": 2}));
    app.put("stacks/main?wait=60&allowDestroy=set", replaced).await.ended("failed");

    let unread = app.post("stacks/main/plan?refresh=false", fleet()).await.expect(200);

    assert_eq!(summary(&unread["changes"], &["resource", "action"]), ["set create"]);
    app.apply("main", fleet()).await;
    assert_eq!(app.cloud_names().await, ["web", "web-rg"]);
}

#[tokio::test]
async fn when_the_new_half_of_a_replacement_fails_the_old_one_goes_on_serving() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud
        .fault(json!({"method": "PUT", "contains": "ScaleSets/next", "effect": "failOperation", "times": 1}))
        .await;
    let renamed = setting(&fleet(), "set", json!({"name": "next"}));
    app.put("stacks/main?wait=60&allowDestroy=set", renamed).await.ended("failed");
    assert_eq!(app.status("set").await["cloudId"], set_id("web"));
    app.cloud.forget_requests().await;

    app.put("stacks/main", fleet()).await.refused(409, "DestructiveChange");
    app.apply("main?allowDestroy=set", fleet()).await;

    assert_eq!(app.write_log().await, ["DELETE next"]);
}

#[tokio::test]
async fn passing_errors_and_lost_replies_are_ridden_out() {
    let app = App::start().await;
    for (contains, effect, status) in [
        ("web-rg", "status", 503),
        ("net", "status", 429),
        ("workers", "dropReply", 0),
        ("ScaleSets/web", "dropReply", 0),
    ] {
        let status = (status > 0).then_some(status);
        app.cloud
            .fault(json!({"method": "PUT", "contains": contains, "effect": effect, "status": status, "times": 1}))
            .await;
    }
    app.apply("main", machines()).await;
    app.assert_at_rest(&machines()).await;

    app.cloud.fault(json!({"method": "DELETE", "contains": "", "effect": "dropReply", "times": 4})).await;
    app.destroy("main").await;
    assert!(app.cloud_names().await.is_empty());
}

#[tokio::test]
async fn a_step_ends_at_its_timeout_and_says_what_it_was_retrying() {
    let app = App::start().await;
    app.cloud.fault(json!({"method": "PUT", "contains": "ScaleSets", "effect": "status", "status": 503, "code": "Overloaded", "times": 1000})).await;
    let impatient = with(&fleet(), "set", json!({"options": {"customTimeouts": {"create": "1s"}}}));

    let error = app.put("stacks/main?wait=60", impatient).await.ended("failed")["error"].take();

    assert_eq!(error["code"], "Timeout");
    assert!(error["message"].as_str().unwrap().contains("Overloaded"));
}

#[tokio::test]
async fn a_stack_counts_what_a_failed_destroy_left() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    app.cloud
        .fault(json!({"method": "DELETE", "contains": "subnets", "effect": "status", "status": 400, "times": 1}))
        .await;

    app.delete("stacks/main?wait=60").await.ended("failed");

    assert_eq!(app.get("stacks/main").await.expect(200)["resourceCount"], 3);
    assert_eq!(app.list("stacks").await[0]["resourceCount"], 3);
}

#[tokio::test]
async fn a_strangers_resource_is_neither_overwritten_nor_deleted() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud.remove(&set_id("web")).await;
    app.cloud.plant(&set_id("web"), json!({"location": "westeurope", "tags": {"owner": "other"}})).await;
    app.cloud.forget_requests().await;

    let deleted = app.delete("stacks/main/resources/set?wait=60").await.ended("succeeded");
    let created = app.put("stacks/main?wait=60", fleet()).await.ended("failed");

    assert!(deleted["warnings"].to_string().contains("left alone"));
    assert_eq!(outcomes(&created), ["group succeeded", "set failed AlreadyExists"]);
    assert!(app.cloud.writes().await.is_empty());
}

#[tokio::test]
async fn a_cloud_error_that_echoes_a_secret_is_masked() {
    let app = App::start().await;
    let echo = format!("bad password {PASSWORD} for not-a-secret");
    app.cloud.fault(json!({"method": "PUT", "contains": "ScaleSets", "effect": "status", "status": 400, "message": echo, "times": 1})).await;

    let operation = app.put("stacks/main?wait=60", machines()).await.ended("failed");

    assert!(
        operation["error"]["message"].as_str().unwrap().contains("bad password [secret] for [secret]"),
        "{operation}"
    );
}
