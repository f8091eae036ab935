//! Every property of the network types.

use serde_json::{Value, json};

use super::{elsewhere, group, id, network, placed, public_ip, security_rule, subnet, web_tier};
use crate::support::edits::edited;
use crate::support::table::{Table, body_of};

fn other(path: &str) -> String {
    elsewhere(&format!("Network/{path}"))
}

/// The rows of a type that sits in a group and takes tags.
pub fn in_group(kind: &'static str, around: Value, properties: Value) -> Table {
    Table::new(kind, edited(&json!({"group": group()}), &around), placed("subject", properties))
        .replaces(json!({"name": "other"}))
        .replaces(json!({"resourceGroupName": "other"}))
        .replaces(json!({"location": "northeurope"}))
        .updates(json!({"tags": {"team": "a"}}), json!({"tags.team": "a"}))
}

fn subnet_rows() -> Value {
    let policy = other("serviceEndpointPolicies/a");
    json!([
        ["addressPrefixes", ["10.0.2.0/24"], "addressPrefix", "10.0.2.0/24"],
        ["addressPrefixes", ["10.0.1.0/24", "10.0.2.0/24"], "addressPrefixes"],
        ["defaultOutboundAccessEnabled", false, "defaultOutboundAccess"],
        ["privateEndpointNetworkPolicies", "Enabled", "privateEndpointNetworkPolicies"],
        ["privateLinkServiceNetworkPoliciesEnabled", false, "privateLinkServiceNetworkPolicies", "Disabled"],
        ["serviceEndpoints", ["Microsoft.Storage"], "serviceEndpoints", [{"service": "Microsoft.Storage"}]],
        ["serviceEndpointPolicyIds", [policy], "serviceEndpointPolicies", [{"id": policy}]],
    ])
}

/// A delegation, and what it is on the wire.
fn delegation() -> (Value, Value) {
    let service =
        json!({"name": "Microsoft.Web/serverFarms", "actions": ["Microsoft.Network/virtualNetworks/subnets/action"]});
    (
        json!({"name": "web", "serviceDelegation": service}),
        json!([{"name": "web", "properties": {"serviceName": service["name"]}}]),
    )
}

/// An address pool, and what it is on the wire.
fn pool() -> (Value, Value) {
    let id = other("networkManagers/a/ipamPools/a");
    (json!({"id": id, "numberOfIpAddresses": "256"}), json!([{"pool": {"id": id}, "numberOfIpAddresses": "256"}]))
}

#[tokio::test]
async fn every_property_of_a_virtual_network_updates_or_replaces() {
    fn view(resources: &[Value], id: &str) -> Value {
        edited(&body_of(resources, id), &json!({"subnet": body_of(resources, &format!("{id}/subnets/a"))}))
    }
    let (plan, firewall, routes) =
        (other("ddosProtectionPlans/a"), other("networkSecurityGroups/a"), other("routeTables/a"));
    let base = json!({"addressSpaces": ["10.0.0.0/16"], "dnsServers": [], "subnets": []});
    let table =
        in_group("azure:network:VirtualNetwork", json!({}), base).seen_by(view).replaces(json!({"edgeZone": "edge"}));
    let own = json!([
        ["addressSpaces", ["10.0.0.0/16", "10.1.0.0/16"], "addressSpace.addressPrefixes"],
        ["dnsServers", ["10.0.0.4"], "dhcpOptions.dnsServers"],
        ["bgpCommunity", "12076:20000", "bgpCommunities.virtualNetworkCommunity"],
        ["ddosProtectionPlan", {"id": plan, "enable": true}, "ddosProtectionPlan.id", plan],
        ["ddosProtectionPlan", {"id": plan, "enable": true}, "enableDdosProtection", true],
        ["encryption", {"enforcement": "DropUnencrypted"}, "encryption", {"enabled": true, "enforcement": "DropUnencrypted"}],
        ["flowTimeoutInMinutes", 10, "flowTimeoutInMinutes"],
        ["privateEndpointVnetPolicies", "Basic", "privateEndpointVNetPolicies"],
    ]);
    let inline = json!([
        ["securityGroup", firewall, "networkSecurityGroup.id"],
        ["routeTableId", routes, "routeTable.id"],
        ["delegation", delegation().0, "delegations", delegation().1],
    ]);
    let one_subnet = json!({"subnets": [{"name": "a", "addressPrefixes": ["10.0.1.0/24"]}]});
    let table = table
        .each("", "properties.", own)
        .updates(
            json!({"addressSpaces": null, "ipAddressPools": [pool().0]}),
            json!({"properties.addressSpace.ipamPoolPrefixAllocations": pool().1}),
        )
        .updates(one_subnet.clone(), json!({"subnet.properties.addressPrefix": "10.0.1.0/24"}))
        .then(one_subnet);
    let table = table.each("subnets[0].", "subnet.properties.", inline);
    table.each("subnets[0].", "subnet.properties.", subnet_rows()).run().await;
}

