use std::collections::HashSet;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::receiver::{Receiver, Request};
use super::{emit, names, ready, text};
use crate::support::{App, until_some};

/// A receiver of resource events, and its secret.
async fn subscribe(app: &App, name: &str) -> (Receiver, String) {
    let receiver = Receiver::start().await;
    let body = json!({"url": receiver.url, "events": ["resource.*"]});
    (receiver, text(&app.put(&format!("webhooks/{name}"), body).await.expect(201)["secret"]))
}

async fn delivery(app: &App, state: &str, attempts: usize) -> Value {
    until_some(&format!("a delivery that is {state} after {attempts} attempts"), async || {
        let mut found = app.list(&format!("webhooks/portal/deliveries?state={state}")).await.into_iter();
        found.find(|delivery| delivery["attempts"].as_array().unwrap().len() == attempts)
    })
    .await
}

fn is_signed_with(request: &Request, secret: &str) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(&secret["whsec_".len()..]).unwrap());
    let signed = [request.header("webhook-id"), request.header("webhook-timestamp"), &request.body].join(".");
    let signature = BASE64_STANDARD.decode(request.header("webhook-signature").strip_prefix("v1,").unwrap());
    hmac::verify(&key, signed.as_bytes(), &signature.unwrap()).is_ok()
}

