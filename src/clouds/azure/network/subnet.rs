//! Subnets, as resources of their own.

use serde_json::json;

use super::{name, named, prefixes};
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::{LISTED, each, given, resource_group_name, resource_id, resource_ids};
use crate::clouds::wire::{at, items_at, put, take, text_at};
use crate::model::schema::*;
use crate::model::{Json, Live, Object, Target};

const ONE_PREFIX: &str = "properties.addressPrefix";
const PREFIXES: &str = "properties.addressPrefixes";

const ENABLED: Codec = Codec {
    to_wire: |on| if on == true { "Enabled" } else { "Disabled" }.into(),
    from_wire: |state| state.as_str().map(|state| state.eq_ignore_ascii_case("Enabled")).into(),
};

const SERVICES: Codec = Codec {
    to_wire: |services| each(services, |service| json!({ "service": service })),
    from_wire: |endpoints| each(endpoints, |endpoint| at(&endpoint, "service").clone()),
};

pub fn declare() -> ArmType {
    named("azure:network:Subnet", "Microsoft.Network/virtualNetworks/{virtualNetworkName}/subnets/{name}")
        .terraform(&["azurerm_subnet"])
        .doc("A subnet. Its security group, NAT gateway and route table are left as they are.")
        .with([resource_group_name(), name("virtualNetworkName").required().doc("The network that holds it.")])
        .properties(shared())
        .properties([
            prefixes("addressPrefixes").doc("Its address ranges."),
            address_pool("ipAddressPool").wire("ipamPoolPrefixAllocations").codec(LISTED),
            delegation("delegations").list().keyed_by("name"),
            choice("sharingScope", &["Tenant"]).doc("Shares it with the tenant's other subscriptions."),
        ])
        .rule("addressPrefixes", "is required, or else `ipAddressPool`, but not both", |subnet| {
            given(subnet, &["addressPrefixes", "ipAddressPool"]) == 1
        })
        .rule("sharingScope", "needs `defaultOutboundAccessEnabled` to be false", |subnet| {
            !(subnet.has("sharingScope") && subnet.on("defaultOutboundAccessEnabled"))
        })
        .hooks(&Subnet)
}

/// What a subnet has also when it is listed in its network.
pub fn shared() -> [Property; 5] {
    [
        flag("defaultOutboundAccessEnabled")
            .default(true)
            .wire("defaultOutboundAccess")
            .doc("Lets machines reach the internet without a NAT gateway or load balancer."),
        choice(
            "privateEndpointNetworkPolicies",
            &["Disabled", "Enabled", "NetworkSecurityGroupEnabled", "RouteTableEnabled"],
        )
        .default("Disabled")
        .doc("Which network policies apply to its private endpoints."),
        flag("privateLinkServiceNetworkPoliciesEnabled")
            .default(true)
            .wire("privateLinkServiceNetworkPolicies")
            .codec(ENABLED)
            .doc("Whether network policies apply to its private link services."),
        text("serviceEndpoints")
            .case_blind()
            .set()
            .codec(SERVICES)
            .doc("Services reached directly, such as `Microsoft.Storage`."),
        resource_ids("serviceEndpointPolicyIds").wire("serviceEndpointPolicies").doc("Service endpoint policies."),
    ]
}

pub fn delegation(name: &'static str) -> Property {
    let service = block(
        "serviceDelegation",
        [
            text("name")
                .required()
                .case_blind()
                .wire("serviceName")
                .doc("The service, such as `Microsoft.Web/serverFarms`."),
            // Azure answers with the service's own actions, whatever was sent.
            text("actions").set().write_only().doc("The actions that the service takes."),
        ],
    );
    block(
        name,
        [
            text("name").required().case_blind().doc("The delegation's name."),
            service.required().wire("properties").doc("The service that it is delegated to."),
        ],
    )
    .doc("Hands the subnet to an Azure service.")
}

pub fn address_pool(name: &'static str) -> Property {
    block(
        name,
        [
            resource_id("id").required().wire("pool.id").doc("The network manager's pool."),
            text("numberOfIpAddresses")
                .required()
                .pattern(r"^[1-9]\d*$", "a whole number")
                .doc("How many addresses to take."),
            text("allocatedIpAddressPrefixes")
                .list()
                .wire("allocatedAddressPrefixes")
                .output()
                .doc("The ranges taken."),
        ],
    )
    .doc("Takes addresses from an IP address management pool.")
}

/// Azure has one member for a single range and another for a list. A subnet keeps the one it has where it can.
pub fn write_prefixes(body: &mut Json, before: &Json) {
    let is_listed = !before.is_null() && text_at(before, ONE_PREFIX).is_none();
    match items_at(body, PREFIXES) {
        [] => {}
        [only] if !is_listed => {
            let only = only.clone();
            take(body, PREFIXES);
            put(body, ONE_PREFIX, only);
        }
        _ => drop(take(body, ONE_PREFIX)),
    }
}

pub fn read_prefix(body: &Json, read: &mut Object) {
    if let Some(only) = text_at(body, ONE_PREFIX) {
        read.entry("addressPrefixes").or_insert_with(|| json!([only]));
    }
}

struct Subnet;

impl Hooks for Subnet {
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        write_prefixes(body, edit.before());
    }

    fn read(&self, _target: &Target, live: &mut Live) {
        read_prefix(&live.raw, &mut live.properties);
        // A pool's ranges are the cloud's choice, and a document cannot give both.
        if live.properties.contains_key("ipAddressPool") {
            live.properties.remove("addressPrefixes");
        }
    }
}
