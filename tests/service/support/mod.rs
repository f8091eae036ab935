//! A whole service for each test: a fresh database, a sandbox, and the real server on a loopback port.
//!
//! ```ignore
//! let app = App::start().await;
//! app.apply("main", json!({"resources": {}})).await;
//! app.get("stacks/other").await.refused(404, "NotFound");
//! assert!(app.cloud.writes().await.is_empty());
//! ```
//!
//! Set `FLEETPLANE_LOG=fleetplane=debug` to see more of the server's log in a failing test.

mod client;
mod cloud;
mod database;
pub mod edits;
pub mod fixtures;
mod inspect;
pub mod table;

use std::ops::Deref;
use std::time::{Duration, Instant};

pub use client::{Body, Call, Client, Reply};
pub use cloud::Cloud;
pub use database::Database;
use fleetplane::cli::dev::seed;
pub use fleetplane::cli::server::{Config, Role, Server};
use fleetplane::store::Store;
use fleetplane::webhooks;
pub use inspect::{outcomes, summary};

pub const KEY: &str = "a-root-key-that-only-the-tests-use";
/// The sandbox's Azure subscription, as the start of an ID.
pub const SUBSCRIPTION: &str = "/subscriptions/00000000-0000-4000-8000-000000000001";

/// Dereferences to a [`Client`] with the server admin's token, for project `default`, which is connected to `cloud`.
pub struct App {
    pub client: Client,
    pub server: Server,
    pub store: Store,
    pub cloud: Cloud,
    pub config: Config,
    pub database: Database,
}

impl Deref for App {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl App {
    pub async fn start() -> Self {
        Self::with(|_| {}).await
    }

    /// Accepts writes and runs none of them until [`Self::worker`] is called.
    pub async fn api_only() -> Self {
        Self::with(|config| config.role = Role::Api).await
    }

    pub async fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        let filter = std::env::var("FLEETPLANE_LOG").unwrap_or_else(|_| "warn".into());
        // Only the first test to get here installs it.
        let _ = tracing_subscriber::fmt().with_env_filter(filter).with_test_writer().try_init();

        let mut config = Config { webhooks: webhooks::Settings::loopback(), ..Config::default() };
        adjust(&mut config);
        let (database, cloud) = tokio::join!(Database::create(), Cloud::start());
        let store = database.connect().await;
        seed::connect_project(&store, seed::PROJECT, &cloud.sandbox).await.unwrap();
        let token = seed::admin_token(&store).await.unwrap();
        let server = Server::start(store.clone(), config.clone()).unwrap();
        Self { client: Client::new(server.url(), &token), server, store, cloud, config, database }
    }

    /// Another server on the same database, sharing nothing else. Dropping it aborts it; `stop` drains it.
    pub async fn join(&self, role: Role) -> Server {
        Server::start(self.database.connect().await, Config { role, ..self.config.clone() }).unwrap()
    }

    pub async fn worker(&self) -> Server {
        self.join(Role::Worker).await
    }

    /// The server admin's client for another server.
    pub fn through(&self, server: &Server) -> Client {
        Client::new(server.url(), self.token.as_deref().unwrap())
    }

    /// Creates another project that is connected to the sandbox, and returns the server admin's client for it.
    pub async fn project(&self, name: &str) -> Client {
        seed::connect_project(&self.store, name, &self.cloud.sandbox).await.unwrap();
        self.in_project(name)
    }
}

/// Waits for a condition, and fails the test if it never holds.
pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    until_some(what, async || condition().await.then_some(())).await;
}

/// Waits for something to exist, and returns it.
pub async fn until_some<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
