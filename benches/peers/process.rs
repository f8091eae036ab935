//! Starting programs, and reading what they use from Linux's `/proc`.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use tokio::process::{Child, Command};

const TICKS_PER_SECOND: f64 = 100.0;
const PEERS: [&str; 4] = ["opentofu=1.11", "terraform-provider-azurerm=4.74", "kubernetes-server=1.34", "etcd"];

/// The folder that the peers are installed in, from conda-forge, on first use.
pub async fn peers() -> anyhow::Result<PathBuf> {
    let folder = std::env::var_os("FLEETPLANE_PEERS")
        .map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers"), PathBuf::from);
    if !folder.join("bin/tofu").exists() {
        let install = Command::new("micromamba")
            .args(["create", "-qy", "--override-channels", "-c", "conda-forge", "-p"])
            .arg(&folder)
            .args(PEERS)
            .status();
        ensure!(
            install.await.context("the peers are installed with micromamba")?.success(),
            "cannot install the peers"
        );
    }
    Ok(folder)
}

/// The child is killed when it is dropped.
pub fn spawn(command: &mut Command, log: &Path) -> anyhow::Result<Child> {
    let log = File::options().create(true).append(true).open(log)?;
    Ok(command.stdout(log.try_clone()?).stderr(log).kill_on_drop(true).spawn()?)
}

pub fn free_port() -> anyhow::Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) -> anyhow::Result<()> {
    let began = Instant::now();
    while !holds().await {
        ensure!(began.elapsed() < Duration::from_secs(600), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// The process and its children.
fn family(pid: u32) -> Vec<u32> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    children.split_whitespace().filter_map(|child| child.parse().ok()).chain([pid]).collect()
}

/// User and system time: the process's own, and that of the children it has waited for.
fn times(pid: u32) -> [f64; 2] {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(4);
    let seconds: Vec<_> =
        fields.filter_map(|ticks| ticks.parse::<f64>().ok()).map(|ticks| ticks / TICKS_PER_SECOND).collect();
    [0, 2].map(|first| seconds.iter().skip(first).take(2).sum())
}

pub fn cpu_seconds(pid: u32) -> f64 {
    family(pid).into_iter().flat_map(times).sum()
}

/// Of the programs that this one has run to their end.
pub fn finished_cpu_seconds() -> f64 {
    times(std::process::id())[1]
}

/// Proportional set size, which counts shared memory once.
pub fn memory_mib(pid: u32) -> f64 {
    let kib = |pid| -> Option<f64> {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        rollup.lines().find_map(|line| line.strip_prefix("Pss:"))?.split_whitespace().next()?.parse().ok()
    };
    family(pid).into_iter().filter_map(kib).sum::<f64>() / 1024.0
}
