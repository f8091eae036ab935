//! Durable creates and single reads, against kube-apiserver.

use reqwest::{Method, RequestBuilder};

use crate::kubernetes::{self, Kubernetes};
use crate::load::{CONNECTIONS, Timings, drive, send};
use crate::rig::Rig;
use crate::{documents, versus};

const CREATES: usize = 10_000;
const READS: usize = 50_000;
/// A shared host's speed drifts, so the sides take turns, and the round with the median ratio counts.
const ROUNDS: usize = 5;

async fn creates(prefix: &str, create: impl Fn(&str) -> RequestBuilder) -> anyhow::Result<Timings> {
    drive(CREATES, CONNECTIONS, |index| create(&format!("{prefix}{index}"))).await
}

/// Spread over all that [`creates`] made.
async fn reads(prefix: &str, get: impl Fn(&str) -> RequestBuilder) -> anyhow::Result<Timings> {
    drive(READS, CONNECTIONS, |index| get(&format!("{prefix}{}", index * 7919 % CREATES))).await
}

pub async fn compare() -> anyhow::Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let [creates, reads] = peer().await?;
        let [apart, read, together] = fleetplane().await?;
        rounds.push([(apart, creates.clone()), (read, reads), (together, creates)]);
    }
    for (index, work) in
        ["Creates, a stack each", "GET of one resource", "Creates, all in one stack"].iter().enumerate()
    {
        let ratio = |(ours, theirs): &(Timings, Timings)| ours.rate / theirs.rate;
        let mut pairs: Vec<_> = rounds.iter().map(|round| &round[index]).collect();
        pairs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let (ours, theirs) = pairs[ROUNDS / 2];
        versus(&format!("{work}: rate"), "/s", ours.rate, (kubernetes::NAME, theirs.rate), true);
        let p99 = (kubernetes::NAME, theirs.percentile_ms(99));
        versus(&format!("{work}: p99"), "ms", ours.percentile_ms(99), p99, false);
        println!("  the rounds' ratios of rates were {:.1} to {:.1}", ratio(pairs[0]), ratio(pairs[ROUNDS - 1]));
    }
    Ok(())
}

/// Creates, then reads.
async fn peer() -> anyhow::Result<[Timings; 2]> {
    let peer = Kubernetes::start().await?;
    creates("warm", peer.creator()).await?;
    Ok([creates("set", peer.creator()).await?, reads("set", |name| peer.get(name)).await?])
}

/// Creates with a stack each, reads, and creates in one stack.
async fn fleetplane() -> anyhow::Result<[Timings; 3]> {
    let rig = Rig::start(&["--role", "api"]).await?;
    let worker = rig.join(&["--role", "worker"]).await?;
    rig.create_group().await?;
    drop(worker);
    let body = documents::scale_set("NAME").to_string();
    let create =
        |stack: &str, name: &str| rig.put(&format!("stacks/{stack}/resources/{name}"), body.replace("NAME", name));
    creates("warm", |name| create("warm", name)).await?;
    rig.checkpoint().await?;
    let apart = creates("set", |name| create(name, name)).await?;

    // A resource that exists reads back with its inputs and outputs, so let the cloud make them first.
    send(rig.api.request(Method::DELETE, "stacks/warm")).await?;
    let worker = rig.join(&["--role", "worker"]).await?;
    rig.until_idle().await?;
    drop(worker);
    let get = |name: &str| rig.api.get(&format!("stacks/{name}/resources/{name}"));
    let read = reads("set", get).await?;

    rig.checkpoint().await?;
    Ok([apart, read, creates("one", |name| create("all", name)).await?])
}
