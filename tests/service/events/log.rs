use fleetplane::model::event::EventKind;
use fleetplane::store::events::{NewEvent, append};
use futures::future::join_all;
use serde_json::json;

use super::{emit, names, ready, text};
use crate::support::{App, Client};

/// The names in the resource events that follow the cursor, which moves on.
async fn read_on(client: &Client, cursor: &mut String) -> Vec<String> {
    let page = client.get(&format!("events?type=resource.*&limit=1000&cursor={cursor}")).await.expect(200);
    *cursor = text(&page["resumeCursor"]);
    names(page["items"].as_array().unwrap())
}

#[tokio::test]
async fn a_change_is_in_the_log_with_its_actor_as_soon_as_it_is_answered() {
    let app = App::api_only().await;
    let admin = app.as_role("admin").await;
    admin.put("webhooks/portal", json!({"url": "http://127.0.0.1:1/?token=hush"})).await.expect(201);

    let reply = app.as_role("viewer").await.get("events?type=webhook.*").await;

    let event = &reply.expect(200)["items"][0];
    assert_eq!((&event["type"], &event["actor"]), (&json!("webhook.created"), &json!("token:admin")));
    assert_eq!((&event["project"], &event["data"]), (&json!("default"), &json!({"name": "portal"})));
    assert!(!reply.text.contains("hush"));
}

#[tokio::test]
async fn an_event_that_commits_late_is_neither_missed_nor_waited_for() {
    let app = App::api_only().await;
    let mut cursor = "0".to_owned();
    let mut slow = app.store.pool().begin().await.unwrap();
    append(&mut slow, &[ready("slow")]).await.unwrap();
    emit(&app.store, &[ready("quick")]).await;

    assert_eq!(read_on(&app, &mut cursor).await, ["quick"]);
    slow.commit().await.unwrap();
    assert_eq!(read_on(&app, &mut cursor).await, ["slow"]);
    assert!(read_on(&app, &mut cursor).await.is_empty());
}

#[tokio::test]
async fn readers_on_two_servers_see_concurrent_writers_events_once_each_and_in_one_order() {
    let app = App::api_only().await;
    let other = app.join(crate::support::Role::Api).await;
    let write = async |writer| {
        for number in 0..50 {
            emit(&app.store, &[ready(&format!("{writer}-{number:02}"))]).await;
        }
    };
    let follow = async |client: Client| {
        let (mut cursor, mut seen) = ("0".to_owned(), Vec::new());
        while seen.len() < 300 {
            seen.extend(read_on(&client, &mut cursor).await);
        }
        seen
    };

    let all =
        async { tokio::join!(join_all((0..6).map(write)), follow(app.client.clone()), follow(app.through(&other))) };
    let (_, mut here, there) = super::eventually("every event", all).await;

    assert_eq!(here, there);
    // The sort is stable, so each writer's events stay in the order in which they were read.
    here.sort_by_key(|name| name.as_bytes()[0]);
    assert!(here.len() == 300 && here.is_sorted_by(|earlier, later| earlier < later));
}

#[tokio::test]
async fn pages_follow_filters_in_either_order() {
    let app = App::api_only().await;
    let operation = uuid::Uuid::new_v4();
    let event = |kind, data| NewEvent { kind, data, ..ready("") };
    let events = [
        event(EventKind::OperationAccepted, json!({"name": "a", "stack": "web", "id": operation})),
        event(EventKind::ResourceFailed, json!({"name": "b", "stack": "web", "operation": operation, "error": "\0"})),
        event(EventKind::ResourceDrifted, json!({"name": "c", "stack": "web"})),
        ready("d"),
        NewEvent { project: "other".into(), ..ready("e") },
    ];
    emit(&app.store, &events).await;

    let found = async |query: &str| names(&app.list(&format!("events?limit=1&{query}")).await).concat();
    assert_eq!(found("type=resource.*").await, "bcd");
    assert_eq!(found("type=resource.ready&type=operation.accepted").await, "ad");
    assert_eq!(found("stack=web&order=desc").await, "cba");
    assert_eq!(found(&format!("operation={operation}")).await, "ab");
    assert_eq!(app.get("events?cursor=now").await.expect(200)["items"], json!([]));

    let problem = app.get("events?type=resource.redy").await.refused(400, "InvalidRequest");
    assert!(text(&problem["detail"]).contains("`resource.ready`"));
    app.get("events?cursor=-1").await.refused(400, "InvalidRequest");
}

#[tokio::test]
async fn a_backlog_of_several_batches_is_all_there_for_the_first_reader() {
    let app = App::api_only().await;
    emit(&app.store, &(0..4500).map(|number| ready(&number.to_string())).collect::<Vec<_>>()).await;

    let newest = app.get("events?order=desc&limit=1").await.expect(200);
    assert_eq!(newest["items"][0]["data"]["name"], "4499");
}

#[tokio::test]
async fn a_cursor_outlives_a_restore_from_an_older_backup() {
    let app = App::api_only().await;
    let mut cursor = "0".to_owned();
    emit(&app.store, &[ready("lost")]).await;
    read_on(&app, &mut cursor).await;

    let restore =
        "delete from events; update event_clock set last_id = 0; alter table event_outbox alter serial restart";
    sqlx::raw_sql(restore).execute(app.store.pool()).await.unwrap();
    emit(&app.store, &[ready("new")]).await;

    assert_eq!(read_on(&app, &mut cursor).await, ["new"]);
}

#[tokio::test]
async fn a_new_project_does_not_inherit_its_namesakes_events() {
    let app = App::api_only().await;
    emit(&app.store, &[ready("published")]).await;
    app.get("events").await.expect(200);
    emit(&app.store, &[ready("unpublished")]).await;

    app.delete("/v1/projects/default").await.expect(204);
    app.put("/v1/projects/default", json!({})).await.expect(201);

    let kinds: Vec<_> = app.list("events").await.iter().map(|event| text(&event["type"])).collect();
    assert_eq!(kinds, ["project.created"]);
}

#[tokio::test]
async fn a_stacks_life_is_told_in_order_with_its_labels() {
    let app = App::start().await;
    let group = json!({"type": "azure:core:ResourceGroup", "properties": {"location": "westeurope"}});
    let applied = app.apply("web", json!({"resources": {"group": group}})).await;
    app.patch("stacks/web", json!({"labels": {"team": "shop"}})).await.expect(200);
    let destroyed = app.destroy("web").await;

    let kinds = async |operation: &serde_json::Value| {
        let events = app.list(&format!("events?stack=web&operation={}", text(&operation["id"]))).await;
        events.iter().map(|event| text(&event["type"])).collect::<Vec<_>>()
    };
    assert_eq!(kinds(&applied).await, ["operation.accepted", "resource.ready", "operation.succeeded"]);
    assert_eq!(
        kinds(&destroyed).await,
        ["operation.accepted", "resource.deleted", "stack.deleted", "operation.succeeded"]
    );
    let last = &app.get("events?order=desc&limit=1").await.expect(200)["items"][0]["data"];
    assert_eq!((&last["id"], &last["labels"]["team"], last.get("steps")), (&destroyed["id"], &json!("shop"), None));
}
