//! Resource Manager: sign-in, conditions, pages, parts and throttling.

use serde_json::{Value, json};

use super::{Answer, Fixture, GROUP, in_group, located};
use crate::sandbox::tree;

const PROFILE: &str = "properties.virtualMachineProfile";

fn scale_set(profile: Value) -> Value {
    let mut body = located(
        json!({ "orchestrationMode": "Flexible", "platformFaultDomainCount": 1, "virtualMachineProfile": profile }),
    );
    body["sku"] = json!({ "name": "Standard_D2s_v5", "capacity": 3 });
    body
}

fn network() -> Value {
    located(json!({ "addressSpace": { "addressPrefixes": ["10.0.0.0/16"] } }))
}

fn subnet(prefix: &str) -> Value {
    json!({ "properties": { "addressPrefix": prefix } })
}

#[tokio::test]
async fn wrong_missing_and_expired_credentials_are_refused() {
    let mut cloud = Fixture::start().await;
    assert_eq!(cloud.sign_in("guess").await.error(), (401, "invalid_client"));
    assert_eq!(Answer::to(cloud.request("GET", GROUP)).await.error(), (401, "AuthenticationFailed"));
    cloud.set(json!({ "tokenSeconds": 0 })).await;
    cloud.token = tree::text(&cloud.sign_in("not-a-secret").await.ok(), "access_token").to_owned();
    assert_eq!(cloud.get(GROUP).await.error(), (401, "ExpiredAuthenticationToken"));
}

#[tokio::test]
async fn a_scale_set_withholds_its_secrets_and_keeps_only_those_of_its_os_profile() {
    let (cloud, set) = (Fixture::with_group().await, in_group("Compute/virtualMachineScaleSets/web"));
    let profile = json!({
        "userData": "dQ==",
        "osProfile": { "adminUsername": "ops", "adminPassword": "hunter2", "customData": "hunter3" },
        "extensionProfile": { "extensions": [{ "name": "a", "properties": { "protectedSettings": { "k": "hunter4" } } }] },
    });
    cloud.arm("PUT", &set, scale_set(profile)).await.ok();
    let read = cloud.get(&set).await.ok();
    assert!(!read.to_string().contains("hunter") && !read.to_string().contains("dQ=="), "{read}");
    assert_eq!(tree::get(&cloud.get(&format!("{set}?$expand=userData")).await.ok(), PROFILE)["userData"], "dQ==");

    cloud.arm("PUT", &set, read).await.ok();
    let stored = cloud.stored("virtualMachineScaleSets").await[0].to_string();
    assert_eq!(["hunter2", "hunter3", "hunter4"].map(|secret| stored.contains(secret)), [true, true, false]);
}

#[tokio::test]
async fn a_scale_set_honours_conditions_and_refuses_changes_to_fixed_fields() {
    let (cloud, set) = (Fixture::with_group().await, in_group("Compute/virtualMachineScaleSets/web"));
    let put = |header, value: &str| {
        Answer::to(cloud.arm_request("PUT", &set).header(header, value).json(&scale_set(json!({}))))
    };
    assert_eq!(put("if-none-match", "*").await.status, 201);
    assert_eq!(put("if-none-match", "*").await.status, 412);
    let read = cloud.get(&set).await;
    assert_eq!(put("if-match", read.header("etag")).await.status, 200);
    assert_eq!(put("if-match", read.header("etag")).await.status, 412);

    let moved = json!({ "properties": { "platformFaultDomainCount": 2 } });
    assert_eq!(cloud.arm("PATCH", &set, moved).await.error(), (409, "PropertyChangeNotAllowed"));
    assert_eq!(cloud.arm("PUT", &set, json!({ "location": "eastus" })).await.error(), (409, "InvalidResourceLocation"));
}

#[tokio::test]
async fn a_failed_operation_leaves_a_failed_resource() {
    let (cloud, set) = (Fixture::with_group().await, in_group("Compute/virtualMachineScaleSets/web"));
    cloud.fault(json!({ "contains": "virtualMachineScaleSets", "effect": "failOperation", "times": 2 })).await;
    assert_eq!(cloud.get(&set).await.error(), (404, "ResourceNotFound"));
    let created = cloud.arm("PUT", &set, scale_set(json!({}))).await;
    let status = cloud.get(created.header("azure-asyncoperation")).await;
    assert_eq!((status.error(), &status.body["status"]), ((200, "AllocationFailed"), &json!("Failed")));

    let deleted = cloud.arm("DELETE", &set, Value::Null).await;
    assert_eq!(cloud.get(deleted.header("location")).await.error(), (400, "AllocationFailed"));
    assert_eq!(cloud.get(&set).await.ok()["properties"]["provisioningState"], "Failed");
}

