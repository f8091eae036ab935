//! Documents to start from.

use serde_json::{Value, json};

use crate::support::SUBSCRIPTION;
use crate::support::fixtures::{GUID, PASSWORD};

pub const SSH_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB first";

fn stack<const N: usize>(resources: [(&str, &str, Value); N]) -> Value {
    let resources = resources.map(|(name, kind, properties)| (name, json!({"type": kind, "properties": properties})));
    json!({"resources": Value::from_iter(resources)})
}

pub fn azure_id(rest: &str) -> String {
    format!("{SUBSCRIPTION}/resourceGroups/shared{rest}")
}

pub fn subnet_id(name: &str) -> String {
    azure_id(&format!("/providers/Microsoft.Network/virtualNetworks/shared/subnets/{name}"))
}

pub fn vswitch(range: &str) -> Value {
    json!({"vpcId": "${vpc.id}", "zoneId": "cn-shanghai-b", "cidrBlock": range})
}

pub fn choice(size: &str, price: &str) -> Value {
    json!({"instanceType": size, "vswitchId": "${vswitch.id}", "weightedCapacity": "1", "maxPrice": price})
}

/// One of each Alibaba type.
pub fn alibaba() -> Value {
    let rule = json!({
        "securityGroupId": "${firewall.id}", "type": "ingress", "ipProtocol": "tcp", "portRange": "22/22",
        "cidrIp": "10.0.0.0/8",
    });
    let template =
        json!({"launchTemplateName": "worker", "imageId": "${images.ids[0]}", "securityGroupId": "${firewall.id}"});
    let group = json!({
        "launchTemplateId": "${template.id}",
        "totalTargetCapacity": "4",
        "terminateInstances": true,
        "launchTemplateConfigs": [choice("ecs.n1.small", "2.0")],
    });
    let mut document = stack([
        ("vpc", "alicloud:vpc:Network", json!({"vpcName": "fleet", "cidrBlock": "172.16.0.0/16"})),
        ("vswitch", "alicloud:vpc:Switch", vswitch("172.16.0.0/24")),
        ("firewall", "alicloud:ecs:SecurityGroup", json!({"vpcId": "${vpc.id}"})),
        ("rule", "alicloud:ecs:SecurityGroupRule", rule),
        ("template", "alicloud:ecs:EcsLaunchTemplate", template),
        ("group", "alicloud:ecs:AutoProvisioningGroup", group),
    ]);
    document["variables"] =
        json!({"images": {"fn::invoke": {"function": "alicloud:ecs:getImages", "arguments": {"owners": "system"}}}});
    document
}

/// One of each GKE type.
pub fn gke() -> Value {
    let ssh = json!({"authorizedKey": SSH_KEY});
    let cluster = json!({
        "name": "main",
        "location": "us-west1",
        "azureRegion": "westus2",
        "resourceGroupId": azure_id(""),
        "client": "${client.id}",
        "authorization": {"adminUsers": [{"username": "ops@example.test"}]},
        "fleet": {"project": "123456789012"},
        "controlPlane": {"version": "1.29.8-gke.200", "subnetId": subnet_id("control"), "sshConfig": ssh},
        "networking": {
            "virtualNetworkId": azure_id("/providers/Microsoft.Network/virtualNetworks/shared"),
            "podAddressCidrBlocks": ["10.200.0.0/16"],
            "serviceAddressCidrBlocks": ["10.201.0.0/24"],
        },
    });
    let pool = json!({
        "name": "workers",
        "location": "us-west1",
        "cluster": "${cluster.name}",
        "version": "1.29.8-gke.200",
        "subnetId": subnet_id("nodes"),
        "autoscaling": {"minNodeCount": 1, "maxNodeCount": 3},
        "maxPodsConstraint": {"maxPodsPerNode": 110},
        "config": {"sshConfig": ssh},
    });
    stack([
        (
            "client",
            "gcp:container:AzureClient",
            json!({"name": "keys", "location": "us-west1", "tenantId": GUID, "applicationId": GUID}),
        ),
        ("cluster", "gcp:container:AzureCluster", cluster),
        ("pool", "gcp:container:AzureNodePool", pool),
    ])
}

pub fn cluster_id() -> String {
    format!("{SUBSCRIPTION}/resourceGroups/fabric/providers/Microsoft.ServiceFabric/managedClusters/main")
}

/// The one named `a` is the primary.
pub fn node_type(name: &str) -> Value {
    json!({
        "name": name,
        "primary": name == "a",
        "vmSize": "Standard_D2s_v3",
        "vmInstanceCount": 5,
        "vmImagePublisher": "MicrosoftWindowsServer",
        "vmImageOffer": "WindowsServer",
        "vmImageSku": "2022-Datacenter",
        "vmImageVersion": "latest",
        "dataDiskSizeGb": 128,
        "applicationPortRange": "20000-30000",
        "ephemeralPortRange": "49152-65534",
    })
}

pub fn lb_rule(port: u16) -> Value {
    json!({"frontendPort": port, "backendPort": 8080, "protocol": "tcp", "probeProtocol": "tcp"})
}

/// A Service Fabric cluster with these node types.
pub fn fabric(node_types: &[&str]) -> Value {
    let cluster = json!({
        "name": "main",
        "resourceGroupName": "${group.name}",
        "location": "${group.location}",
        "sku": "Standard",
        "clientConnectionPort": 19000,
        "httpGatewayPort": 19080,
        "username": "opsuser",
        "password": PASSWORD,
        "lbRules": [lb_rule(443)],
        "nodeTypes": Value::from_iter(node_types.iter().map(|name| node_type(name))),
    });
    stack([
        ("group", "azure:core:ResourceGroup", json!({"name": "fabric", "location": "West Europe"})),
        ("cluster", "azure:servicefabric:ManagedCluster", cluster),
    ])
}

/// A cluster with an application, a stateless service `web` and a stateful one `store`.
pub fn fabric_services() -> Value {
    let service = |name: &str, properties: Value| {
        json!({
            "applicationName": "${app.name}", "serviceName": name, "properties": properties,
        })
    };
    let web = json!({
        "serviceKind": "Stateless", "serviceTypeName": "Web", "instanceCount": 5,
        "partitionDescription": {"partitionScheme": "Named", "names": ["east", "west"]},
    });
    let store = json!({
        "serviceKind": "Stateful", "serviceTypeName": "Store", "hasPersistedState": true, "targetReplicaSetSize": 5,
        "minReplicaSetSize": 3,
        "partitionDescription": {
            "partitionScheme": "UniformInt64Range", "count": 4, "lowKey": i64::MIN + 1, "highKey": i64::MAX - 1,
        },
    });
    let version = |version| {
        json!({
            "applicationTypeName": "${appType.name}",
            "version": version,
            "appPackageUrl": "https://example.test/a.sfpkg",
        })
    };
    let mut document = fabric(&["a"]);
    for (name, kind, mut properties) in [
        ("appType", "ApplicationType", json!({"applicationTypeName": "Shop"})),
        ("first", "ApplicationTypeVersion", version("1.0")),
        ("second", "ApplicationTypeVersion", version("2.0")),
        ("app", "Application", json!({"applicationName": "shop", "version": "${first.id}"})),
        ("web", "Service", service("web", web)),
        ("store", "Service", service("store", store)),
    ] {
        properties["resourceGroupName"] = json!("${group.name}");
        properties["clusterName"] = json!("${cluster.name}");
        document["resources"][name] =
            json!({"type": format!("azure-native:servicefabric:ManagedCluster{kind}"), "properties": properties});
    }
    document
}
