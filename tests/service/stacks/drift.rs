//! Changes made behind Fleetplane's back.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::support::{SUBSCRIPTION, until};

async fn sweeping() -> App {
    App::with(|config| config.engine.sweep_interval = Duration::from_millis(200)).await
}

impl App {
    async fn refresh(&self) -> Value {
        self.request(reqwest::Method::POST, "stacks/main/refresh?wait=60").await.ended("succeeded")
    }

    async fn drift(&self, name: &str) -> Vec<String> {
        summary(&self.status(name).await["drift"], &["path", "desired", "actual"])
    }
}

#[tokio::test]
async fn a_refresh_reports_declared_properties_and_the_same_document_repairs_them() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    app.cloud.patch(&set_id("web"), json!({"sku": {"capacity": 7}, "tags": {"policy": "added"}})).await;
    app.cloud.forget_requests().await;

    app.refresh().await;
    app.refresh().await;

    assert_eq!(app.drift("set").await, ["instances 2 7"]);
    assert_eq!(app.get("stacks/main").await.json["drifted"], true);
    assert_eq!(summary(&app.list("resources?drifted=true").await.into(), &["name"]), ["set"]);
    assert_eq!(app.list("events?type=resource.drifted").await.len(), 1);
    assert!(app.cloud.writes().await.is_empty());

    let repair = app.apply("main", machines()).await;
    assert_eq!(summary(&repair["steps"], &["action"]), ["none", "none", "none", "update"]);
    assert!(repair["revision"] == 1 && repair["warnings"].to_string().contains("from 7 to 2"));
    let body = app.cloud.body(&set_id("web")).await.unwrap();
    assert_eq!((&body["sku"]["capacity"], &body["tags"]["policy"]), (&json!(2), &json!("added")));
    assert_eq!(app.get("stacks/main").await.json["drifted"], false);
}

#[tokio::test]
async fn a_resource_that_is_gone_shows_one_entry_and_is_made_again_under_its_name() {
    let app = App::start().await;
    let document = setting(&fleet(), "set", json!({"name": null}));
    app.apply("main", &document).await;
    let id = app.status("set").await["cloudId"].take();
    app.cloud.remove(id.as_str().unwrap()).await;

    app.refresh().await;

    assert_eq!(summary(&app.status("set").await["drift"], &["path", "actual"]), [" null"]);
    assert_eq!(app.changes(&document).await, ["set create"]);
    app.apply("main", &document).await;
    assert!(app.cloud.body(id.as_str().unwrap()).await.is_some());
}

#[tokio::test]
async fn the_sweep_corrects_what_it_can_but_never_replaces_or_scales_in() {
    let app = sweeping().await;
    app.apply("main", setting(&machines(), "set", json!({"tags": {"team": "web"}}))).await;
    app.patch("stacks/main", json!({"driftPolicy": "correct"})).await.expect(200);

    let meddling =
        json!({"sku": {"capacity": 7}, "tags": {"team": "other"}, "properties": {"platformFaultDomainCount": 3}});
    app.cloud.patch(&set_id("web"), meddling).await;

    until("the correction", async || app.drift("set").await == ["instances 2 7", "platformFaultDomainCount 1 3"]).await;
    let body = app.cloud.body(&set_id("web")).await.unwrap();
    assert_eq!((&body["tags"]["team"], &body["sku"]["capacity"]), (&json!("web"), &json!(7)));
    assert_eq!(summary(&app.list("operations").await.into(), &["kind", "actor"])[1], "refresh system");
}

