use serde_json::{Value, json};

use super::table;
use crate::clouds::fixtures::{azure_id, fabric, node_type, subnet_id};
use crate::support::fixtures::GUID;
use crate::support::table::body_of;

/// The cluster's `properties`, with its tags under `tags` and each node type's `properties` under its name.
fn with_node_types(resources: &[Value], id: &str) -> Value {
    let mut cluster = body_of(resources, id);
    let mut seen = cluster["properties"].take();
    seen["tags"] = cluster["tags"].take();
    for name in ["a", "b"] {
        seen[name] = body_of(resources, &format!("{id}/nodeTypes/{name}"))["properties"].clone();
    }
    seen
}

#[tokio::test]
async fn cluster() {
    let vault = azure_id("/providers/Microsoft.KeyVault/vaults/shared");
    let url = "https://vault.example.test/secrets/tls/1";
    let thumbprint = "0123456789ABCDEF0123456789ABCDEF01234567";
    let (cluster_app, client_app) = (GUID.replace('1', "2"), GUID.replace('1', "3"));

    table("azure:servicefabric:ManagedCluster", fabric(&["a"]), "cluster", &["group"])
        .seen_by(with_node_types)
        .copies([
            ("tags.team", json!("shop"), "tags.team"),
            ("clientConnectionPort", json!(19001), "clientConnectionPort"),
            ("httpGatewayPort", json!(19081), "httpGatewayConnectionPort"),
            ("username", json!("other"), "adminUserName"),
            ("password", json!("Another-Passw0rd"), "adminPassword"),
            ("upgradeWave", json!("Wave2"), "clusterUpgradeCadence"),
            ("lbRules[0].frontendPort", json!(8443), "loadBalancingRules[0].frontendPort"),
            ("lbRules[0].backendPort", json!(9090), "loadBalancingRules[0].backendPort"),
            ("lbRules[0].protocol", json!("udp"), "loadBalancingRules[0].protocol"),
            ("nodeTypes[0].vmInstanceCount", json!(7), "a.vmInstanceCount"),
            ("nodeTypes[0].vmImagePublisher", json!("Other"), "a.vmImagePublisher"),
            ("nodeTypes[0].vmImageOffer", json!("Other"), "a.vmImageOffer"),
            ("nodeTypes[0].vmImageSku", json!("2025-Datacenter"), "a.vmImageSku"),
            ("nodeTypes[0].vmImageVersion", json!("1.2.3"), "a.vmImageVersion"),
            ("nodeTypes[0].dataDiskSizeGb", json!(256), "a.dataDiskSizeGB"),
            ("nodeTypes[0].dataDiskType", json!("Premium_LRS"), "a.dataDiskType"),
            ("nodeTypes[0].multiplePlacementGroupsEnabled", json!(true), "a.multiplePlacementGroups"),
            ("nodeTypes[0].capacities.Connections", json!("100"), "a.capacities.Connections"),
            ("nodeTypes[0].placementProperties.Role", json!("front"), "a.placementProperties.Role"),
        ])
        .keeps([("dnsName", json!("other"), "dnsName")])
        .updates(json!({"dnsServiceEnabled": true}), json!({"addonFeatures": ["DnsService"]}))
        .updates(json!({"backupServiceEnabled": true}), json!({"addonFeatures": ["BackupRestoreService"]}))
        .updates(
            json!({"lbRules[0].probeProtocol": "http", "lbRules[0].probeRequestPath": "/health"}),
            json!({"loadBalancingRules": [{"probeProtocol": "http", "probeRequestPath": "/health"}]}),
        )
        .updates(
            json!({
                "customFabricSettings": [
                    {"section": "S", "parameter": "A", "value": "1"}, {"section": "S", "parameter": "B", "value": "2"},
                ],
            }),
            json!({
                "fabricSettings": [
                    {"name": "S", "parameters": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]},
                ],
            }),
        )
        .updates(
            json!({
                "authentication.activeDirectory": {
                    "tenantId": GUID, "clusterApplicationId": cluster_app, "clientApplicationId": client_app,
                },
            }),
            json!({
                "azureActiveDirectory": {
                    "tenantId": GUID, "clusterApplication": cluster_app, "clientApplication": client_app,
                },
            }),
        )
        .updates_for_good(
            json!({"authentication.certificates": [{"type": "AdminClient", "thumbprint": thumbprint}]}),
            json!({"clients": [{"isAdmin": true, "thumbprint": thumbprint}]}),
        )
        .updates(json!({"authentication.certificates[0].type": "ReadOnlyClient"}), json!({"clients[0].isAdmin": false}))
        .copies([("authentication.certificates[0].commonName", json!("example.test"), "clients[0].commonName")])
        .updates(
            json!({"nodeTypes[0].applicationPortRange": "21000-22000"}),
            json!({
                "a.applicationPorts": {"startPort": 21000, "endPort": 22000},
            }),
        )
        .updates(
            json!({"nodeTypes[0].ephemeralPortRange": "50000-60000"}),
            json!({
                "a.ephemeralPorts": {"startPort": 50000, "endPort": 60000},
            }),
        )
        .updates(
            json!({"nodeTypes[0].vmSecrets": [{"vaultId": vault, "certificates": [{"store": "My", "url": url}]}]}),
            json!({
                "a.vmSecrets": [
                    {"sourceVault": {"id": vault}, "vaultCertificates": [
                        {"certificateStore": "My", "certificateUrl": url},
                    ]},
                ],
            }),
        )
        .updates(json!({"nodeTypes[1]": node_type("b")}), json!({"b.isPrimary": false}))
        .refuses(json!({"nodeTypes[0].vmSize": "Standard_D4s_v3"}))
        .refuses(json!({"nodeTypes[0].primary": false}))
        .refuses(json!({"nodeTypes[0].stateless": true}))
        .fixes(json!({
            "name": "other", "resourceGroupName": "other", "location": "East US", "sku": "Basic",
            "subnetId": subnet_id("fabric"),
        }))
        .run()
        .await;
}
