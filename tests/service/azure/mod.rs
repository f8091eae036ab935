//! The Azure types, against the sandbox.

mod calls;
mod generic;
mod imports;
mod network_properties;
mod other_properties;
mod parents;
mod scale_set;
mod scale_set_properties;

use serde_json::{Value, json};

use crate::support::SUBSCRIPTION;
use crate::support::edits::edited;
use crate::support::fixtures::{SCALE_SET, two_machines};

/// The ID of something in the group that [`group`] declares, such as `Network/virtualNetworks/net`.
fn id(path: &str) -> String {
    format!("{SUBSCRIPTION}/resourceGroups/rg/providers/Microsoft.{path}")
}

/// The ID of something that the sandbox does not hold, and so lets through.
fn elsewhere(path: &str) -> String {
    format!("{SUBSCRIPTION}/resourceGroups/shared/providers/Microsoft.{path}")
}

fn resource(kind: &str, properties: Value) -> Value {
    json!({"type": kind, "properties": properties})
}

fn group() -> Value {
    resource("azure:core:ResourceGroup", json!({"name": "rg", "location": "West Europe"}))
}

/// The properties of something in the resource `group`.
fn placed(name: &str, properties: Value) -> Value {
    let place = json!({"name": name, "resourceGroupName": "${group.name}", "location": "${group.location}"});
    edited(&place, &properties)
}

fn network() -> Value {
    resource("azure:network:VirtualNetwork", placed("net", json!({"addressSpaces": ["10.0.0.0/16"]})))
}

fn subnet(name: &str, range: &str) -> Value {
    let place = json!({"name": name, "resourceGroupName": "${group.name}", "virtualNetworkName": "${network.name}"});
    resource("azure:network:Subnet", edited(&place, &json!({"addressPrefixes": [range]})))
}

fn public_ip(name: &str) -> Value {
    resource("azure:network:PublicIp", placed(name, json!({"allocationMethod": "Static"})))
}

/// The properties of a scale set of two Linux machines, with an edit made.
fn machines(edit: Value) -> Value {
    let mut base = two_machines(&elsewhere("Network/virtualNetworks/net/subnets/a"));
    base["platformFaultDomainCount"] = json!(1);
    edited(&placed("web", base), &edit)
}

/// A group and that scale set, as a document.
fn fleet(edit: Value) -> Value {
    json!({"resources": {"group": group(), "set": resource(SCALE_SET, machines(edit))}})
}

/// Most of the network types, and every kind of part, as a document.
fn web_tier() -> Value {
    let child = |kind: &str, name: &str, properties: Value| {
        resource(kind, edited(&json!({"name": name, "loadbalancerId": "${balancer.id}"}), &properties))
    };
    let frontends = json!([{"name": "front", "publicIpAddressId": "${ingress.id}"}]);
    let listen = json!({"protocol": "Tcp", "frontendIpConfigurationName": "front"});
    let rule = json!({"frontendPort": 80, "backendPort": 8080, "backendAddressPoolIds": ["${pool.id}"], "probeId": "${probe.id}"});
    let own_rule = json!({"resourceGroupName": "${group.name}", "networkSecurityGroupName": "${firewall.name}"});
    json!({"resources": {
        "group": group(),
        "network": network(),
        "subnet": subnet("a", "10.0.1.0/24"),
        "ingress": public_ip("ingress"),
        "egress": public_ip("egress"),
        "firewall": resource("azure:network:NetworkSecurityGroup", placed("firewall", json!({}))),
        "allow": resource("azure:network:NetworkSecurityRule", security_rule(own_rule)),
        "gateway": resource("azure:network:NatGateway", placed("gateway", json!({}))),
        "balancer": resource("azure:lb:LoadBalancer", placed("balancer", json!({"frontendIpConfigurations": frontends}))),
        "pool": child("azure:lb:BackendAddressPool", "pool", json!({})),
        "probe": child("azure:lb:Probe", "probe", json!({"port": 8080})),
        "http": child("azure:lb:Rule", "http", edited(&listen, &rule)),
        "ssh": child("azure:lb:NatRule", "ssh", edited(&listen, &json!({"frontendPort": 2222, "backendPort": 22}))),
        "guarded": resource(
            "azure:network:SubnetNetworkSecurityGroupAssociation",
            json!({"subnetId": "${subnet.id}", "networkSecurityGroupId": "${firewall.id}"}),
        ),
        "routed": resource(
            "azure:network:SubnetNatGatewayAssociation",
            json!({"subnetId": "${subnet.id}", "natGatewayId": "${gateway.id}"}),
        ),
        "addressed": resource(
            "azure:network:NatGatewayPublicIpAssociation",
            json!({"natGatewayId": "${gateway.id}", "publicIpAddressId": "${egress.id}"}),
        ),
    }})
}

fn security_rule(edit: Value) -> Value {
    let rule = json!({
        "name": "allow", "priority": 100, "direction": "Inbound", "access": "Allow", "protocol": "Tcp",
        "sourcePortRange": "*", "destinationPortRange": "80", "sourceAddressPrefix": "*", "destinationAddressPrefix": "*",
    });
    edited(&rule, &edit)
}

/// The error of the one step that failed.
fn failure(operation: &Value) -> &Value {
    let failed: Vec<_> =
        operation["steps"].as_array().unwrap().iter().filter(|step| step["state"] == "failed").collect();
    assert_eq!(failed.len(), 1, "{operation}");
    &failed[0]["error"]
}
