//! The clouds: each one's types as data, and a client that drives them.
//!
//! `wire` turns declarations into request bodies and back, `http` sends them, and `budget` decides when.

pub mod alicloud;
pub mod azure;
pub mod budget;
mod changes;
pub mod gcp;
pub mod http;
mod owner_tag;
mod pace;
pub mod random;
mod settings;
pub mod wire;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::broadcast;

use budget::Budget;
pub use budget::Pause;
pub use settings::{account_of, check_settings};

use crate::model::connection::{Connection, Settings};
use crate::model::{Account, Catalogue, CloudError};

/// A listener that falls further behind than this loses the oldest pauses, which have run out by then.
const PAUSES_HELD: usize = 64;

/// Every type and lookup.
pub fn catalogue() -> Catalogue {
    let types = [azure::types(), gcp::types(), alicloud::types(), random::types()];
    let lookups = [azure::lookups(), gcp::lookups(), alicloud::lookups()];
    Catalogue::new(types.into_iter().flatten().collect(), lookups.into_iter().flatten().collect())
}

fn unknown_lookup(token: &str) -> CloudError {
    CloudError::permanent("UnknownLookup", format!("{token} is not a lookup of this cloud"))
}

/// Builds clients, and holds the call budgets that they share.
pub struct Clouds {
    budgets: Mutex<HashMap<String, Arc<Budget>>>,
    pauses: broadcast::Sender<Pause>,
}

impl Default for Clouds {
    fn default() -> Self {
        Self::new()
    }
}

impl Clouds {
    pub fn new() -> Self {
        Self { budgets: Mutex::default(), pauses: broadcast::Sender::new(PAUSES_HELD) }
    }

    /// A new client, which calls nothing until it is used. Keep it: it holds sockets and a sign-in.
    pub fn account(&self, connection: &Connection) -> Result<Arc<dyn Account>, CloudError> {
        let account = &connection.account;
        match &connection.settings {
            // Azure counts calls by principal as well as by subscription.
            Settings::Azure(azure) => {
                let principal = azure.client_id.as_deref().unwrap_or_default().to_ascii_lowercase();
                azure::connect(azure, self.budget(format!("{account}/{principal}")))
            }
            Settings::Gcp(gcp) => gcp::connect(gcp, self.budget(account.clone())),
            Settings::Alicloud(alicloud) => alicloud::connect(alicloud, self.budget(account.clone())),
        }
    }

    /// Drives the types that have no cloud.
    pub fn local(&self) -> Arc<dyn Account> {
        random::connect()
    }

    /// The throttling that this server meets, for passing on to the others.
    pub fn pauses(&self) -> broadcast::Receiver<Pause> {
        self.pauses.subscribe()
    }

    /// Obeys throttling that another server met.
    pub fn pause(&self, pause: Pause) {
        self.budget(pause.budget).pause(&pause.quota, pause.length);
    }

    fn budget(&self, name: String) -> Arc<Budget> {
        let mut budgets = self.budgets.lock();
        budgets.entry(name).or_insert_with_key(|name| Arc::new(Budget::new(name.clone(), self.pauses.clone()))).clone()
    }
}
