//! Whether the database answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::task::JoinSet;

const INTERVAL: Duration = Duration::from_millis(250);
const TIMEOUT: Duration = Duration::from_secs(5);

/// Probes on a connection of its own, so that a busy pool does not read as an outage.
pub struct Health {
    up: Arc<AtomicBool>,
    /// Aborts its task when dropped.
    _probing: JoinSet<()>,
}

impl Health {
    pub(super) fn watch(options: PgConnectOptions, connection: PgConnection) -> Self {
        let up = Arc::new(AtomicBool::new(true));
        Self { up: up.clone(), _probing: JoinSet::from_iter([keep_probing(options, connection, up)]) }
    }

    pub fn is_up(&self) -> bool {
        self.up.load(Ordering::Relaxed)
    }
}

async fn keep_probing(options: PgConnectOptions, connection: PgConnection, up: Arc<AtomicBool>) {
    let mut connection = Some(connection);
    loop {
        tokio::time::sleep(INTERVAL).await;
        let probed = tokio::time::timeout(TIMEOUT, probe(&options, connection.take())).await;
        let probed = probed.unwrap_or_else(|elapsed| Err(sqlx::Error::Io(elapsed.into())));
        match (up.swap(probed.is_ok(), Ordering::Relaxed), &probed) {
            (true, Err(error)) => tracing::error!(%error, "the database is unavailable"),
            (false, Ok(_)) => tracing::info!("the database is back"),
            _ => {}
        }
        connection = probed.ok();
    }
}

async fn probe(options: &PgConnectOptions, open: Option<PgConnection>) -> sqlx::Result<PgConnection> {
    if let Some(mut connection) = open
        && connection.ping().await.is_ok()
    {
        return Ok(connection);
    }
    options.connect().await
}
