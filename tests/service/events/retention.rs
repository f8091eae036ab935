use std::time::Duration;

use fleetplane::store::retention::{Retention, prune};
use serde_json::json;

use super::{emit, names, ready, text};
use crate::support::App;

const NOT_AT_ALL: Duration = Duration::from_micros(1);

#[tokio::test]
async fn a_cursor_expires_only_when_events_after_it_are_gone() {
    let app = App::api_only().await;
    emit(&app.store, &vec![ready("old"); 6000]).await;
    let newest = app.get("events?order=desc&limit=2").await.expect(200);
    let (last, last_but_one) = (text(&newest["items"][0]["id"]), text(&newest["items"][1]["id"]));
    prune(&app.store, Retention::default()).await.unwrap();
    assert_eq!(app.get("events?order=desc&limit=2").await.expect(200), newest);

    prune(&app.store, Retention { events: NOT_AT_ALL, ..Retention::default() }).await.unwrap();
    emit(&app.store, &[ready("new")]).await;

    app.get(&format!("events?cursor={last_but_one}")).await.refused(410, "CursorExpired");
    let stream = app.get("events").header("accept", "text/event-stream");
    stream.header("last-event-id", &last_but_one).await.refused(410, "CursorExpired");
    for path in ["events".to_owned(), format!("events?cursor={last}")] {
        assert_eq!(names(app.get(&path).await.expect(200)["items"].as_array().unwrap()), ["new"]);
    }
}

#[tokio::test]
async fn old_keys_and_finished_deliveries_go_and_pending_ones_outlive_their_events() {
    let app = App::api_only().await;
    let body = json!({"url": "http://127.0.0.1:1/", "events": ["resource.*"]});
    let put = || app.put("webhooks/portal", &body).header("idempotency-key", "k");
    put().await.expect(201);
    emit(&app.store, &[ready("sent"), ready("pending")]).await;
    app.store.publish_events().await.unwrap();
    let finish = "update deliveries set state = 'succeeded', next_attempt_at = null where data->>'name' = 'sent'";
    sqlx::query(finish).execute(app.store.pool()).await.unwrap();

    prune(&app.store, Retention::default()).await.unwrap();
    put().await.expect(201);
    assert_eq!(app.list("webhooks/portal/deliveries").await.len(), 2);

    let nothing =
        Retention { events: NOT_AT_ALL, operations: NOT_AT_ALL, deliveries: NOT_AT_ALL, idempotency_keys: NOT_AT_ALL };
    prune(&app.store, nothing).await.unwrap();
    put().await.expect(200);
    let left = app.list("webhooks/portal/deliveries").await;
    assert_eq!(names(left.iter().map(|delivery| &delivery["event"])), ["pending"]);
}
