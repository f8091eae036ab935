//! Wake-ups and small messages between servers, over Postgres's `LISTEN` and `NOTIFY`.
//!
//! Any of them may be lost, so a listener also looks at the database from time to time. They travel on connections
//! of their own, because a transaction that notifies takes a lock that makes all such commits wait for each other.

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::sync::{Notify, broadcast, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use uuid::Uuid;

use crate::model::Json;

const CHANNEL: &str = "fleetplane";
/// The least time between two rounds of `NOTIFY`. What is sent meanwhile shares the next round.
const GAP: Duration = Duration::from_millis(20);
/// Postgres takes 8,000 bytes; the rest is room for the sender's ID.
const PAYLOAD_BYTES: usize = 7900;
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// How long the network may be silent before a connection is doubted.
const PATIENCE: Duration = Duration::from_secs(10);
const MESSAGES_KEPT: usize = 1024;

#[derive(Clone)]
pub struct Signals {
    hub: Arc<Hub>,
    _stop: Arc<DropGuard>,
}

struct Hub {
    id: Uuid,
    topics: Mutex<HashMap<Arc<str>, Topic>>,
    messages: broadcast::Sender<Arc<(String, Json)>>,
    outbox: Mutex<Outbox>,
    outbox_filled: Notify,
}

#[derive(Default)]
struct Topic {
    changes: watch::Sender<()>,
    listeners: usize,
}

#[derive(Default)]
struct Outbox {
    topics: HashSet<String>,
    messages: Vec<Signal>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Signal {
    Topic(String),
    Message(String, Json),
}

impl Signals {
    /// Connects in the background, and stays connected until the last clone is dropped.
    pub fn start(database: PgConnectOptions) -> Self {
        // Two are in use. The others stand in while a dead connection waits for TCP to give up on it.
        let pool = PgPoolOptions::new().max_connections(6).acquire_timeout(PATIENCE).connect_lazy_with(database);
        let hub = Arc::new(Hub {
            id: Uuid::new_v4(),
            topics: Mutex::default(),
            messages: broadcast::Sender::new(MESSAGES_KEPT),
            outbox: Mutex::default(),
            outbox_filled: Notify::new(),
        });
        let stop = CancellationToken::new();
        let relay = hub.clone();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            tokio::join!(relay.keep_sending(&pool), relay.keep_receiving(&pool));
        }));
        Self { hub, _stop: Arc::new(stop.drop_guard()) }
    }

    /// Wakes the topic's listeners on every server. Call it after the commit that they should see.
    pub fn send(&self, topic: &str) {
        self.hub.wake(topic);
        let mut outbox = self.hub.outbox.lock();
        if !outbox.topics.contains(topic) {
            outbox.topics.insert(topic.to_owned());
            self.hub.outbox_filled.notify_one();
        }
    }

    /// Listen first and read the database second, so that no change falls between the two.
    pub fn listen(&self, topic: &str) -> Listener {
        let name = Arc::<str>::from(topic);
        let mut topics = self.hub.topics.lock();
        let topic = topics.entry(name.clone()).or_default();
        topic.listeners += 1;
        Listener { changes: topic.changes.subscribe(), topic: name, hub: self.hub.clone() }
    }

    /// Sends a message of a few kilobytes at most to the channel's subscribers on the *other* servers.
    pub fn broadcast(&self, channel: &str, message: &impl Serialize) {
        match serde_json::to_value(message) {
            Ok(message) => {
                self.hub.outbox.lock().messages.push(Signal::Message(channel.to_owned(), message));
                self.hub.outbox_filled.notify_one();
            }
            Err(error) => tracing::error!(channel, %error, "a broadcast is not JSON"),
        }
    }

    pub fn subscribe<T: DeserializeOwned>(&self, channel: &str) -> Subscription<T> {
        Subscription { channel: channel.to_owned(), messages: self.hub.messages.subscribe(), message: PhantomData }
    }
}

pub struct Listener {
    changes: watch::Receiver<()>,
    topic: Arc<str>,
    hub: Arc<Hub>,
}

impl Listener {
    /// Waits until the topic has been sent since the last call, or may have been missed during a reconnect.
    /// Cancel-safe.
    pub async fn changed(&mut self) {
        // The hub keeps the sender for as long as this listener lives.
        let _ = self.changes.changed().await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut topics = self.hub.topics.lock();
        if let Some(topic) = topics.get_mut(&self.topic) {
            topic.listeners -= 1;
            if topic.listeners == 0 {
                topics.remove(&self.topic);
            }
        }
    }
}

