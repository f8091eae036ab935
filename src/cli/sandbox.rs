//! `fleetplane sandbox`

use std::net::SocketAddr;
use std::path::PathBuf;

use serde_json::json;

use super::{flags, print};
use crate::model::Object;
use crate::sandbox::{Options, Sandbox};

/// Prints its URL, its certificate authority and a connection for each cloud, as one line of JSON.
#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. Its control paths ask for no credentials, so keep it on a private network.
    #[arg(long, env = "FLEETPLANE_SANDBOX_LISTEN", default_value = "127.0.0.1:8443", value_name = "ADDR")]
    #[arg(value_parser = flags::address)]
    listen: SocketAddr,
    /// Where it keeps its resources and certificates.
    #[arg(long, env = "FLEETPLANE_SANDBOX_DATA_DIR", default_value = ".fleetplane/sandbox", value_name = "DIR")]
    data_dir: PathBuf,
}

pub async fn run(Args { listen, data_dir }: Args) -> anyhow::Result<()> {
    let stop = super::stop_signal()?;
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let sandbox = Sandbox::start(Options { listen, data_dir }).await?;
    let connections: Object = sandbox.connections().into_iter().map(|(name, body)| (name.to_owned(), body)).collect();
    print(json!({"url": sandbox.url(), "caFile": sandbox.ca_file().to_string_lossy(), "connections": connections}))?;
    stop.cancelled().await;
    sandbox.stop().await;
    Ok(())
}
