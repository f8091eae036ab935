use std::num::NonZeroU32;

use serde_json::json;

use crate::support::{App, Role, until, until_some};

const PROJECT: &str = "/v1/projects/default";

#[tokio::test]
async fn a_revoked_token_is_refused_here_at_once_and_then_on_every_server() {
    let app = App::api_only().await;
    let other = app.join(Role::Api).await;
    let created = app.post("tokens", json!({"role": "viewer", "name": "portal"})).await.expect(201);
    let [here, there] =
        [app.client.clone(), app.through(&other)].map(|it| it.with_token(created["token"].as_str().unwrap()));
    here.get(PROJECT).await.expect(200);
    there.get(PROJECT).await.expect(200);

    let path = format!("tokens/{}", created["id"].as_str().unwrap());
    app.project("other").await.delete(&path).await.refused(404, "NotFound");
    app.delete(&path).await.expect(204);
    here.get(PROJECT).await.refused(401, "Unauthenticated");
    until("the other server to refuse it", async || there.get(PROJECT).await.status == 401).await;
    app.delete(&path).await.refused(404, "NotFound");
}

#[tokio::test]
async fn a_token_expires_and_leaves_the_list() {
    let app = App::api_only().await;
    let created =
        app.post("tokens", json!({"role": "viewer", "name": "brief", "expiresInSeconds": 1})).await.expect(201);
    let client = app.with_token(created["token"].as_str().unwrap());
    let refusal = until_some("expiry", async || Some(client.get(PROJECT).await).filter(|it| it.status != 200)).await;
    assert_eq!(refusal.refused(401, "Unauthenticated")["detail"], "the token has expired");
    until("an empty list", async || app.list("tokens").await.is_empty()).await;
}

#[tokio::test]
async fn a_token_is_shown_once_and_a_retry_makes_no_second_one() {
    let app = App::api_only().await;
    let create = |name| app.post("tokens", json!({"role": "operator", "name": name})).header("idempotency-key", "k");
    let (first, again) = tokio::join!(create("ci"), create("ci"));
    let mut first = first.expect(201);
    assert_eq!(again.expect(201), first);
    create("other").await.refused(422, "IdempotencyKeyReused");

    first.as_object_mut().unwrap().remove("token").unwrap();
    assert_eq!(first["createdBy"], "token:dev");
    assert_eq!(app.list("tokens").await, [first]);
}

#[tokio::test]
async fn every_fault_in_a_token_request_is_reported() {
    let app = App::api_only().await;
    let reply = app.post("tokens", json!({"role": "admin", "name": "a\nb", "expiresInSeconds": u64::MAX})).await;
    let errors = &reply.refused(422, "InvalidDocument")["errors"];
    assert_eq!([&errors[0]["path"], &errors[1]["path"]], ["name", "expiresInSeconds"]);
    assert!(app.list("tokens").await.is_empty());
}

#[tokio::test]
async fn the_rate_limit_is_per_token_and_spares_the_server_admin() {
    let app = App::with(|config| config.api.rate_limit = NonZeroU32::new(2)).await;
    let (busy, quiet) = (app.as_role("viewer").await, app.as_role("viewer").await);
    let refusal = until_some("a refusal", async || Some(busy.get(PROJECT).await).filter(|it| it.status != 200)).await;
    refusal.refused(429, "RateLimited");
    assert_eq!(refusal.header("retry-after"), "1");

    quiet.get(PROJECT).await.expect(200);
    for _ in 0..20 {
        app.get(PROJECT).await.expect(200);
    }
}
