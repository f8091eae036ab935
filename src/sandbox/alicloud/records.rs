//! Stored resources, in the shape that their Describe calls return, and the filters of those calls.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};
use uuid::Uuid;

use super::REGION;
use super::params::Params;
use crate::sandbox::exchange::{Refusal, Result, refuse};
use crate::sandbox::store::{Cloud, Record, Store, Verb};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const MAX_TAGS: usize = 20;
const TAGS: &str = "Tags.Tag";

pub struct Kind {
    pub name: &'static str,
    pub prefix: &'static str,
    pub id_field: &'static str,
    /// The fields, besides its ID and region, that it can be found by.
    indexed: &'static [&'static str],
    /// What a tag's key and value are called in replies.
    tag_fields: [&'static str; 2],
    /// The `Status` of one that is planted without any.
    usual_status: Option<&'static str>,
}

const VPC_TAGS: [&str; 2] = ["Key", "Value"];
const ECS_TAGS: [&str; 2] = ["TagKey", "TagValue"];
pub const INSTANCE_SWITCH: &str = "VpcAttributes.VSwitchId";
pub const INSTANCE_SECURITY_GROUP: &str = "SecurityGroupIds.SecurityGroupId";

pub const NETWORK: Kind = Kind {
    name: "Vpc",
    prefix: "vpc-",
    id_field: "VpcId",
    indexed: &["VpcName", "ResourceGroupId"],
    tag_fields: VPC_TAGS,
    usual_status: Some("Available"),
};

pub const SWITCH: Kind = Kind {
    name: "VSwitch",
    prefix: "vsw-",
    id_field: "VSwitchId",
    indexed: &["VSwitchName", "VpcId", "ZoneId"],
    ..NETWORK
};

pub const SECURITY_GROUP: Kind = Kind {
    name: "SecurityGroup",
    prefix: "sg-",
    id_field: "SecurityGroupId",
    indexed: &["SecurityGroupName", "SecurityGroupType", "VpcId", "ResourceGroupId"],
    tag_fields: ECS_TAGS,
    usual_status: None,
};

pub const TEMPLATE: Kind = Kind {
    name: "LaunchTemplate",
    prefix: "lt-",
    id_field: "LaunchTemplateId",
    indexed: &["LaunchTemplateName"],
    ..SECURITY_GROUP
};

pub const GROUP: Kind = Kind {
    name: "AutoProvisioningGroup",
    prefix: "apg-",
    id_field: "AutoProvisioningGroupId",
    indexed: &["AutoProvisioningGroupName", "Status", "ResourceGroupId"],
    tag_fields: ECS_TAGS,
    usual_status: Some("active"),
};

pub const INSTANCE: Kind = Kind {
    name: "Instance",
    prefix: "i-",
    id_field: "InstanceId",
    indexed: &["AutoProvisioningGroupId", "Status", "VpcAttributes.VpcId", INSTANCE_SWITCH, INSTANCE_SECURITY_GROUP],
    tag_fields: ECS_TAGS,
    usual_status: Some("Running"),
};

pub fn kind_of(id: &str) -> Option<&'static Kind> {
    [&NETWORK, &SWITCH, &SECURITY_GROUP, &TEMPLATE, &GROUP, &INSTANCE]
        .into_iter()
        .find(|kind| id.starts_with(kind.prefix))
}

pub fn new_id(prefix: &str) -> String {
    format!("{prefix}uf6{}", hex::encode(rand::random::<[u8; 9]>()))
}

impl Kind {
    fn label(&self, field: &str, value: &str) -> String {
        format!("{} {field}={value}", self.name)
    }

    /// With an empty value, the label of every resource that has the key.
    fn tag_label(&self, key: &str, value: &str) -> String {
        self.label(&format!("{key:?}"), value)
    }

    /// The start of a new resource's body.
    pub fn new_body(&self, params: &Params, tag_parameter: &str) -> Result<Value> {
        let mut body = json!({ self.id_field: new_id(self.prefix), "RegionId": params.region() });
        self.add_tags(&mut body, params.tags(tag_parameter))?;
        Ok(body)
    }

