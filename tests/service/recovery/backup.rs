//! A dump taken in the middle of an operation.

use std::process::Stdio;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{census, orphans};
use crate::support::edits::with;
use crate::support::fixtures::machines;
use crate::support::{App, Client, Config, Database, Role, Server, until};

pub async fn dump(database: &Database) -> String {
    let output = Command::new("pg_dump").arg(&database.url).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

async fn restore(dump: &str) -> Database {
    let database = Database::create().await;
    let mut psql = Command::new("psql");
    psql.args(["--quiet", "--no-psqlrc", "--set=ON_ERROR_STOP=1", &database.url])
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut psql = psql.spawn().unwrap();
    psql.stdin.take().unwrap().write_all(dump.as_bytes()).await.unwrap();
    assert!(psql.wait().await.unwrap().success());
    database
}

#[tokio::test]
async fn a_restored_server_finishes_the_operation_and_recognises_what_was_made_after_the_dump() {
    let app = App::api_only().await;
    // Alibaba picks IDs, so nothing but its tag would stop a second VPC being made.
    let late = json!({"type": "alicloud:vpc:Network", "properties": {"cidrBlock": "172.16.0.0/16"}, "options": {"dependsOn": ["${set}"]}});
    let document = with(&machines(), "vpc", late);
    let hold_up = json!({"method": "PUT", "contains": "ScaleSets", "effect": "status", "status": 503, "times": 1000});
    app.cloud.fault(hold_up).await;
    let operation = app.put("stacks/main", &document).await.expect(202);
    let original = app.worker().await;
    until("the scale set to be tried", async || app.status("set").await["state"] == "creating").await;

    let dumped = dump(&app.database).await;
    app.cloud.clear_faults().await;
    app.finish(&operation, "succeeded").await;
    original.stop().await;
    let finished = census(&app.cloud).await;

    let database = restore(&dumped).await;
    let server = Server::start(database.connect().await, Config { role: Role::All, ..app.config.clone() }).unwrap();
    let restored: Client = app.through(&server);

    restored.finish(&operation, "succeeded").await;
    assert_eq!(census(&app.cloud).await, finished);
    assert_eq!(orphans(&restored, &app.cloud).await, [""; 0]);
    assert_eq!(restored.list("events?type=operation.succeeded").await.len(), 1);
}
