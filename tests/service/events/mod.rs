//! Signals, the job queue, the event log, webhooks, idempotency keys and retention.

mod idempotency;
mod log;
mod queue;
pub mod receiver;
mod retention;
mod signals;
mod stream;
mod webhooks;

use std::time::Duration;

use fleetplane::model::event::EventKind;
use fleetplane::store::Store;
use fleetplane::store::events::{NewEvent, append};
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::support::Database;

/// Fails the test in place of hanging it.
async fn eventually<T>(what: &str, future: impl Future<Output = T>) -> T {
    let waited = tokio::time::timeout(Duration::from_secs(60), future).await;
    waited.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// As a restart of Postgres would, for this database alone.
async fn cut_connections(database: &Database) {
    let mut connection = PgConnection::connect(&database.url).await.unwrap();
    let others = "select pg_terminate_backend(pid) from pg_stat_activity
                  where datname = current_database() and pid <> pg_backend_pid()";
    sqlx::query(others).execute(&mut connection).await.unwrap();
}

fn ready(name: &str) -> NewEvent {
    let data = json!({"stack": "main", "name": name});
    NewEvent { project: "default".into(), kind: EventKind::ResourceReady, actor: "test".into(), data }
}

async fn emit(store: &Store, events: &[NewEvent]) {
    append(&mut store.pool().acquire().await.unwrap(), events).await.unwrap();
    store.announce("default");
}

fn names<'a>(events: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    events.into_iter().map(|event| text(&event["data"]["name"])).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}
