//! One running server: the layers, wired together.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::api::auth::{Authenticator, oidc};
use crate::api::{self, AppState, Services};
use crate::clouds::{self, Clouds};
use crate::engine::{self, Engine};
use crate::store::retention::{self, Retention};
use crate::store::{Store, statistics};
use crate::{console, webhooks};

/// Leaves time to exit within the 10 s that `docker stop` allows. Whatever is cut short resumes on another server.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Role {
    /// Answer requests.
    Api,
    /// Drive the clouds, sweep for drift and deliver webhooks.
    Worker,
    /// Both.
    All,
}

#[derive(Clone)]
pub struct Config {
    pub role: Role,
    pub listen: SocketAddr,
    pub tls: Option<TlsAcceptor>,
    pub oidc: Option<oidc::Config>,
    pub api: api::Config,
    pub engine: engine::Config,
    pub webhooks: webhooks::Settings,
    pub retention: Retention,
}

/// Every role, on a free loopback port.
impl Default for Config {
    fn default() -> Self {
        Self {
            role: Role::All,
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: None,
            oidc: None,
            api: api::Config::default(),
            engine: engine::Config::default(),
            webhooks: webhooks::Settings::default(),
            retention: Retention::default(),
        }
    }
}

/// Dropping it aborts its work.
pub struct Server {
    url: String,
    state: AppState,
    tasks: JoinSet<()>,
}

impl Server {
    pub fn start(store: Store, config: Config) -> anyhow::Result<Self> {
        let socket = bind(config.listen)?;
        let url = format!("{}://{}", if config.tls.is_some() { "https" } else { "http" }, socket.local_addr()?);

        let shutdown = CancellationToken::new();
        let catalogue = Arc::new(clouds::catalogue());
        let engine = Engine::new(store.clone(), catalogue.clone(), Arc::new(Clouds::new()), config.engine);
        let auth = Authenticator::new(store.clone(), config.oidc)?;
        let state = AppState::new(Services {
            store: store.clone(),
            catalogue,
            engine,
            auth,
            webhooks: config.webhooks.clone(),
            shutdown: shutdown.clone(),
        });

        let mut tasks = JoinSet::new();
        let router = match config.role {
            Role::Api | Role::All => api::router(state.clone(), &config.api, console::routes()),
            Role::Worker => api::probes(state.clone()),
        };
        tasks.spawn(api::listener::serve(socket, config.tls, router, shutdown.clone()));
        tasks.spawn(statistics::keep_fresh(store.clone(), shutdown.clone()));
        if config.role != Role::Api {
            let worker = state.clone();
            tasks.spawn(async move { worker.engine.run(worker.shutdown.clone()).await });
            tasks.spawn(webhooks::run(store.clone(), config.webhooks, shutdown.clone()));
            tasks.spawn(retention::run(store, config.retention, shutdown));
        }
        tracing::info!(url, role = ?config.role, version = env!("CARGO_PKG_VERSION"), "listening");
        Ok(Self { url, state, tasks })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn state(&self) -> &AppState {
        &self.state
    }

    /// Serves until `stop` ends, then drains. Fails if a part of the server ends first, so that it gets restarted.
    pub async fn run_until(mut self, stop: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
        let outcome = tokio::select! {
            outcome = stop => outcome,
            Some(ended) = self.tasks.join_next() => Err(anyhow!("a part of the server ended unasked: {ended:?}")),
        };
        self.stop().await;
        outcome
    }

    /// Takes no new work, and lets what is under way finish.
    pub async fn stop(self) {
        tracing::info!("stopping");
        self.state.shutdown.cancel();
        let mut tasks = self.tasks;
        if tokio::time::timeout(DRAIN_TIMEOUT, async { while tasks.join_next().await.is_some() {} }).await.is_err() {
            tracing::warn!("stopped with work still under way");
        }
    }
}

pub(super) fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    // The default backlog of 128 drops connections in a burst.
    const BACKLOG: u32 = 4096;
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}
