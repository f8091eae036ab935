//! Fleetplane as it is deployed: the release binary, on a Postgres with its default durability, against the sandbox.

use anyhow::{Context, ensure};
use fleetplane::cli::dev::postgres::Postgres;
use fleetplane::cli::dev::seed;
use fleetplane::sandbox::{Options, Sandbox};
use fleetplane::store::Store;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::runtime::Runtime;

use crate::load::{self, Client, Tls};
use crate::{documents, process};

const KEY: &str = "a-root-key-that-only-the-benchmarks-use";

pub struct Rig {
    pub api: Client,
    /// The sandbox's control paths.
    pub control: Client,
    pub sandbox: Sandbox,
    server: Child,
    postgres: Postgres,
    tls: Tls,
    /// The sandbox has threads of its own, so that it does not hold up the load generator.
    cloud_runtime: Option<Runtime>,
    pub folder: TempDir,
}

impl Rig {
    /// A second project, connected to the same account.
    pub const OTHER_PROJECT: &str = "other";

    /// `arguments` go to `fleetplane serve`. The cloud finishes at once, and does not throttle.
    pub async fn start(arguments: &[&str]) -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let postgres = Postgres::start(&folder.path().join("postgres"), &[]).await?;
        let cloud_runtime = Runtime::new()?;
        let options = Options { listen: "127.0.0.1:0".parse()?, data_dir: folder.path().join("sandbox") };
        let sandbox = cloud_runtime.spawn(Sandbox::start(options)).await??;
        let control = Client::new(format!("{}/_sandbox/", sandbox.url()), sandbox.ca_pem(), "")?;

        let store = Store::connect(&postgres.url("postgres"), &KEY.parse()?, 2).await?;
        for project in [seed::PROJECT, Self::OTHER_PROJECT] {
            seed::connect_project(&store, project, &sandbox).await?;
        }
        let token = seed::admin_token(&store).await?;
        store.pool().close().await;

        let tls = Tls::generate(folder.path())?;
        let (server, url) = serve(&postgres, &tls, &folder, arguments).await?;
        let api = Client::new(format!("{url}/v1/projects/{}/", seed::PROJECT), &tls.pem, &token)?;
        let rig = Self { api, control, sandbox, server, postgres, tls, cloud_runtime: Some(cloud_runtime), folder };
        rig.set_cloud(json!({"operationSeconds": 0, "retryAfterSeconds": 0, "throttle": false})).await?;
        Ok(rig)
    }

    /// Another server on the same database.
    pub async fn join(&self, arguments: &[&str]) -> anyhow::Result<Child> {
        Ok(serve(&self.postgres, &self.tls, &self.folder, arguments).await?.0)
    }

    /// Leaves Postgres with log files to reuse, as it has once it has been running a while. A new one stalls every
    /// writer each time it makes a file.
    pub async fn checkpoint(&self) -> anyhow::Result<()> {
        PgConnection::connect(&self.postgres.url("postgres")).await?.execute("checkpoint").await?;
        Ok(())
    }

    pub async fn set_cloud(&self, settings: Value) -> anyhow::Result<()> {
        load::send(self.control.with_json(Method::PATCH, "settings", settings.to_string())).await.map(drop)
    }

    pub async fn forget_calls(&self) -> anyhow::Result<()> {
        load::send(self.control.request(Method::DELETE, "requests")).await.map(drop)
    }

    /// How many calls the cloud has had, and how many of them it refused.
    pub async fn calls(&self) -> anyhow::Result<(f64, f64)> {
        let stats = load::json(self.control.get("stats")).await?;
        stats["calls"].as_f64().zip(stats["refused"].as_f64()).context("the sandbox gave no counts")
    }

    pub fn put(&self, path: &str, body: impl Into<reqwest::Body>) -> RequestBuilder {
        self.api.with_json(Method::PUT, path, body)
    }

    /// Sends a write, and waits for its operation to succeed.
    pub async fn complete(&self, write: RequestBuilder) -> anyhow::Result<()> {
        let mut operation = load::json(write.query(&[("wait", 300)])).await?;
        while operation["finishedAt"].is_null() {
            let id = operation["id"].as_str().context("the answer is no operation")?;
            operation = load::json(self.api.get(&format!("operations/{id}?wait=300"))).await?;
        }
        ensure!(operation["state"] == "succeeded", "{}", operation["error"]);
        Ok(())
    }

    /// Makes the group that [`documents::scale_set`]s are in.
    pub async fn create_group(&self) -> anyhow::Result<()> {
        self.complete(self.put("stacks/base/resources/group", documents::group().to_string())).await
    }

    pub async fn until_idle(&self) -> anyhow::Result<()> {
        let idle = async || {
            load::json(self.api.get("operations?active=true&limit=1"))
                .await
                .is_ok_and(|page| page["items"] == json!([]))
        };
        process::until("every operation to end", idle).await
    }

    /// The process IDs of the server and of Postgres.
    pub fn processes(&self) -> anyhow::Result<[u32; 2]> {
        let postmaster = std::fs::read_to_string(self.folder.path().join("postgres/data/postmaster.pid"))?;
        Ok([self.server.id().context("the server has exited")?, postmaster.lines().next().unwrap_or_default().parse()?])
    }

    pub fn cpu_seconds(&self) -> anyhow::Result<f64> {
        Ok(self.processes()?.into_iter().map(process::cpu_seconds).sum())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if let Some(runtime) = self.cloud_runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn serve(
    postgres: &Postgres,
    tls: &Tls,
    folder: &TempDir,
    arguments: &[&str],
) -> anyhow::Result<(Child, String)> {
    let address = format!("127.0.0.1:{}", process::free_port()?);
    let mut command = Command::new(env!("CARGO_BIN_EXE_fleetplane"));
    command.args(["serve", "--listen", &address]).args(arguments);
    command.arg("--tls-cert").arg(&tls.certificate).arg("--tls-key").arg(&tls.key);
    command.env("DATABASE_URL", postgres.url("postgres")).env("FLEETPLANE_KEY", KEY);
    let server = process::spawn(&mut command, &folder.path().join("server.log"))?;
    let url = format!("https://{address}");
    let probe = Client::new(url.clone(), &tls.pem, "")?;
    process::until("the server", async || load::send(probe.get("/readyz")).await.is_ok()).await?;
    Ok((server, url))
}
