//! A rule's ID, as Terraform spells it: `group:type:protocol:ports:nicType:peer:policy:priority`.

use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;

use super::PEERS;
use crate::model::{Addressing, Scope, Value};

pub struct ByContent;

/// One spelling for each range, since the cloud need not give back the one that it was sent.
fn peer_in_id(peer: &str) -> String {
    let peer = peer.replace('_', ":");
    let range = peer.parse::<IpNet>().ok().or_else(|| peer.parse::<IpAddr>().ok().map(IpNet::from));
    range.map_or(peer, |range| range.trunc().to_string()).replace(':', "_")
}

pub fn same_peer(left: &str, right: &str) -> bool {
    peer_in_id(left) == peer_in_id(right)
}

pub fn id_of(rule: &Value) -> Option<String> {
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
