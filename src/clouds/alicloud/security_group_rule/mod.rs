//! `alicloud:ecs:SecurityGroupRule`. A rule cannot be tagged, and is known by what it says.

mod driver;
mod id;

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, LazyLock};

use ipnet::{Ipv4Net, Ipv6Net};
use itertools::Itertools;

pub use self::driver::{RuleDriver, ids_in};
use self::id::{ByContent, same_peer};
use super::declare::*;
use crate::model::schema::*;
use crate::model::{ResourceType, Rule};

pub const TOKEN: &str = "alicloud:ecs:SecurityGroupRule";

/// The ways to name the other end.
const PEERS: [&str; 4] = ["cidrIp", "ipv6CidrIp", "sourceSecurityGroupId", "prefixListId"];

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let is_ipv4 = |text: &str| text.parse::<Ipv4Net>().is_ok() || text.parse::<Ipv4Addr>().is_ok();
    let is_ipv6 = |text: &str| text.parse::<Ipv6Net>().is_ok() || text.parse::<Ipv6Addr>().is_ok();
    let properties = vec![
        region(),
        text("securityGroupId").required().replaces().unwired().doc("The group that it belongs to."),
        choice("type", &["ingress", "egress"]).required().replaces().wire("Direction").doc("Inbound or outbound."),
        choice("ipProtocol", &["tcp", "udp", "icmp", "icmpv6", "gre", "all"])
            .required()
            .replaces()
            .doc("The protocol."),
        text("portRange").default("-1/-1").replaces().doc("`first/last` for TCP and UDP, and `-1/-1` otherwise."),
        choice("policy", &["accept", "drop"]).default("accept").replaces().doc("What happens to the traffic."),
        integer("priority").range(1, 100).default(1).replaces().doc("Lower numbers win."),
        choice("nicType", &["intranet", "internet"]).default("intranet").replaces().doc("`intranet` in a VPC."),
        text("cidrIp")
            .check(is_ipv4, "an IPv4 address or range")
            .equal_by(same_peer)
            .replaces()
            .wire("SourceCidrIp")
            .doc("The other end, as an IPv4 range."),
        text("ipv6CidrIp")
            .check(is_ipv6, "an IPv6 address or range")
            .equal_by(same_peer)
            .replaces()
            .wire("Ipv6SourceCidrIp")
            .doc("The other end, as an IPv6 range."),
        text("sourceSecurityGroupId").replaces().wire("SourceGroupId").doc("The other end, as a security group."),
        text("prefixListId").replaces().wire("SourcePrefixListId").doc("The other end, as a prefix list."),
        text("sourceGroupOwnerId")
            .pattern(r"^\d+$", "an account's number")
            .write_only()
            .replaces()
            .doc("The account that owns that security group."),
        text("sourceGroupOwnerAccount").write_only().replaces().doc("The older form of `sourceGroupOwnerId`."),
        text("description").length(1, 512).doc("What the rule is for."),
        text("securityGroupRuleId").output().doc("The cloud's own ID for it."),
    ];
    let rules = vec![
        Rule {
            at: "cidrIp",
            message: "give exactly one of `cidrIp`, `ipv6CidrIp`, `sourceSecurityGroupId` and `prefixListId`",
            holds: |rule| PEERS.iter().filter(|peer| rule.has(peer)).count() == 1,
        },
        Rule {
            at: "portRange",
            message: "must be `first/last`, from 1 to 65535, for TCP and UDP, and `-1/-1` for other protocols",
            holds: |rule| match (rule.text("ipProtocol"), rule.text("portRange")) {
                (Some("tcp" | "udp"), range) => range.is_some_and(is_port_range),
                (_, range) => range == Some("-1/-1"),
            },
        },
    ];
    Block { properties, rules }
});

fn is_port_range(range: &str) -> bool {
    let ports = range.split('/').map(|port| port.parse::<u16>().ok()).collect_tuple();
    matches!(ports, Some((Some(first), Some(last))) if 1 <= first && first <= last)
}

pub fn declaration() -> ResourceType {
    ResourceType {
        terraform: &["alicloud_security_group_rule"],
        doc: "One rule of a security group.",
        tagged: false,
        addressing: Arc::new(ByContent),
        ..resource_type(TOKEN, &SCHEMA, PickedId::starting(&[]))
    }
}
