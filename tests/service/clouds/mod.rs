//! Alibaba Cloud, GKE on Azure, Service Fabric and random values, through the whole service.

mod accounts;
mod alicloud;
mod fabric;
mod fixtures;
mod gke;
mod imports;
mod intents;
mod random;
mod sweeps;
mod tables;

use serde_json::{Value, json};

use crate::support::{App, Body};

fn properties<'a>(document: &'a mut Value, resource: &str) -> &'a mut Value {
    &mut document["resources"][resource]["properties"]
}

fn remove(document: &mut Value, resource: &str) {
    document["resources"].as_object_mut().unwrap().remove(resource).unwrap();
}

async fn cloud_id(app: &App, resource: &str) -> String {
    app.status(resource).await["cloudId"].as_str().unwrap().to_owned()
}

async fn ids_of(app: &App, kind: &str) -> Vec<String> {
    let resources = app.cloud.resources().await.into_iter().filter(|resource| resource["type"] == kind);
    resources.map(|resource| resource["id"].as_str().unwrap().to_owned()).collect()
}

/// The writes since the last call, each as its action, or its method and the last part of its path.
async fn take_writes(app: &App) -> Vec<String> {
    let name = |write: Value| match write["action"].as_str() {
        Some(action) => action.to_owned(),
        None => format!(
            "{} {}",
            write["method"].as_str().unwrap(),
            write["path"].as_str().unwrap().rsplit('/').next().unwrap()
        ),
    };
    let writes = app.cloud.writes().await.into_iter().map(name).collect();
    app.cloud.forget_requests().await;
    writes
}

/// Applies a document, and asserts that the same again plans nothing and writes nothing. Returns the first writes.
async fn settle(app: &App, stack: &str, document: impl Into<Body>) -> Vec<String> {
    let (document, name) = (document.into(), stack.split('?').next().unwrap());
    app.cloud.forget_requests().await;
    app.apply(stack, &document).await;
    let writes = take_writes(app).await;
    assert_eq!(app.plan(name, &document).await["changes"], json!([]));
    app.apply(name, &document).await;
    assert_eq!(take_writes(app).await, [""; 0]);
    writes
}

/// The error of a resource's step in an operation.
fn step_error<'a>(operation: &'a Value, resource: &str) -> (&'a str, &'a str) {
    let step = operation["steps"].as_array().unwrap().iter().find(|step| step["resource"] == resource).unwrap();
    let part = |name: &str| step["error"][name].as_str().unwrap_or_else(|| panic!("{operation}"));
    (part("code"), part("message"))
}

/// Asserts that a document is refused, at a path that ends in `at`.
async fn assert_invalid(app: &App, document: &Value, at: &str, saying: &str) {
    let problem = app.put("stacks/main", document).await.refused(422, "InvalidDocument");
    let is_it = |fault: &Value| {
        fault["path"].as_str().unwrap().ends_with(at) && fault["message"].as_str().unwrap().contains(saying)
    };
    assert!(problem["errors"].as_array().unwrap().iter().any(is_it), "{problem}");
}