#[tokio::test]
async fn the_secret_is_shown_once_and_survives_a_change() {
    let app = App::start().await;
    let (_, secret) = subscribe(&app, "portal").await;
    let mut moved = Receiver::start().await;
    let body = json!({"url": moved.url, "events": ["resource.ready"]});

    let before = app.get("webhooks/portal").await;
    let changed = app.put("webhooks/portal", &body).header("if-match", before.header("etag")).await;
    let same = app.put("webhooks/portal", &body).await;
    app.put("webhooks/portal", &body)
        .header("if-match", before.header("etag"))
        .await
        .refused(412, "PreconditionFailed");
    app.put("webhooks/portal", &body).header("if-none-match", "*").await.refused(412, "PreconditionFailed");

    assert_eq!((changed.status, same.status, same.header("etag")), (200, 200, changed.header("etag")));
    assert!([before, changed, app.get("webhooks").await].iter().all(|reply| !reply.text.contains("whsec_")));
    assert_eq!(app.list("events?type=webhook.updated").await.len(), 1);
    emit(&app.store, &[ready("web")]).await;
    assert!(is_signed_with(&moved.next().await, &secret));

    app.delete("webhooks/portal").header("if-match", r#""1""#).await.refused(412, "PreconditionFailed");
    app.delete("webhooks/portal").await.expect(204);
    app.get("webhooks/portal/deliveries").await.refused(404, "NotFound");
    app.delete("webhooks/portal").await.refused(404, "NotFound");
}

#[tokio::test]
async fn every_fault_in_a_webhook_is_named() {
    let app = App::with(|config| config.webhooks = Default::default()).await;
    let body = json!({"url": "http://127.0.0.1:1/", "events": ["operation.*", "operation.done"]});

    let problem = app.put("webhooks/portal", body).await.refused(422, "InvalidDocument");

    let errors = problem["errors"].as_array().unwrap();
    assert_eq!(errors.iter().map(|fault| text(&fault["path"])).collect::<Vec<_>>(), ["url", "events[1]"]);
    assert!(text(&errors[0]["message"]).contains("FLEETPLANE_WEBHOOK_ALLOW"));
    assert!(app.list("webhooks").await.is_empty());
}

#[tokio::test]
async fn a_project_has_at_most_fifty_webhooks() {
    let app = App::api_only().await;
    let body = json!({"url": "http://127.0.0.1:1/", "events": ["stack.deleted"]});
    let replies =
        futures::future::join_all((0..55).map(|n| app.put(&format!("webhooks/w{n}"), &body).into_future())).await;

    assert_eq!(replies.iter().filter(|reply| reply.status == 422).count(), 5);
    assert_eq!(app.list("webhooks?limit=20").await.len(), 50);
}

#[tokio::test]
async fn a_webhook_is_owed_only_its_projects_later_events_of_its_types() {
    let app = App::api_only().await;
    emit(&app.store, &[ready("earlier")]).await;
    subscribe(&app, "portal").await;
    app.as_role("viewer").await;
    let foreign = fleetplane::store::events::NewEvent { project: "other".into(), ..ready("foreign") };
    emit(&app.store, &[ready("first"), foreign, ready("second")]).await;

    let deliveries = app.list("webhooks/portal/deliveries?limit=1").await;
    assert_eq!(names(deliveries.iter().map(|delivery| &delivery["event"])), ["second", "first"]);
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_the_retry_is_the_same_event_signed() {
    let app = App::start().await;
    let (mut receiver, secret) = subscribe(&app, "portal").await;
    emit(&app.store, &[ready("naïve")]).await;

    let first = receiver.next().await.answer(307);
    delivery(&app, "pending", 1).await;
    let retry = receiver.next().await;
    assert!(is_signed_with(&retry, &secret));
    assert_eq!(retry.header("webhook-id"), first["id"]);
    assert_eq!(retry.answer(204), first);

    let logged = delivery(&app, "succeeded", 2).await;
    assert_eq!((&logged["attempts"][0]["status"], &logged["attempts"][1]["status"]), (&json!(307), &json!(204)));
    assert_eq!((&logged["event"], &logged["nextAttemptAt"]), (&first, &Value::Null));
    assert_eq!(app.list("events?type=resource.*").await, [first]);
}

#[tokio::test]
async fn a_delivery_that_ran_out_of_retries_is_sent_again_by_hand() {
    let app = App::api_only().await;
    let (mut receiver, _) = subscribe(&app, "portal").await;
    emit(&app.store, &[ready("web")]).await;
    let id = text(&delivery(&app, "pending", 0).await["id"]);
    // A day of failures later.
    sqlx::query("update deliveries set failures = 10").execute(app.store.pool()).await.unwrap();
    let _worker = app.worker().await;
    receiver.next().await.answer(500);
    delivery(&app, "failed", 1).await;

    let retry = |path: &str| app.request(reqwest::Method::POST, &format!("webhooks/portal/deliveries/{path}"));
    assert_eq!(retry("retry").await.expect(202), json!({"retried": 1}));
    receiver.next().await.answer(200);
    delivery(&app, "succeeded", 2).await;

    assert_eq!(retry("retry").await.expect(202), json!({"retried": 0}));
    retry("7/retry").await.refused(404, "NotFound");
    retry(&format!("{id}/retry")).await.expect(202);
    assert_eq!(receiver.next().await.header("webhook-id"), id);
}

#[tokio::test]
async fn a_receiver_that_never_answers_holds_up_no_other() {
    const EVENTS: usize = 600;
    let app = App::start().await;
    let _second_sender = app.worker().await;
    let ((_stuck, _), (mut quick, _)) = (subscribe(&app, "stuck").await, subscribe(&app, "portal").await);
    emit(&app.store, &vec![ready("web"); EVENTS]).await;

    let mut ids = HashSet::new();
    for _ in 0..EVENTS {
        assert!(ids.insert(text(&quick.next().await.answer(204)["id"])), "a delivery was sent twice");
    }
    assert_eq!(app.list("webhooks/stuck/deliveries?state=pending").await.len(), EVENTS);
}

#[tokio::test]
async fn a_delivery_whose_sender_died_is_sent_by_another() {
    let app = App::api_only().await;
    let (mut receiver, _) = subscribe(&app, "portal").await;
    emit(&app.store, &[ready("web")]).await;
    let doomed = app.worker().await;
    let unanswered = receiver.next().await;
    drop(doomed);

    let _heir = app.worker().await;
    assert_eq!(receiver.next().await.body, unanswered.body);
}

#[tokio::test]
async fn a_dead_receiver_is_logged_without_its_url() {
    let app = App::start().await;
    // Bound and not listening, so the port refuses connections and nobody else can take it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/?token=hush", closed.local_addr().unwrap());
    app.put("webhooks/portal", json!({"url": url, "events": ["resource.*"]})).await.expect(201);
    emit(&app.store, &[ready("web")]).await;

    let logged = delivery(&app, "pending", 1).await;
    assert!(text(&logged["attempts"][0]["error"]).contains("refused") && !logged.to_string().contains("hush"));
}
