use serde_json::{Value, json};

use super::table;
use crate::clouds::fixtures::{SSH_KEY, azure_id, gke, subnet_id};
use crate::support::fixtures::GUID;

const OTHER_GUID: &str = "22222222-2222-4222-8222-222222222222";
const NEWER: &str = "1.30.5-gke.100";

/// The sandbox's names hold the project's number.
fn by_name(resources: &[Value], id: &str) -> Value {
    let tail = &id[id.find("/locations/").unwrap()..];
    resources.iter().find(|resource| resource["id"].as_str().unwrap().ends_with(tail)).unwrap()["body"].clone()
}

fn identity() -> Value {
    json!({"name": "other", "project": "other-project", "location": "us-east4"})
}

fn proxy() -> Value {
    json!({"resourceGroupId": azure_id(""), "secretId": "https://vault.example.test/secrets/proxy/1"})
}

/// A row whose property has the same path in the cloud.
fn same(path: &str, value: Value) -> (&str, Value, &str) {
    (path, value, path)
}

#[tokio::test]
async fn client() {
    table("gcp:container:AzureClient", gke(), "client", &[])
        .seen_by(by_name)
        // This one is Fleetplane's own until the delete.
        .updates(json!({"deletionPolicy": "PREVENT"}), json!({}))
        .fixes(identity())
        .fixes(json!({"tenantId": OTHER_GUID, "applicationId": OTHER_GUID}))
        .run()
        .await;
}

#[tokio::test]
async fn cluster() {
    let mut fixture = gke();
    fixture["resources"]["spare"] = fixture["resources"]["client"].clone();
    fixture["resources"]["spare"]["properties"]["name"] = json!("spare");
    let spare = "projects/123456789012/locations/us-west1/azureClients/spare";
    let federation = json!({"tenantId": GUID, "applicationId": GUID});

    table("gcp:container:AzureCluster", fixture, "cluster", &["client", "spare"])
        .seen_by(by_name)
        .copies([
            same("description", json!("Batch work")),
            same("annotations.purpose", json!("batch")),
            same("authorization.adminUsers[0].username", json!("other@example.test")),
            same("authorization.adminGroups", json!([{"group": "admins@example.test"}])),
            same("controlPlane.sshConfig.authorizedKey", json!(SSH_KEY.replace("first", "second"))),
            same("controlPlane.proxyConfig", proxy()),
            ("client", json!(spare), "azureClient"),
        ])
        .keeps([
            same("controlPlane.version", json!(NEWER)),
            same("controlPlane.vmSize", json!("Standard_DS3_v2")),
            same("controlPlane.rootVolume.sizeGib", json!(64)),
            same("loggingConfig.componentConfig.enableComponents", json!(["SYSTEM_COMPONENTS", "WORKLOADS"])),
        ])
        .updates_for_good(
            json!({"client": null, "azureServicesAuthentication": federation}),
            json!({"azureServicesAuthentication": federation, "azureClient": null}),
        )
        .copies([
            same("azureServicesAuthentication.tenantId", json!(OTHER_GUID)),
            same("azureServicesAuthentication.applicationId", json!(OTHER_GUID)),
        ])
        .updates(json!({"deletionPolicy": "PREVENT"}), json!({}))
        .fixes(identity())
        .fixes(json!({
            "azureRegion": "eastus2",
            "resourceGroupId": azure_id("2"),
            "fleet.project": "210987654321",
            "controlPlane.subnetId": subnet_id("other"),
            "controlPlane.mainVolume.sizeGib": 16,
            "controlPlane.databaseEncryption.keyId": azure_id("/providers/Microsoft.KeyVault/vaults/v/keys/k"),
            "controlPlane.replicaPlacements": [{"azureAvailabilityZone": "2", "subnetId": subnet_id("other")}],
            "controlPlane.tags.team": "shop",
            "networking.virtualNetworkId": azure_id("/providers/Microsoft.Network/virtualNetworks/other"),
            "networking.podAddressCidrBlocks": ["10.100.0.0/16"],
            "networking.serviceAddressCidrBlocks": ["10.101.0.0/24"],
        }))
        .run()
        .await;
}

#[tokio::test]
async fn node_pool() {
    let mut fixture = gke();
    fixture["resources"]["cluster"]["properties"]["controlPlane"]["version"] = json!(NEWER);
    table("gcp:container:AzureNodePool", fixture, "pool", &["client", "cluster"])
        .seen_by(by_name)
        .copies([
            same("annotations.purpose", json!("batch")),
            same("autoscaling.minNodeCount", json!(2)),
            same("autoscaling.maxNodeCount", json!(9)),
            same("config.sshConfig.authorizedKey", json!(SSH_KEY.replace("first", "second"))),
        ])
        .keeps([same("version", json!(NEWER)), same("management.autoRepair", json!(true))])
        .updates_for_good(json!({"management.autoRepair": false}), json!({"management.autoRepair": null}))
        .updates(json!({"deletionPolicy": "PREVENT"}), json!({}))
        .fixes(identity())
        .fixes(json!({
            "cluster": "other", "subnetId": subnet_id("other"), "azureAvailabilityZone": "2",
            "maxPodsConstraint.maxPodsPerNode": 64,
            "config.vmSize": "Standard_DS3_v2", "config.imageType": "windows", "config.rootVolume.sizeGib": 64,
            "config.proxyConfig": proxy(), "config.labels.role": "worker", "config.tags.team": "shop",
        }))
        .run()
        .await;
}
