//! Keeps Postgres from planning for a table as it was.
//!
//! A plan that was made for a handful of rows reads them all, and is kept until the table is next analysed.
//! Autovacuum does that within a minute or so, and one large apply can be over by then.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Store;

const EVERY: Duration = Duration::from_secs(1);

/// Analyses each table as soon as it stops being tiny, until `shutdown`.
pub async fn keep_fresh(store: Store, shutdown: CancellationToken) {
    while shutdown.run_until_cancelled(tokio::time::sleep(EVERY)).await.is_some() {
        let analysis = sqlx::query("select analyze_outgrown_tables()").execute(store.pool());
        if let Some(Err(error)) = shutdown.run_until_cancelled(analysis).await {
            tracing::debug!(%error, "tables could not be analysed");
        }
    }
}
