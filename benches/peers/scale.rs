//! Large accounts, throttled accounts, and the idle path.

use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::{MissedTickBehavior, sleep};

use crate::kubernetes::{self, Kubernetes};
use crate::load::{self, CONNECTIONS, Timings, drive};
use crate::rig::Rig;
use crate::{documents, process, versus};

/// Accepts `count` scale sets, a stack each.
async fn create_sets(rig: &Rig, count: usize) -> anyhow::Result<()> {
    let body = documents::scale_set("NAME").to_string();
    let create =
        |index| rig.put(&format!("stacks/set{index}/resources/set"), body.replace("NAME", &format!("set{index}")));
    drive(count, CONNECTIONS, create).await.map(drop)
}

pub async fn memory_and_sweep() -> anyhow::Result<()> {
    const SETS: usize = 10_000;
    /// Time for either side to give back what a burst made it take.
    const REST: Duration = Duration::from_secs(10);

    let peer = Kubernetes::start().await?;
    let create = peer.creator();
    drive(SETS, CONNECTIONS, |index| create(&format!("set{index}"))).await?;
    sleep(REST).await;
    let theirs = (kubernetes::NAME, peer.memory_mib()?);
    drop(create);
    drop(peer);

    let rig = Rig::start(&["--sweep-interval", "60s"]).await?;
    rig.create_group().await?;
    let began = Instant::now();
    create_sets(&rig, SETS).await?;
    rig.until_idle().await?;
    println!(
        "10,000 scale sets were accepted and made in {:.1} s, with {} cloud calls",
        began.elapsed().as_secs_f64(),
        rig.calls().await?.0
    );

    let quiet = async || {
        let before = rig.calls().await.ok();
        sleep(Duration::from_secs(2)).await;
        rig.calls().await.ok() == before
    };
    process::until("a pause between sweeps", quiet).await?;
    rig.forget_calls().await?;
    let cpu_before = rig.cpu_seconds()?;
    process::until("a sweep", async || rig.calls().await.is_ok_and(|(calls, _)| calls > 0.0)).await?;
    process::until("the sweep's end", quiet).await?;
    versus("Drift sweep of 10,000: cloud calls", "", rig.calls().await?.0, ("one call each", SETS as f64), false);
    println!("The sweep took {:.1} CPU s, Postgres included", rig.cpu_seconds()? - cpu_before);

    sleep(REST).await;
    let [server, postgres] = rig.processes()?.map(process::memory_mib);
    versus("Memory with 10,000: the server", "MiB", server, theirs, false);
    versus("Memory with 10,000: with Postgres", "MiB", server + postgres, theirs, false);
    Ok(())
}

/// From the answer to a write until the cloud has counted a call, with the time to ask it included.
pub async fn first_call() -> anyhow::Result<()> {
    const SAMPLES: usize = 40;

    for (label, role) in [("one process", "all"), ("two processes", "api")] {
        let rig = Rig::start(&["--role", role]).await?;
        let _worker = if role == "api" { Some(rig.join(&["--role", "worker"]).await?) } else { None };
        rig.create_group().await?;
        let mut took = Vec::new();
        for index in 0..SAMPLES {
            rig.until_idle().await?;
            sleep(Duration::from_millis(rand::random_range(200..400))).await;
            rig.forget_calls().await?;
            let name = format!("set{index}");
            load::send(rig.put(&format!("stacks/{name}/resources/set"), documents::scale_set(&name).to_string()))
                .await?;
            let accepted = Instant::now();
            while rig.calls().await?.0 == 0.0 {
                anyhow::ensure!(accepted.elapsed().as_secs() < 10, "no cloud call was made");
            }
            took.push(accepted.elapsed());
        }
        println!(
            "From accepted to the first cloud call, {label}: median {:.1} ms",
            Timings::new(took, Duration::MAX).percentile_ms(50)
        );
    }
    Ok(())
}

pub async fn throttled() -> anyhow::Result<()> {
    const SETS: usize = 1_000;
    /// Azure's limit on creating scale sets in a subscription: a burst, then so many a minute.
    const QUOTA: (f64, f64) = (375.0, 125.0);

    let rig = Rig::start(&[]).await?;
    rig.create_group().await?;
    rig.set_cloud(json!({"throttle": true, "retryAfterSeconds": 1})).await?;
    rig.forget_calls().await?;
    let began = Instant::now();
    rig.complete(rig.put("stacks/main", documents::stack("set", SETS, false).to_string())).await?;
    let (seconds, (calls, refused)) = (began.elapsed().as_secs_f64(), rig.calls().await?);
    let allowed = (SETS as f64 - QUOTA.0) / QUOTA.1 * 60.0;
    println!(
        "1,000 throttled creates took {seconds:.0} s, {:.2}x the {allowed:.0} s that the quota allows",
        seconds / allowed
    );
    println!("The cloud refused {refused} of {calls} calls: {:.2}%", 100.0 * refused / calls);
    Ok(())
}

/// Reads one resource 100 times a second.
async fn probe(rig: &Rig, length: Duration) -> anyhow::Result<Timings> {
    let (began, mut took) = (Instant::now(), Vec::new());
    let mut ticks = tokio::time::interval(Duration::from_millis(10));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    while began.elapsed() < length {
        ticks.tick().await;
        let sent = Instant::now();
        load::send(rig.api.get("stacks/base/resources/group")).await?;
        took.push(sent.elapsed());
    }
    Ok(Timings::new(took, began.elapsed()))
}

pub async fn in_flight() -> anyhow::Result<()> {
    const OPERATIONS: usize = 30_000;
    const POLL_SECONDS: u64 = 10;
    const WINDOW: Duration = Duration::from_secs(3 * POLL_SECONDS);

    let rig = Rig::start(&["--sweep-interval", "1h"]).await?;
    rig.create_group().await?;
    let idle = probe(&rig, WINDOW / 2).await?;
    rig.set_cloud(json!({"operationSeconds": 3600, "retryAfterSeconds": POLL_SECONDS})).await?;
    create_sets(&rig, OPERATIONS).await?;
    let all_begun = async || {
        load::json(rig.api.get("resources?state=pending&limit=1")).await.is_ok_and(|page| page["items"] == json!([]))
    };
    process::until("every create to begin", all_begun).await?;
    sleep(WINDOW).await;

    rig.forget_calls().await?;
    let cpu_before = rig.cpu_seconds()?;
    let busy = probe(&rig, WINDOW).await?;
    let spacing = OPERATIONS as f64 * WINDOW.as_secs_f64() / rig.calls().await?.0;
    let cores = (rig.cpu_seconds()? - cpu_before) / WINDOW.as_secs_f64();
    println!(
        "30,000 operations that ask for a poll every {POLL_SECONDS} s got one every {spacing:.2} s, on {cores:.2} cores"
    );
    for percent in [50, 99] {
        let (busy, idle) = (busy.percentile_ms(percent), idle.percentile_ms(percent));
        println!("GET p{percent} meanwhile: {busy:.2} ms, {:.1}x the {idle:.2} ms when idle", busy / idle);
    }
    Ok(())
}
