//! A fresh database for each test, on a Postgres that the test process starts and that ends with it.

use std::fs::{self, File};
use std::path::Path;
use std::sync::{LazyLock, mpsc};
use std::thread;

use fleetplane::cli::dev::postgres::Postgres;
use fleetplane::store::Store;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::{mpsc::UnboundedSender, mpsc::unbounded_channel, oneshot};

use super::KEY;

/// A statement, and who waits for it.
type Order = (String, oneshot::Sender<()>);

struct Shared {
    /// Lacks a database's name.
    url: String,
    orders: UnboundedSender<Order>,
}

/// On a thread of its own, since each test's runtime ends with the test.
static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let (started, url) = mpsc::channel();
    let (orders, mut waiting) = unbounded_channel::<Order>();
    thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let (postgres, _claim) = start_postgres().await;
            let mut admin = PgConnection::connect(&postgres.url("postgres")).await.unwrap();
            started.send(postgres.url("")).unwrap();
            while let Some((statement, done)) = waiting.recv().await {
                sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut admin).await.unwrap();
                let _ = done.send(());
            }
        })
    });
    Shared { url: url.recv().expect("Postgres did not start; the panic above says why"), orders }
});

/// In the first numbered folder that no other test process holds. A process cannot clean up after its own exit, so the
/// next one to take the folder does.
async fn start_postgres() -> (Postgres, File) {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(root).unwrap();
    let claim = |number| {
        let lock = File::create(root.join(format!("postgres-{number}.lock"))).unwrap();
        lock.try_lock().ok().map(|()| (root.join(format!("postgres-{number}")), lock))
    };
    let (folder, lock) = (0..1000).find_map(claim).unwrap();
    if let Ok(last_run) = File::open(&folder) {
        // Its Postgres holds this lock until it has stopped.
        last_run.lock().unwrap();
        fs::remove_dir_all(&folder).unwrap();
    }
    let settings = ["fsync=off", "full_page_writes=off", "max_connections=1000", "max_wal_size=128MB"];
    (Postgres::start(&folder, &settings).await.unwrap(), lock)
}

/// An empty database, dropped with this value.
pub struct Database {
    pub url: String,
    name: String,
}

impl Database {
    pub async fn create() -> Self {
        let name = format!("test_{:016x}", rand::random::<u64>());
        let (done, created) = oneshot::channel();
        SHARED.orders.send((format!("create database {name}"), done)).unwrap();
        created.await.unwrap();
        Self { url: format!("{}{name}", SHARED.url), name }
    }

    /// A store with a pool of its own.
    pub async fn connect(&self) -> Store {
        Store::connect(&self.url, &KEY.parse().unwrap(), 8).await.unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = SHARED.orders.send((format!("drop database {} with (force)", self.name), oneshot::channel().0));
    }
}
