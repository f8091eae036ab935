//! What can go wrong with the database.

use std::sync::Arc;

use super::batch::Abandoned;

/// Cheap to clone, since every call in a batch gets the batch's error.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("database: {0}")]
    Database(Arc<sqlx::Error>),
    #[error(transparent)]
    Abandoned(#[from] Abandoned),
    #[error("a stored value is unreadable: {0}")]
    Unreadable(Arc<str>),
    #[error("a concurrent request has the same Idempotency-Key")]
    KeyTaken,
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

impl StoreError {
    /// Whether the database is away or overloaded, so that the same call may succeed later.
    pub fn is_unavailable(&self) -> bool {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Tls};
        // Connection exception, transaction rollback, insufficient resources, operator intervention, and a primary
        // that has become a standby.
        const STATES: [&str; 5] = ["08", "40", "53", "57", "25006"];

        let Self::Database(error) = self else { return matches!(self, Self::KeyTaken) };
        match &**error {
            Io(_) | Tls(_) | PoolTimedOut | PoolClosed => true,
            Database(error) => error.code().is_some_and(|code| STATES.iter().any(|state| code.starts_with(state))),
            _ => false,
        }
    }
}

/// Why a server cannot start on a database.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot connect to the database at DATABASE_URL: {0}")]
    Connect(sqlx::Error),
    #[error("cannot migrate the database")]
    Migrate(#[from] sqlx::migrate::MigrateError),
    #[error(
        "FLEETPLANE_KEY does not open this database: its fingerprint is {given}, and the database accepts {}",
        accepted.join(" or ")
    )]
    WrongKey { given: String, accepted: Vec<String> },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<sqlx::Error> for OpenError {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}
