//! Adopting what already exists, by the IDs that Terraform takes.

use serde_json::{Value, json};

use super::{fleet, id, machines, resource, web_tier};
use crate::support::edits::edited;
use crate::support::fixtures::SCALE_SET;
use crate::support::{App, Call, SUBSCRIPTION};

/// Leaves a web tier and a scale set in the cloud as a stranger's, and returns their document.
async fn abandoned(app: &App) -> Value {
    let set = machines(json!({"bootDiagnostics": {}, "zones": ["1"]}));
    let document = edited(&web_tier(), &json!({"resources.set": resource(SCALE_SET, set)}));
    app.apply("main", &document).await;
    app.destroy("main?retain=true").await;
    for resource in app.cloud.resources().await.iter().filter(|own| own["body"]["tags"]["fleetplane-id"].is_string()) {
        let retagged = json!({"tags": {"fleetplane-id": null, "theirs": "1"}});
        app.cloud.patch(resource["id"].as_str().unwrap(), retagged).await;
    }
    app.cloud.forget_requests().await;
    document
}

/// Their import IDs.
fn ids() -> [(&'static str, String); 17] {
    let network = |path: &str| id(&format!("Network/{path}"));
    [
        ("group", format!("{SUBSCRIPTION}/resourcegroups/rg")),
        ("set", id("Compute/virtualMachineScaleSets/web")),
        ("network", network("virtualNetworks/net")),
        ("subnet", network("virtualNetworks/net/subnets/a")),
        ("ingress", network("publicIPAddresses/ingress")),
        ("egress", network("publicIPAddresses/egress")),
        ("firewall", network("networkSecurityGroups/firewall")),
        ("allow", network("networkSecurityGroups/firewall/securityRules/allow")),
        ("gateway", network("natGateways/gateway")),
        ("balancer", network("loadBalancers/balancer")),
        ("pool", network("loadBalancers/balancer/backendAddressPools/pool")),
        ("probe", network("loadBalancers/balancer/probes/probe")),
        ("http", network("loadBalancers/balancer/loadBalancingRules/http")),
        ("ssh", network("loadBalancers/balancer/inboundNatRules/ssh")),
        ("guarded", network("virtualNetworks/net/subnets/a")),
        ("routed", network("virtualNetworks/net/subnets/a")),
        ("addressed", format!("{}|{}", network("natGateways/gateway"), network("publicIPAddresses/egress"))),
    ]
}

async fn assert_only_tagged(app: &App, document: &Value) {
    app.apply("main", document).await;
    let writes = app.cloud.writes().await;
    assert_eq!(writes.len(), 8, "{writes:#?}");
    for write in writes {
        let owner = write["body"]["tags"]["fleetplane-id"].as_str().unwrap();
        let tags = json!({"tags": {"theirs": "1", "fleetplane-id": owner}});
        assert_eq!((&write["method"], &write["body"]), (&json!("PATCH"), &tags));
    }
    app.assert_at_rest(document).await;
}

#[tokio::test]
async fn every_type_imports_with_no_write_but_the_ownership_tag() {
    let app = App::start().await;
    let mut document = abandoned(&app).await;
    for (name, id) in ids() {
        document["resources"][name]["options"] = json!({"import": id});
    }
    assert_only_tagged(&app, &document).await;
}

#[tokio::test]
async fn every_type_is_described_by_a_document_that_imports_it_as_it_is() {
    let app = App::start().await;
    let mut document = abandoned(&app).await;
    for (name, id) in ids() {
        let resource = &mut document["resources"][name];
        let query = [("id", id.as_str()), ("type", resource["type"].as_str().unwrap())];
        *resource = Call(app.get("describe").0.query(&query)).await.expect(200);
    }
    assert_only_tagged(&app, &document).await;
}

#[tokio::test]
async fn a_description_is_in_the_clouds_letter_case_however_it_is_asked_for() {
    let app = App::start().await;
    let document = abandoned(&app).await;
    for (name, id) in ids() {
        let describe = async |id: &str| {
            let query = [("id", id), ("type", document["resources"][name]["type"].as_str().unwrap())];
            Call(app.get("describe").0.query(&query)).await.expect(200)
        };
        let described = describe(&id.to_uppercase()).await;
        assert_eq!(described, describe(&id).await);
        assert_eq!(described["options"]["import"], id.replace("resourcegroups", "resourceGroups"));
    }
}

#[tokio::test]
async fn an_id_of_another_type_or_subscription_is_refused_with_the_form() {
    let app = App::start().await;
    let foreign = id("Compute/virtualMachineScaleSets/web").replace("8000-000000000001", "8000-000000000002");
    for (given, hint) in
        [(id("Network/virtualNetworks/net"), "virtualMachineScaleSets/{name}"), (foreign, "subscription")]
    {
        let document = edited(&fleet(json!({})), &json!({"resources.set.options": {"import": given}}));
        let problem = app.put("stacks/main", document).await.refused(422, "InvalidDocument");
        assert!(problem["errors"][0]["message"].as_str().unwrap().contains(hint), "{problem}");
    }
}
