//! A marker in every secret property of every type turns up nowhere, on paths that succeed and paths that fail.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetplane::model::schema::Block;
use reqwest::Method;
use serde_json::{Value, json};

use super::backup::dump;
use super::{every_type, stages};
use crate::commands::serve;
use crate::events::receiver::Receiver;
use crate::support::{App, Body, until};

const MARKER: &str = "Marker";

/// The paths of the secret inputs in a block, and of those that `given` holds the marker in.
fn secrets(block: &Block, prefix: &str, given: &Value, declared: &mut BTreeSet<String>, marked: &mut BTreeSet<String>) {
    for item in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
        for property in block.inputs() {
            let (path, value) = (format!("{prefix}.{}", property.name), &item[property.name]);
            if property.secret {
                declared.insert(path.clone());
                marked.extend((!value.is_null()).then_some(path));
            } else if let Some(inner) = property.shape.block() {
                secrets(inner, &path, value, declared, marked);
            }
        }
    }
}

/// The text as it is, in hex, and at each alignment of base64.
fn forms(secret: &str) -> Vec<String> {
    let aligned = (0..3).map(|shift| {
        let encoded = BASE64_STANDARD.encode([&b"  "[..shift], secret.as_bytes()].concat());
        encoded[(shift * 4).div_ceil(3)..(shift + secret.len()) * 4 / 3].to_owned()
    });
    aligned.chain([secret.to_owned(), hex::encode(secret)]).collect()
}

#[tokio::test]
async fn no_secret_reaches_a_reply_a_log_an_event_a_webhook_or_a_dump() {
    let app = App::api_only().await;
    let mut command = serve::on(&app.database.url, crate::support::KEY, &["serve", "--webhook-allow", "127.0.0.0/8"]);
    command.env("FLEETPLANE_LOG", "info,fleetplane=trace");
    let (server, api) = serve::serve(command, app.token.as_deref().unwrap()).await;
    let mut receiver = Receiver::start().await;
    api.put("webhooks/all", json!({"url": receiver.url})).await.expect(201);
    let deliveries = std::sync::Arc::new(parking_lot::Mutex::new(Vec::new()));
    let delivered = deliveries.clone();
    tokio::spawn(async move {
        while let Some(request) = receiver.requests.recv().await {
            delivered.lock().push(request.answer(204).to_string());
        }
    });

    let [first, _, replaced] = stages().map(every_type);
    let mut seen = vec![api.post("stacks/main/plan", &first).await.text];
    let mut spare = api.get("connections/azure").await.expect(200);
    (spare["name"], spare["clientSecret"]) = ("spare".into(), MARKER.into());
    seen.push(api.put("connections/spare", spare).header("Idempotency-Key", "c").await.expect(201).to_string());
    // The cloud refuses each write that carries a secret, and quotes that secret back.
    for (contains, secret) in [
        ("ScaleSets/linux", "Marker-linux-1, Marker in custom data"),
        ("managedClusters", "Marker-fabric-1"),
        ("storageAccounts", "Marker in a body"),
    ] {
        app.cloud.fault(json!({"method": "PUT", "contains": contains, "effect": "status", "status": 400, "message": secret, "times": 1})).await;
    }
    let failed = api.put("stacks/main?wait=60", &first).await;
    assert_eq!(failed.ended("failed")["counts"]["failed"], 3);
    seen.extend([failed.text, api.get("resources").await.text, api.apply("main", &first).await.to_string()]);

    let (mut declared, mut marked) = (BTreeSet::new(), BTreeSet::new());
    let (catalogue, resources) = (fleetplane::clouds::catalogue(), api.list("resources").await);
    for kind in catalogue.types() {
        let inputs: Value = resources
            .iter()
            .filter(|found| found["type"] == kind.token)
            .map(|found| found["status"]["inputs"].clone())
            .collect();
        secrets(&kind.schema, kind.token, &inputs, &mut declared, &mut marked);
    }
    assert_eq!(marked, declared);

    let linux = resources.iter().find(|resource| resource["name"] == "linux").unwrap();
    let linux_id = linux["status"]["cloudId"].as_str().unwrap();
    let meddled =
        json!({"properties": {"virtualMachineProfile": {"userData": BASE64_STANDARD.encode("Marker, changed")}}});
    app.cloud.patch(linux_id, meddled).await;
    let text = include_str!("every_type.yaml");
    let edits =
        [text.replace("Marker-linux-1", "Marker"), text.replace("Marker-linux-1", "[Marker"), text.replace("-1", "-2")];
    for edit in edits {
        seen.push(api.put("stacks/main", Body::Raw("application/yaml", edit.into())).await.text);
    }
    seen.push(api.request(Method::POST, "stacks/main/refresh?wait=60").await.text);
    seen.push(api.post("stacks/main/plan", &replaced).await.text);
    seen.push(api.put("stacks/main", &replaced).header("Idempotency-Key", "k").await.text);
    let describe = format!("describe?id={linux_id}");
    for path in [
        "stacks",
        "stacks/main",
        "stacks/main/revisions/1",
        "resources",
        "operations",
        "events?limit=1000",
        "connections",
        &describe,
    ] {
        seen.push(api.get(path).await.expect(200).to_string());
    }
    let generated = api.get("stacks/main?reveal=true").await.expect(200)["outputs"]["password"].take();
    seen.push(dump(&app.database).await);
    seen.push(api.destroy("main").await.to_string());
    until("the last delivery", async || deliveries.lock().iter().any(|event| event.contains("stack.deleted"))).await;
    seen.extend(deliveries.lock().drain(..).chain([server.log()]));

    let forms = [MARKER, "not-a-secret", generated.as_str().unwrap()].map(forms).concat();
    let leaks: Vec<_> =
        seen.iter().flat_map(|text| text.lines()).filter(|line| forms.iter().any(|form| line.contains(form))).collect();
    assert_eq!(leaks, [""; 0]);
}
