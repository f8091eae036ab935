//! Durable creates and single reads, against kube-apiserver.

use reqwest::{Method, RequestBuilder};

use crate::kubernetes::{self, Kubernetes};
use crate::load::{CONNECTIONS, Timings, drive, send};
use crate::rig::Rig;
use crate::{documents, versus};

const CREATES: usize = 10_000;
const READS: usize = 50_000;

async fn creates(prefix: &str, create: impl Fn(&str) -> RequestBuilder) -> anyhow::Result<Timings> {
    drive(CREATES, CONNECTIONS, |index| create(&format!("{prefix}{index}"))).await
}

/// Spread over all that [`creates`] made.
async fn reads(prefix: &str, get: impl Fn(&str) -> RequestBuilder) -> anyhow::Result<Timings> {
    drive(READS, CONNECTIONS, |index| get(&format!("{prefix}{}", index * 7919 % CREATES))).await
}

pub async fn compare() -> anyhow::Result<()> {
    let peer = Kubernetes::start().await?;
    creates("warm", peer.creator()).await?;
    let theirs = (creates("set", peer.creator()).await?, reads("set", |name| peer.get(name)).await?);
    drop(peer);
    let report = |work: &str, ours: &Timings, theirs: &Timings| {
        versus(&format!("{work}: rate"), "/s", ours.rate, (kubernetes::NAME, theirs.rate), true);
        versus(
            &format!("{work}: p99"),
            "ms",
            ours.percentile_ms(99),
            (kubernetes::NAME, theirs.percentile_ms(99)),
            false,
        );
    };

    let rig = Rig::start(&["--role", "api"]).await?;
    let worker = rig.join(&["--role", "worker"]).await?;
    rig.create_group().await?;
    drop(worker);
    let body = documents::scale_set("NAME").to_string();
    let create =
        |stack: &str, name: &str| rig.put(&format!("stacks/{stack}/resources/{name}"), body.replace("NAME", name));
    creates("warm", |name| create("warm", name)).await?;
    rig.checkpoint().await?;
    report("Creates, a stack each", &creates("set", |name| create(name, name)).await?, &theirs.0);

    // A resource that exists reads back with its inputs and outputs, so let the cloud make them first.
    send(rig.api.request(Method::DELETE, "stacks/warm")).await?;
    let worker = rig.join(&["--role", "worker"]).await?;
    rig.until_idle().await?;
    drop(worker);
    let get = |name: &str| rig.api.get(&format!("stacks/{name}/resources/{name}"));
    report("GET of one resource", &reads("set", get).await?, &theirs.1);

    rig.checkpoint().await?;
    report("Creates, all in one stack", &creates("one", |name| create("all", name)).await?, &theirs.0);
    Ok(())
}
