//! `alicloud:ecs:SecurityGroupRule`. A rule cannot be tagged, and is known by what it says.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use itertools::Itertools;
use serde_json::json;

use super::client::{Client, Listing, Paging, Product, Region};
use super::declare::*;
use super::driver::region_of;
use crate::clouds::wire::{from_wire, put, take, text_at, to_wire};
use crate::model::schema::*;
use crate::model::{
    Addressing, CloudError, Driver, Json, Live, Object, Path, Pending, Purpose, Receipt, Report, ResourceType, Rule,
    Scope, Sighting, Target, Value, Write,
};

pub const TOKEN: &str = "alicloud:ecs:SecurityGroupRule";

const RULES: Listing = Listing {
    product: Product::Ecs,
    action: "DescribeSecurityGroupAttribute",
    items: "Permissions.Permission",
    paging: Paging::ByToken(1000),
};
/// The ways to name the other end.
const PEERS: [&str; 4] = ["cidrIp", "ipv6CidrIp", "sourceSecurityGroupId", "prefixListId"];
/// The parameters that name the other end of an inbound rule, and of an outbound one.
const ENDS: [(&str, &str); 6] = [
    ("SourceCidrIp", "DestCidrIp"),
    ("Ipv6SourceCidrIp", "Ipv6DestCidrIp"),
    ("SourceGroupId", "DestGroupId"),
    ("SourcePrefixListId", "DestPrefixListId"),
    ("SourceGroupOwnerAccount", "DestGroupOwnerAccount"),
    ("SourceGroupOwnerId", "DestGroupOwnerId"),
];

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

/// IDs as Terraform spells them: `group:type:protocol:ports:nicType:peer:policy:priority`.
struct ByContent;

/// One spelling for each range, since the cloud need not give back the one that it was sent.
fn peer_in_id(peer: &str) -> String {
    let peer = peer.replace('_', ":");
    let range = peer.parse::<IpNet>().ok().or_else(|| peer.parse::<IpAddr>().ok().map(IpNet::from));
    range.map_or(peer, |range| range.trunc().to_string()).replace(':', "_")
}

fn same_peer(left: &str, right: &str) -> bool {
    peer_in_id(left) == peer_in_id(right)
}

fn id_of(rule: &Value) -> Option<String> {
    let part = |name| rule.get(name).as_str();
    let peer = PEERS.into_iter().find_map(part).map(peer_in_id)?;
    let priority = rule.get("priority").as_i64()?.to_string();
    let (group, direction, protocol) = (part("securityGroupId")?, part("type")?, part("ipProtocol")?);
    let parts = [group, direction, protocol, part("portRange")?, part("nicType")?, &peer, part("policy")?, &priority];
    Some(parts.join(":").to_lowercase())
}

impl Addressing for ByContent {
    fn id(&self, _scope: &Scope, inputs: &Value) -> Option<String> {
        id_of(inputs)
    }

    fn import(&self, _scope: &Scope, given: &str) -> Result<String, String> {
        let parts = given.trim().split(':').collect_vec();
        match parts.split_at_checked(5) {
            // An IPv6 range may be given with its colons.
            Some((start, [peer @ .., policy, priority])) if start[0].starts_with("sg-") && !peer.is_empty() => {
                Ok(format!("{}:{}:{policy}:{priority}", start.join(":"), peer_in_id(&peer.join(":"))).to_lowercase())
            }
            _ => Err("must be group:type:protocol:ports:nicType:peer:policy:priority, such as \
                      sg-abc:ingress:tcp:22/22:intranet:10.0.0.0/8:accept:1"
                .to_owned()),
        }
    }

    fn lane(&self, _id: Option<&str>, inputs: &Value) -> Option<String> {
        inputs.get("securityGroupId").as_str().map(str::to_owned)
    }
}

pub struct RuleDriver(pub Arc<Client>);

/// Turns an outbound rule's parameters into an inbound one's, and back.
fn swap_ends(rule: &mut Json) {
    for (source, destination) in ENDS {
        let (from, to) = (take(rule, source), take(rule, destination));
        put(rule, source, to);
        put(rule, destination, from);
    }
}

fn read_rule(region: &Region, group: &str, mut raw: Json) -> Option<(String, Live)> {
    if raw["Direction"] == "egress" {
        swap_ends(&mut raw);
    }
    // A rule that also filters on our own end is not the one that its other parts describe.
    let is_narrower = text_at(&raw, "SourcePortRange").is_some_and(|ports| !matches!(ports, "-1/-1" | "1/65535"))
        || ["DestCidrIp", "Ipv6DestCidrIp"]
            .iter()
            .any(|own_end| text_at(&raw, own_end).is_some_and(|range| !range.ends_with("/0")));
    let mut properties = from_wire(&SCHEMA, &raw);
    properties.extend([("region".to_owned(), json!(region.name)), ("securityGroupId".to_owned(), json!(group))]);
    let id = id_of(&properties.clone().into()).filter(|_| !is_narrower)?;
    let uid = text_at(&raw, "SecurityGroupRuleId").map(str::to_owned);
    Some((id.clone(), Live { id, uid, properties, ..Live::default() }))
}