#[tokio::test]
async fn every_property_of_a_subnet_updates_or_replaces() {
    let around = json!({"group": group(), "network": network()});
    let table = Table::new("azure:network:Subnet", around, subnet("a", "10.0.1.0/24")["properties"].take());
    table
        .each("", "properties.", subnet_rows())
        .replaces(json!({"name": "b"}))
        .replaces(json!({"resourceGroupName": "other"}))
        .replaces(json!({"virtualNetworkName": "other"}))
        .updates(json!({"delegations": [delegation().0]}), json!({"properties.delegations": delegation().1}))
        .updates(
            json!({"sharingScope": "Tenant", "defaultOutboundAccessEnabled": false}),
            json!({"properties.sharingScope": "Tenant"}),
        )
        .updates(
            json!({"addressPrefixes": null, "ipAddressPool": pool().0}),
            json!({"properties.ipamPoolPrefixAllocations": pool().1}),
        )
        .run()
        .await;
}

#[tokio::test]
async fn every_property_of_a_public_address_updates_or_replaces() {
    let plan = other("ddosProtectionPlans/a");
    let rows = json!([
        ["idleTimeoutInMinutes", 10, "idleTimeoutInMinutes"],
        ["domainNameLabel", "shop", "dnsSettings.domainNameLabel"],
        ["reverseFqdn", "shop.example.test.", "dnsSettings.reverseFqdn"],
        ["ddosProtectionMode", "Enabled", "ddosSettings.protectionMode"],
    ]);
    in_group("azure:network:PublicIp", json!({}), json!({"allocationMethod": "Static"}))
        .each("", "properties.", rows)
        .replaces(json!({"sku": "Basic"}))
        .replaces(json!({"skuTier": "Global"}))
        .replaces(json!({"zones": ["1"]}))
        .replaces(json!({"edgeZone": "edge"}))
        .replaces(json!({"ipVersion": "IPv6"}))
        .replaces(json!({"ipTags": {"RoutingPreference": "Internet"}}))
        .replaces(json!({"publicIpPrefixId": other("publicIPPrefixes/a")}))
        .updates(
            json!({"ddosProtectionMode": "Enabled", "ddosProtectionPlanId": plan}),
            json!({"properties.ddosSettings.ddosProtectionPlan.id": plan}),
        )
        .updates_for_good(
            json!({"domainNameLabel": "shop", "domainNameLabelScope": "TenantReuse"}),
            json!({"properties.dnsSettings.domainNameLabelScope": "TenantReuse"}),
        )
        .replaces(json!({"domainNameLabelScope": "NoReuse"}))
        .then(json!({"sku": "Basic", "edgeZone": "edge", "ipTags": {"RoutingPreference": "Internet"}}))
        .updates(json!({"allocationMethod": "Dynamic"}), json!({"properties.publicIPAllocationMethod": "Dynamic"}))
        .run()
        .await;
}

#[tokio::test]
async fn every_property_of_a_nat_gateway_updates_or_replaces() {
    in_group("azure:network:NatGateway", json!({}), json!({}))
        .replaces(json!({"skuName": "StandardV2"}))
        .replaces(json!({"zones": ["1"]}))
        .updates(json!({"idleTimeoutInMinutes": 10}), json!({"properties.idleTimeoutInMinutes": 10}))
        .run()
        .await;
}

/// `groups` is how the rule names an application security group.
fn rule_rows(table: Table, prefix: &str, groups: fn(String) -> Value) -> Table {
    let plain = json!([
        ["priority", 200, "priority"],
        ["direction", "Outbound", "direction"],
        ["access", "Deny", "access"],
        ["protocol", "Udp", "protocol"],
        ["description", "For the shop", "description"],
    ]);
    ["source", "destination"].into_iter().fold(table.each(prefix, "properties.", plain), |table, side| {
        let role = other("applicationSecurityGroups/a");
        let instead = |table: Table, old: &str, new: &str, value: Value, wire: &str, seen: Value| {
            let edit = json!({format!("{prefix}{side}{old}"): null, format!("{prefix}{side}{new}"): value});
            table.updates(edit, json!({format!("properties.{side}{wire}"): seen}))
        };
        let (ports, ranges) = (json!(["22", "8000-8080"]), json!(["10.0.0.0/24", "10.1.0.0/24"]));
        let table = instead(table, "PortRange", "PortRanges", ports.clone(), "PortRanges", ports);
        let table = instead(table, "AddressPrefix", "AddressPrefixes", ranges.clone(), "AddressPrefixes", ranges);
        let (given, seen) = (groups(role.clone()), json!([{"id": role}]));
        let table =
            instead(table, "AddressPrefix", "ApplicationSecurityGroupIds", given, "ApplicationSecurityGroups", seen);
        let single = json!([["PortRange", "443", "PortRange"], ["AddressPrefix", "Internet", "AddressPrefix"]]);
        table.each(&format!("{prefix}{side}"), &format!("properties.{side}"), single)
    })
}

