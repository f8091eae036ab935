//! `fleetplane dev`: Postgres, the sandbox and a server, with their state in one folder.

mod binaries;
mod files;
pub mod postgres;
pub mod seed;

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::client::tour::Tour;
use super::server::{self, Server};
use super::telemetry::Telemetry;
use super::{flags, print};
use crate::sandbox::{self, Sandbox};
use crate::store::Store;
use crate::webhooks;
use postgres::Postgres;

pub const DATA_DIR: &str = ".fleetplane";
pub const INFO_FILE: &str = "dev.json";
/// The token as an HTTP header, for `curl -H @FILE`.
const HEADER_FILE: &str = "authorization";
/// Written once the database's connections point at this URL.
const SANDBOX_URL_FILE: &str = "sandbox-url";

#[derive(clap::Args)]
pub struct Args {
    /// Where everything is kept. Delete it to start afresh.
    #[arg(long, env = "FLEETPLANE_DATA_DIR", default_value = DATA_DIR, value_name = "DIR")]
    data_dir: PathBuf,
    /// Once ready, apply this document or Terraform folder through the API, and go on serving.
    #[arg(long, value_name = "PATH")]
    apply: Option<PathBuf>,
    #[command(flatten)]
    server: flags::Server,
    #[command(flatten)]
    telemetry: Telemetry,
}

/// The contents of [`INFO_FILE`], which appears once everything is ready.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Info {
    pub url: String,
    /// A server admin's.
    pub token: String,
    pub sandbox_url: String,
    pub ca_file: PathBuf,
    /// What `fleetplane serve` needs to join.
    pub env: BTreeMap<String, String>,
}

pub async fn run(Args { data_dir, apply, server, telemetry }: Args) -> anyhow::Result<()> {
    let stop = super::stop_signal()?;
    let tour = apply.map(Tour::prepare).transpose()?;
    telemetry.start()?;
    let (pool_size, config) = (server.pool_size, server.config()?);
    let config = server::Config { webhooks: config.webhooks.and_loopback(), ..config };
    let _claim = claim(&data_dir).with_context(|| format!("cannot use the data folder {}", data_dir.display()))?;

    let postgres_dir = data_dir.join("postgres");
    // Room for the servers that join.
    let starting =
        async { tokio::try_join!(Postgres::start(&postgres_dir, &["max_connections=200"]), start_sandbox(&data_dir)) };
    let Some(started) = stop.run_until_cancelled(starting).await else { return Ok(()) };
    let (mut postgres, sandbox) = started?;

    let outcome = serve(&data_dir, &mut postgres, &sandbox, pool_size, config, tour, stop).await;
    sandbox.stop().await;
    postgres.stop().await?;
    outcome
}

/// Creates the folder, and holds it against another `dev` for as long as the file stays open.
fn claim(data_dir: &Path) -> anyhow::Result<File> {
    if !data_dir.exists() {
        DirBuilder::new().recursive(true).mode(0o700).create(data_dir)?;
        fs::write(data_dir.join(".gitignore"), "*\n")?;
    }
    let lock = File::create(data_dir.join("lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another `fleetplane dev` is using it; stop that, or pass another --data-dir")
        }
        locked => locked?,
    }
    if data_dir.join(INFO_FILE).exists() {
        fs::remove_file(data_dir.join(INFO_FILE))?;
    }
    Ok(lock)
}

/// On the last run's port when that is free.
async fn start_sandbox(data_dir: &Path) -> anyhow::Result<Sandbox> {
    let start = |listen| Sandbox::start(sandbox::Options { listen, data_dir: data_dir.join("sandbox") });
    let last_url = files::read_if_present(&data_dir.join(SANDBOX_URL_FILE))?;
    if let Some(address) = last_url.and_then(|url| url.strip_prefix("https://")?.parse().ok())
        && let Ok(sandbox) = start(address).await
    {
        return Ok(sandbox);
    }
    start(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).await
}

async fn serve(
    data_dir: &Path,
    postgres: &mut Postgres,
    sandbox: &Sandbox,
    pool_size: u32,
    config: server::Config,
    tour: Option<Tour>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (database_url, key) = (postgres.url("postgres"), files::secret(&data_dir.join("key"))?);
    let store = Store::connect(&database_url, &key.parse()?, pool_size).await?;

    // Only the first run creates anything, so that what a user has since deleted stays deleted.
    let url_file = data_dir.join(SANDBOX_URL_FILE);
    match files::read_if_present(&url_file)? {
        None => seed::connect_project(&store, seed::PROJECT, sandbox).await?,
        Some(last_url) => seed::follow_sandbox(&store, &last_url, &sandbox.url()).await?,
    }
    files::write_private(&url_file, &sandbox.url())?;

    let token = seed::admin_token(&store).await?;
    let server = Server::start(store.clone(), config).map_err(suggest_another_port)?;
    let allowed = webhooks::LOOPBACK.iter().join(",");
    let env = [("DATABASE_URL", database_url), ("FLEETPLANE_KEY", key), ("FLEETPLANE_WEBHOOK_ALLOW", allowed)];
    let info = Info {
        url: server.url().to_owned(),
        token,
        sandbox_url: sandbox.url(),
        ca_file: sandbox.ca_file().to_owned(),
        env: env.map(|(name, value)| (name.to_owned(), value)).into(),
    };
    let (info_file, header_file) = (data_dir.join(INFO_FILE), data_dir.join(HEADER_FILE));
    files::write_private(&header_file, &format!("Authorization: Bearer {}\n", info.token))?;
    files::write_private(&info_file, &(serde_json::to_string_pretty(&info)? + "\n"))?;
    // Output that is not a terminal may be a log, which is no place for a token. A tour ends with its own link.
    greet(&info, &info_file, tour.is_none() && io::stdout().is_terminal())?;

    let touring = async {
        if let Some(tour) = tour {
            tour.run(&info, &header_file).await;
        }
        Ok(())
    };
    let running = async { tokio::try_join!(postgres.keep_running(), touring).map(drop) };
    let outcome = server.run_until(async { stop.run_until_cancelled(running).await.unwrap_or(Ok(())) }).await;
    // Connections that Postgres cuts as it stops would be logged as failures.
    let _ = tokio::time::timeout(Duration::from_millis(500), store.pool().close()).await;
    outcome
}

/// The default port is a popular one.
fn suggest_another_port(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::AddrInUse) => anyhow!("{error:#}; `--listen 127.0.0.1:0` picks a free port"),
        _ => error,
    }
}

fn greet(Info { url, token, sandbox_url, .. }: &Info, info_file: &Path, signs_in: bool) -> anyhow::Result<()> {
    let sign_in = if signs_in { format!("#token={token}") } else { String::new() };
    print(format_args!(
        "Fleetplane is ready, with project `{}` connected to the sandbox. Ctrl-C stops it.\n\n  \
         Console   {url}/{sign_in}\n  API docs  {url}/docs\n  Sandbox   {sandbox_url}\n  Token     in {}\n",
        seed::PROJECT,
        info_file.display(),
    ))
}
