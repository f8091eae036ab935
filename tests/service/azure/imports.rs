//! Adopting what already exists, by the IDs that Terraform takes.

use serde_json::json;

use super::table::edited;
use super::{SCALE_SET, assert_settled, fleet, id, machines, resource, web_tier};
use crate::support::{App, SUBSCRIPTION};

#[tokio::test]
async fn every_type_imports_with_no_write_but_the_ownership_tag() {
    let app = App::start().await;
    let mut document = edited(&web_tier(), &json!({"resources.set": resource(SCALE_SET, machines(json!({})))}));
    app.apply("main", &document).await;
    app.destroy("main?retain=true").await;
    for resource in
        app.cloud.resources().await.iter().filter(|resource| resource["body"]["tags"]["fleetplane-id"].is_string())
    {
        app.cloud
            .patch(resource["id"].as_str().unwrap(), json!({"tags": {"fleetplane-id": null, "theirs": "1"}}))
            .await;
    }

    let network = |path: &str| id(&format!("Network/{path}"));
    let ids = [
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
    ];
    for (name, id) in ids {
        document["resources"][name]["options"] = json!({"import": id});
    }
    app.cloud.forget_requests().await;
    app.apply("main", &document).await;

    let writes = app.cloud.writes().await;
    assert_eq!(writes.len(), 8, "{writes:#?}");
    for write in writes {
        let tags =
            json!({"tags": {"theirs": "1", "fleetplane-id": write["body"]["tags"]["fleetplane-id"].as_str().unwrap()}});
        assert_eq!((&write["method"], &write["body"]), (&json!("PATCH"), &tags));
    }
    assert_settled(&app, &document).await;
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
