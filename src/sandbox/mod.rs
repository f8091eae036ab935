//! A simulation of the three clouds, written from their specifications.
//!
//! One HTTPS port serves Azure Resource Manager, GKE Multi-Cloud, Alibaba Cloud and the `/_sandbox` control paths.
//! Nothing here is shared with the cloud clients, so a mistake in one is not mirrored in the other.

mod alicloud;
mod authority;
mod azure;
mod control;
mod exchange;
mod faults;
mod gcp;
mod journal;
mod keys;
mod request_log;
mod server;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod world;

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use authority::Authority;
use keys::Keys;
use store::Store;
use world::World;

/// Where a sandbox listens and keeps its state.
#[derive(Debug, Clone)]
pub struct Options {
    /// Port 0 picks a free port.
    pub listen: SocketAddr,
    /// Created if missing.
    pub data_dir: PathBuf,
}

/// A running sandbox. Dropping it stops it; [`Sandbox::stop`] also waits until its data is on disk.
pub struct Sandbox {
    address: SocketAddr,
    authority: Authority,
    keys: Arc<Keys>,
    world: Arc<Mutex<World>>,
    server: JoinHandle<()>,
    running: DropGuard,
    _folder_lock: File,
}

impl Sandbox {
    /// Restores what the data folder holds and starts serving.
    pub async fn start(Options { listen, data_dir }: Options) -> anyhow::Result<Sandbox> {
        let listener =
            TcpListener::bind(listen).await.with_context(|| format!("the sandbox cannot listen on {listen}"))?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let (folder_lock, authority, keys, store) = tokio::task::spawn_blocking(move || {
            open(&data_dir).with_context(|| format!("cannot use the sandbox's data folder {}", data_dir.display()))
        })
        .await??;

        let keys = Arc::new(keys);
        let world = Arc::new(Mutex::new(World::new(store, keys.clone())));
        let stopping = CancellationToken::new();
        let tls = authority.acceptor(address.ip())?;
        let server = tokio::spawn(server::serve(listener, tls, world.clone(), stopping.clone()));
        Ok(Sandbox {
            address,
            authority,
            keys,
            world,
            server,
            running: stopping.drop_guard(),
            _folder_lock: folder_lock,
        })
    }

    /// The origin of every simulated API, with no trailing slash.
    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// The PEM file of the certificate authority that clients must trust.
    pub fn ca_file(&self) -> &Path {
        &self.authority.file
    }

    /// The contents of [`Sandbox::ca_file`].
    pub fn ca_pem(&self) -> &str {
        &self.authority.pem
    }

    /// The name and body of a connection to each simulated cloud.
    pub fn connections(&self) -> Vec<(&'static str, Value)> {
        let url = self.url();
        let mut connections = vec![
            ("azure", azure::connection(&url)),
            ("gcp", gcp::connection(&url, &self.keys)),
            ("alicloud", alicloud::connection(&url)),
        ];
        for (name, body) in &mut connections {
            tree::fill(body, json!({ "cloud": name, "caCertificate": self.ca_pem() }));
        }
        connections
    }

    /// Closes every connection and flushes the data folder.
    pub async fn stop(self) {
        drop(self.running);
        if let Err(error) = self.server.await {
            tracing::error!(%error, "the sandbox's listener failed");
        }
        if let Err(error) = self.world.lock().store.sync() {
            tracing::error!(%error, "the sandbox could not flush its journal");
        }
    }
}

fn open(folder: &Path) -> anyhow::Result<(File, Authority, Keys, Store)> {
    fs::create_dir_all(folder)?;
    let folder = &std::path::absolute(folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.try_lock().context("another sandbox is using it")?;
    Ok((lock, Authority::open(folder)?, Keys::open(folder)?, Store::open(folder.join("journal.jsonl"))?))
}
