//! Each endpoint and format at a usual size and at ten times that.

use std::time::Instant;

use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::documents;
use crate::load::{self, CONNECTIONS, drive};
use crate::rig::Rig;

/// Enough that the median is not one of the first reads on a pooled connection, which prepare their statements.
const READS: usize = 201;

/// Milliseconds, by what was timed.
#[derive(Default)]
struct Sheet(Vec<(String, f64)>);

impl Sheet {
    async fn once(
        &mut self,
        label: impl Into<String>,
        work: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<()> {
        let began = Instant::now();
        work.await?;
        self.0.push((label.into(), began.elapsed().as_secs_f64() * 1000.0));
        Ok(())
    }

    async fn median(
        &mut self,
        label: impl Into<String>,
        times: usize,
        request: impl Fn(usize) -> RequestBuilder,
    ) -> anyhow::Result<()> {
        self.0.push((label.into(), drive(times, 1, request).await?.percentile_ms(50)));
        Ok(())
    }

    fn print_beside(&self, larger: &Self, heading: &str) {
        println!("{heading}");
        for ((label, usual), (_, tenfold)) in self.0.iter().zip(&larger.0) {
            println!("  {label:<44} {usual:>9.2} ms {tenfold:>10.2} ms {:>6.1}x", tenfold / usual);
        }
    }
}

pub async fn measure() -> anyhow::Result<()> {
    for (shape, chained) in [("flat", false), ("chained", true)] {
        whole_stack(200, chained)
            .await?
            .print_beside(&whole_stack(2_000, chained).await?, &format!("A {shape} stack of 200, and of 2,000"));
    }
    stored(10_000)
        .await?
        .print_beside(&stored(100_000).await?, "10,000 stored resources, operations and events, and 100,000");
    Ok(())
}

async fn whole_stack(size: usize, chained: bool) -> anyhow::Result<Sheet> {
    let (rig, mut sheet) = (Rig::start(&[]).await?, Sheet::default());
    rig.create_group().await?;
    let stack = documents::stack("set", size, chained);
    let formats = [
        ("json", stack.to_string()),
        ("yaml", documents::as_yaml(&stack, 0)),
        ("hcl", documents::as_terraform(&stack)),
    ];
    let plan = |stack: &str, (format, text): &(&str, String), refresh: bool| {
        let request = rig.api.request(Method::POST, &format!("stacks/{stack}/plan?refresh={refresh}"));
        request.header("content-type", format!("application/{format}")).body(text.clone())
    };
    for format in &formats {
        sheet.median(format!("plan a new stack from {}", format.0), 3, |_| plan("new", format, false)).await?;
    }
    let put = || rig.put("stacks/main", formats[0].1.clone());
    sheet.once("apply", rig.complete(put())).await?;
    sheet.once("apply again", rig.complete(put())).await?;
    sheet.median("plan, reading the cloud", 3, |_| plan("main", &formats[0], true)).await?;
    sheet.once("refresh", rig.complete(rig.api.request(Method::POST, "stacks/main/refresh"))).await?;
    sheet.median("GET a revision", 3, |_| rig.api.get("stacks/main/revisions/1")).await?;

    let one = format!("stacks/main/resources/set{}", size / 2);
    for (label, path) in [
        ("GET the stack", "stacks/main"),
        ("GET one resource", &one),
        ("list a page of resources", "stacks/main/resources"),
    ] {
        sheet.median(label, READS, |_| rig.api.get(path)).await?;
    }
    let edit = |index: usize| {
        rig.api.with_json(Method::PATCH, &one, json!({"properties": {"tags": {"edit": index}}}).to_string())
    };
    sheet.median("PATCH one resource", 21, edit).await?;
    rig.until_idle().await?;
    let rollback = rig.api.with_json(Method::POST, "stacks/main/rollback", json!({"revision": 1}).to_string());
    sheet.once("roll back", rig.complete(rollback)).await?;
    sheet.once("destroy", rig.complete(rig.api.request(Method::DELETE, "stacks/main"))).await?;
    Ok(sheet)
}

async fn stored(count: usize) -> anyhow::Result<Sheet> {
    let (rig, mut sheet) = (Rig::start(&["--role", "api"]).await?, Sheet::default());
    let body = documents::scale_set("NAME").to_string();
    let put = |stack: &str, name: usize| {
        rig.put(&format!("stacks/{stack}/resources/set"), body.replace("NAME", &format!("set{name}")))
    };
    drive(count, CONNECTIONS, |index| put(&format!("s{index}"), index)).await?;
    let label = |index: usize| {
        let labels = json!({"labels": {"team": "all", "own": index.to_string()}});
        rig.api.with_json(Method::PATCH, &format!("stacks/s{index}"), labels.to_string())
    };
    drive(count, CONNECTIONS, label).await?;
    drive(count / 10, 1, |index| put("history", index)).await?;

    let revision = format!("stacks/history/revisions/{}", count / 20);
    let operation = load::json(put("s0", 0)).await?;
    let operation = format!("operations/{}", operation["id"].as_str().unwrap_or_default());
    let reads = [
        "stacks",
        "stacks?label=team=all",
        "stacks?label=own=7",
        "stacks/s7",
        "stacks/s7/resources/set",
        "resources",
        "resources?state=failed",
        "resources?drifted=true",
        "resources?type=azure:core:ResourceGroup",
        "resources?fleet=true",
        "resources?fleet=false",
        "resources?label=team=all",
        "resources?label=own=7",
        "operations",
        "operations?stack=s7",
        "events",
        "events?stack=s7",
        "events?type=resource.drifted",
        "stacks/history/revisions",
    ];
    for (label, path) in reads
        .map(|path| (path, path))
        .into_iter()
        .chain([("one operation", &*operation), ("one of many revisions", &*revision)])
    {
        sheet.median(format!("GET {label}"), READS, |_| rig.api.get(path)).await?;
    }
    sheet.median("PUT a new resource", 21, |index| put(&format!("new{index}"), index)).await?;
    sheet.median("PUT a resource with a long history", 21, |index| put("history", index)).await?;
    Ok(sheet)
}