#[tokio::test]
async fn the_sweep_leaves_out_stacks_whose_policy_is_off() {
    let app = sweeping().await;
    let group = |name| json!({"resources": {"group": {"type": GROUP, "properties": {"name": name, "location": "westeurope", "tags": {"a": "b"}}}}});
    app.apply("quiet", group("quiet")).await;
    app.patch("stacks/quiet", json!({"driftPolicy": "off"})).await.expect(200);
    app.apply("main", group("watched")).await;

    for name in ["quiet", "watched"] {
        app.cloud.patch(&format!("{SUBSCRIPTION}/resourceGroups/{name}"), json!({"tags": {"a": "c"}})).await;
    }

    until("the sweep", async || app.drift("group").await == ["tags.a b c"]).await;
    assert_eq!(app.get("stacks/quiet").await.json["drifted"], false);
    assert!(app.list("events?type=resource.untracked").await.is_empty());
}

#[tokio::test]
async fn an_untracked_object_with_our_tag_raises_one_event_however_many_servers_sweep() {
    let app = sweeping().await;
    let _second = app.worker().await;
    app.apply("main", fleet()).await;
    app.delete("stacks/main/resources/set?wait=60&retain=true").await.ended("succeeded");

    until("the event", async || !app.list("events?type=resource.untracked").await.is_empty()).await;
    app.cloud.forget_requests().await;
    until("two more sweeps", async || {
        app.cloud.requests().await.iter().filter(|call| call["path"].as_str().unwrap().ends_with("ScaleSets")).count()
            >= 2
    })
    .await;

    let events = app.list("events?type=resource.untracked").await;
    assert_eq!(events.len(), 1);
    assert!(events[0]["data"]["cloudId"].as_str().unwrap().eq_ignore_ascii_case(&set_id("web")));
}

#[tokio::test]
async fn a_fixed_property_that_was_never_declared_replaces_nothing_whatever_its_live_value() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud.patch(&set_id("web"), json!({"properties": {"upgradePolicy": {"mode": "Automatic"}}})).await;

    app.assert_at_rest(&fleet()).await;
    app.assert_at_rest(&setting(&fleet(), "set", json!({"upgradeMode": "Automatic"}))).await;
}

#[tokio::test]
async fn a_secret_that_the_document_drops_and_the_cloud_keeps_stays_masked() {
    let app = App::start().await;
    let ignoring = with(&fleet(), "set", json!({"options": {"ignoreChanges": ["tags"]}}));
    app.apply("main", setting(&ignoring, "set", json!({"tags": {"key": {"fn::secret": "hush-hush"}}}))).await;

    app.apply("main", &ignoring).await;
    app.refresh().await;

    assert!(!app.status("set").await.to_string().contains("hush-hush"));
}

#[tokio::test]
async fn an_ignored_parent_does_not_move_a_step_between_lanes() {
    let app = App::start().await;
    let vpc = json!({"type": "alicloud:vpc:Network", "properties": {"cidrBlock": "172.16.0.0/16"}});
    let document = |parent: &str| {
        let properties = json!({"vpcId": format!("${{{parent}.id}}"), "tags": {"parent": parent}});
        let group = json!({"type": "alicloud:ecs:SecurityGroup", "properties": properties, "options": {"ignoreChanges": ["vpcId"]}});
        json!({"resources": {"a": vpc, "b": vpc, "group": group}})
    };
    app.apply("main", document("a")).await;

    app.apply("main", document("b")).await;

    assert_eq!(app.status("group").await["outputs"]["tags"]["parent"], "b");
}

#[tokio::test]
async fn the_users_of_something_that_is_gone_follow_it_to_its_new_id() {
    let app = App::start().await;
    let vpc = json!({"type": "alicloud:vpc:Network", "properties": {"cidrBlock": "172.16.0.0/16"}});
    app.apply("main", with(&setting(&fleet(), "set", json!({"tags": {"peer": "${vpc.id}"}})), "vpc", vpc.clone()))
        .await;
    app.cloud.remove(app.status("vpc").await["cloudId"].as_str().unwrap()).await;
    app.refresh().await;

    app.put("stacks/main/resources/vpc?wait=60", vpc).await.ended("succeeded");

    assert_eq!(app.cloud.body(&set_id("web")).await.unwrap()["tags"]["peer"], app.status("vpc").await["cloudId"]);
}
