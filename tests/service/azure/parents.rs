//! Parents, and the children and parts that their writes must leave alone.

use serde_json::{Value, json};

use super::{elsewhere, failure, fleet, group, id, network, resource, security_rule, web_tier};
use crate::support::edits::{at, edited, holds};
use crate::support::{App, fixtures};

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
    app.assert_at_rest(&changed).await;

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
    app.assert_at_rest(&fewer).await;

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
    app.assert_at_rest(&document).await;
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

/// Deletes one resource of stack `main`, and asserts that it is refused for just these contents.
async fn assert_holds(app: &App, resource: &str, contents: &[String]) {
    let operation = app.delete(&format!("stacks/main/resources/{resource}?wait=60")).await.ended("failed");
    let error = failure(&operation);
    let listed = error["message"].as_str().unwrap().split('`').skip(1).step_by(2);
    assert_eq!(
        (&error["code"], listed.map(str::to_owned).collect::<Vec<_>>()),
        (&json!("NotEmpty"), contents.to_vec())
    );
}

#[tokio::test]
async fn a_scale_set_for_machines_made_elsewhere_is_not_deleted_while_it_holds_one() {
    let app = App::start().await;
    let empty = fixtures::empty_set("web");
    app.apply("main", json!({"resources": {"group": group(), "set": empty}})).await;
    let [set, member, bystander] =
        ["virtualMachineScaleSets/web", "virtualMachines/member", "virtualMachines/bystander"]
            .map(|path| id(&format!("Compute/{path}")));
    app.cloud.plant(&bystander, json!({"location": "westeurope"})).await;
    let attached = json!({"location": "westeurope", "properties": {"virtualMachineScaleSet": {"id": set}}});
    app.cloud.plant(&member, attached).await;

    assert_holds(&app, "set", std::slice::from_ref(&member)).await;

    app.cloud.remove(&member).await;
    app.delete("stacks/main/resources/set?wait=60").await.ended("succeeded");
    assert_eq!(app.cloud.body(&set).await, None);
}

#[tokio::test]
async fn no_parent_takes_along_a_part_or_an_association_that_it_does_not_declare() {
    let app = App::start().await;
    app.apply("main", web_tier()).await;
    for part in ["allow", "http", "ssh", "probe", "pool", "guarded", "routed", "addressed"] {
        app.delete(&format!("stacks/main/resources/{part}?retain=true&wait=60")).await.ended("succeeded");
    }
    let under = |parent: &str, parts: &[&str]| {
        parts.iter().map(|part| id(&format!("Network/{parent}/{part}"))).collect::<Vec<_>>()
    };
    let of_balancer = ["backendAddressPools/pool", "probes/probe", "loadBalancingRules/http", "inboundNatRules/ssh"];
    let of_subnet = ["associations/networkSecurityGroup", "associations/natGateway"];
    let parents = [
        ("firewall", under("networkSecurityGroups/firewall", &["securityRules/allow"])),
        ("balancer", under("loadBalancers/balancer", &of_balancer)),
        ("subnet", under("virtualNetworks/net/subnets/a", &of_subnet)),
        ("gateway", under("natGateways/gateway", &["associations/rg:egress"])),
    ];
    futures::future::join_all(parents.iter().map(|(parent, contents)| assert_holds(&app, parent, contents))).await;
}

#[tokio::test]
async fn a_network_answers_for_what_others_associated_with_its_listed_subnets() {
    let app = App::start().await;
    let subnets = json!([{"name": "a", "addressPrefixes": ["10.0.1.0/24"], "securityGroup": elsewhere("Network/networkSecurityGroups/own")}]);
    let network = edited(&network(), &json!({"properties.subnets": subnets}));
    app.apply("main", json!({"resources": {"group": group(), "network": network}})).await;
    let subnet = id("Network/virtualNetworks/net/subnets/a");
    app.cloud
        .patch(&subnet, json!({"properties": {"natGateway": {"id": elsewhere("Network/natGateways/theirs")}}}))
        .await;
    assert_holds(&app, "network", &[format!("{subnet}/associations/natGateway")]).await;
}

#[tokio::test]
async fn a_generic_resource_of_a_known_type_is_checked_like_that_type() {
    let app = App::start().await;
    let own = json!([{"name": "own", "properties": {"addressPrefix": "10.0.1.0/24"}}]);
    let properties = json!({
        "type": "Microsoft.Network/virtualNetworks@2025-01-01", "parentId": "${group.id}", "name": "net", "location": "westeurope",
        "body": {"properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}, "subnets": own}},
    });
    app.apply(
        "main",
        json!({"resources": {"group": group(), "network": resource("azapi:index:Resource", properties)}}),
    )
    .await;
    let theirs = id("Network/virtualNetworks/net/subnets/theirs");
    app.cloud.plant(&theirs, json!({"properties": {"addressPrefix": "10.0.9.0/24"}})).await;
    assert_holds(&app, "network", &[theirs]).await;
}

#[tokio::test]
async fn a_plan_shows_the_rules_that_a_newly_declared_list_removes() {
    let app = App::start().await;
    app.apply("main", web_tier()).await;
    app.delete("stacks/main/resources/allow?retain=true&wait=60").await.ended("succeeded");
    for rules in [json!([]), json!([security_rule(json!({"name": "own", "priority": 200}))])] {
        let document = edited(
            &web_tier(),
            &json!({"resources.allow": null, "resources.firewall.properties.securityRules": rules}),
        );
        let plan = app.plan("main", document).await;
        let diff = plan["changes"][0]["diff"].as_array().unwrap_or_else(|| panic!("{plan}"));
        assert!(diff.iter().any(|entry| entry["before"]["name"] == "allow" && entry["after"].is_null()), "{plan}");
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
