//! What every route has in common.

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{App, Body, Client, Role, until};

fn raw(text: &str) -> Body {
    Body::Raw("application/json", text.into())
}

/// Sends the head of a request to create a token, and leaves its body to the caller.
async fn begin_post(client: &Client, length: usize, more_headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(client.url.trim_start_matches("http://")).await.unwrap();
    let token = client.token.as_deref().unwrap();
    let head = format!(
        "POST /v1/projects/default/tokens HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\ncontent-length: {length}\r\n{more_headers}\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

/// Returns once the handler is waiting for the body.
async fn begin_slow_post(client: &Client, length: usize) -> TcpStream {
    let mut stream = begin_post(client, length, "expect: 100-continue\r\n").await;
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
    stream
}

async fn status_line(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

#[tokio::test]
async fn every_kind_of_bad_request_gets_a_problem() {
    let app = App::api_only().await;
    app.get("/v1/nothing").await.refused(404, "NotFound");
    app.post("/v1/projects", json!({})).await.refused(405, "MethodNotAllowed");
    app.post("tokens", "role: admin").await.refused(415, "UnsupportedMediaType");
    for text in ["", "{", r#"{"role": "admin", "name": "a"} {}"#] {
        app.post("tokens", raw(text)).await.refused(400, "InvalidSyntax");
    }
    for text in
        ["7", r#"["admin", "a", 5]"#, r#"{"role": "boss", "name": "a"}"#, r#"{"role": "admin", "name": "\u0000"}"#]
    {
        app.post("tokens", raw(text)).await.refused(422, "InvalidDocument");
    }
    // The last cursor spells `"\u0000"`.
    for query in ["limit=0", "limit=1001", "limit=x", "limit=1&limit=2", "cursor=%00", "cursor=x", "cursor=Ilx1MDAwMCI"]
    {
        app.get(&format!("/v1/projects?{query}")).await.refused(400, "InvalidRequest");
    }
    app.get("connections/%00").await.refused(400, "InvalidRequest");
    app.post("tokens", raw("\u{feff}{\"role\": \"admin\",\r\n\"name\": \"a\"}")).await.expect(201);
}

#[tokio::test]
async fn a_fault_in_any_json_body_names_its_field() {
    let app = App::api_only().await;
    app.put("stacks/main", super::one_group()).await.expect(202);
    let faulty = [
        (app.patch("stacks/main", json!({"driftPolicy": "fix"})), "driftPolicy"),
        (app.patch("stacks/main", json!({"labels": {"team": 7}})), "labels.team"),
        (app.post("stacks/main/rollback", json!({"revision": "first"})), "revision"),
        (app.post("tokens", json!({"role": "boss", "name": "a"})), "role"),
        (app.put("webhooks/portal", json!({"url": "http://127.0.0.1:1/", "events": [3]})), "events[0]"),
        (app.put("connections/own", json!({"cloud": "aws"})), "cloud"),
        (app.put("connections/own", json!({"cloud": "azure", "clientSecret": 7})), "clientSecret"),
        (app.put("connections/own", json!({"cloud": "azure", "endpoints": {"login": 7}})), "endpoints.login"),
    ];
    for (call, path) in faulty {
        assert_eq!(call.await.refused(422, "InvalidDocument")["errors"][0]["path"], path);
    }
}

#[tokio::test]
async fn a_misspelt_type_gets_the_nearest_name_in_a_path_and_in_a_filter() {
    let app = App::api_only().await;
    for path in ["/v1/types/azurerm_subnt", "resources?type=azurerm_subnt"] {
        assert_eq!(
            app.get(path).await.json["detail"],
            "there is no type `azurerm_subnt`; did you mean `azurerm_subnet`?"
        );
    }
}

#[tokio::test]
async fn an_unknown_query_parameter_is_refused_before_anything_is_done() {
    let app = App::api_only().await;
    let problem = app.delete("connections/azure?dryRun=true").await.refused(400, "InvalidRequest");
    assert!(problem["detail"].as_str().unwrap().contains("dryRun"));
    app.get("connections/azure").await.expect(200);
}

#[tokio::test]
async fn a_client_that_sends_all_of_a_large_body_still_reads_its_refusal() {
    let app = App::api_only().await;
    let body = vec![b' '; 24 << 20];
    for (client, expected) in [(app.client.clone(), "HTTP/1.1 413"), (app.with_token("wrong"), "HTTP/1.1 401")] {
        let mut stream = begin_post(&client, body.len(), "").await;
        stream.write_all(&body).await.unwrap();
        assert_eq!(status_line(&mut stream).await, expected);
    }
}

#[tokio::test]
async fn requests_past_the_bound_are_shed_while_probes_pass() {
    let app = App::with(|config| config.api.max_in_flight = 1).await;
    let slow = begin_slow_post(&app, 2).await;
    let shed = app.get("tokens").await;
    shed.refused(503, "Unavailable");
    assert_eq!(shed.header("retry-after"), "1");
    app.get("/readyz").await.expect(200);

    drop(slow);
    until("the slot to be free", async || app.get("tokens").await.status == 200).await;
}

#[tokio::test]
async fn a_stopping_server_finishes_the_request_under_way() {
    let App { client, server, database: _database, .. } = App::api_only().await;
    let body = br#"{"role": "viewer", "name": "late"}"#;
    let mut stream = begin_slow_post(&client, body.len()).await;

    let stopping = tokio::spawn(server.stop());
    until("the port to close", async || client.get("/healthz").0.send().await.is_err()).await;
    stream.write_all(body).await.unwrap();
    assert_eq!(status_line(&mut stream).await, "HTTP/1.1 201");
    stopping.await.unwrap();
}

#[tokio::test]
async fn a_reply_carries_the_callers_request_id_when_that_is_plain() {
    let app = App::api_only().await;
    let id_for =
        async |sent| app.anonymous().get("tokens").header("x-request-id", sent).await.header("x-request-id").to_owned();
    assert_eq!(id_for("portal-42").await, "portal-42");
    assert_eq!(id_for("\"} forged").await.len(), 16);
}

#[tokio::test]
async fn only_the_configured_origins_may_call_from_a_browser() {
    const PORTAL: &str = "https://portal.example";
    let app = App::with(|config| config.api.cors_origins = vec![PORTAL.parse().unwrap()]).await;
    let preflight = |origin| {
        let call = app.anonymous().request(Method::OPTIONS, "tokens").header("origin", origin);
        call.header("access-control-request-method", "POST").header("access-control-request-headers", "authorization")
    };
    let allowed = preflight(PORTAL).await;
    assert_eq!((allowed.status, allowed.header("access-control-allow-origin")), (200, PORTAL));
    assert_eq!(allowed.header("access-control-allow-headers"), "authorization");
    assert_eq!(preflight("https://other.example").await.header("access-control-allow-origin"), "");

    let refused = app.anonymous().get("tokens").header("origin", PORTAL).await;
    assert_eq!((refused.status, refused.header("access-control-allow-origin")), (401, PORTAL));
}

#[tokio::test]
async fn the_api_can_be_served_over_tls() {
    let (folder, made) =
        (tempfile::tempdir().unwrap(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    assert!(fleetplane::api::listener::tls(&key, &certificate).is_err());

    let app = App::with(|config| config.tls = Some(fleetplane::api::listener::tls(&certificate, &key).unwrap())).await;
    assert!(app.url.starts_with("https://"));
    let client = Client::trusting(&app.url, "", Some(&made.cert.pem())).with_token(app.token.as_deref().unwrap());
    client.get("/v1/projects").await.expect(200);
}

#[tokio::test]
async fn the_docs_load_nothing_from_elsewhere() {
    let app = App::api_only().await;
    let (page, script) =
        (app.anonymous().get("/docs").await, app.anonymous().get("/docs/swagger-initializer.js").await);
    assert!(page.text.contains("swagger-ui") && !page.text.contains("://"), "{page:?}");
    assert!(script.text.contains("/openapi.json") && script.text.contains(r#""validatorUrl": "none""#), "{script:?}");
}

#[tokio::test]
async fn a_worker_answers_probes_and_nothing_else() {
    let app = App::api_only().await;
    let worker = app.join(Role::Worker).await;
    app.through(&worker).get("/readyz").await.expect(200);
    app.through(&worker).get("/v1/projects").await.refused(404, "NotFound");
}

#[tokio::test]
async fn long_polls_and_streams_hold_no_slot_and_end_when_the_server_stops() {
    let App { client, server, database: _database, .. } = App::with(|config| {
        config.role = Role::Api;
        config.api.max_in_flight = 1;
    })
    .await;
    let stream = client.get("events").header("accept", "text/event-stream").stream().await;
    assert_eq!(stream.status(), 200);

    // Once the stack is there, the write has been accepted and is waiting for a worker that never comes.
    let writer = client.clone();
    let poll = tokio::spawn(async move {
        loop {
            match writer.put("stacks/main?wait=300", super::one_group()).await {
                shed if shed.status == 503 => {}
                reply => return reply,
            }
        }
    });
    until("a request to pass the waiting one", async || client.get("stacks/main").await.status == 200).await;

    server.stop().await;
    assert_eq!(poll.await.unwrap().expect(202)["state"], "queued");
    stream.text().await.unwrap();
}
