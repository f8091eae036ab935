//! What was to be forgotten stays in the cloud, whichever write comes before its step has run.

use serde_json::{Value, json};

use crate::support::{App, Body};

const GROUP: &str = "resource \"azurerm_resource_group\" \"old\" {\n name = \"old\"\n location = \"westeurope\"\n}\n";
const REMOVED: &str = "removed {\n from = azurerm_resource_group.old\n lifecycle { destroy = false }\n}\n";
const UNRELATED: &str = "output \"one\" { value = 1 }\n";

/// A server with no worker, whose stack had no group in revision 1 and has one now.
async fn with_a_group(document: impl Into<Body>) -> App {
    let app = App::api_only().await;
    let worker = app.worker().await;
    app.apply("main", Body::hcl(UNRELATED)).await;
    app.apply("main", document).await;
    worker.stop().await;
    app.cloud.forget_requests().await;
    app
}

async fn cancel(app: &App, operation: Value) {
    app.cancel(&operation).await;
    app.get(&format!("operations/{}?wait=30", operation["id"].as_str().unwrap())).await.ended("cancelled");
}

/// Lets the operation run, and returns how many writes the cloud has had.
async fn writes_after(app: &App, operation: Value) -> usize {
    let _worker = app.worker().await;
    app.get(&format!("operations/{}?wait=30", operation["id"].as_str().unwrap())).await.ended("succeeded");
    assert_eq!(app.list("resources").await, [Value::Null; 0]);
    app.cloud.writes().await.len()
}

#[tokio::test]
async fn a_destroy_spares_it_while_its_step_is_queued() {
    let app = with_a_group(Body::hcl(GROUP)).await;
    app.put("stacks/main", Body::hcl(REMOVED)).await.expect(202);
    assert_eq!(writes_after(&app, app.delete("stacks/main").await.expect(202)).await, 0);
}

#[tokio::test]
async fn every_later_write_spares_it_after_its_step_was_cancelled() {
    let app = with_a_group(Body::hcl(GROUP)).await;
    cancel(&app, app.put("stacks/main", Body::hcl(REMOVED)).await.expect(202)).await;
    cancel(&app, app.put("stacks/main?allowDestroy=*", Body::hcl(UNRELATED)).await.expect(202)).await;
    cancel(&app, app.post("stacks/main/rollback?allowDestroy=*", json!({"revision": 1})).await.expect(202)).await;
    cancel(&app, app.delete("stacks/main").await.expect(202)).await;
    let removal = app.delete("stacks/main/resources/azurerm_resource_group.old").await.expect(202);
    assert_eq!(writes_after(&app, removal).await, 0);
}

#[tokio::test]
async fn a_plan_stays_good_when_its_step_runs_meanwhile() {
    let app = with_a_group(Body::hcl(GROUP)).await;
    let forgetting = app.put("stacks/main", Body::hcl(REMOVED)).await.expect(202);
    let plan = app.post("stacks/main/plan", Body::hcl(UNRELATED)).await.expect(200);
    assert_eq!(writes_after(&app, forgetting).await, 0);

    let planned = format!("stacks/main?plan={}", plan["digest"].as_str().unwrap());
    app.put(&planned, Body::hcl(UNRELATED)).await.expect(202);
}

#[tokio::test]
async fn declaring_it_again_lets_it_be_deleted() {
    let app = with_a_group(Body::hcl(GROUP)).await;
    for document in [REMOVED, UNRELATED, GROUP] {
        cancel(&app, app.put("stacks/main", Body::hcl(document)).await.expect(202)).await;
    }
    assert_eq!(writes_after(&app, app.delete("stacks/main").await.expect(202)).await, 1);
}

#[tokio::test]
async fn a_destroy_does_not_overtake_a_queued_delete_that_retains() {
    let group = json!({"type": "azure:core:ResourceGroup", "properties": {"location": "westeurope"}});
    let app = with_a_group(json!({"resources": {"old": group}})).await;
    app.delete("stacks/main/resources/old?retain=true").await.expect(202);
    assert_eq!(writes_after(&app, app.delete("stacks/main").await.expect(202)).await, 0);
}