#[tokio::test]
async fn every_property_of_a_security_group_updates_or_replaces() {
    fn view(resources: &[Value], id: &str) -> Value {
        let body = body_of(resources, id);
        edited(&body["properties"]["securityRules"][0], &json!({"tags": body["tags"]}))
    }
    let table = in_group("azure:network:NetworkSecurityGroup", json!({}), json!({"securityRules": []}))
        .seen_by(view)
        .updates(json!({"securityRules": [security_rule(json!({}))]}), json!({"name": "allow"}))
        .then(json!({"securityRules": [security_rule(json!({}))]}));
    rule_rows(table, "securityRules[0].", |id| json!([id])).run().await;
}

/// One resource of the web tier, among the others.
fn in_web_tier(name: &str, kind: &'static str, without: &[&str]) -> Table {
    let mut around = web_tier()["resources"].take();
    let properties = around[name]["properties"].take();
    around.as_object_mut().unwrap().retain(|own, _| own != name && !without.contains(&own.as_str()));
    around["second"] = public_ip("second");
    let frontends = around["balancer"]["properties"]["frontendIpConfigurations"].as_array_mut().unwrap();
    frontends.push(json!({"name": "back", "publicIpAddressId": other("publicIPAddresses/a")}));
    Table::new(kind, around, properties).seen_by(in_parent)
}

/// A child as the sandbox holds it: by itself, or in a list of its parent's.
fn in_parent(resources: &[Value], id: &str) -> Value {
    let [name, list, parent] = id.rsplitn(3, '/').collect::<Vec<_>>()[..] else { panic!("{id} has no parent") };
    let listed = body_of(resources, parent)["properties"][list].as_array().cloned().unwrap_or_default();
    listed.into_iter().find(|item| item["name"] == name).unwrap_or_else(|| body_of(resources, id))
}

#[tokio::test]
async fn every_property_of_a_security_rule_updates_or_replaces() {
    rule_rows(in_web_tier("allow", "azure:network:NetworkSecurityRule", &[]), "", Value::from)
        .replaces(json!({"name": "other"}))
        .replaces(json!({"resourceGroupName": "other"}))
        .replaces(json!({"networkSecurityGroupName": "other"}))
        .run()
        .await;
}

#[tokio::test]
async fn every_property_of_an_association_replaces() {
    let subnet = json!({"subnetId": id("Network/virtualNetworks/net/subnets/b")});
    let gateway = json!({"natGatewayId": id("Network/natGateways/other")});
    let guarded = in_web_tier("guarded", "azure:network:SubnetNetworkSecurityGroupAssociation", &[]);
    guarded
        .replaces(subnet.clone())
        .replaces(json!({"networkSecurityGroupId": other("networkSecurityGroups/a")}))
        .run()
        .await;
    in_web_tier("routed", "azure:network:SubnetNatGatewayAssociation", &[])
        .replaces(subnet)
        .replaces(gateway.clone())
        .run()
        .await;
    let addressed = in_web_tier("addressed", "azure:network:NatGatewayPublicIpAssociation", &[]);
    addressed.replaces(gateway).replaces(json!({"publicIpAddressId": "${second.id}"})).run().await;
}

#[tokio::test]
async fn every_property_of_a_load_balancer_updates_or_replaces() {
    let (prefix, chained) = (other("publicIPPrefixes/a"), other("loadBalancers/a/frontendIPConfigurations/a"));
    let (first, second) = (other("publicIPAddresses/a"), other("publicIPAddresses/b"));
    let (home, next_door) = (other("virtualNetworks/a/subnets/a"), other("virtualNetworks/a/subnets/b"));
    let frontend = |edit: Value| json!({"frontendIpConfigurations": [edited(&json!({"name": "front"}), &edit)]});
    let seen = |properties: Value| json!({"properties.frontendIPConfigurations": [{"properties": properties}]});
    let private = |edit: Value| frontend(edited(&json!({"subnetId": home, "zones": ["1"]}), &edit));
    in_group("azure:lb:LoadBalancer", json!({}), frontend(json!({"publicIpAddressId": first})))
        .replaces(json!({"sku": "Gateway"}))
        .replaces(json!({"skuTier": "Global"}))
        .replaces(json!({"edgeZone": "edge"}))
        .updates(
            json!({"frontendIpConfigurations[0].name": "other"}),
            json!({"properties.frontendIPConfigurations": [{"name": "other"}]}),
        )
        .updates(frontend(json!({"publicIpAddressId": second})), seen(json!({"publicIPAddress": {"id": second}})))
        .updates(frontend(json!({"publicIpPrefixId": prefix})), seen(json!({"publicIPPrefix": {"id": prefix}})))
        .updates(
            json!({"frontendIpConfigurations[0].gatewayLoadBalancerFrontendIpConfigurationId": chained}),
            seen(json!({"gatewayLoadBalancer": {"id": chained}})),
        )
        .then(edited(&private(json!({})), &json!({"name": "private"})))
        .replaces(private(json!({"zones": ["2"]})))
        .updates(private(json!({"subnetId": next_door})), seen(json!({"subnet": {"id": next_door}})))
        .updates_for_good(
            private(json!({"privateIpAddress": "10.0.1.77"})),
            seen(json!({"privateIPAddress": "10.0.1.77", "privateIPAllocationMethod": "Static"})),
        )
        .updates_for_good(
            private(json!({"privateIpAddressAllocation": "Dynamic"})),
            seen(json!({"privateIPAllocationMethod": "Dynamic"})),
        )
        .updates_for_good(
            private(json!({"privateIpAddressVersion": "IPv6"})),
            seen(json!({"privateIPAddressVersion": "IPv6"})),
        )
        .run()
        .await;
}

