//! Every operation in the OpenAPI document, called by every kind of caller.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::TimeDelta;
use fleetplane::api::{auth, openapi};
use fleetplane::model::access::Role;
use fleetplane::store::Receipt;
use fleetplane::store::tokens::Token;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

use crate::support::{App, Client};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Needs {
    Nothing,
    AnyToken,
    Viewer,
    Operator,
    Admin,
    ServerAdmin,
}
use Needs::*;

/// `P` stands for a project's path and `S` for a stack's. A new route fails the walk until it is listed here.
const EXPECTED: &[(&str, Needs)] = &[
    ("GET /healthz", Nothing),
    ("GET /readyz", Nothing),
    ("GET /v1/projects", AnyToken),
    ("GET P", Viewer),
    ("PUT P", ServerAdmin),
    ("DELETE P", ServerAdmin),
    ("GET P/connections", Admin),
    ("GET P/connections/{name}", Admin),
    ("PUT P/connections/{name}", Admin),
    ("DELETE P/connections/{name}", Admin),
    ("GET /v1/types", AnyToken),
    ("GET /v1/types/{type}", AnyToken),
    ("GET P/events", Viewer),
    ("GET P/webhooks", Admin),
    ("GET P/webhooks/{name}", Admin),
    ("PUT P/webhooks/{name}", Admin),
    ("DELETE P/webhooks/{name}", Admin),
    ("GET P/webhooks/{name}/deliveries", Admin),
    ("POST P/webhooks/{name}/deliveries/retry", Admin),
    ("POST P/webhooks/{name}/deliveries/{id}/retry", Admin),
    ("GET P/tokens", Admin),
    ("POST P/tokens", Admin),
    ("DELETE P/tokens/{id}", Admin),
    ("GET P/stacks", Viewer),
    ("GET S", Viewer),
    ("GET S/revisions", Viewer),
    ("GET S/revisions/{revision}", Viewer),
    ("GET S/resources", Viewer),
    ("GET S/resources/{name}", Viewer),
    ("GET S/resources/{name}/instances", Viewer),
    ("GET P/resources", Viewer),
    ("GET P/operations", Viewer),
    ("GET P/operations/{id}", Viewer),
    ("PUT S", Operator),
    ("PATCH S", Operator),
    ("DELETE S", Operator),
    ("POST S/plan", Operator),
    ("POST S/refresh", Operator),
    ("POST S/rollback", Operator),
    ("PUT S/resources/{name}", Operator),
    ("PATCH S/resources/{name}", Operator),
    ("DELETE S/resources/{name}", Operator),
    ("POST P/operations/{id}/cancel", Operator),
    ("GET P/describe", Operator),
];

fn abbreviate(method: &str, path: &str) -> String {
    let path = path.replace("/v1/projects/{project}", "P").replace("P/stacks/{stack}", "S");
    format!("{} {path}", method.to_uppercase())
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Unauthenticated,
    Forbidden,
    Hidden,
    Admitted,
}

/// Names nothing that exists, and sends a body that no route accepts, so that an admitted call changes nothing.
async fn verdict(client: &Client, method: &str, path: &str) -> Verdict {
    let fill = |segment| match segment {
        "{project}" => "default",
        _ if segment.starts_with('{') => "1",
        _ => segment,
    };
    let path = path.split('/').map(fill).collect::<Vec<_>>().join("/");
    let call = client.request(method.to_uppercase().parse().unwrap(), &path).header("if-match", "\"never\"");
    let reply = if method == "get" { call.await } else { call.body(json!({"unheardOf": true})).await };
    assert!(reply.status < 500 && reply.status != 405, "{method} {path}: {reply:?}");
    match reply.status {
        401 => Verdict::Unauthenticated,
        403 => Verdict::Forbidden,
        404 if reply.json["detail"] == "there is no project `default`" => Verdict::Hidden,
        _ => Verdict::Admitted,
    }
}

async fn invalid_callers(app: &App) -> Vec<(&'static str, Client)> {
    let mut expired = Token::new(None, "old".into(), Role::Admin, Duration::from_secs(1), "test".into());
    expired.expires_at -= TimeDelta::seconds(5);
    app.store.create_token(&expired, Receipt::by("test")).await.unwrap();

    let real = app.token.as_deref().unwrap();
    let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(real).unwrap();
    let forged = jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(&[7; 32]).unwrap());
    // The header is `{"alg":"none"}`.
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", real.split('.').nth(1).unwrap());

    let revoked = app.post("tokens", json!({"role": "admin", "name": "gone"})).await.expect(201);
    app.delete(&format!("tokens/{}", revoked["id"].as_str().unwrap())).await.expect(204);
    vec![
        ("no token", app.anonymous()),
        ("expired", app.with_token(&auth::sign(&app.store, &expired).unwrap())),
        ("forged", app.with_token(&forged.unwrap())),
        ("unsigned", app.with_token(&unsigned)),
        ("revoked", app.with_token(revoked["token"].as_str().unwrap())),
    ]
}

#[tokio::test]
async fn every_operation_admits_exactly_the_callers_it_should() {
    let app = App::api_only().await;
    let document = app.anonymous().get("/openapi.json").await.expect(200);
    let documented: BTreeSet<_> =
        openapi::operations(&document).map(|(path, method, _)| abbreviate(method, path)).collect();
    let listed: BTreeSet<_> = EXPECTED.iter().map(|(route, _)| route.to_string()).collect();
    let unmatched: Vec<_> = documented.symmetric_difference(&listed).collect();
    assert!(unmatched.is_empty(), "EXPECTED and the document disagree on {unmatched:#?}");

    let invalid = invalid_callers(&app).await;
    let outsider = app.project("other").await.as_role("admin").await;
    let members = [
        (Viewer, app.as_role("viewer").await),
        (Operator, app.as_role("operator").await),
        (Admin, app.as_role("admin").await),
        (ServerAdmin, app.client.clone()),
    ];
    for (path, method, _) in openapi::operations(&document) {
        let route = abbreviate(method, path);
        let needs = EXPECTED.iter().find(|(listed, _)| *listed == route).unwrap().1;
        for (who, client) in &invalid {
            let expected = if needs == Nothing { Verdict::Admitted } else { Verdict::Unauthenticated };
            assert_eq!(verdict(client, method, path).await, expected, "{route}: {who}");
        }
        let expected = if needs <= AnyToken { Verdict::Admitted } else { Verdict::Hidden };
        assert_eq!(verdict(&outsider, method, path).await, expected, "{route}: another project's admin");
        for (has, client) in &members {
            let expected = if *has >= needs { Verdict::Admitted } else { Verdict::Forbidden };
            assert_eq!(verdict(client, method, path).await, expected, "{route}: {has:?}");
        }
    }
}