pub struct Subscription<T> {
    channel: String,
    messages: broadcast::Receiver<Arc<(String, Json)>>,
    message: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Subscription<T> {
    /// The next message, or `None` once the [`Signals`] are gone. Cancel-safe.
    pub async fn recv(&mut self) -> Option<T> {
        loop {
            match self.messages.recv().await {
                Ok(received) if received.0 == self.channel => match T::deserialize(&received.1) {
                    Ok(message) => return Some(message),
                    Err(error) => tracing::warn!(channel = self.channel, %error, "a broadcast was not understood"),
                },
                Ok(_) | Err(broadcast::error::RecvError::Lagged(_)) => {}
                Err(broadcast::error::RecvError::Closed) => return None,
            }
        }
    }
}

impl Hub {
    fn wake(&self, topic: &str) {
        if let Some(topic) = self.topics.lock().get(topic) {
            topic.changes.send_replace(());
        }
    }

    async fn keep_sending(&self, pool: &PgPool) {
        loop {
            self.outbox_filled.notified().await;
            let Outbox { topics, messages } = std::mem::take(&mut *self.outbox.lock());
            let payloads = pack(self.id, topics.into_iter().map(Signal::Topic).chain(messages));
            if payloads.is_empty() {
                continue;
            }
            let notify = sqlx::query("select pg_notify($1, payload) from unnest($2::text[]) payload");
            if !matches!(timeout(PATIENCE, notify.bind(CHANNEL).bind(payloads).execute(pool)).await, Ok(Ok(_))) {
                tracing::debug!("signals to other servers were lost");
            }
            sleep(GAP).await;
        }
    }

    async fn keep_receiving(&self, pool: &PgPool) {
        loop {
            if let Err(error) = self.receive(pool).await {
                tracing::debug!(%error, "not listening for signals");
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }

    /// Returns when the connection is lost.
    async fn receive(&self, pool: &PgPool) -> sqlx::Result<()> {
        let mut connection = PgListener::connect_with(pool).await?;
        connection.eager_reconnect(false);
        connection.listen(CHANNEL).await?;
        for topic in self.topics.lock().values() {
            topic.changes.send_replace(());
        }
        loop {
            match timeout(PATIENCE, connection.try_recv()).await {
                Ok(received) => match received? {
                    Some(notification) => self.deliver(notification.payload()),
                    None => return Ok(()),
                },
                // A connection that only listens would never learn that its peer has vanished.
                Err(_quiet) => {
                    let ping = timeout(PATIENCE, sqlx::query("select").execute(&mut connection));
                    ping.await.map_err(std::io::Error::from)??;
                }
            }
        }
    }

    fn deliver(&self, payload: &str) {
        let Ok((sender, signals)) = serde_json::from_str::<(Uuid, Vec<Signal>)>(payload) else {
            return tracing::warn!("a signal was not understood");
        };
        if sender == self.id {
            return;
        }
        for signal in signals {
            match signal {
                Signal::Topic(topic) => self.wake(&topic),
                // It is no fault if nobody has subscribed.
                Signal::Message(channel, message) => drop(self.messages.send(Arc::new((channel, message)))),
            }
        }
    }
}

/// As few payloads as hold the signals, each the JSON `[sender, [signal, …]]`.
fn pack(sender: Uuid, signals: impl Iterator<Item = Signal>) -> Vec<String> {
    let mut lists: Vec<String> = Vec::new();
    for signal in signals.filter_map(|signal| serde_json::to_string(&signal).ok()) {
        match lists.last_mut() {
            _ if signal.len() > PAYLOAD_BYTES => tracing::error!(bytes = signal.len(), "a signal is too large"),
            Some(list) if list.len() + signal.len() < PAYLOAD_BYTES => list.extend([",", &signal]),
            _ => lists.push(signal),
        }
    }
    lists.into_iter().map(|list| format!(r#"["{sender}",[{list}]]"#)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_signals_are_split_into_payloads_that_postgres_takes() {
        let topics = || (0..2000).map(|n| Signal::Topic(format!("operation/\"{n}\"")));
        let oversized = Signal::Message("pauses".into(), "x".repeat(9000).into());

        let payloads = pack(Uuid::nil(), [oversized].into_iter().chain(topics()));

        assert!(payloads.len() > 1 && payloads.iter().all(|payload| payload.len() < 8000));
        let unpacked = payloads.iter().flat_map(|text| serde_json::from_str::<(Uuid, Vec<Signal>)>(text).unwrap().1);
        assert!(unpacked.eq(topics()));
    }
}