#[tokio::test]
async fn lists_come_in_pages_with_group_names_in_capitals() {
    let cloud = Fixture::with_group().await;
    for number in 0..101 {
        cloud
            .arm("PUT", &in_group(&format!("Compute/virtualMachineScaleSets/s{number}")), scale_set(json!({})))
            .await
            .ok();
    }
    let first = cloud.get("/subscriptions/s1/providers/Microsoft.Compute/virtualMachineScaleSets").await.ok();
    let last = cloud.get(tree::text(&first, "nextLink")).await.ok();
    assert_eq!([&first, &last].map(|page| tree::items(page, "value").len()), [100, 1]);
    assert_eq!(last["nextLink"], Value::Null);
    assert_eq!(last["value"][0]["id"], in_group("Compute/virtualMachineScaleSets/s99").replace("/rg/", "/RG/"));

    let contents = cloud.get(&format!("{GROUP}/resources?$top=1")).await.ok();
    assert_eq!((&contents["value"][0]["name"], &contents["value"][0]["properties"]), (&json!("s0"), &Value::Null));
    let filter = format!("'virtualMachineScaleSet/id' eq '{}'", in_group("Compute/virtualMachineScaleSets/s0"));
    let machines = cloud.get(&format!("{}?$filter={filter}", in_group("Compute/virtualMachines"))).await.ok();
    assert_eq!(tree::items(&machines, "value").len(), 3);
}

#[tokio::test]
async fn a_network_keeps_omitted_subnets_drops_unlisted_ones_and_guards_those_in_use() {
    let (cloud, vnet) = (Fixture::with_group().await, in_group("Network/virtualNetworks/net"));
    let [a, b] = ["a", "b"].map(|name| format!("{vnet}/subnets/{name}"));
    assert_eq!(cloud.arm("PUT", &a, subnet("10.0.1.0/24")).await.error(), (404, "ParentResourceNotFound"));
    cloud.arm("PUT", &vnet, network()).await.ok();
    cloud.arm("PUT", &a, subnet("10.0.1.0/24")).await.ok();
    assert_eq!(cloud.arm("PUT", &b, subnet("10.0.0.0/20")).await.error(), (400, "NetcfgSubnetRangesOverlap"));
    assert_eq!(cloud.arm("PUT", &b, subnet("10.1.0.0/24")).await.error(), (400, "NetcfgSubnetRangeOutsideVnet"));
    assert_eq!(cloud.arm("PUT", &vnet, network()).await.ok()["properties"]["subnets"][0]["id"], a);

    let set = in_group("Compute/virtualMachineScaleSets/web");
    cloud
        .arm(
            "PUT",
            &set,
            scale_set(json!({ "anywhere": { "id": a.to_uppercase().replace("/SUBSCRIPTIONS", "/subscriptions") } })),
        )
        .await
        .ok();
    let mut emptied = network();
    tree::set(&mut emptied, "properties.subnets", json!([]));
    for (method, target) in [("PUT", &vnet), ("DELETE", &vnet), ("DELETE", &a)] {
        assert_eq!(cloud.arm(method, target, emptied.clone()).await.error(), (400, "InUseSubnetCannotBeDeleted"));
    }
    cloud.arm("DELETE", &set, Value::Null).await.ok();
    cloud.arm("PUT", &vnet, emptied).await.ok();
    assert_eq!(cloud.get(&a).await.status, 404);

    cloud.slow_down().await;
    cloud.arm("PUT", &a, subnet("10.0.1.0/24")).await.ok();
    assert_eq!(cloud.arm("PUT", &b, subnet("10.0.2.0/24")).await.error(), (409, "AnotherOperationInProgress"));
}

#[tokio::test]
async fn a_security_rule_lives_in_its_group_and_needs_a_priority_of_its_own() {
    let (cloud, group) = (Fixture::with_group().await, in_group("Network/networkSecurityGroups/nsg"));
    let [a, b] = ["a", "b"].map(|name| format!("{group}/securityRules/{name}"));
    let rule = json!({ "properties": { "priority": 100, "direction": "Inbound" } });
    cloud.arm("PUT", &group, located(json!({}))).await.ok();
    assert_eq!(cloud.arm("PUT", &a, rule.clone()).await.status, 201);
    assert_eq!(cloud.arm("PUT", &b, rule).await.error(), (400, "SecurityRuleConflict"));
    assert_eq!(cloud.stored("networkSecurityGroups").await[0]["properties"]["securityRules"][0]["id"], a);
    cloud.arm("DELETE", &a, Value::Null).await.ok();
    assert_eq!(cloud.get(&group).await.ok()["properties"]["securityRules"], json!([]));
}

