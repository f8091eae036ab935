//! Remembers for a moment what the database said, so that most requests are authorised without asking it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use moka::sync::Cache;

/// How long a revocation on another server can go unnoticed.
const LIFETIME: Duration = Duration::from_secs(1);

pub struct Recent<T> {
    entries: Cache<String, Entry<T>>,
    generation: AtomicU64,
}

/// Stamped before the load began, so that a slow load cannot outlive a change that overtook it.
#[derive(Clone)]
struct Entry<T> {
    value: T,
    asked_at: Instant,
    generation: u64,
}

impl<T: Clone + Send + Sync + 'static> Recent<T> {
    pub fn new() -> Self {
        Self { entries: Cache::new(10_000), generation: AtomicU64::new(0) }
    }

    /// Errors are not remembered.
    pub async fn get_or_load<E>(&self, key: &str, load: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let (now, generation) = (Instant::now(), self.generation.load(Ordering::Acquire));
        match self.entries.get(key) {
            Some(entry) if entry.generation == generation && now < entry.asked_at + LIFETIME => Ok(entry.value),
            _ => {
                let value = load.await?;
                self.entries.insert(key.to_owned(), Entry { value: value.clone(), asked_at: now, generation });
                Ok(value)
            }
        }
    }

    pub fn forget_all(&self) {
        self.generation.fetch_add(1, Ordering::Release);
    }
}
