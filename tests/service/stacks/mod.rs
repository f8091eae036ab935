//! Stacks from first write to destroy, on Azure's types.

mod accepting;
mod busy;
mod consent;
mod drift;
mod failures;
mod history;
mod importing;
mod query_plans;
mod sequences;
mod single;

use serde_json::{Value, json};

use crate::support::{App, SUBSCRIPTION};

pub const GROUP: &str = "azure:core:ResourceGroup";
pub const SCALE_SET: &str = "azure:compute:OrchestratedVirtualMachineScaleSet";
pub const PASSWORD: &str = "Made-up-Passw0rd";

/// `document` with a JSON merge patch applied.
pub fn edited(mut document: Value, patch: Value) -> Value {
    json_patch::merge(&mut document, &patch);
    document
}

/// `document` with one resource patched, or with null, removed.
pub fn with(document: &Value, name: &str, patch: Value) -> Value {
    edited(document.clone(), json!({"resources": {name: patch}}))
}

/// `document` with some of one resource's properties patched.
pub fn setting(document: &Value, name: &str, properties: Value) -> Value {
    with(document, name, json!({"properties": properties}))
}

/// A scale set with no machines, in the resource `group`.
pub fn empty_set(name: &str) -> Value {
    json!({"type": SCALE_SET, "properties": {
        "name": name, "resourceGroupName": "${group.name}", "location": "${group.location}", "platformFaultDomainCount": 1,
    }})
}

/// `group`, and an empty `set` in it.
pub fn fleet() -> Value {
    json!({"resources": {
        "group": {"type": GROUP, "properties": {"name": "web-rg", "location": "West Europe"}},
        "set": empty_set("web"),
    }})
}

/// As [`fleet`], with two machines on `subnet`, in `network`.
pub fn machines() -> Value {
    let linux = json!({"adminUsername": "opsuser", "adminPassword": PASSWORD, "disablePasswordAuthentication": false});
    let address = json!({"name": "ip", "primary": true, "subnetId": "${subnet.id}"});
    let resources = json!({
        "network": {"type": "azure:network:VirtualNetwork", "properties": {
            "name": "net", "resourceGroupName": "${group.name}", "location": "${group.location}", "addressSpaces": ["10.0.0.0/16"],
        }},
        "subnet": {"type": "azure:network:Subnet", "properties": {
            "name": "workers", "resourceGroupName": "${group.name}", "virtualNetworkName": "${network.name}",
            "addressPrefixes": ["10.0.1.0/24"],
        }},
        "set": {"properties": {
            "skuName": "Standard_D2s_v5",
            "instances": 2,
            "osProfile": {"linuxConfiguration": linux},
            "osDisk": {"caching": "ReadWrite", "storageAccountType": "Premium_LRS"},
            "sourceImageReference": {"publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": "server", "version": "latest"},
            "networkInterfaces": [{"name": "nic", "primary": true, "ipConfigurations": [address]}],
        }},
    });
    edited(fleet(), json!({"resources": resources}))
}

pub fn group_id() -> String {
    format!("{SUBSCRIPTION}/resourceGroups/web-rg")
}

pub fn set_id(name: &str) -> String {
    format!("{}/providers/Microsoft.Compute/virtualMachineScaleSets/{name}", group_id())
}

/// Each item as its values for `fields`, joined by spaces, sorted.
pub fn summary(items: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |item: &Value| {
        fields.iter().filter_map(|field| item.pointer(&format!("/{field}"))).map(text).collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<_> = items.as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

pub fn outcomes(operation: &Value) -> Vec<String> {
    summary(&operation["steps"], &["resource", "state", "error/code"])
}

impl App {
    pub async fn changes(&self, document: &Value) -> Vec<String> {
        summary(&self.plan("main", document).await["changes"], &["resource", "action"])
    }

    pub async fn status(&self, name: &str) -> Value {
        self.get(&format!("stacks/main/resources/{name}")).await.expect(200)["status"].take()
    }

    pub async fn finish(&self, operation: &Value, state: &str) -> Value {
        self.get(&format!("operations/{}?wait=60", operation["id"].as_str().unwrap())).await.ended(state)
    }

    /// The last part of each ID that the cloud holds, sorted.
    pub async fn cloud_names(&self) -> Vec<String> {
        let ids = summary(&self.cloud.resources().await.into(), &["id"]);
        let mut names: Vec<_> = ids.iter().map(|id| id.rsplit('/').next().unwrap().to_lowercase()).collect();
        names.sort();
        names
    }

    /// Each write that the cloud took, as its method and the last part of its path, in order.
    pub async fn write_log(&self) -> Vec<String> {
        let taken = self
            .cloud
            .writes()
            .await
            .into_iter()
            .filter(|write| write["status"].as_u64().is_some_and(|status| status < 300));
        taken
            .map(|write| {
                format!(
                    "{} {}",
                    write["method"].as_str().unwrap(),
                    write["path"].as_str().unwrap().rsplit('/').next().unwrap()
                )
            })
            .collect()
    }

    /// The document plans nothing, and applying it writes nothing.
    pub async fn assert_at_rest(&self, document: &Value) {
        assert_eq!(self.changes(document).await, [""; 0]);
        self.cloud.forget_requests().await;
        self.apply("main", document).await;
        assert_eq!(self.cloud.writes().await, [Value::Null; 0]);
    }

    /// Makes the cloud's operations long enough to do something meanwhile.
    pub async fn slow_cloud(&self) {
        self.cloud.settings(json!({"operationSeconds": 1.5})).await;
    }

    pub async fn quick_cloud(&self) {
        self.cloud.settings(json!({"operationSeconds": 0.01})).await;
    }
}
