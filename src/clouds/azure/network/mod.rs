//! `Microsoft.Network`: what a fleet needs around it.

mod associations;
mod lb_backend_pool;
mod lb_probe;
mod lb_rules;
mod load_balancer;
mod nat_gateway;
mod public_ip;
mod security_group;
mod security_rule;
mod subnet;
mod virtual_network;

use std::collections::HashMap;

use super::kind::ArmType;
use super::properties::segment;
use crate::clouds::wire::{items_at, items_mut, text_at, under};
use crate::model::schema::*;
use crate::model::{Json, Live, Target};

pub const VERSION: &str = "2025-01-01";
const LONGEST_NAME: usize = 80;

pub fn types() -> Vec<ArmType> {
    vec![
        virtual_network::declare(),
        subnet::declare(),
        public_ip::declare(),
        security_group::declare(),
        security_rule::declare(),
        nat_gateway::declare(),
        load_balancer::declare(),
        lb_backend_pool::declare(),
        lb_probe::declare(),
        lb_rules::balancing(),
        lb_rules::nat(),
        associations::subnet_security_group(),
        associations::subnet_nat_gateway(),
        associations::nat_gateway_public_ip(),
    ]
}

/// A type whose path ends in `{name}`.
fn named(token: &'static str, path: &'static str) -> ArmType {
    ArmType::new(token, path, VERSION).named(name("name").doc("Its name."), 64)
}

fn name(property: &'static str) -> Property {
    let meaning = "letters, digits, `_`, `.` and `-`, starting with a letter or digit and not ending in `.` or `-`";
    segment(property).length(1, LONGEST_NAME).pattern(r"^[[:alnum:]]([[:word:].-]*[[:word:]])?$", meaning)
}

/// Children that a document lists inside their parent. On the wire each is `{name, properties}`.
fn inline(list: &'static str, members: impl IntoIterator<Item = Property>) -> Property {
    let mut own_name = name("name").required().doc("Its name.");
    (own_name.wire.skip, own_name.replaces) = (false, Replaces::Never);
    blocks(list, [own_name].into_iter().chain(under("properties", members))).keyed_by("name")
}

/// The same list, with members that sit beside `properties` on the wire.
fn beside(mut list: Property, members: impl IntoIterator<Item = Property>) -> Property {
    if let Shape::List(List { item, .. }) = &mut list.shape
        && let Shape::Block(block) = item.as_mut()
    {
        block.properties.extend(members);
    }
    list
}

fn with_id(list: Property) -> Property {
    beside(list, [text("id").output().doc("Its ID.")])
}

/// Finishes each item of a body's list, given the item of that name as it was read, or null.
fn each_inline(body: &mut Json, before: &Json, list: &str, finish: impl Fn(&mut Json, &Json)) {
    let key = |item: &Json| text_at(item, "name").map(str::to_lowercase);
    let before: HashMap<_, _> = items_at(before, list).iter().map(|item| (key(item), item)).collect();
    for item in items_mut(body, list) {
        finish(item, before.get(&key(item)).unwrap_or(&&Json::Null));
    }
}

/// Children that are resources of their own are no part of their parent's properties.
fn hide_unless_declared(list: &str, target: &Target, live: &mut Live) {
    if !target.inputs().contains_key(list) {
        live.properties.remove(list);
    }
}

fn idle_timeout(longest: i64) -> Property {
    integer("idleTimeoutInMinutes").range(4, longest).default(4).doc("How long an idle connection stays open.")
}

fn prefixes(name: &'static str) -> Property {
    text(name)
        .check(|text| text.parse::<ipnet::IpNet>().is_ok(), "an address range, such as `10.0.0.0/16`")
        .case_blind()
        .set()
}

fn address(name: &'static str) -> Property {
    text(name).check(|text| text.parse::<std::net::IpAddr>().is_ok(), "an IP address").case_blind()
}
