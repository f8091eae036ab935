//! Network security groups.

use super::{each_inline, hide_unless_declared, inline, named, security_rule};
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::resource_ids;
use crate::model::{Json, Live, Target};

const RULES: &str = "properties.securityRules";

pub fn declare() -> ArmType {
    let rules = inline("securityRules", security_rule::members(resource_ids)).kept();
    let rules = security_rule::RULES.iter().fold(rules, |rules, rule| rules.rule(rule.at, rule.message, rule.holds));
    named("azure:network:NetworkSecurityGroup", "Microsoft.Network/networkSecurityGroups/{name}")
        .terraform(&["azurerm_network_security_group"])
        .doc("A network security group.")
        .in_group()
        .properties([
            rules.doc("All of its rules: any other is removed. Leave it out when rules are resources of their own.")
        ])
        .one_write_at_a_time()
        .holding(&[RULES])
        .hooks(&Group)
}

struct Group;

impl Hooks for Group {
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        each_inline(body, edit.before(), RULES, security_rule::keep_one_form);
    }

    fn read(&self, target: &Target, live: &mut Live) {
        hide_unless_declared("securityRules", target, live);
    }
}
