//! Security rules, as resources of their own.

use serde_json::json;

use super::{name, named};
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::{first, given, resource_group_name, resource_id};
use crate::clouds::wire::{at, take};
use crate::model::schema::*;
use crate::model::{Json, Rule};

const ONE_REFERENCE: Codec =
    Codec { to_wire: |id| json!([{ "id": id }]), from_wire: |all| at(&first(all), "id").clone() };

/// The ways to say one thing, on the wire. Azure takes one of each.
const FORMS: [&[&str]; 4] = [
    &["sourcePortRange", "sourcePortRanges"],
    &["destinationPortRange", "destinationPortRanges"],
    &["sourceAddressPrefix", "sourceAddressPrefixes", "sourceApplicationSecurityGroups"],
    &["destinationAddressPrefix", "destinationAddressPrefixes", "destinationApplicationSecurityGroups"],
];

pub const RULES: [Rule; 4] = [
    Rule {
        at: "sourcePortRange",
        message: "is required, or else `sourcePortRanges`, but not both",
        holds: |rule| given(rule, FORMS[0]) == 1,
    },
    Rule {
        at: "destinationPortRange",
        message: "is required, or else `destinationPortRanges`, but not both",
        holds: |rule| given(rule, FORMS[1]) == 1,
    },
    Rule {
        at: "sourceAddressPrefix",
        message: "is required, or else one of `sourceAddressPrefixes` and `sourceApplicationSecurityGroupIds`",
        holds: |rule| given(rule, &FORMS[2][..2]) + given(rule, &["sourceApplicationSecurityGroupIds"]) == 1,
    },
    Rule {
        at: "destinationAddressPrefix",
        message: "is required, or else one of `destinationAddressPrefixes` and `destinationApplicationSecurityGroupIds`",
        holds: |rule| given(rule, &FORMS[3][..2]) + given(rule, &["destinationApplicationSecurityGroupIds"]) == 1,
    },
];

pub fn declare() -> ArmType {
    let path = "Microsoft.Network/networkSecurityGroups/{networkSecurityGroupName}/securityRules/{name}";
    let mut kind = named("azure:network:NetworkSecurityRule", path)
        .terraform(&["azurerm_network_security_rule"])
        .doc("One rule of a network security group that does not list `securityRules` itself.")
        .with([resource_group_name(), name("networkSecurityGroupName").required().doc("The group that holds it.")])
        .properties(members(|name| resource_id(name).codec(ONE_REFERENCE)))
        .hooks(&SecurityRule);
    kind.schema.rules.extend(RULES);
    kind
}

/// A rule of its own names one application security group a side, and a listed rule several.
pub fn members(groups: fn(&'static str) -> Property) -> [Property; 15] {
    let ports = |name| text(name).pattern(r"^(\*|\d{1,5}(-\d{1,5})?)$", "a port, a range such as `8000-8080`, or `*`");
    [
        integer("priority").required().range(100, 4096).doc("Lower numbers are tried first."),
        choice("direction", &["Inbound", "Outbound"]).required().doc("The traffic that it is about."),
        choice("access", &["Allow", "Deny"]).required().doc("What becomes of that traffic."),
        choice("protocol", &["Tcp", "Udp", "Icmp", "Esp", "Ah", "*"]).required().doc("The protocol."),
        text("description").length(1, 140).doc("What it is for."),
        ports("sourcePortRange").doc("The source port or range, or `*`."),
        ports("sourcePortRanges").set().doc("Several source ports or ranges."),
        ports("destinationPortRange").doc("The destination port or range, or `*`."),
        ports("destinationPortRanges").set().doc("Several destination ports or ranges."),
        text("sourceAddressPrefix").case_blind().doc("The source range or service tag, or `*`."),
        text("sourceAddressPrefixes").case_blind().set().doc("Several source ranges."),
        groups("sourceApplicationSecurityGroupIds").wire(FORMS[2][2]).doc("The source, by application security group."),
        text("destinationAddressPrefix").case_blind().doc("The destination range or service tag, or `*`."),
        text("destinationAddressPrefixes").case_blind().set().doc("Several destination ranges."),
        groups("destinationApplicationSecurityGroupIds")
            .wire(FORMS[3][2])
            .doc("The destination, by application security group."),
    ]
}

/// Where someone has put the rule in another form, the document's form takes its place.
pub fn keep_one_form(rule: &mut Json, before: &Json) {
    let holds = |rule: &Json, form: &str| match at(at(rule, "properties"), form) {
        Json::Array(items) => !items.is_empty(),
        value => value.as_str().is_some_and(|text| !text.is_empty()),
    };
    for forms in FORMS {
        if forms.iter().any(|form| holds(rule, form) && !holds(before, form)) {
            for form in forms.iter().filter(|form| holds(before, form)) {
                take(rule, &format!("properties.{form}"));
            }
        }
    }
}

struct SecurityRule;

impl Hooks for SecurityRule {
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        keep_one_form(body, edit.before());
    }
}
