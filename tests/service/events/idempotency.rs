use futures::future::join_all;
use serde_json::json;

use crate::support::{App, Call, Client};

fn create(client: &Client, name: &str, key: &str) -> Call {
    let body = json!({"url": "http://127.0.0.1:1/", "events": ["stack.deleted"]});
    client.put(&format!("webhooks/{name}"), body).header("idempotency-key", key)
}

#[tokio::test]
async fn twins_sent_at_once_make_one_change_and_get_one_answer() {
    let app = App::api_only().await;

    let replies = join_all((0..8).map(|_| create(&app, "portal", "k").into_future())).await;

    let first = replies[0].expect(201);
    assert!(first["secret"].is_string() && replies.iter().all(|reply| reply.expect(201) == first));
    assert_eq!(replies.iter().filter(|reply| reply.header("idempotent-replayed") == "true").count(), 7);
    assert_eq!(app.list("events?type=webhook.*").await.len(), 1);
}

#[tokio::test]
async fn a_key_belongs_to_one_request_by_one_caller() {
    let app = App::api_only().await;
    create(&app, "portal", "k").await.expect(201);

    create(&app, "other", "k").await.refused(422, "IdempotencyKeyReused");
    create(&app.as_role("viewer").await, "portal", "k").await.refused(403, "Forbidden");
    assert!(create(&app.as_role("admin").await, "portal", "k").await.expect(200)["secret"].is_null());
    create(&app.project("other").await, "other", "k").await.expect(201);
}

#[tokio::test]
async fn a_refused_request_does_not_use_up_its_key_and_a_repeated_delete_deletes_once() {
    let app = App::api_only().await;
    let delete = || app.delete("webhooks/portal").header("idempotency-key", "gone");
    delete().await.refused(404, "NotFound");
    create(&app, "portal", "first").await.expect(201);
    delete().await.expect(204);
    create(&app, "portal", "second").await.expect(201);

    delete().await.expect(204);

    app.get("webhooks/portal").await.expect(200);
    create(&app, "portal", &"k".repeat(256)).await.refused(400, "InvalidRequest");
}

#[tokio::test]
async fn a_keyed_body_of_several_megabytes_gets_through() {
    let app = App::api_only().await;
    let padded = format!(r#"{{"url": "http://127.0.0.1:1/"{}}}"#, " ".repeat(5 << 20));
    let body = crate::support::Body::Raw("application/json", padded.into());

    app.put("webhooks/portal", body).header("idempotency-key", "k").await.expect(201);
}
