//! The links between subnets, security groups, NAT gateways and addresses. Each is a reference in one side's body.

use super::VERSION;
use crate::clouds::azure::id;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::part::Part;
use crate::clouds::azure::properties::id_of_a;
use crate::model::schema::{Property, text};
use crate::model::{Json, Live, Target};

fn subnet() -> Property {
    id_of_a("subnetId", "virtualNetworks/subnets").doc("The subnet.")
}

fn nat_gateway() -> Property {
    id_of_a("natGatewayId", "natGateways").doc("The NAT gateway.")
}

fn association(token: &'static str, path: &'static str, holder: Property, referenced: Property) -> ArmType {
    let import_id = text("id").output().unwired().doc("The ID by which it is imported, as in Terraform.");
    let referenced = referenced.required().replaces().wire("id");
    ArmType::new(token, path, VERSION).under(holder).with([referenced, import_id]).hooks(&Association)
}

struct Association;

impl Hooks for Association {
    /// Configurations use an association's `id` as its subnet's, to wait for it.
    fn read(&self, _target: &Target, live: &mut Live) {
        let holder = id::parent(&live.id);
        let address = live.properties.get("publicIpAddressId").and_then(Json::as_str);
        let import_id = address.map_or_else(|| holder.to_owned(), |address| format!("{holder}|{address}"));
        live.properties.insert("id".to_owned(), import_id.into());
    }
}

pub fn subnet_security_group() -> ArmType {
    let path = "Microsoft.Network/virtualNetworks/{}/subnets/{}/associations/networkSecurityGroup";
    let group = id_of_a("networkSecurityGroupId", "networkSecurityGroups").doc("The security group.");
    association("azure:network:SubnetNetworkSecurityGroupAssociation", path, subnet(), group)
        .terraform(&["azurerm_subnet_network_security_group_association"])
        .doc("Puts a subnet behind a network security group. It is imported by the subnet's ID.")
        .part(Part::Reference("properties.networkSecurityGroup"))
}

pub fn subnet_nat_gateway() -> ArmType {
    let path = "Microsoft.Network/virtualNetworks/{}/subnets/{}/associations/natGateway";
    association("azure:network:SubnetNatGatewayAssociation", path, subnet(), nat_gateway())
        .terraform(&["azurerm_subnet_nat_gateway_association"])
        .doc("Sends a subnet's outbound traffic through a NAT gateway. It is imported by the subnet's ID.")
        .part(Part::Reference("properties.natGateway"))
}

pub fn nat_gateway_public_ip() -> ArmType {
    let path = "Microsoft.Network/natGateways/{}/associations/{address}";
    let address = id_of_a("publicIpAddressId", "publicIPAddresses").doc("The public IP address.");
    association("azure:network:NatGatewayPublicIpAssociation", path, nat_gateway(), address)
        .terraform(&["azurerm_nat_gateway_public_ip_association"])
        .doc("Gives a NAT gateway a public address. It is imported as `{natGatewayId}|{publicIpAddressId}`.")
        .part(Part::ReferenceIn { list: "properties.publicIpAddresses", property: "publicIpAddressId" })
}
