//! `dev`. Each data folder is inside a temporary one that, like a home folder, only its owner may enter.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use fleetplane::cli::dev::Info;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection};
use tempfile::TempDir;

use super::{Process, fleetplane, refusal};
use crate::support::{Client, until};

fn home() -> TempDir {
    tempfile::Builder::new().prefix("a home's ").permissions(Permissions::from_mode(0o700)).tempdir().unwrap()
}

fn dev(home: &Path) -> Command {
    let mut command = fleetplane(&["dev", "--listen", "127.0.0.1:0"]);
    command.current_dir(home);
    command
}

async fn start(home: &Path) -> (Process, Info, Client) {
    start_as(&mut dev(home), home).await
}

async fn start_as(command: &mut Command, home: &Path) -> (Process, Info, Client) {
    let mut process = Process::spawn(command);
    process.until("the greeting", |process| process.log().contains("is ready").then_some(())).await;
    let info: Info = serde_json::from_slice(&fs::read(home.join(".fleetplane/dev.json")).unwrap()).unwrap();
    let client = Client::new(&info.url, &info.token);
    (process, info, client)
}

/// Every Postgres process holds a lock on the folder.
fn postgres_runs(home: &Path) -> bool {
    File::open(home.join(".fleetplane/postgres")).unwrap().try_lock().is_err()
}

#[tokio::test]
async fn dev_is_private_durable_and_alone_in_its_folder() {
    let home = home();
    let (mut process, info, client) = start(home.path()).await;
    assert_eq!(fs::metadata(home.path().join(".fleetplane/dev.json")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(client.list("connections").await.len(), 3);

    let url = &info.env["DATABASE_URL"];
    let mut database = PgConnection::connect(url).await.unwrap();
    let fsync: String = sqlx::query_scalar("show fsync").fetch_one(&mut database).await.unwrap();
    assert_eq!(fsync, "on");
    assert!(url.parse::<PgConnectOptions>().unwrap().password("wrong").connect().await.is_err());

    assert!(refusal(&mut dev(home.path())).await.contains("another `fleetplane dev` is using it"));
    assert!(home.path().join(".fleetplane/dev.json").exists());

    assert!(process.signal(Signal::SIGINT).await.success());
    assert!(!postgres_runs(home.path()));
}

#[tokio::test]
async fn after_a_kill_postgres_ends_and_a_restart_finds_everything() {
    let home = home();
    let (mut process, before, client) = start(home.path()).await;
    client.delete("connections/gcp").await.expect(204);
    assert!(postgres_runs(home.path()));
    process.signal(Signal::SIGKILL).await;
    until("Postgres to end", async || !postgres_runs(home.path())).await;

    let (mut process, after, client) = start(home.path()).await;
    assert_eq!((&after.token, &after.env["FLEETPLANE_KEY"]), (&before.token, &before.env["FLEETPLANE_KEY"]));
    client.get("connections/gcp").await.refused(404, "NotFound");
    assert!(process.signal(Signal::SIGTERM).await.success());
}

#[tokio::test]
async fn when_its_ports_are_taken_dev_moves_and_connections_follow_with_their_edits() {
    let home = home();
    let (mut process, before, client) = start(home.path()).await;
    let mut edited = client.get("connections/alicloud").await.expect(200);
    edited["region"] = json!("cn-beijing");
    client.put("connections/alicloud", &edited).await.expect(200);
    process.signal(Signal::SIGTERM).await;

    // Failing to bind means that something else has taken the port, which serves as well.
    let take = |url: &str| TcpListener::bind(("127.0.0.1", url::Url::parse(url).unwrap().port().unwrap()));
    let _taken = [take(&before.sandbox_url), take(&before.env["DATABASE_URL"])];
    let (mut process, after, client) = start(home.path()).await;
    assert_ne!(after.sandbox_url, before.sandbox_url);
    let expected = edited.to_string().replace(&before.sandbox_url, &after.sandbox_url);
    assert_eq!(client.get("connections/alicloud").await.expect(200).to_string(), expected);
    process.signal(Signal::SIGTERM).await;
}

#[tokio::test]
async fn dev_restarts_a_postgres_that_was_killed() {
    let home = home();
    let (mut process, _, client) = start(home.path()).await;
    let pid_file = fs::read_to_string(home.path().join(".fleetplane/postgres/data/postmaster.pid")).unwrap();
    kill(Pid::from_raw(pid_file.lines().next().unwrap().parse().unwrap()), Signal::SIGKILL).unwrap();

    process.until("the restart", |process| process.log().contains("starting it again").then_some(())).await;
    until("an answer", async || client.put("/v1/projects/later", json!({})).await.status < 300).await;
    assert!(process.signal(Signal::SIGTERM).await.success());
}

#[tokio::test]
async fn a_port_in_use_gets_advice_and_leaves_nothing_running() {
    let (home, taken) = (home(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut dev = fleetplane(&["dev", "--listen", &taken.local_addr().unwrap().to_string()]);
    assert!(refusal(dev.current_dir(&home)).await.contains("`--listen 127.0.0.1:0` picks a free port"));
    assert!(!postgres_runs(home.path()));
}

#[tokio::test]
async fn the_sandbox_is_reached_without_the_proxy() {
    let (home, proxy) = (home(), TcpListener::bind("127.0.0.1:0").unwrap());
    let variables = ["HTTPS_PROXY", "http_proxy"].map(|name| (name, format!("http://{}", proxy.local_addr().unwrap())));
    let (mut process, _, client) = start_as(dev(home.path()).envs(variables).env("NO_PROXY", ""), home.path()).await;
    let group = json!({"type": "azure:core:ResourceGroup", "properties": {"location": "westeurope"}});
    client.apply("main", json!({"resources": {"group": group}})).await;
    process.signal(Signal::SIGTERM).await;

    proxy.set_nonblocking(true).unwrap();
    assert_eq!(proxy.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_first_run_that_did_not_finish_leaves_no_connection_to_its_port() {
    let home = home();
    let (mut process, before, _) = start(home.path()).await;
    process.signal(Signal::SIGTERM).await;
    // Seeding writes this last.
    fs::remove_file(home.path().join(".fleetplane/sandbox-url")).unwrap();

    let _taken = TcpListener::bind(before.sandbox_url.trim_start_matches("https://"));
    let (mut process, after, client) = start(home.path()).await;
    let connections = client.list("connections").await;
    assert_eq!(connections.iter().filter(|each| each.to_string().contains(&after.sandbox_url)).count(), 3);
    process.signal(Signal::SIGTERM).await;
}
