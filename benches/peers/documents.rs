//! The resources that every contender is given.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

const GROUP: &str = "bench-rg";
pub const SUBSCRIPTION: &str = "00000000-0000-4000-8000-000000000001";
const SSH_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKr3N0pPz7lV0mYx1X1cQ0m7m3p1cJx6uJ0o8cT2yF5b bench@example.test";

pub fn group() -> Value {
    json!({"type": "azure:core:ResourceGroup", "properties": {"name": GROUP, "location": "westeurope"}})
}

/// About 1.5 KB.
pub fn properties(name: &str) -> Value {
    let network = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/shared-rg/providers/Microsoft.Network");
    json!({
        "name": name,
        "resourceGroupName": GROUP,
        "location": "westeurope",
        "platformFaultDomainCount": 1,
        "zones": ["1", "2", "3"],
        "skuName": "Standard_D2s_v5",
        "instances": 2,
        "tags": {"team": "platform", "environment": "production", "service": "checkout", "cost-centre": "4711"},
        "osProfile": {"linuxConfiguration": {
            "adminUsername": "opsuser",
            "computerNamePrefix": "worker",
            "adminSshKeys": [{"username": "opsuser", "publicKey": SSH_KEY}],
        }},
        "sourceImageReference": {"publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": "server", "version": "latest"},
        "osDisk": {"caching": "ReadWrite", "storageAccountType": "Premium_LRS", "diskSizeGb": 64},
        "dataDisks": [{"caching": "ReadOnly", "storageAccountType": "StandardSSD_LRS", "diskSizeGb": 128, "lun": 0}],
        "terminationNotification": {"enabled": true, "timeout": "PT10M"},
        "networkInterfaces": [{
            "name": "nic",
            "primary": true,
            "networkSecurityGroupId": format!("{network}/networkSecurityGroups/workers"),
            "ipConfigurations": [{
                "name": "internal",
                "primary": true,
                "subnetId": format!("{network}/virtualNetworks/shared/subnets/workers"),
            }],
        }],
    })
}

pub fn scale_set(name: &str) -> Value {
    json!({"type": "azure:compute:OrchestratedVirtualMachineScaleSet", "properties": properties(name)})
}

/// Scale sets `PREFIX0`, `PREFIX1`, …. In a `chained` stack, each reads the one before it.
pub fn stack(prefix: &str, count: usize, chained: bool) -> Value {
    let resources = (0..count).map(|index| {
        let mut resource = scale_set(&format!("{prefix}{index}"));
        if chained && index > 0 {
            resource["properties"]["tags"]["after"] = format!("${{{prefix}{}.name}}", index - 1).into();
        }
        (format!("{prefix}{index}"), resource)
    });
    json!({"resources": resources.collect::<Map<_, _>>()})
}

/// The same stack in Terraform's language.
pub fn as_terraform(stack: &Value) -> String {
    const TYPE: &str = "azurerm_orchestrated_virtual_machine_scale_set";
    let resources = stack["resources"].as_object().into_iter().flatten();
    let blocks = resources
        .map(|(name, resource)| format!("resource \"{TYPE}\" \"{name}\" {{\n{}}}\n", body(&resource["properties"])));
    blocks.collect::<String>().replace("${", &format!("${{{TYPE}."))
}

fn body(properties: &Value) -> String {
    let member = |(name, value): (&String, &Value)| match (name.to_snake_case(), value) {
        (name, Value::Object(_)) if name != "tags" => format!("{name} {{\n{}}}\n", body(value)),
        (name, Value::Array(items)) if items[0].is_object() => {
            items.iter().map(|item| format!("{} {{\n{}}}\n", name.trim_end_matches('s'), body(item))).collect()
        }
        (name, _) => format!("{name} = {value}\n"),
    };
    properties.as_object().into_iter().flatten().map(member).collect()
}

/// The same value in YAML's block style.
pub fn as_yaml(value: &Value, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    match value {
        Value::Object(members) => {
            members.iter().map(|(key, member)| format!("\n{indent}{key}:{}", as_yaml(member, depth + 1))).collect()
        }
        Value::Array(items) => items.iter().map(|item| format!("\n{indent}-{}", as_yaml(item, depth + 1))).collect(),
        scalar => format!(" {scalar}"),
    }
}