async fn rules_of(region: &Region, group: &str) -> Result<HashMap<String, Live>, CloudError> {
    match region.list(&RULES, json!({"SecurityGroupId": group})).await {
        Err(error) if error.code == "InvalidSecurityGroupId.NotFound" => Ok(HashMap::new()),
        rules => Ok(rules?.into_iter().filter_map(|rule| read_rule(region, group, rule)).collect()),
    }
}

impl RuleDriver {
    /// `actions` are for an inbound rule and for an outbound one.
    fn write(&self, rule: &Object, actions: [&'static str; 2], mut request: Json) -> Write {
        let action = actions[usize::from(is_outbound(rule))];
        request["SecurityGroupId"] = json!(rule.get("securityGroupId"));
        let region = region_of(&self.0, rule, Purpose::Step);
        Write::new(action, async move { region.call(Product::Ecs, action, &request).await.map(|_| Receipt::default()) })
    }
}

fn is_outbound(rule: &Object) -> bool {
    rule.get("type").is_some_and(|direction| direction == "egress")
}

#[async_trait]
impl Driver for RuleDriver {
    async fn observe(&self, targets: &[Target], purpose: Purpose, report: &Report) -> Result<(), CloudError> {
        let placed = targets.iter().enumerate().map(|(index, target)| {
            let inputs = target.inputs();
            let region = region_of(&self.0, &inputs, purpose).name;
            let id = target.id.clone().or_else(|| id_of(&inputs.into())).unwrap_or_default().to_lowercase();
            ((region, id.split(':').next().unwrap_or_default().to_owned()), (index, id))
        });
        for ((region, group), wanted) in placed.into_group_map() {
            let rules = rules_of(&self.0.region(Some(&region), purpose), &group).await;
            for (index, id) in wanted {
                let found = rules.as_ref().map(|rules| rules.get(&id).cloned()).map_err(Clone::clone);
                report.send(Sighting::Target(index, found)).await.ok();
            }
        }
        Ok(())
    }

    /// The cloud ignores a rule that the group already has, so this needs no client token.
    fn create(&self, target: &Target) -> Result<Write, CloudError> {
        let inputs = target.inputs();
        let mut permission = to_wire(&SCHEMA, &inputs);
        take(&mut permission, "Direction");
        if is_outbound(&inputs) {
            swap_ends(&mut permission);
        }
        let actions = ["AuthorizeSecurityGroup", "AuthorizeSecurityGroupEgress"];
        Ok(self.write(&inputs, actions, json!({"Permissions": [permission]})))
    }

    fn update(&self, target: &Target, live: &Live, changed: &[Path]) -> Result<Vec<Write>, CloudError> {
        let description = target.inputs().remove("description").unwrap_or(json!(""));
        let request = json!({"SecurityGroupRuleId": live.uid, "Description": description});
        let actions = ["ModifySecurityGroupRule", "ModifySecurityGroupEgressRule"];
        Ok(Vec::from_iter((!changed.is_empty()).then(|| self.write(&live.properties, actions, request))))
    }

    fn delete(&self, _target: &Target, live: &Live) -> Result<Vec<Write>, CloudError> {
        let actions = ["RevokeSecurityGroup", "RevokeSecurityGroupEgress"];
        Ok(vec![self.write(&live.properties, actions, json!({"SecurityGroupRuleId": [live.uid]}))])
    }

    async fn poll(&self, _token: &Json) -> Result<Option<Pending>, CloudError> {
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_range_imports_as_one_id() {
        let import =
            |peer| ByContent.import(&Scope::default(), &format!("sg-a:ingress:tcp:22/22:intranet:{peer}:accept:1"));
        for (given, peer) in [
            ("10.0.0.7", "10.0.0.7/32"),
            ("10.0.0.7/8", "10.0.0.0/8"),
            ("2001:DB8:0::/32", "2001_db8__/32"),
            ("2001_db8__/32", "2001_db8__/32"),
            ("sg-b", "sg-b"),
        ] {
            assert_eq!(import(given), Ok(format!("sg-a:ingress:tcp:22/22:intranet:{peer}:accept:1")));
        }
        assert!(ByContent.import(&Scope::default(), "sgr-abc").is_err());
    }
}
