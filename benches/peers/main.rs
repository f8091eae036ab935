//! Fleetplane beside its peers, on this machine. `docs/performance.md` has the method and the latest figures.
//!
//! `cargo bench` runs every part; `cargo bench -- api apply` runs those.

mod api;
mod apply;
mod documents;
mod growth;
mod isolation;
mod kubernetes;
mod load;
mod process;
mod rig;
mod scale;

use futures::FutureExt;
use futures::future::LocalBoxFuture;

type Part = fn() -> LocalBoxFuture<'static, anyhow::Result<()>>;

const PARTS: [(&str, Part); 8] = [
    ("api", || api::compare().boxed_local()),
    ("apply", || apply::compare().boxed_local()),
    ("memory", || scale::memory_and_sweep().boxed_local()),
    ("latency", || scale::first_call().boxed_local()),
    ("polling", || scale::in_flight().boxed_local()),
    ("isolation", || isolation::measure().boxed_local()),
    ("growth", || growth::measure().boxed_local()),
    ("throttled", || scale::throttled().boxed_local()),
];

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names = PARTS.map(|(name, _)| name);
    anyhow::ensure!(chosen.iter().all(|name| names.contains(&name.as_str())), "the parts are {names:?}");
    for (name, part) in
        PARTS.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name))
    {
        println!("\n## {name}\n");
        part().await?;
    }
    Ok(())
}

/// Prints one figure beside another, and how many times better it is. `higher` says which way is better.
fn versus(work: &str, unit: &str, ours: f64, (peer, theirs): (&str, f64), higher: bool) {
    let ratio = if higher { ours / theirs } else { theirs / ours };
    println!("{work:<46} {ours:>9.2} {unit:<6} {peer:<28} {theirs:>9.2} {unit:<6} {ratio:>6.1}x");
}
