//! One resource at a time, as a portal works.

use serde_json::json;

use super::*;
use crate::support::Body;

const SET: &str = "stacks/main/resources/set?wait=60";

#[tokio::test]
async fn what_a_get_returned_can_be_edited_and_sent_back_under_its_etag() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    let read = app.get("stacks/main/resources/set").await;
    assert!(!read.text.contains(PASSWORD));
    assert_eq!(read.json["properties"]["location"], "${group.location}");
    let etag = read.header("etag");

    assert_eq!(app.put(SET, &read.json).header("If-Match", etag).await.ended("succeeded")["revision"], 1);
    let bigger = merged(read.json.clone(), json!({"properties": {"instances": 3}}));
    let operation = app.put(SET, &bigger).header("If-Match", etag).await.ended("succeeded");

    assert_eq!(summary(&operation["steps"], &["resource", "action"]), ["set update"]);
    app.put(SET, &bigger).header("If-Match", etag).await.refused(412, "PreconditionFailed");
    app.put(SET, &bigger).header("If-None-Match", "*").await.refused(412, "PreconditionFailed");
    app.assert_at_rest(&setting(&machines(), "set", json!({"instances": 3}))).await;
}

#[tokio::test]
async fn a_merge_patch_keeps_secrets_and_expressions_and_can_be_literal() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    let price = json!({"properties": {"tags": {"price": "${5}"}}});

    app.patch(SET, &price).await.refused(422, "InvalidDocument");
    app.patch(&format!("{SET}&literal=true"), &price).await.ended("succeeded");

    assert_eq!(app.cloud.body(&set_id("web")).await.unwrap()["tags"]["price"], "${5}");
    app.patch(SET, json!({"properties": {"tags": null}})).await.ended("succeeded");
    app.assert_at_rest(&machines()).await;
}

#[tokio::test]
async fn dependents_get_steps_only_when_their_inputs_change() {
    let app = App::start().await;
    let document = with(&setting(&fleet(), "set", json!({"tags": "${group.tags}"})), "spare", empty_set("spare"));
    app.apply(
        "main",
        with(&document, "echo", merged(empty_set("echo"), json!({"properties": {"tags": "${set.tags}"}}))),
    )
    .await;

    let tags = json!({"properties": {"tags": {"team": "web"}}});
    let operation = app.patch("stacks/main/resources/group?wait=60", tags).await.ended("succeeded");

    assert_eq!(summary(&operation["steps"], &["resource", "action"]), ["echo update", "group update", "set update"]);
    assert_eq!(app.cloud.body(&set_id("echo")).await.unwrap()["tags"]["team"], "web");
}

#[tokio::test]
async fn an_edit_may_not_close_a_cycle_or_replace_a_dependent_unasked() {
    let app = App::start().await;
    app.apply("main", machines()).await;

    let cycle = app.patch("stacks/main/resources/group", json!({"options": {"dependsOn": ["${set}"]}})).await;
    let renamed =
        app.patch("stacks/main/resources/group?allowDestroy=group", json!({"properties": {"name": "new-rg"}})).await;

    assert!(cycle.refused(422, "InvalidDocument")["detail"].as_str().unwrap().contains("cycle"));
    assert_eq!(summary(&renamed.refused(409, "DestructiveChange")["plan"]["changes"], &["action"]), ["replace"; 4]);
}

#[tokio::test]
async fn what_others_refer_to_is_not_deleted() {
    let app = App::start().await;
    app.apply("main", merged(with(&fleet(), "shown", empty_set("shown")), json!({"outputs": {"id": "${shown.id}"}})))
        .await;

    app.delete("stacks/main/resources/group").await.refused(409, "InUse");
    app.delete("stacks/main/resources/shown").await.refused(409, "InUse");
    app.delete(SET).await.ended("succeeded");

    app.get("stacks/main/resources/set").await.refused(404, "NotFound");
    assert_eq!(app.cloud_names().await, ["shown", "web-rg"]);
}

#[tokio::test]
async fn a_put_with_an_alias_renames() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    let mut read = app.get("stacks/main/resources/set").await.expect(200);
    read = merged(read, json!({"name": null, "options": {"aliases": ["set"]}}));
    app.cloud.forget_requests().await;

    app.put("stacks/main/resources/pool?wait=60", read).await.ended("succeeded");

    app.get("stacks/main/resources/set").await.refused(404, "NotFound");
    assert_eq!(app.status("pool").await["cloudId"], set_id("web"));
    assert!(app.cloud.writes().await.is_empty());
}

#[tokio::test]
async fn a_stack_made_from_terraform_takes_no_single_edits() {
    let app = App::start().await;
    app.apply(
        "main",
        Body::hcl("resource \"azurerm_resource_group\" \"a\" {\n  name = \"a\"\n  location = \"westeurope\"\n}\n"),
    )
    .await;

    app.delete("stacks/main/resources/azurerm_resource_group.a").await.refused(409, "ManagedBySource");
    app.put(SET, empty_set("web")).await.refused(409, "ManagedBySource");
}

#[tokio::test]
async fn the_inventory_pages_without_repeats_while_it_changes() {
    let app = App::api_only().await;
    let add = async |index: usize| {
        let group = json!({"type": GROUP, "properties": {"location": "westeurope"}});
        app.put(&format!("stacks/s{}/resources/g{index}", index % 3), group).await.expect(202)
    };
    for index in 0..5 {
        add(index).await;
    }
    let first = app.get("resources?limit=3").await.expect(200);
    add(5).await;
    let rest = app.get(&format!("resources?cursor={}", first["nextCursor"].as_str().unwrap())).await.expect(200);

    assert_eq!(
        [summary(&first["items"], &["name"]), summary(&rest["items"], &["name"])],
        [["g0", "g1", "g2"], ["g3", "g4", "g5"]]
    );
    assert_eq!(app.list("resources?stack=s1&type=azurerm_resource_group&state=pending&limit=1").await.len(), 2);
    assert!(app.list(&format!("resources?type={SCALE_SET}")).await.is_empty());
}
