//! Parents, and the children and parts that their writes must leave alone.

use serde_json::{Value, json};

use super::table::{at, edited, holds};
use super::{assert_settled, failure, fleet, group, id, network, security_rule, web_tier};
use crate::support::App;

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn updating_every_parent_keeps_its_children_and_parts() {
    let app = App::start().await;
    app.apply("main", web_tier()).await;
    let changed = edited(
        &web_tier(),
        &json!({
            "resources.network.properties.flowTimeoutInMinutes": 10,
            "resources.subnet.properties.serviceEndpoints": ["Microsoft.Storage"],
            "resources.gateway.properties.idleTimeoutInMinutes": 10,
            "resources.firewall.properties.tags": {"team": "a"},
            "resources.balancer.properties.frontendIpConfigurations[1]": {"name": "inner", "subnetId": "${subnet.id}"},
        }),
    );
    app.cloud.forget_requests().await;
    app.apply("main", &changed).await;
    assert_eq!(app.cloud.writes().await.len(), 5);
    assert_settled(&app, &changed).await;

    let subnet = app.cloud.body(&id("Network/virtualNetworks/net/subnets/a")).await.unwrap();
    assert_eq!(at(&subnet, "properties.natGateway.id"), &id("Network/natGateways/gateway"));
    assert_eq!(at(&subnet, "properties.networkSecurityGroup.id"), &id("Network/networkSecurityGroups/firewall"));
    let balancer = &app.cloud.body(&id("Network/loadBalancers/balancer")).await.unwrap()["properties"];
    assert_eq!(
        ["probes", "loadBalancingRules", "inboundNatRules"].map(|list| names(&balancer[list])),
        [["probe"], ["http"], ["ssh"]]
    );

    app.destroy("main").await;
    assert_eq!(app.cloud.resources().await, [Value::Null; 0]);
}

#[tokio::test]
async fn removing_one_part_leaves_its_neighbours() {
    let app = App::start().await;
    app.apply("main", web_tier()).await;
    let fewer =
        edited(&web_tier(), &json!({"resources.ssh": null, "resources.routed": null, "resources.addressed": null}));
    app.apply("main?allowDestroy=*", &fewer).await;
    assert_settled(&app, &fewer).await;

    let subnet = app.cloud.body(&id("Network/virtualNetworks/net/subnets/a")).await.unwrap();
    assert_eq!(at(&subnet, "properties.natGateway"), &Value::Null);
    let gateway = app.cloud.body(&id("Network/natGateways/gateway")).await.unwrap();
    assert_eq!(at(&gateway, "properties.publicIpAddresses[0]"), &Value::Null);
    let balancer = app.cloud.body(&id("Network/loadBalancers/balancer")).await.unwrap();
    assert_eq!(at(&balancer, "properties.inboundNatRules[0]"), &Value::Null);
}

#[tokio::test]
async fn an_associations_id_reads_as_it_does_in_terraform() {
    let app = App::start().await;
    let chained =
        json!({"resources.routed.properties.subnetId": "${guarded.id}", "outputs": {"id": "${addressed.id}"}});
    let document = edited(&web_tier(), &chained);
    app.apply("main", &document).await;
    assert_settled(&app, &document).await;
    let joined = format!("{}|{}", id("Network/natGateways/gateway"), id("Network/publicIPAddresses/egress"));
    assert!(holds(&app.get("stacks/main").await.expect(200)["outputs"]["id"], &joined.into()));
    app.destroy("main").await;
}

#[tokio::test]
async fn a_rule_that_someone_opened_up_in_another_form_is_put_back() {
    let app = App::start().await;
    let rules =
        json!({"resources.allow": null, "resources.firewall.properties.securityRules": [security_rule(json!({}))]});
    let (document, firewall) = (edited(&web_tier(), &rules), id("Network/networkSecurityGroups/firewall"));
    app.apply("main", &document).await;
    let rules = app.cloud.body(&firewall).await.unwrap()["properties"]["securityRules"].take();
    let opened =
        json!({"[0].properties.destinationPortRange": null, "[0].properties.destinationPortRanges": ["22", "80"]});
    app.cloud.patch(&firewall, json!({"properties": {"securityRules": edited(&rules, &opened)}})).await;

    app.apply("main", &document).await;
    let rule = &app.cloud.body(&firewall).await.unwrap()["properties"]["securityRules"][0]["properties"];
    assert_eq!((&rule["destinationPortRange"], &rule["destinationPortRanges"][0]), (&json!("80"), &Value::Null));
}

#[tokio::test]
async fn a_container_that_holds_a_strangers_resource_is_not_deleted() {
    let strangers = [
        (id("Network/virtualNetworks/net/subnets/theirs"), json!({"properties": {"addressPrefix": "10.0.9.0/24"}})),
        (id("Storage/storageAccounts/theirs"), json!({"location": "westeurope"})),
        (id("Compute/disks/theirs"), json!({"location": "westeurope"})),
    ];
    let app = App::start().await;
    for (stranger, body) in strangers {
        app.apply("main", json!({"resources": {"group": group(), "network": network()}})).await;
        app.cloud.plant(&stranger, body).await;
        let operation = app.delete("stacks/main?wait=60").await.ended("failed");
        let error = failure(&operation);
        assert!(error["code"] == "NotEmpty" && error["message"].as_str().unwrap().contains("/theirs"), "{error}");
        app.cloud.remove(&stranger).await;
        app.destroy("main").await;
    }
}

#[tokio::test]
async fn a_missing_group_fails_the_write_in_azures_words() {
    let app = App::start().await;
    let homeless = edited(
        &fleet(json!({"resourceGroupName": "nowhere", "location": "westeurope"})),
        &json!({"resources.group": null}),
    );
    let operation = app.put("stacks/main?wait=60", homeless).await.ended("failed");
    assert_eq!(failure(&operation)["code"], "ResourceGroupNotFound");
    app.destroy("main").await;
}
