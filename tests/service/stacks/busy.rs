//! Writes to a stack that is at work, and cancelling.

use serde_json::json;

use super::*;
use crate::support::until;

impl App {
    /// Puts a document, and returns its operation once the first write to this Azure namespace is under way. That
    /// step cannot learn of the write's end until the faults are cleared.
    async fn begin_held(&self, namespace: &str, path: &str, document: &Value) -> Value {
        let polls = format!("Microsoft.{namespace}/locations/");
        self.cloud.fault(json!({"contains": polls, "effect": "status", "status": 503, "times": 1000})).await;
        let operation = self.put(path, document).await.expect(202);
        until("a refused poll", async || self.cloud.requests().await.iter().any(|call| call["status"] == 503)).await;
        operation
    }
}

#[tokio::test]
async fn a_newer_write_supersedes_steps_that_have_not_started() {
    let app = App::api_only().await;
    let first = app.put("stacks/main", fleet()).await.expect(202);
    let wanted = setting(&fleet(), "set", json!({"platformFaultDomainCount": 2}));
    let second = app.put("stacks/main", &wanted).await.expect(202);

    assert_eq!(outcomes(&app.finish(&first, "succeeded").await), ["group superseded", "set superseded"]);
    let _worker = app.worker().await;
    app.finish(&second, "succeeded").await;
    assert_eq!(app.write_log().await, ["PUT web-rg", "PUT web"]);
    app.assert_at_rest(&wanted).await;
}

#[tokio::test]
async fn a_newer_write_follows_a_running_step_and_is_planned_against_it() {
    let app = App::start().await;
    let first = app.begin_held("Compute", "stacks/main", &fleet()).await;

    app.put("stacks/main", setting(&fleet(), "set", json!({"platformFaultDomainCount": 2})))
        .await
        .refused(409, "DestructiveChange");
    let tagged = setting(&fleet(), "set", json!({"tags": {"a": "b"}}));
    let second = app.put("stacks/main", &tagged).await.expect(202);
    app.cloud.clear_faults().await;

    app.finish(&second, "succeeded").await;
    assert_eq!(outcomes(&app.finish(&first, "succeeded").await), ["group succeeded", "set succeeded"]);
    assert!(app.cloud.writes().await.iter().all(|write| write["status"].as_u64().unwrap() < 300));
    app.assert_at_rest(&tagged).await;
}

#[tokio::test]
async fn dependencies_hold_across_operations() {
    let app = App::api_only().await;
    app.put("stacks/main/resources/group", &fleet()["resources"]["group"]).await.expect(202);
    let set = app.put("stacks/main/resources/set", empty_set("web")).await.expect(202);
    app.patch("stacks/main/resources/group", json!({"properties": {"tags": {"a": "b"}}})).await.expect(202);

    let _worker = app.worker().await;
    app.finish(&set, "succeeded").await;
    until("the stack to settle", async || app.get("stacks/main").await.json["state"] == "ready").await;

    assert_eq!(app.write_log().await, ["PUT web-rg", "PUT web"]);
}

#[tokio::test]
async fn unrelated_resources_do_not_wait() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud.fault(json!({"contains": "ScaleSets/stuck", "effect": "status", "status": 503, "times": 1000})).await;
    let stuck = app.put("stacks/main/resources/stuck", empty_set("stuck")).await.expect(202);

    app.put("stacks/main/resources/other?wait=60", empty_set("other")).await.ended("succeeded");

    assert_eq!(app.get(&format!("operations/{}", stuck["id"].as_str().unwrap())).await.json["state"], "running");
    app.cancel(&stuck).await.expect(202);
    app.finish(&stuck, "cancelled").await;
}

#[tokio::test]
async fn cancel_starts_nothing_new_and_records_what_was_under_way() {
    let app = App::start().await;
    let operation = app.begin_held("Network", "stacks/main", &machines()).await;

    app.cancel(&operation).await.expect(202);
    app.cloud.clear_faults().await;

    let ended = app.finish(&operation, "cancelled").await;
    assert_eq!(outcomes(&ended), ["group succeeded", "network succeeded", "set cancelled", "subnet cancelled"]);
    assert_eq!(app.cloud_names().await, ["net", "web-rg"]);
    assert_eq!(app.get("stacks/main").await.json["state"], "failed");
    let again = app.apply("main", machines()).await;
    app.cancel(&again).await.refused(409, "NotCancellable");
    assert_eq!(app.get("stacks/main").await.json["state"], "ready");
}

#[tokio::test]
async fn consent_ends_with_its_operation() {
    let app = App::api_only().await;
    let worker = app.worker().await;
    app.apply("main", fleet()).await;
    worker.stop().await;
    let without = with(&fleet(), "set", Value::Null);
    let deleting = app.put("stacks/main?allowDestroy=set", &without).await.expect(202);
    // The deletion is being applied, so a write that leaves it alone needs no consent of its own.
    let next = app.put("stacks/main", setting(&without, "group", json!({"tags": {"a": "b"}}))).await.expect(202);

    app.cancel(&deleting).await.expect(202);

    app.put("stacks/main", &without).await.refused(409, "DestructiveChange");
    let _worker = app.worker().await;
    app.finish(&next, "succeeded").await;
    assert_eq!(app.cloud_names().await, ["web", "web-rg"]);
}