#[tokio::test]
async fn a_load_balancer_keeps_the_pools_that_its_rules_use_and_drops_omitted_ones() {
    let (cloud, balancer) = (Fixture::with_group().await, in_group("Network/loadBalancers/lb"));
    let pool = format!("{balancer}/backendAddressPools/web");
    let rules = json!([{ "name": "http", "properties": { "backendAddressPool": { "id": pool } } }]);
    let body = located(json!({ "backendAddressPools": [{ "name": "web" }], "loadBalancingRules": rules }));
    cloud.arm("PUT", &balancer, body).await.ok();
    assert_eq!(cloud.arm("DELETE", &pool, Value::Null).await.error(), (400, "LoadBalancerBackendAddressPoolInUse"));
    let dangling = located(json!({ "loadBalancingRules": rules }));
    assert_eq!(cloud.arm("PUT", &balancer, dangling).await.error(), (400, "InvalidResourceReference"));
    assert_eq!(cloud.arm("PUT", &format!("{balancer}/probes/p"), json!({})).await.status, 405);
    cloud.arm("PUT", &balancer, located(json!({}))).await.ok();
    assert_eq!(cloud.get(&pool).await.status, 404);
}

#[tokio::test]
async fn a_fabric_cluster_is_ready_with_a_primary_node_type_that_it_will_not_give_up() {
    let (cloud, cluster) = (Fixture::with_group().await, in_group("ServiceFabric/managedClusters/fabric"));
    let mut body = located(json!({ "dnsName": "fabric", "adminUserName": "" }));
    body["sku"] = json!({ "name": "Basic" });
    let accepted = cloud.arm("PUT", &cluster, body).await;
    let made = cloud.get(accepted.header("location")).await.ok();
    assert_eq!((accepted.status, &made["properties"]["clusterState"]), (202, &json!("WaitingForNodes")));

    let (front, nodes) = (format!("{cluster}/nodeTypes/front"), json!({ "isPrimary": true, "vmInstanceCount": 3 }));
    cloud.arm("PUT", &front, located(nodes.clone())).await.ok();
    assert_eq!(cloud.get(&cluster).await.ok()["properties"]["clusterState"], "Ready");
    assert_eq!(cloud.arm("PUT", &format!("{front}2"), located(nodes)).await.error(), (400, "InvalidParameter"));
    assert_eq!(cloud.arm("DELETE", &front, Value::Null).await.error(), (400, "InvalidOperation"));
    let managed = format!("/SFC_{}/", tree::text(&made, "properties.clusterId"));
    let machines = in_group("Compute/virtualMachineScaleSets/front/virtualMachines").replace("/rg/", &managed);
    assert_eq!(tree::items(&cloud.get(&machines).await.ok(), "value").len(), 3);
}

#[tokio::test]
async fn deleting_a_group_takes_everything_in_it_and_blocks_writes_meanwhile() {
    let (cloud, other) = (Fixture::with_group().await, in_group("Anything/widgets/w"));
    cloud.arm("PUT", &other, located(json!({ "size": 1 }))).await.ok();
    let deleted = cloud.arm("DELETE", GROUP, Value::Null).await;
    assert_eq!(cloud.get(deleted.header("location")).await.status, 200);
    assert_eq!(cloud.stored("").await, Vec::<Value>::new());
    assert_eq!(cloud.arm("DELETE", &other, Value::Null).await.error(), (404, "ResourceGroupNotFound"));

    cloud.arm("PUT", GROUP, located(json!({}))).await.ok();
    cloud.slow_down().await;
    let deleted = cloud.arm("DELETE", GROUP, Value::Null).await;
    assert_eq!(cloud.get(deleted.header("location")).await.status, 202);
    assert_eq!(cloud.arm("PUT", &other, located(json!({}))).await.error(), (409, "ResourceGroupBeingDeleted"));
}

#[tokio::test]
async fn throttling_reports_what_is_left_and_refuses_the_thirteenth_write_to_a_scale_set() {
    let (cloud, set) = (Fixture::with_group().await, in_group("Compute/virtualMachineScaleSets/web"));
    let put = || cloud.arm("PUT", &set, scale_set(json!({})));
    assert!(!put().await.headers.keys().any(|name| name.as_str().contains("ratelimit")));
    cloud.set(json!({ "throttle": true })).await;
    assert_eq!(put().await.header("x-ms-ratelimit-remaining-subscription-writes"), "199");
    for _ in 1..12 {
        put().await.ok();
    }
    let refused = put().await;
    assert_eq!(refused.error(), (429, "OperationNotAllowed"));
    assert!(refused.header("x-ms-ratelimit-remaining-resource").ends_with("WriteVMScaleSetResource;0"));
    assert!((1..=15).contains(&refused.header("retry-after").parse().unwrap()));
}
