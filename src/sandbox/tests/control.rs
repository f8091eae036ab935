//! The control paths, and what survives a restart.

use std::io::Write;

use serde_json::{Value, json};

use super::{Answer, Fixture, GROUP, in_group, located};
use crate::sandbox::{Options, Sandbox};

#[tokio::test]
async fn a_crash_keeps_resources_running_operations_tokens_and_the_authority() {
    let first = Fixture::with_group().await;
    first.slow_down().await;
    let set = in_group("Compute/virtualMachineScaleSets/web");
    let poll = first
        .arm("PUT", &set, located(json!({})))
        .await
        .header("azure-asyncoperation")
        .replace(&first.sandbox.url(), "");

    // A copy taken while it runs is what a killed process leaves, down to a half-written line.
    let copy = tempfile::TempDir::new().unwrap();
    for file in std::fs::read_dir(first.folder.path()).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    let mut journal = std::fs::File::options().append(true).open(copy.path().join("journal.jsonl")).unwrap();
    journal.write_all(br#"{"Put":{"cloud":"az"#).unwrap();
    let second = Fixture { client: first.client.clone(), token: first.token.clone(), ..Fixture::start_in(copy).await };

    assert_eq!(second.get(&set).await.ok()["properties"]["provisioningState"], "Creating");
    assert_eq!(second.get(&poll).await.ok()["status"], "InProgress");
    assert_eq!(second.arm("PUT", &set, located(json!({}))).await.error(), (409, "AnotherOperationInProgress"));
}

#[tokio::test]
async fn a_data_folder_serves_one_sandbox_at_a_time() {
    let Fixture { sandbox, folder, .. } = Fixture::with_group().await;
    let options = Options { listen: ([127, 0, 0, 1], 0).into(), data_dir: folder.path().into() };
    let refusal = Sandbox::start(options).await.err().unwrap();
    assert!(format!("{refusal:#}").contains("another sandbox is using it"), "{refusal:#}");
    sandbox.stop().await;
    Fixture::start_in(folder).await.get(GROUP).await.ok();
}

#[tokio::test]
async fn a_dropped_or_withheld_reply_still_does_the_work() {
    let cloud = Fixture::start().await;
    let put = |name| cloud.arm_request("PUT", &format!("{GROUP}-{name}")).json(&located(json!({}))).send();
    cloud.fault(json!({ "method": "PUT", "contains": "rg-dropped", "effect": "dropReply", "times": 1 })).await;
    cloud.fault(json!({ "contains": "rg-hung", "effect": "hang", "times": 1 })).await;

    assert!(put("dropped").await.is_err());
    assert_eq!(put("dropped").await.unwrap().status(), 200);
    let hung = tokio::spawn(put("hung"));
    while cloud.stored("resourceGroups").await.len() < 2 {}
    assert!(!hung.is_finished());
    cloud.sandbox.stop().await;
    assert!(hung.await.unwrap().is_err());
}

#[tokio::test]
async fn a_status_fault_refuses_the_call_in_the_words_given_and_is_logged() {
    let cloud = Fixture::start().await;
    cloud.fault(json!({ "contains": "", "effect": "status", "status": 429, "times": 1, "message": "<b>" })).await;
    cloud.sign_in("not-a-secret").await.ok();
    let refused = cloud.arm("PUT", GROUP, json!({ "location": "x" })).await;

    assert_eq!((refused.error(), refused.header("retry-after")), ((429, "TooManyRequests"), "1"));
    assert_eq!(refused.body["error"]["message"], "<b>");
    assert_eq!(cloud.stored("").await, Vec::<Value>::new());
    let logged = json!([{
        "cloud": "azure", "method": "PUT", "path": GROUP, "query": { "api-version": "1" },
        "body": { "location": "x" }, "status": 429,
    }]);
    assert_eq!(cloud.control("GET", "requests", Value::Null).await.ok(), logged);
    assert_eq!(cloud.control("GET", "stats", Value::Null).await.ok(), json!({ "calls": 1, "refused": 1 }));
}

#[tokio::test]
async fn chaos_repeats_itself_for_one_seed() {
    let cloud = Fixture::with_group().await;
    let mut runs = [Vec::new(), Vec::new()];
    for run in &mut runs {
        cloud.set(json!({ "chaos": { "seed": 7, "dropReply": 0.2, "throttle": 0.2, "serverError": 0.2 } })).await;
        for _ in 0..50 {
            run.push(cloud.arm_request("GET", GROUP).send().await.ok().map(|reply| reply.status().as_u16()));
        }
    }
    assert_eq!(runs[0], runs[1]);
    assert!([None, Some(200), Some(429), Some(500)].iter().all(|outcome| runs[0].contains(outcome)), "{:?}", runs[0]);
}

#[tokio::test]
async fn a_planted_resource_may_be_sparse_and_a_patch_moves_its_etag() {
    let cloud = Fixture::start().await;
    let set = in_group("Compute/virtualMachineScaleSets/web");
    let target = format!("resources?id={set}");
    assert_eq!(cloud.control("PATCH", &target, json!({})).await.error(), (404, "NotFound"));
    cloud.control("PUT", &target, json!({ "sku": { "name": "a", "capacity": 1 } })).await.ok();
    let before = cloud.get(&set).await.ok();
    cloud.control("PATCH", &target, json!({ "sku": { "capacity": 7 } })).await.ok();
    let after = cloud.get(&set).await.ok();

    assert_eq!(after["sku"], json!({ "name": "a", "capacity": 7 }));
    assert_ne!(before["etag"], after["etag"]);
    cloud.control("DELETE", &target, Value::Null).await.ok();
    assert_eq!(cloud.get(&set).await.status, 404);
}

#[tokio::test]
async fn mistaken_settings_and_faults_are_refused() {
    let cloud = Fixture::start().await;
    for settings in
        [json!({ "throtle": true }), json!({ "operationSeconds": -1 }), json!({ "chaos": { "throttle": 2 } })]
    {
        assert_eq!(cloud.control("PATCH", "settings", settings).await.error(), (400, "InvalidSettings"));
    }
    let fault = json!({ "contains": "x", "effect": "status", "times": 1, "status": 200 });
    assert_eq!(cloud.control("POST", "faults", fault).await.error(), (400, "InvalidFault"));
    assert_eq!(Answer::to(cloud.request("GET", "/_sandbox/settings")).await.ok()["throttle"], false);
}