#[tokio::test]
async fn putting_a_resource_back_calls_off_its_deletion() {
    let app = App::api_only().await;
    let worker = app.worker().await;
    app.apply("main", fleet()).await;
    worker.stop().await;
    app.cloud.forget_requests().await;
    app.delete("stacks/main").await.expect(202);

    let kept = app.put("stacks/main", fleet()).await.expect(202);

    let _worker = app.worker().await;
    app.finish(&kept, "succeeded").await;
    assert!(app.cloud.writes().await.is_empty());
    assert_eq!(app.get("stacks/main").await.json["state"], "ready");
}

#[tokio::test]
async fn destroying_a_stack_in_mid_creation_leaves_nothing() {
    let app = App::start().await;
    app.begin_held("Network", "stacks/main", &machines()).await;

    let destroying = app.delete("stacks/main").await.expect(202);
    app.cloud.clear_faults().await;

    app.finish(&destroying, "succeeded").await;
    assert!(app.cloud_names().await.is_empty());
    app.get("stacks/main").await.refused(404, "NotFound");
}

#[tokio::test]
async fn writes_to_one_stack_through_two_servers_all_count() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    let other = app.join(crate::support::Role::All).await;
    let clients = [app.client.clone(), app.through(&other)];
    let add = async |index: usize| {
        clients[index % 2]
            .put(&format!("stacks/main/resources/s{index}?wait=60"), empty_set(&format!("s{index}")))
            .await
            .ended("succeeded")
    };

    futures::future::join_all((0..20).map(add)).await;

    let document = app.get("stacks/main/revisions/21").await.expect(200)["document"].take();
    assert_eq!((document["resources"].as_object().unwrap().len(), app.cloud_names().await.len()), (22, 22));
}

#[tokio::test]
async fn a_cancelled_replacement_leaves_the_stack_failed_until_the_old_object_is_gone() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    let renamed = setting(&fleet(), "set", json!({"name": "next"}));
    let operation = app.begin_held("Compute", "stacks/main?allowDestroy=set", &renamed).await;

    app.cancel(&operation).await.expect(202);
    app.cloud.clear_faults().await;
    app.finish(&operation, "cancelled").await;

    assert_eq!((app.cloud_names().await.len(), &app.get("stacks/main").await.json["state"]), (3, &json!("failed")));
    app.apply("main?allowDestroy=set", &renamed).await;
    assert_eq!((app.cloud_names().await.len(), &app.get("stacks/main").await.json["state"]), (2, &json!("ready")));
}

#[tokio::test]
async fn a_new_resource_waits_for_its_cloud_name_to_be_vacated() {
    let app = App::api_only().await;
    let worker = app.worker().await;
    app.apply("main", fleet()).await;
    worker.stop().await;
    app.delete("stacks/main/resources/set").await.expect(202);
    let heir = app.put("stacks/main/resources/heir", empty_set("web")).await.expect(202);

    let _worker = app.worker().await;

    app.finish(&heir, "succeeded").await;
}

#[tokio::test]
async fn additions_side_by_side_get_a_revision_each_and_one_name_is_added_once() {
    let app = App::api_only().await;
    app.put("stacks/main", fleet()).await.expect(202);
    let add = async |index: usize| {
        let name = format!("s{}", index / 2);
        app.put(&format!("stacks/main/resources/{name}"), empty_set(&name)).header("If-None-Match", "*").await
    };

    let replies = futures::future::join_all((0..16).map(add)).await;

    let mut revisions: Vec<_> = replies.iter().filter_map(|reply| reply.json["revision"].as_u64()).collect();
    revisions.sort_unstable();
    assert_eq!(revisions, Vec::from_iter(2..=9));
    assert_eq!(replies.iter().filter(|reply| reply.status == 412).count(), 8);
    assert_eq!(app.get("stacks/main").await.json["resourceCount"], 10);
}

#[tokio::test]
async fn a_long_operation_is_polled_without_claiming_its_step_and_its_end_is_asked_for_once() {
    let app = App::start().await;
    app.apply("main", with(&fleet(), "set", Value::Null)).await;
    app.cloud.settings(json!({"operationSeconds": 2.9, "retryAfterSeconds": 1})).await;
    app.cloud.forget_requests().await;

    app.put("stacks/main/resources/set?wait=60", empty_set("web")).await.ended("succeeded");

    let claims = sqlx::query_scalar::<_, i32>("select fence from steps where name = 'set'");
    assert_eq!(claims.fetch_one(app.store.pool()).await.unwrap(), 2);
    let requests = app.cloud.requests().await;
    let polls = requests.iter().filter(|request| request["path"].as_str().unwrap().contains("/operations/")).count();
    assert!((1..=3).contains(&polls), "{polls} polls");
}

#[tokio::test]
async fn a_long_operation_is_given_up_at_the_steps_timeout() {
    let app = App::start().await;
    app.apply("main", with(&fleet(), "set", Value::Null)).await;
    app.cloud.settings(json!({"operationSeconds": 3600, "retryAfterSeconds": 1})).await;
    let impatient = merged(empty_set("web"), json!({"options": {"customTimeouts": {"create": "3s"}}}));

    let operation = app.put("stacks/main/resources/set?wait=60", impatient).await.ended("failed");

    assert_eq!(outcomes(&operation), ["set failed Timeout"]);
}
