//! Accepts changes, runs their steps, and sweeps for drift.
//!
//! [`write`] turns a request into stored steps without calling a cloud, lookups aside. [`step`] runs them, a short
//! piece at a time, on any server. All that either needs to go on is in the database.

mod connections;
mod error;
mod inspect;
mod lookups;
mod read;
mod sessions;
mod step;
mod sweep;
mod write;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::broadcast::error::RecvError;
use tokio_util::sync::CancellationToken;

pub use error::Error;
pub use inspect::Description;
pub use read::resource_etag;
pub use write::{Author, Edit, SettingsChange, WriteOptions};

use crate::clouds::{Clouds, Pause};
use crate::model::Catalogue;
use crate::store::Store;
use crate::store::stacks::Stacks;

const PAUSE_CHANNEL: &str = "pauses";

#[derive(Clone, Debug)]
pub struct Config {
    pub sweep_interval: Duration,
    /// How many steps one server works on at once. One that waits for the cloud does not count.
    pub concurrency: usize,
    /// How long a step stays with a worker that has gone silent.
    pub lease: Duration,
    /// How long after it was sent a write with no answer may still take effect.
    pub unanswered_window: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            sweep_interval: Duration::from_secs(300),
            concurrency: 512,
            lease: Duration::from_secs(8),
            unanswered_window: Duration::from_secs(60),
        }
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Engine(Arc<Parts>);

pub struct Parts {
    pub stacks: Stacks,
    store: Store,
    catalogue: Arc<Catalogue>,
    clouds: Arc<Clouds>,
    config: Config,
    sessions: sessions::Sessions,
    turns: write::Turns,
    /// Each job that has claimed a step holds a clone, so its count is one more than theirs.
    at_work: Arc<()>,
}

impl Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Engine {
    pub fn new(store: Store, catalogue: Arc<Catalogue>, clouds: Arc<Clouds>, config: Config) -> Self {
        let (stacks, sessions) = (Stacks::new(store.clone()), sessions::Sessions::new(clouds.clone()));
        Self(Arc::new(Parts {
            stacks,
            store,
            catalogue,
            clouds,
            config,
            sessions,
            turns: write::Turns::default(),
            at_work: Arc::default(),
        }))
    }

    /// Runs steps and sweeps until `shutdown`.
    pub async fn run(&self, shutdown: CancellationToken) {
        let engine = self.clone();
        let steps = self.store.queue().work(self.config.concurrency, shutdown.clone(), move |wake| {
            let engine = engine.clone();
            async move { engine.run_step(wake).await }
        });
        let background = async { tokio::join!(self.keep_sweeping(), self.share_pauses()) };
        tokio::join!(steps, shutdown.run_until_cancelled(background));
    }

    /// A 429 that one server meets slows them all.
    async fn share_pauses(&self) {
        let (mut ours, mut theirs) = (self.clouds.pauses(), self.store.signals().subscribe::<Pause>(PAUSE_CHANNEL));
        loop {
            tokio::select! {
                pause = ours.recv() => match pause {
                    Ok(pause) => self.store.signals().broadcast(PAUSE_CHANNEL, &pause),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return,
                },
                Some(pause) = theirs.recv() => self.clouds.pause(pause),
            }
        }
    }
}

/// Runs pure work, first handing this thread's other tasks to another thread if the work is `heavy`.
pub fn compute<T>(heavy: bool, work: impl FnOnce() -> T) -> T {
    if heavy && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}
