//! `fleetplane serve`

use futures::FutureExt;

use super::flags;
use super::server::Server;
use super::telemetry::Telemetry;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    database: flags::Database,
    #[command(flatten)]
    server: flags::Server,
    #[command(flatten)]
    telemetry: Telemetry,
}

pub async fn run(Args { database, server, telemetry }: Args) -> anyhow::Result<()> {
    let stop = super::stop_signal()?;
    telemetry.start()?;
    let (pool_size, config) = (server.pool_size, server.config()?);
    let Some(store) = stop.run_until_cancelled(database.connect(pool_size)).await else { return Ok(()) };
    Server::start(store?, config)?.run_until(stop.cancelled().map(Ok)).await
}
