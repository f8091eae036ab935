//! What cannot be tagged is ours only if our create may have made it.

use serde_json::json;

use super::fixtures::{alibaba, azure_id, gke};
use super::*;
use crate::support::edits::merged;
use crate::support::fixtures::GUID;
use crate::support::until;

/// Sends a document while the cloud turns a create away, and waits until it has. Gives the operation.
async fn begin_declined(app: &App, document: &Value, fault: Value) -> Value {
    app.cloud.forget_requests().await;
    app.cloud.fault(merged(fault, json!({"effect": "status", "times": 1000}))).await;
    let operation = app.put("stacks/main", document).await.expect(202);
    until("a declined create", async || !app.cloud.writes().await.is_empty()).await;
    operation
}

async fn assert_left_to_the_stranger(app: &App, operation: &Value, resource: &str) {
    assert_eq!(step_error(&app.finish(operation, "failed").await, resource).0, "AlreadyExists");
    app.cloud.forget_requests().await;
    app.delete(&format!("stacks/main/resources/{resource}?wait=60")).await.ended("succeeded");
    assert_eq!(take_writes(app).await, [""; 0]);
}

fn subnet() -> (String, Value) {
    let properties = json!({
        "name": "a", "resourceGroupName": "shared", "virtualNetworkName": "net", "addressPrefixes": ["10.0.1.0/24"],
    });
    let document = json!({"resources": {"subnet": {"type": "azure:network:Subnet", "properties": properties}}});
    (azure_id("/providers/Microsoft.Network/virtualNetworks/net/subnets/a"), document)
}

#[tokio::test]
async fn a_subnet_that_appears_while_ours_is_declined_is_a_strangers() {
    let (app, (id, document)) = (App::start().await, subnet());
    let busy = json!({"method": "PUT", "contains": "subnets", "status": 409, "code": "AnotherOperationInProgress"});
    let operation = begin_declined(&app, &document, busy).await;
    app.cloud.plant(&id, json!({"properties": {"addressPrefix": "10.0.1.0/24"}})).await;
    assert_left_to_the_stranger(&app, &operation, "subnet").await;
}

#[tokio::test]
async fn a_subnet_that_appears_after_a_create_in_doubt_is_ours_whatever_is_declined_later() {
    let (app, (id, document)) = (App::start().await, subnet());
    app.cloud
        .fault(json!({"method": "PUT", "contains": "subnets", "effect": "status", "status": 500, "times": 1}))
        .await;
    let busy = json!({"method": "PUT", "contains": "subnets", "status": 409, "code": "AnotherOperationInProgress"});
    let operation = begin_declined(&app, &document, busy).await;
    until("a second try", async || app.cloud.writes().await.len() > 1).await;
    app.cloud.plant(&id, json!({"properties": {"addressPrefix": "10.0.1.0/24"}})).await;
    app.finish(&operation, "succeeded").await;
}

#[tokio::test]
async fn a_gke_client_that_appears_while_ours_is_declined_is_a_strangers() {
    let (app, document) = (App::start().await, json!({"resources": {"client": gke()["resources"]["client"]}}));
    let operation =
        begin_declined(&app, &document, json!({"method": "POST", "contains": "azureClients", "status": 409})).await;
    let id = "projects/demo-project/locations/us-west1/azureClients/keys";
    app.cloud.plant(id, json!({"tenantId": GUID, "applicationId": GUID})).await;
    assert_left_to_the_stranger(&app, &operation, "client").await;
}

#[tokio::test]
async fn an_alibaba_rule_that_appears_while_ours_is_declined_is_a_strangers() {
    let (app, mut without) = (App::start().await, alibaba());
    remove(&mut without, "rule");
    app.apply("main", without).await;
    let operation =
        begin_declined(&app, &alibaba(), json!({"contains": "AuthorizeSecurityGroup", "status": 409})).await;
    let theirs = json!({
        "SecurityGroupRuleId": "sgr-theirs", "Direction": "ingress", "IpProtocol": "TCP", "PortRange": "22/22",
        "SourceCidrIp": "10.0.0.0/8", "Policy": "Accept", "Priority": "1", "NicType": "intranet",
    });
    app.cloud.patch(&cloud_id(&app, "firewall").await, json!({"Permissions": {"Permission": [theirs]}})).await;
    assert_left_to_the_stranger(&app, &operation, "rule").await;
}
