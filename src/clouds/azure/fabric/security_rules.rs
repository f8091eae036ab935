//! Each load-balancing rule opens its frontend port to every source, as the Terraform provider's does.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use crate::clouds::wire::text_at;
use crate::model::Json;

/// What Azure leaves to a cluster's owner.
const PRIORITIES: std::ops::RangeInclusive<i64> = 1000..=3000;

/// A frontend port, and whether it is UDP.
type Opening = (u64, bool);

/// The cluster's security rules for these load-balancing rules. Those that are still wanted, and those that somebody
/// else added, stay exactly as they are.
pub fn derive(balancing: &[Json], before: &[Json]) -> Vec<Json> {
    let mut missing: BTreeSet<Opening> =
        balancing.iter().filter_map(|rule| Some((rule["frontendPort"].as_u64()?, is_udp(rule)))).collect();
    let stays = |rule: &&Json| opening(rule).is_none_or(|opening| missing.remove(&opening));
    let mut rules: Vec<Json> = before.iter().filter(stays).cloned().collect();

    let taken: HashSet<i64> = rules.iter().filter_map(|rule| rule["priority"].as_i64()).collect();
    let mut names: HashSet<String> = rules.iter().filter_map(|rule| text_at(rule, "name")).map(str::to_owned).collect();
    for ((port, udp), priority) in missing.into_iter().zip(PRIORITIES.filter(|priority| !taken.contains(priority))) {
        let protocol = if udp { "udp" } else { "tcp" };
        let plain = format!("rule{port}-allow-fe");
        rules.push(json!({
            "name": if names.insert(plain.clone()) { plain } else { format!("rule{port}-{protocol}-allow-fe") },
            "priority": priority,
            "direction": "inbound",
            "access": "allow",
            "protocol": protocol,
            "sourceAddressPrefixes": ["0.0.0.0/0"],
            "sourcePortRanges": ["1-65535"],
            "destinationAddressPrefixes": ["0.0.0.0/0"],
            "destinationPortRanges": [port.to_string()],
        }));
    }
    rules
}

/// What a derived rule opens; `None` for any other rule.
fn opening(rule: &Json) -> Option<Opening> {
    let middle = text_at(rule, "name")?.strip_prefix("rule")?.strip_suffix("-allow-fe")?;
    Some((middle.trim_end_matches("-udp").trim_end_matches("-tcp").parse().ok()?, is_udp(rule)))
}

fn is_udp(rule: &Json) -> bool {
    text_at(rule, "protocol").is_some_and(|protocol| protocol.eq_ignore_ascii_case("udp"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn balancing(ports: &[(u16, &str)]) -> Vec<Json> {
        ports.iter().map(|(port, protocol)| json!({"frontendPort": port, "protocol": protocol})).collect()
    }

    fn summary(rules: &[Json]) -> Vec<(&str, i64)> {
        rules.iter().map(|rule| (rule["name"].as_str().unwrap(), rule["priority"].as_i64().unwrap())).collect()
    }

    #[test]
    fn one_port_in_two_protocols_gets_two_rules() {
        let rules = derive(&balancing(&[(53, "udp"), (53, "tcp")]), &[]);
        assert_eq!(summary(&rules), [("rule53-allow-fe", 1000), ("rule53-udp-allow-fe", 1001)]);
        assert_eq!(derive(&balancing(&[(53, "tcp"), (53, "udp")]), &rules), rules);
    }

    #[test]
    fn surviving_and_foreign_rules_keep_their_priorities() {
        let mut before = derive(&balancing(&[(80, "tcp"), (443, "tcp")]), &[]);
        before.push(json!({"name": "office", "priority": 1002}));
        let after = derive(&balancing(&[(22, "tcp"), (25, "tcp"), (443, "tcp")]), &before);
        let expected =
            [("rule443-allow-fe", 1001), ("office", 1002), ("rule22-allow-fe", 1000), ("rule25-allow-fe", 1003)];
        assert_eq!(summary(&after), expected);
    }
}
