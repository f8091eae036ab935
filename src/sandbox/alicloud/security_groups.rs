//! Security groups, which are stored with their rules.

use serde_json::{Value, json};

use super::params::{Params, invalid, missing, timestamp};
use super::records::{self, INSTANCE, INSTANCE_SECURITY_GROUP, SECURITY_GROUP, by, new_id};
use super::{DEFAULT_RESOURCE_GROUP, pages, vpc};
use crate::sandbox::exchange::{Refusal, Result, refuse};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const RULES: &str = "Permissions.Permission";
const RULE_ID: &str = "SecurityGroupRuleId";
const SOURCES: [&str; 4] = ["SourceCidrIp", "Ipv6SourceCidrIp", "SourceGroupId", "SourcePrefixListId"];
const DESTINATIONS: [&str; 4] = ["DestCidrIp", "Ipv6DestCidrIp", "DestGroupId", "DestPrefixListId"];
const MATCHERS: [&str; 6] = ["IpProtocol", "PortRange", "SourcePortRange", "Policy", "Priority", "NicType"];
const REMARKS: [&str; 3] = ["Description", "SourceGroupOwnerAccount", "DestGroupOwnerAccount"];

#[derive(Clone, Copy)]
pub enum Direction {
    Ingress,
    Egress,
}

impl Direction {
    fn name(self) -> &'static str {
        match self {
            Direction::Ingress => "ingress",
            Direction::Egress => "egress",
        }
    }

    /// The fields that can name the other end.
    fn peers(self) -> [&'static str; 4] {
        match self {
            Direction::Ingress => SOURCES,
            Direction::Egress => DESTINATIONS,
        }
    }
}

pub fn create(call: &mut Call, params: &Params) -> Result<Value> {
    if params.text("VpcId").is_some() {
        vpc::available_network(call.store, params)?;
    }
    let kind = params.choice("SecurityGroupType", &["normal", "enterprise"])?.unwrap_or("normal");
    let mut body = SECURITY_GROUP.new_body(params, "Tag")?;
    let fields = json!({
        "SecurityGroupName": params.text_or("SecurityGroupName", ""),
        "Description": params.text_or("Description", ""),
        "VpcId": params.text_or("VpcId", ""),
        "SecurityGroupType": kind,
        "InnerAccessPolicy": if kind == "normal" { "Accept" } else { "Drop" },
        "ResourceGroupId": params.text_or("ResourceGroupId", DEFAULT_RESOURCE_GROUP),
        "ServiceManaged": false,
        "Permissions": { "Permission": [] },
        "CreationTime": timestamp(call.now),
    });
    tree::fill(&mut body, fields);
    SECURITY_GROUP.save(call.store, &body);
    Ok(json!({ "SecurityGroupId": SECURITY_GROUP.id(&body) }))
}

pub fn list(call: &mut Call, params: &Params) -> Result<Value> {
    let named = ["SecurityGroupId", "SecurityGroupName", "SecurityGroupType", "VpcId", "ResourceGroupId"];
    let mut filters = named.map(|name| by(params, name)).to_vec();
    filters.push(("SecurityGroupId", params.texts("SecurityGroupIds")));
    let found = SECURITY_GROUP.select(call.store, params, "Tag", &filters);
    let show = |id: &&str| records::without(call.store, id, &["Permissions", "InnerAccessPolicy", "RegionId"]);
    pages::either(params, "SecurityGroups.SecurityGroup", &found, show)
}

pub fn describe(call: &mut Call, params: &Params) -> Result<Value> {
    let body = SECURITY_GROUP.named(call.store, params)?;
    let direction = params.choice("Direction", &["ingress", "egress", "all"])?.unwrap_or("all");
    let wanted = |rule: &&Value| direction == "all" || rule["Direction"] == direction;
    let rules: Vec<_> = tree::items(&body, RULES).iter().filter(wanted).collect();
    let mut answer = pages::by_token(params, RULES, pages::MAX_PAGE_SIZE, &rules, |rule| (*rule).clone())?;
    for field in ["SecurityGroupId", "SecurityGroupName", "Description", "InnerAccessPolicy", "VpcId", "RegionId"] {
        tree::copy(&body, &mut answer, field);
    }
    Ok(answer)
}

fn edit(call: &mut Call, params: &Params, change: impl FnOnce(&mut Value) -> Result<()>) -> Result<Value> {
    let mut body = SECURITY_GROUP.named(call.store, params)?;
    change(&mut body)?;
    SECURITY_GROUP.save(call.store, &body);
    Ok(json!({}))
}

pub fn modify(call: &mut Call, params: &Params) -> Result<Value> {
    edit(call, params, |body| {
        params.assign(body, &["SecurityGroupName", "Description"]);
        Ok(())
    })
}

pub fn modify_policy(call: &mut Call, params: &Params) -> Result<Value> {
    let policy = policy(params.required("InnerAccessPolicy")?).ok_or_else(|| invalid("InnerAccessPolicy"))?;
    edit(call, params, |body| {
        body["InnerAccessPolicy"] = policy.into();
        Ok(())
    })
}