fn balancer_child(name: &str, kind: &'static str, without: &[&str], rows: Value) -> Table {
    in_web_tier(name, kind, without)
        .each("", "properties.", rows)
        .replaces(json!({"name": "other"}))
        .replaces(json!({"loadbalancerId": id("Network/loadBalancers/other")}))
}

#[tokio::test]
async fn every_property_of_a_backend_pool_updates_or_replaces() {
    let network = id("Network/virtualNetworks/net");
    let tunnel = json!([{"identifier": 900, "port": 15_000, "protocol": "VXLAN", "type": "Internal"}]);
    let rows =
        json!([["virtualNetworkId", network, "virtualNetwork.id"], ["tunnelInterfaces", tunnel, "tunnelInterfaces"]]);
    balancer_child("pool", "azure:lb:BackendAddressPool", &["http"], rows)
        .replaces(json!({"synchronousMode": "Manual", "virtualNetworkId": network}))
        .run()
        .await;
}

#[tokio::test]
async fn every_property_of_a_probe_updates_or_replaces() {
    let rows = json!([
        ["port", 81, "port"],
        ["intervalInSeconds", 30, "intervalInSeconds"],
        ["numberOfProbes", 3, "numberOfProbes"],
        ["probeThreshold", 3, "probeThreshold"],
    ]);
    balancer_child("probe", "azure:lb:Probe", &["http"], rows)
        .updates(
            json!({"protocol": "Http", "requestPath": "/up"}),
            json!({"properties.protocol": "Http", "properties.requestPath": "/up"}),
        )
        .run()
        .await;
}

/// The rows that both kinds of rule have.
fn balancer_rule(name: &str, kind: &'static str, rows: Value) -> Table {
    let back = id("Network/loadBalancers/balancer/frontendIPConfigurations/back");
    let shared = json!([
        ["protocol", "Udp", "protocol"],
        ["frontendPort", 81, "frontendPort"],
        ["backendPort", 81, "backendPort"],
        ["floatingIpEnabled", true, "enableFloatingIP"],
        ["tcpResetEnabled", true, "enableTcpReset"],
        ["idleTimeoutInMinutes", 10, "idleTimeoutInMinutes"],
        ["frontendIpConfigurationName", "back", "frontendIPConfiguration.id", back],
    ]);
    balancer_child(name, kind, &[], rows).each("", "properties.", shared)
}

#[tokio::test]
async fn every_property_of_a_balancing_rule_updates_or_replaces() {
    let rows = json!([
        ["loadDistribution", "SourceIP", "loadDistribution"],
        ["disableOutboundSnat", true, "disableOutboundSnat"]
    ]);
    balancer_rule("http", "azure:lb:Rule", rows)
        .updates(json!({"probeId": null}), json!({"properties.probe": null}))
        .updates(json!({"backendAddressPoolIds": null}), json!({"properties.backendAddressPool": null}))
        .run()
        .await;
}

#[tokio::test]
async fn every_property_of_a_nat_rule_updates_or_replaces() {
    let range = json!({"frontendPort": null, "frontendPortStart": 5000, "frontendPortEnd": 5010, "backendAddressPoolId": "${pool.id}"});
    let pool = id("Network/loadBalancers/balancer/backendAddressPools/pool");
    balancer_rule("ssh", "azure:lb:NatRule", json!([]))
        .replaces(json!({"resourceGroupName": "shared", "loadbalancerId": other("loadBalancers/a")}))
        .updates(range, json!({"properties": {"frontendPortRangeStart": 5000, "frontendPortRangeEnd": 5010, "backendAddressPool": {"id": pool}}}))
        .run()
        .await;
}
