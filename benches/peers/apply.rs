//! Applying and planning 200 scale sets, against OpenTofu with the real azurerm provider.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, ensure};
use reqwest::Method;
use serde_json::json;
use tokio::process::Command;

use crate::rig::Rig;
use crate::{documents, load, process, versus};

const SETS: usize = 200;
const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    calls: f64,
}

async fn cost(
    rig: &Rig,
    cpu: impl Fn() -> anyhow::Result<f64>,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<Cost> {
    rig.forget_calls().await?;
    let (began, cpu_before) = (Instant::now(), cpu()?);
    work.await?;
    Ok(Cost { seconds: began.elapsed().as_secs_f64(), cpu_seconds: cpu()? - cpu_before, calls: rig.calls().await?.0 })
}

fn median(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[costs.len() / 2]
}

/// Each round has a new cloud, database and server. The cloud finishes at once and says `Retry-After: 1`.
async fn fresh() -> anyhow::Result<Rig> {
    let rig = Rig::start(&[]).await?;
    rig.create_group().await?;
    rig.set_cloud(json!({"retryAfterSeconds": 1})).await?;
    Ok(rig)
}

async fn ours() -> anyhow::Result<(Cost, Cost)> {
    let (rig, stack) = (fresh().await?, documents::stack("set", SETS, false).to_string());
    let applied = cost(&rig, || rig.cpu_seconds(), rig.complete(rig.put("stacks/main", stack.clone()))).await?;
    let plan = async {
        let plan = load::json(rig.api.with_json(Method::POST, "stacks/main/plan", stack)).await?;
        ensure!(plan["changes"] == json!([]), "the plan is not empty");
        Ok(())
    };
    Ok((applied, cost(&rig, || rig.cpu_seconds(), plan).await?))
}

async fn theirs(parallelism: usize) -> anyhow::Result<(Cost, Cost)> {
    let (rig, parallelism) = (fresh().await?, format!("-parallelism={parallelism}"));
    let tofu = Tofu::prepare(&rig).await?;
    let cpu = || Ok(process::finished_cpu_seconds());
    let applied = cost(&rig, cpu, tofu.run(&["apply", "-auto-approve", &parallelism])).await?;
    Ok((applied, cost(&rig, cpu, tofu.run(&["plan", "-detailed-exitcode", &parallelism])).await?))
}

pub async fn compare() -> anyhow::Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push((ours().await?, theirs(SETS).await?));
    }
    let by_default = theirs(10).await?;
    let ((our_applies, our_plans), (their_applies, their_plans)) = rounds.into_iter().unzip();
    for (work, ours, parallel, by_default) in [
        ("Apply 200 scale sets", median(our_applies), median(their_applies), by_default.0),
        ("Plan them, reading the cloud", median(our_plans), median(their_plans), by_default.1),
    ] {
        let peer = "OpenTofu, parallelism 200";
        versus(&format!("{work}: time"), "s", ours.seconds, ("OpenTofu, by default", by_default.seconds), false);
        versus(&format!("{work}: time"), "s", ours.seconds, (peer, parallel.seconds), false);
        versus(&format!("{work}: CPU"), "s", ours.cpu_seconds, (peer, parallel.cpu_seconds), false);
        versus(&format!("{work}: cloud calls"), "", ours.calls, (peer, parallel.calls), false);
    }
    Ok(())
}

struct Tofu {
    program: PathBuf,
    folder: PathBuf,
    ca_file: PathBuf,
}

impl Tofu {
    async fn prepare(rig: &Rig) -> anyhow::Result<Self> {
        let (peers, folder) = (process::peers().await?, rig.folder.path().join("tofu"));
        let mirror = peers.join("mirror");
        if !mirror.exists() {
            let registry = std::fs::read_dir(peers.join("plugins"))?.next().context("the provider is missing")??.path();
            std::fs::create_dir(&mirror)?;
            std::fs::rename(registry, mirror.join("local.test"))?;
        }
        let (_, azure) =
            rig.sandbox.connections().into_iter().find(|(name, _)| *name == "azure").context("no Azure")?;
        let provider = json!({
            "terraform": {"required_providers": {"azurerm": {"source": "local.test/hashicorp/azurerm"}}},
            "provider": {"azurerm": {
                "features": {},
                "metadata_host": rig.sandbox.url().trim_start_matches("https://"),
                "subscription_id": documents::SUBSCRIPTION,
                "tenant_id": azure["tenantId"],
                "client_id": azure["clientId"],
                "client_secret": azure["clientSecret"],
                "resource_provider_registrations": "none",
                "use_cli": false,
            }},
        });
        std::fs::create_dir(&folder)?;
        std::fs::write(folder.join("provider.tf.json"), provider.to_string())?;
        std::fs::write(folder.join("main.tf"), documents::as_terraform(&documents::stack("set", SETS, false)))?;
        std::fs::write(
            folder.join("settings"),
            format!("provider_installation {{\nfilesystem_mirror {{ path = {mirror:?} }}\n}}\n"),
        )?;
        let tofu = Self { program: peers.join("bin/tofu"), folder, ca_file: rig.sandbox.ca_file().to_owned() };
        tofu.run(&["init"]).await?;
        Ok(tofu)
    }

    async fn run(&self, arguments: &[&str]) -> anyhow::Result<()> {
        let mut command = Command::new(&self.program);
        command.args(arguments).arg("-no-color").current_dir(&self.folder).env_clear();
        command.env("TF_CLI_CONFIG_FILE", self.folder.join("settings")).env("SSL_CERT_FILE", &self.ca_file);
        let output = command.env("CHECKPOINT_DISABLE", "1").env("HOME", &self.folder).output().await?;
        ensure!(output.status.success(), "tofu {arguments:?}: {:.2000}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}
