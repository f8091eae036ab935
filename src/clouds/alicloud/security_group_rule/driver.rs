//! Rules are read a group at a time, and written by one action for each direction.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use serde_json::json;

use super::SCHEMA;
use super::id::id_of;
use crate::clouds::alicloud::client::{Client, Listing, Paging, Product, Region};
use crate::clouds::alicloud::driver::region_of;
use crate::clouds::wire::{from_wire, put, take, text_at, to_wire};
use crate::model::{CloudError, Driver, Json, Live, Object, Path, Pending, Purpose, Report, Sighting, Target, Write};

const RULES: Listing = Listing {
    product: Product::Ecs,
    action: "DescribeSecurityGroupAttribute",
    items: "Permissions.Permission",
    paging: Paging::ByToken(1000),
};
/// The parameters that name the other end of an inbound rule, and of an outbound one.
const ENDS: [(&str, &str); 6] = [
    ("SourceCidrIp", "DestCidrIp"),
    ("Ipv6SourceCidrIp", "Ipv6DestCidrIp"),
    ("SourceGroupId", "DestGroupId"),
    ("SourcePrefixListId", "DestPrefixListId"),
    ("SourceGroupOwnerAccount", "DestGroupOwnerAccount"),
    ("SourceGroupOwnerId", "DestGroupOwnerId"),
];

pub struct RuleDriver(pub Arc<Client>);

/// Turns an outbound rule's parameters into an inbound one's, and back.
fn swap_ends(rule: &mut Json) {
    for (source, destination) in ENDS {
        let (from, to) = (take(rule, source), take(rule, destination));
        put(rule, source, to);
        put(rule, destination, from);
    }
}

/// `None` for a rule that no document can describe.
fn read_rule(region: &Region, group: &str, mut raw: Json) -> Option<Live> {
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
    Some(Live { id, uid, properties, ..Live::default() })
}

/// A group that is gone has none.
async fn list(region: &Region, group: &str) -> Result<Vec<Json>, CloudError> {
    match region.list(&RULES, json!({"SecurityGroupId": group})).await {
        Err(error) if error.code == "InvalidSecurityGroupId.NotFound" => Ok(Vec::new()),
        rules => rules,
    }
}

async fn rules_of(region: &Region, group: &str) -> Result<HashMap<String, Live>, CloudError> {
    let rules = list(region, group).await?.into_iter().filter_map(|rule| read_rule(region, group, rule));
    Ok(rules.map(|rule| (rule.id.clone(), rule)).collect())
}

/// Every rule of a group: by its import ID where it has one, and otherwise by the cloud's.
pub async fn ids_in(region: &Region, group: &str) -> Result<Vec<String>, CloudError> {
    let id = |rule: Json| {
        let clouds_own = text_at(&rule, "SecurityGroupRuleId").unwrap_or("a rule").to_owned();
        read_rule(region, group, rule).map_or(clouds_own, |rule| rule.id)
    };
    Ok(list(region, group).await?.into_iter().map(id).collect())
}

impl RuleDriver {
    /// `actions` are for an inbound rule and for an outbound one.
    fn write(&self, rule: &Object, actions: [&'static str; 2], mut request: Json) -> Write {
        let action = actions[usize::from(is_outbound(rule))];
        request["SecurityGroupId"] = json!(rule.get("securityGroupId"));
        region_of(&self.0, rule, Purpose::Step).write(action, Product::Ecs, action, request)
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
