//! How little one party's trouble costs another: a huge apply next door, and a worker that dies.

use std::time::{Duration, Instant};

use fleetplane::cli::dev::seed;
use reqwest::Method;
use serde_json::json;

use crate::load::{self, Timings};
use crate::rig::Rig;
use crate::{documents, process};

pub async fn measure() -> anyhow::Result<()> {
    beside_a_huge_apply().await?;
    after_a_dead_worker().await
}

async fn beside_a_huge_apply() -> anyhow::Result<()> {
    const SAMPLES: usize = 20;

    let rig = Rig::start(&[]).await?;
    rig.create_group().await?;
    let small_applies = async |prefix: &str| {
        let mut took = Vec::new();
        for index in 0..SAMPLES {
            let (name, began) = (format!("{prefix}{index}"), Instant::now());
            let path = format!("../{}/stacks/{name}/resources/set?wait=300", Rig::OTHER_PROJECT);
            let operation = load::json(rig.put(&path, documents::scale_set(&name).to_string())).await?;
            anyhow::ensure!(operation["state"] == "succeeded", "{operation}");
            took.push(began.elapsed());
        }
        Ok(Timings::new(took, Duration::MAX))
    };
    let idle = small_applies("idle").await?;

    // Without machines, so that 10,000 fit in one request.
    let mut stack = documents::stack("set", 10_000, false);
    for resource in stack["resources"].as_object_mut().into_iter().flat_map(|resources| resources.values_mut()) {
        let kept = ["name", "resourceGroupName", "location", "platformFaultDomainCount"];
        resource["properties"] = kept.into_iter().map(|name| (name, resource["properties"][name].clone())).collect();
    }
    let began = Instant::now();
    load::send(rig.put("stacks/huge", stack.to_string())).await?;
    let busy = small_applies("busy").await?;
    let overlapped = load::json(rig.api.get("stacks/huge")).await?["state"] == "changing";
    rig.until_idle().await?;
    println!("Project `{}` applied 10,000 scale sets in {:.1} s", seed::PROJECT, began.elapsed().as_secs_f64());
    println!(
        "Another's apply of one took a median {:.0} ms meanwhile, at worst {:.0} ms, against {:.0} ms when idle{}",
        busy.percentile_ms(50),
        busy.percentile_ms(100),
        idle.percentile_ms(50),
        if overlapped { "" } else { " (the last samples came after it)" },
    );
    Ok(())
}

async fn after_a_dead_worker() -> anyhow::Result<()> {
    let rig = Rig::start(&["--role", "api"]).await?;
    let mut doomed = rig.join(&["--role", "worker"]).await?;
    rig.create_group().await?;
    let hang = json!({"method": "PUT", "contains": "ScaleSets", "effect": "hang", "times": 1});
    load::send(rig.control.with_json(Method::POST, "faults", hang.to_string())).await?;
    load::send(rig.put("stacks/main/resources/set", documents::scale_set("set").to_string())).await?;
    let made = async || load::json(rig.control.get("resources")).await.is_ok_and(|held| held[1].is_object());
    process::until("the create to reach the cloud", made).await?;
    let _successor = rig.join(&["--role", "worker"]).await?;

    doomed.kill().await?;
    let killed = Instant::now();
    rig.until_idle().await?;
    println!("A step whose worker was killed was finished by another {:.1} s later", killed.elapsed().as_secs_f64());
    Ok(())
}
