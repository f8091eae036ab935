//! Values and Azure documents that tests of several areas start from.

use serde_json::{Value, json};

use super::SUBSCRIPTION;
use super::edits::merged;

pub const GROUP: &str = "azure:core:ResourceGroup";
pub const SCALE_SET: &str = "azure:compute:OrchestratedVirtualMachineScaleSet";
pub const PASSWORD: &str = "Made-up-Passw0rd";
pub const GUID: &str = "11111111-1111-4111-8111-111111111111";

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

/// The properties that give a scale set two Linux machines.
pub fn two_machines(subnet_id: &str) -> Value {
    let linux = json!({"adminUsername": "ops", "adminPassword": PASSWORD, "disablePasswordAuthentication": false});
    let address = json!({"name": "ip", "primary": true, "subnetId": subnet_id});
    json!({
        "skuName": "Standard_D2s_v5",
        "instances": 2,
        "osProfile": {"linuxConfiguration": linux},
        "osDisk": {"caching": "ReadWrite", "storageAccountType": "Premium_LRS"},
        "sourceImageReference": {"publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": "server", "version": "latest"},
        "networkInterfaces": [{"name": "nic", "primary": true, "ipConfigurations": [address]}],
    })
}

/// As [`fleet`], with two machines on `subnet`, in `network`.
pub fn machines() -> Value {
    let resources = json!({
        "network": {"type": "azure:network:VirtualNetwork", "properties": {
            "name": "net", "resourceGroupName": "${group.name}", "location": "${group.location}", "addressSpaces": ["10.0.0.0/16"],
        }},
        "subnet": {"type": "azure:network:Subnet", "properties": {
            "name": "workers", "resourceGroupName": "${group.name}", "virtualNetworkName": "${network.name}",
            "addressPrefixes": ["10.0.1.0/24"],
        }},
        "set": {"properties": two_machines("${subnet.id}")},
    });
    merged(fleet(), json!({"resources": resources}))
}

pub fn group_id() -> String {
    format!("{SUBSCRIPTION}/resourceGroups/web-rg")
}

pub fn set_id(name: &str) -> String {
    format!("{}/providers/Microsoft.Compute/virtualMachineScaleSets/{name}", group_id())
}