pub fn delete(call: &mut Call, params: &Params) -> Result<Value> {
    let body = SECURITY_GROUP.named(call.store, params)?;
    let id = SECURITY_GROUP.id(&body);
    if let Some(instance) = INSTANCE.with(call.store, INSTANCE_SECURITY_GROUP, id).next() {
        refuse!(403, "DependencyViolation", "The security group still holds instance {}.", instance.id);
    }
    call.store.remove(id);
    Ok(json!({}))
}

fn policy(text: &str) -> Option<&'static str> {
    ["Accept", "Drop"].into_iter().find(|policy| policy.eq_ignore_ascii_case(text))
}

/// `rule` with the given fields laid over it, in the service's own spelling.
fn rule_from(params: &Params, mut rule: Value, direction: Direction) -> Result<Value> {
    let fields = [&SOURCES[..], &DESTINATIONS, &MATCHERS, &REMARKS].concat();
    params.assign(&mut rule, &fields);
    tree::fill(
        &mut rule,
        json!({ "Direction": direction.name(), "Policy": "Accept", "Priority": "1", "NicType": "intranet" }),
    );
    tree::fill(&mut rule, fields.iter().map(|field| (*field, "")).collect());

    let protocol = tree::text(&rule, "IpProtocol").to_uppercase();
    let ports = tree::text(&rule, "PortRange").split_once('/');
    let ports = ports.and_then(|(from, to)| Some((from.parse::<i32>().ok()?, to.parse::<i32>().ok()?)));
    match (protocol.as_str(), ports) {
        ("TCP" | "UDP", Some((from @ 1.., to @ ..=65535))) if from <= to => {}
        ("ICMP" | "ICMPV6" | "GRE" | "ALL", Some((-1, -1))) => {}
        _ => refuse!(400, "InvalidIpProtocol.Malformed", "The IpProtocol and PortRange are not valid together."),
    }
    if !tree::text(&rule, "Priority").parse().is_ok_and(|priority: u8| (1..=100).contains(&priority)) {
        return Err(invalid("Priority"));
    }
    if direction.peers().iter().all(|peer| rule[peer] == "") {
        return Err(missing(direction.peers()[0]));
    }
    rule["Policy"] = policy(tree::text(&rule, "Policy")).ok_or_else(|| invalid("Policy"))?.into();
    rule["IpProtocol"] = protocol.into();
    Ok(rule)
}

/// The rules in `Permissions.N`, or else the one in the older top-level parameters.
fn rules_from(params: &Params, direction: Direction) -> Result<Vec<Value>> {
    let listed = params.list("Permissions").map(|rule| rule_from(&rule, json!({}), direction));
    let listed = listed.collect::<Result<Vec<_>>>()?;
    if listed.is_empty() { Ok(vec![rule_from(params, json!({}), direction)?]) } else { Ok(listed) }
}

fn same_rule(one: &Value, other: &Value) -> bool {
    SOURCES.iter().chain(&DESTINATIONS).chain(&MATCHERS).chain(&["Direction"]).all(|field| one[field] == other[field])
}

/// Adding a rule that is there already succeeds and changes nothing.
pub fn authorize(call: &mut Call, params: &Params, direction: Direction) -> Result<Value> {
    let (new, now) = (rules_from(params, direction)?, timestamp(call.now));
    edit(call, params, |body| {
        for mut rule in new {
            tree::fill(&mut rule, json!({ RULE_ID: new_id("sgr-"), "CreateTime": now }));
            if !tree::items(body, RULES).iter().any(|old| same_rule(old, &rule)) {
                tree::edit_list(body, RULES, |rules| rules.push(rule));
            }
        }
        Ok(())
    })
}

fn position(body: &Value, id: &str, direction: Direction) -> Result<usize> {
    let found =
        tree::items(body, RULES).iter().position(|rule| rule[RULE_ID] == id && rule["Direction"] == direction.name());
    found.ok_or_else(|| Refusal::new(404, "InvalidSecurityGroupRuleId.NotFound", format!("Rule {id} does not exist.")))
}

pub fn modify_rule(call: &mut Call, params: &Params, direction: Direction) -> Result<Value> {
    edit(call, params, |body| {
        let place = match params.text(RULE_ID) {
            Some(id) => position(body, id, direction)?,
            None => {
                let wanted = rule_from(params, json!({}), direction)?;
                tree::items(body, RULES)
                    .iter()
                    .position(|rule| same_rule(rule, &wanted))
                    .ok_or_else(|| missing(RULE_ID))?
            }
        };
        let changed = rule_from(params, tree::items(body, RULES)[place].clone(), direction)?;
        tree::edit_list(body, RULES, |rules| rules[place] = changed);
        Ok(())
    })
}

pub fn revoke(call: &mut Call, params: &Params, direction: Direction) -> Result<Value> {
    let ids = params.texts(RULE_ID);
    let described = if ids.is_empty() { rules_from(params, direction)? } else { Vec::new() };
    edit(call, params, |body| {
        for id in &ids {
            let place = position(body, id, direction)?;
            tree::edit_list(body, RULES, |rules| rules.remove(place));
        }
        tree::edit_list(body, RULES, |rules| rules.retain(|rule| !described.iter().any(|gone| same_rule(rule, gone))));
        Ok(())
    })
}
