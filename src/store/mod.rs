//! All SQL, and the keys that protect what it stores.

pub mod batch;
pub mod connections;
mod error;
pub mod events;
mod health;
pub mod idempotency;
pub mod keys;
pub mod projects;
mod receipt;
pub mod retention;
pub mod stacks;
pub mod statistics;
pub mod tokens;
pub mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool};

pub use error::{OpenError, StoreError};
pub use health::Health;
use keys::{Keys, RootKey};
pub use receipt::Receipt;

use crate::queue::postgres::PLANNER_SETTINGS;
use crate::queue::signals::Signals;
use crate::queue::{self, Queue};

/// How long a query waits for a connection before the database counts as unavailable.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection used this recently is not pinged first. One that sat through a restart of Postgres is older.
const TRUSTED_IDLE: Duration = Duration::from_millis(200);

/// A connection holds megabytes of Postgres's memory, so those that a burst opened are not kept for long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// The database. Clones share one pool.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    pool: PgPool,
    keys: Arc<Keys>,
    health: Health,
    signals: Signals,
    queue: Queue,
    publisher: events::Publisher,
    connections: connections::Reader,
}

impl Store {
    /// Connects, migrates, and unwraps the data key, which is made on first use.
    pub async fn connect(url: &str, root: &RootKey, max_connections: u32) -> Result<Self, OpenError> {
        let options = url.parse::<PgConnectOptions>().map_err(OpenError::Connect)?.disable_statement_logging();

        // A pool would retry a refused connection, then report a timeout in place of the cause.
        let mut first = options.connect().await.map_err(OpenError::Connect)?;
        queue::migrate(&mut first).await?;
        sqlx::migrate!().run(&mut first).await?;
        let keys = Arc::new(Keys::load(&mut first, root).await?);
        let health = Health::watch(options.clone(), first);

        let signals = Signals::start(options.clone());
        let queue = Queue::new(options.clone(), signals.clone());
        let pool = PgPoolOptions::new()
            .max_connections(max_connections)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .idle_timeout(IDLE_TIMEOUT)
            .after_connect(|connection, _| Box::pin(set_up(connection)))
            .test_before_acquire(false)
            .before_acquire(|connection, about| {
                Box::pin(async move { Ok(about.idle_for < TRUSTED_IDLE || wake(connection).await.is_ok()) })
            })
            .connect_lazy_with(options);
        let publisher = events::publisher(pool.clone());
        let connections = connections::reader(pool.clone(), keys.clone());
        Ok(Self(Arc::new(Shared { pool, keys, health, signals, queue, publisher, connections })))
    }

    pub fn pool(&self) -> &PgPool {
        &self.0.pool
    }

    pub fn keys(&self) -> &Keys {
        &self.0.keys
    }

    pub fn health(&self) -> &Health {
        &self.0.health
    }

    pub fn signals(&self) -> &Signals {
        &self.0.signals
    }

    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// Encrypts and authenticates a value.
    pub fn seal<T: Serialize + ?Sized>(&self, value: &T) -> Vec<u8> {
        self.keys().seal(value)
    }

    /// Reads back what [`Self::seal`] wrote.
    pub fn open<T: DeserializeOwned>(&self, sealed: &[u8]) -> Result<T, StoreError> {
        self.keys().open(sealed)
    }

    /// A keyed digest: without the key, it confirms no guess at its input.
    pub fn digest(&self, bytes: &[u8]) -> [u8; 32] {
        self.keys().digest(bytes)
    }
}

async fn set_up(connection: &mut PgConnection) -> sqlx::Result<()> {
    connection.execute(PLANNER_SETTINGS).await?;
    // Frees the row locks of a server that has frozen.
    connection.execute("set idle_in_transaction_session_timeout = '5s'").await.map(drop)
}

/// Readies a connection that has been idle. Its buffers are still as large as its largest batch made them.
async fn wake(connection: &mut PgConnection) -> sqlx::Result<()> {
    connection.shrink_buffers();
    connection.ping().await
}
