//! Storing an Alibaba connection calls its STS endpoint, so each one here names the sandbox. The made-up Azure and
//! Google connections are only stored: no stack uses them, and nothing calls their endpoints.

use fleetplane::model::connection::Settings;
use serde_json::{Value, json};

use crate::support::edits::merged;
use crate::support::{App, until};

const SECRET: &str = "Made-up-client-secret";

fn azure(changes: Value) -> Value {
    let id = "00000000-0000-4000-8000-00000000000a";
    let body = json!({"cloud": "azure", "subscriptionId": id, "tenantId": id, "clientId": id, "clientSecret": SECRET});
    merged(body, changes)
}

fn endpoints() -> Value {
    json!({"resourceManager": "https://127.0.0.1:1", "login": "https://127.0.0.1:1"})
}

async fn stored(app: &App, name: &str) -> Settings {
    app.store.connection("default", name).await.unwrap().unwrap().settings
}

#[tokio::test]
async fn credentials_read_back_masked_and_the_mask_keeps_them() {
    let app = App::api_only().await;
    for (name, field) in [("azure", "clientSecret"), ("gcp", "credentials"), ("alicloud", "accessKeySecret")] {
        let (path, before) = (format!("connections/{name}"), stored(&app, name).await);
        let read = app.get(&path).await.expect(200);
        assert_eq!(read[field], "[secret]");
        assert!(app.list("connections?limit=1").await.contains(&read));
        assert_eq!(app.put(&path, &read).await.expect(200), read);
        assert_eq!(stored(&app, name).await, before);
    }
}

#[tokio::test]
async fn the_mask_is_refused_where_nothing_is_stored_and_for_new_endpoints() {
    let app = App::api_only().await;
    let reply = app.put("connections/own", azure(json!({"clientSecret": "[secret]"}))).await;
    assert_eq!(reply.refused(422, "InvalidDocument")["errors"][0]["path"], "clientSecret");

    assert!(!app.put("connections/own", azure(json!({}))).await.expect(201).to_string().contains(SECRET));
    let moved = azure(json!({"clientSecret": "[secret]", "endpoints": endpoints()}));
    app.put("connections/own", moved).await.refused(422, "InvalidDocument");
}

#[tokio::test]
async fn a_credential_of_the_wrong_type_is_not_quoted() {
    let reply = App::api_only().await.put("connections/own", azure(json!({"clientSecret": 86_753_091}))).await;
    assert!(!reply.refused(422, "InvalidDocument").to_string().contains("86753091"));
}

#[tokio::test]
async fn only_the_server_admin_chooses_endpoints_or_the_servers_identity() {
    let app = App::api_only().await;
    let admin = app.as_role("admin").await;
    let Settings::Gcp(gcp) = stored(&app, "gcp").await else { panic!("not Google's") };
    let privileged = [
        azure(json!({"endpoints": endpoints()})),
        azure(json!({"clientSecret": null, "identity": "managed"})),
        json!({"cloud": "gcp", "project": "demo-project", "serverIdentity": true}),
        // The sandbox's key names the sandbox as its `token_uri`.
        json!({"cloud": "gcp", "project": "demo-project", "credentials": gcp.credentials}),
        json!(stored(&app, "alicloud").await),
    ];
    for (number, body) in privileged.iter().enumerate() {
        admin.put(&format!("connections/c{number}"), body).await.refused(403, "Forbidden");
        app.put(&format!("connections/c{number}"), body).await.expect(201);
    }
    admin.put("connections/own", azure(json!({}))).await.expect(201);
}

#[tokio::test]
async fn of_concurrent_writes_to_one_version_one_wins() {
    let app = App::api_only().await;
    let first = app.put("connections/own", azure(json!({}))).header("if-none-match", "*").await;
    let write = |number| {
        let body = azure(json!({"clientSecret": format!("secret-{number}")}));
        app.put("connections/own", body).header("if-match", first.header("etag")).into_future()
    };
    let mut statuses: Vec<_> = futures::future::join_all((0..6).map(write)).await.iter().map(|it| it.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 412, 412, 412, 412, 412]);

    app.delete("connections/own").header("if-match", first.header("etag")).await.refused(412, "PreconditionFailed");
    app.delete("connections/own").await.expect(204);
    app.get("connections/own").await.refused(404, "NotFound");
}

#[tokio::test]
async fn a_connection_in_use_may_change_its_secret_but_not_its_account() {
    let app = App::start().await;
    app.apply("main", super::one_group()).await;
    app.delete("connections/azure").await.refused(409, "InUse");
    app.delete("connections/gcp").await.expect(204);

    let working = json!(stored(&app, "azure").await);
    let mut body = app.get("connections/azure").await.expect(200);
    body["clientSecret"] = SECRET.into();
    app.put("connections/azure", &body).await.expect(200);
    body["subscriptionId"] = azure(json!({}))["subscriptionId"].take();
    app.put("connections/azure", &body).await.refused(409, "AccountChanged");

    app.put("connections/azure", working).await.expect(200);
    app.destroy("main").await;
    app.put("connections/azure", &body).await.expect(200);
}

#[tokio::test]
async fn changes_are_events_that_name_the_actor_and_no_secret() {
    let app = App::api_only().await;
    let (before, admin) = (app.list("events").await.len(), app.as_role("admin").await);
    for secret in [SECRET, SECRET, "another"] {
        admin.put("connections/own", azure(json!({"clientSecret": secret}))).await;
    }
    admin.delete("connections/own").await.expect(204);

    let events = app.list("events").await.split_off(before);
    let seen: Vec<_> = events.iter().map(|event| [&event["type"], &event["actor"]]).collect();
    let by_admin = |kind| [kind, "token:admin"];
    let expected = [
        ["token.created", "token:dev"],
        by_admin("connection.created"),
        by_admin("connection.updated"),
        by_admin("connection.deleted"),
    ];
    assert_eq!(json!(seen), json!(expected));
    assert!(!json!(events).to_string().contains(SECRET));
}

#[tokio::test]
async fn a_connection_is_not_deleted_from_under_a_write_that_is_committing() {
    let app = App::api_only().await;
    let pool = app.store.pool();
    let waiting = async |count: i64| {
        let blocked =
            "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
        sqlx::query_scalar::<_, i64>(blocked).fetch_one(pool).await.unwrap() >= count
    };
    // The write stores its resource, and then waits to store its job.
    let mut obstacle = pool.begin().await.unwrap();
    sqlx::query("lock table apalis.jobs in share mode").execute(&mut *obstacle).await.unwrap();
    let group = json!({"type": "azure:core:ResourceGroup", "properties": {"location": "westeurope"}});

    let write = async { app.put("stacks/main/resources/group", group).await };
    let delete = async {
        until("the write to wait", async || waiting(1).await).await;
        app.delete("connections/azure").await
    };
    let release = async {
        until("the delete to wait too", async || waiting(2).await).await;
        obstacle.rollback().await.unwrap();
    };
    let (written, deleted, ()) = tokio::join!(write, delete, release);

    written.expect(202);
    deleted.refused(409, "InUse");
}
