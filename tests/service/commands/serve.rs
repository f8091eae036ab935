//! `serve`, and the commands that work on its database.

use std::process::Command;

use fleetplane::cli::dev::postgres::Postgres;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{Process, fleetplane, printed, refusal};
use crate::support::{App, Client, KEY, until};

pub fn on(database_url: &str, key: &str, arguments: &[&str]) -> Command {
    let mut command = fleetplane(arguments);
    command.envs([("DATABASE_URL", database_url), ("FLEETPLANE_KEY", key)]);
    command.envs([("FLEETPLANE_LISTEN", "127.0.0.1:0"), ("FLEETPLANE_LOG_FORMAT", "json")]);
    command
}

/// The first entry in a JSON log with this message.
async fn logged(process: &mut Process, message: &str) -> Value {
    let find = |process: &Process| {
        process.log().lines().filter_map(|line| line.parse::<Value>().ok()).find(|entry| entry["message"] == message)
    };
    process.until(message, find).await
}

pub async fn serve(mut command: Command, token: &str) -> (Process, Client) {
    let mut process = Process::spawn(&mut command);
    let client = Client::new(logged(&mut process, "listening").await["url"].as_str().unwrap(), token);
    (process, client)
}

#[tokio::test]
async fn the_root_key_rotates_with_no_downtime() {
    let app = App::api_only().await;
    let (url, token) = (&app.database.url, app.token.as_deref().unwrap());
    let connection = app.get("connections/azure").await.expect(200);
    let new_key = printed(&mut fleetplane(&["key", "generate"]));
    for arguments in [&["serve"][..], &["key", "retire"], &["token"]] {
        let said = refusal(&mut on(url, &new_key, arguments)).await;
        assert!(said.contains("FLEETPLANE_KEY does not open this database") && !said.contains(&new_key), "{said}");
    }

    printed(on(url, KEY, &["key", "add"]).env("FLEETPLANE_NEW_KEY", &new_key));
    printed(&mut on(url, KEY, &["token", "--list"]));
    let (_server, renewed) = serve(on(url, &new_key, &["serve"]), token).await;
    assert_eq!(renewed.get("connections/azure").await.expect(200), connection);

    printed(&mut on(url, &new_key, &["key", "retire"]));
    assert!(refusal(&mut on(url, KEY, &["serve"])).await.contains("does not open this database"));
    assert_eq!(app.get("connections/azure").await.expect(200), connection);
}

#[tokio::test]
async fn bad_settings_are_named_and_secrets_are_not_quoted() {
    const URL: &str = "postgres://user:hunter2@127.0.0.1:1/db";
    let cases = [
        (fleetplane(&["serve"]), "--database-url"),
        (on(URL, "hunter2", &["serve"]), "at least 32"),
        (on(URL, KEY, &["serve"]), "cannot connect to the database"),
        (on(URL, KEY, &["serve", "--cors-origins", "*"]), "a scheme and a host"),
        (on(URL, KEY, &["serve", "--sweep-interval", "0s"]), "more than zero"),
        (on(URL, KEY, &["serve", "--oidc-issuer", "https://127.0.0.1:1", "--oidc-audience", "a"]), "no role"),
    ];
    for (mut command, expected) in cases {
        let said = refusal(&mut command).await;
        assert!(said.contains(expected) && !said.contains("hunter2"), "{said}");
    }
    assert!(!printed(&mut on(URL, "hunter2", &["serve", "--help"])).contains("hunter2"));
}

#[tokio::test]
async fn the_token_command_creates_lists_and_revokes() {
    let app = App::api_only().await;
    let token = |arguments: &[&str]| on(&app.database.url, KEY, &[&["token"], arguments].concat());
    let viewer = app.with_token(&printed(&mut token(&["--project", "default", "--role", "viewer"])));
    viewer.get("tokens").await.refused(403, "Forbidden");
    assert_eq!(app.list("tokens").await[0]["name"], "viewer");
    assert!(refusal(&mut token(&["--project", "nope"])).await.contains("there is no project `nope`"));
    // Without its project, a viewer's token would be a server admin's.
    assert!(refusal(&mut token(&["--role", "viewer"])).await.contains("--project"));

    let admin = app.with_token(&printed(&mut token(&["--name", "on-call"])));
    admin.put("/v1/projects/new", json!({})).await.expect(201);
    let list = printed(&mut token(&["--list"]));
    let (id, _) = list.lines().find(|line| line.ends_with("on-call")).unwrap().split_once(' ').unwrap();
    printed(&mut token(&["--revoke", id]));
    until("the revocation", async || admin.get("/v1/projects").await.status == 401).await;
}

#[tokio::test]
async fn a_request_shows_in_the_metrics_and_the_json_log_and_sigterm_ends_cleanly() {
    let app = App::api_only().await;
    let arguments = ["serve", "--metrics-listen", "127.0.0.1:0", "--log", "fleetplane=debug"];
    let (mut server, client) = serve(on(&app.database.url, KEY, &arguments), app.token.as_deref().unwrap()).await;
    client.get("tokens").header("x-request-id", "trace-7").await.expect(200);
    assert_eq!(logged(&mut server, "answered").await["span"]["request_id"], "trace-7");

    let metrics = logged(&mut server, "serving metrics").await;
    let scraped = Client::trusting(metrics["url"].as_str().unwrap(), "", None).get("").await.text;
    let expected = r#"fleetplane_http_request_duration_seconds_count{operation="list_tokens",status="200"} 1"#;
    assert!(scraped.contains(expected), "{scraped}");

    assert!(server.signal(Signal::SIGTERM).await.success());
    assert!(!server.log().contains("still under way"), "{}", server.log());
}

#[tokio::test]
async fn the_api_answers_503_while_postgres_is_down_and_recovers_unaided() {
    let folder = tempfile::tempdir().unwrap();
    let mut postgres = Postgres::start(&folder.path().join("postgres"), &[]).await.unwrap();
    let url = postgres.url("postgres");
    let (_server, client) = serve(on(&url, KEY, &["serve"]), &printed(&mut on(&url, KEY, &["token"]))).await;
    client.put("/v1/projects/kept", json!({})).await.expect(201);

    postgres.stop().await.unwrap();
    client.get("/v1/projects/kept").await.refused(503, "Unavailable");
    until("readiness to fail", async || client.get("/readyz").await.status == 503).await;
    assert_eq!(client.get("/v1/projects/kept").await.header("retry-after"), "1");
    client.get("/healthz").await.expect(200);

    postgres.restart().await.unwrap();
    until("readiness", async || client.get("/readyz").await.status == 200).await;
    client.get("/v1/projects/kept").await.expect(200);
    postgres.stop().await.unwrap();
}