    pub fn id<'a>(&self, body: &'a Value) -> &'a str {
        tree::text(body, self.id_field)
    }

    pub fn save(&self, store: &mut Store, body: &Value) {
        let mut labels = Vec::new();
        for field in self.indexed.iter().chain(&[self.id_field, "RegionId"]) {
            let values = tree::get(body, field).as_str().into_iter().chain(tree::texts(body, field));
            labels.extend(values.map(|value| self.label(field, value)));
        }
        for (key, value) in self.tags(body) {
            labels.extend([self.tag_label(key, value), self.tag_label(key, "")]);
        }
        store.put(Record::new(Cloud::Alicloud, self.name, self.id(body), body, labels));
    }

    pub fn get(&self, store: &Store, params: &Params, id: &str) -> Result<Value> {
        let in_region = |body: &Value| params.text("RegionId").is_none_or(|region| body["RegionId"] == region);
        store.body(id).filter(|body| id.starts_with(self.prefix) && in_region(body)).ok_or_else(|| self.not_found(id))
    }

    /// The resource that the call names.
    pub fn named(&self, store: &Store, params: &Params) -> Result<Value> {
        self.get(store, params, params.required(self.id_field)?)
    }

    pub fn not_found(&self, id: &str) -> Refusal {
        let code = match self.name {
            "LaunchTemplate" => "InvalidLaunchTemplate.NotFound".to_owned(),
            _ => format!("Invalid{}.NotFound", self.id_field),
        };
        Refusal::new(404, code, format!("The specified {} \"{id}\" does not exist.", self.name))
    }

    /// The resources whose `field` is `value`.
    pub fn with<'a>(&self, store: &'a Store, field: &str, value: &str) -> impl Iterator<Item = &'a Record> + use<'a> {
        store.labelled(&self.label(field, value))
    }

    /// The IDs that a Describe call selects. Each filter is a field with the values that it may have.
    pub fn select<'a>(
        &self,
        store: &'a Store,
        params: &Params,
        tag_parameter: &str,
        filters: &[(&str, Vec<String>)],
    ) -> Vec<&'a str> {
        let tags = params.tags(tag_parameter).map(|(key, value)| self.tag_label(key, value));
        let always: Vec<_> = tags.chain([self.label("RegionId", params.region())]).collect();
        let given = filters.iter().filter(|(_, values)| !values.is_empty());
        let choices = given.map(|(field, values)| values.iter().map(|value| self.label(field, value)).collect_vec());
        let found =
            choices.multi_cartesian_product().flat_map(|chosen| store.matching(&[chosen, always.clone()].concat()));
        found.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn tags<'a>(&self, body: &'a Value) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let [key, value] = self.tag_fields;
        tree::items(body, TAGS).iter().map(move |tag| (tree::text(tag, key), tree::text(tag, value)))
    }

    pub fn add_tags<'a>(&self, body: &mut Value, tags: impl Iterator<Item = (&'a str, &'a str)>) -> Result<()> {
        let [key_field, value_field] = self.tag_fields;
        for (key, value) in tags {
            if key.is_empty() || key.starts_with("aliyun") || key.starts_with("acs:") {
                refuse!(400, "InvalidTagKey.Malformed", "The tag key \"{key}\" is not valid.");
            }
            self.remove_tags(body, |old| old == key);
            tree::edit_list(body, TAGS, |tags| tags.push(json!({ key_field: key, value_field: value })));
            if tree::items(body, TAGS).len() > MAX_TAGS {
                refuse!(400, "NumberExceed.Tags", "A resource can have at most {MAX_TAGS} tags.");
            }
        }
        Ok(())
    }

    pub fn remove_tags(&self, body: &mut Value, unwanted: impl Fn(&str) -> bool) {
        tree::edit_list(body, TAGS, |tags| tags.retain(|tag| !unwanted(tree::text(tag, self.tag_fields[0]))));
    }
}

/// A filter on the field that has the parameter's name.
pub fn by<'a>(params: &Params, name: &'a str) -> (&'a str, Vec<String>) {
    (name, params.text(name).map_or_else(|| params.texts(name), |one| vec![one.to_owned()]))
}

/// A stored body less the fields that this call does not return.
pub fn without(store: &Store, id: &str, hidden: &[&str]) -> Value {
    let mut body = store.body(id).unwrap_or_default();
    hidden.iter().for_each(|field| tree::remove(&mut body, field));
    body
}

pub fn ensure_idle(store: &Store, id: &str) -> Result<()> {
    if let Some(running) = store.holder(id) {
        refuse!(400, "OperationConflict", "Request was denied due to conflict with a request on {}.", running.target);
    }
    Ok(())
}

pub fn begin(call: &mut Call, verb: Verb, target: &str, holds: &str) {
    let operation = call.operation(Uuid::new_v4().to_string(), verb, target, holds);
    call.store.track(operation);
}

pub fn plant(store: &mut Store, id: &str, mut body: Value) -> Result<()> {
    let Some(kind) = kind_of(id) else {
        refuse!(400, "InvalidId", "{id} is not an ARM ID, a Google name, or an ID such as vpc-1, vsw-1, sg-1 or i-1");
    };
    tree::set(&mut body, kind.id_field, id);
    tree::fill(&mut body, json!({ "RegionId": REGION }));
    if let Some(status) = kind.usual_status {
        tree::fill(&mut body, json!({ "Status": status }));
    }
    kind.save(store, &body);
    Ok(())
}
