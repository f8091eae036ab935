//! The pieces of declaration that Alibaba's types share.

use std::sync::Arc;
use std::time::Duration;

use ipnet::Ipv4Net;

use super::parameters::TAGS;
use crate::clouds::http::is_host_label;
use crate::clouds::owner_tag::{RESERVED, is_free};
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{Addressing, Naming, ResourceType, Review, Rule, Scope, Transition, Value};

const CANNOT_MOVE: &str =
    "Fleetplane does not move objects between resource groups; move it in the console and leave `resourceGroupId` out";

pub fn region() -> Property {
    text("region")
        .check(is_host_label, "a region's ID, such as cn-shanghai")
        .kept()
        .replaces()
        .unwired()
        .doc("The region. By default, the connection's.")
}

/// Text that the console shows.
pub fn label(name: &'static str, shortest: usize, longest: usize) -> Property {
    let is_plain = |text: &str| !text.starts_with("http://") && !text.starts_with("https://");
    text(name).length(shortest, longest).check(is_plain, "text that does not start with http:// or https://")
}

pub fn tags(name: &'static str, parameter: &'static str) -> Property {
    text(name).length(0, 128).map().wire(parameter).codec(TAGS)
}

pub fn ipv4_range(name: &'static str) -> Property {
    text(name).check(|range| range.parse::<Ipv4Net>().is_ok(), "an IPv4 range, such as 10.0.0.0/16")
}

pub fn create_time() -> Property {
    text("createTime").wire("CreationTime").output().doc("When it was created.")
}

pub const fn named_by(property: &'static str) -> Option<Naming> {
    Some(Naming { property, max_length: 128, lower_case: false, punctuation: "_-" })
}

/// Replacing a network to move it would be out of all proportion.
pub fn keep_resource_group(change: Transition<'_>, review: &mut Review) {
    let [before, after] = [Some(change.before), change.after].map(|inputs| inputs?.get("resourceGroupId").as_str());
    if before.zip(after).is_some_and(|(before, after)| before != after) {
        review.refuse("resourceGroupId", CANNOT_MOVE);
    }
}

/// A tagged type whose IDs the cloud picks.
pub fn resource_type(token: &'static str, schema: &Block, addressing: PickedId) -> ResourceType {
    let mut schema = schema.clone();
    let own_tags = [
        Rule { at: "templateTags", message: RESERVED, holds: |own| is_free(own, "templateTags") },
        // On a template, these are its machines'.
        Rule { at: "tags", message: RESERVED, holds: |own| is_free(own, "tags") },
    ];
    let rule = own_tags.into_iter().find(|rule| schema.property(rule.at).is_some());
    schema.rules.extend(rule);
    ResourceType {
        token,
        terraform: &[],
        cloud: Some(Cloud::Alicloud),
        doc: "",
        schema,
        naming: None,
        tagged: true,
        timeout: Duration::from_secs(600),
        addressing: Arc::new(addressing),
        review: None,
    }
}

pub struct PickedId {
    /// What the type's IDs start with.
    pub prefixes: &'static [&'static str],
    pub claim: fn(&Scope, &Value) -> Option<String>,
    pub lane: fn(Option<&str>, &Value) -> Option<String>,
}

impl PickedId {
    pub fn starting(prefixes: &'static [&'static str]) -> Self {
        Self { prefixes, claim: |_, _| None, lane: |_, _| None }
    }

    /// Written one at a time with everything else in its VPC.
    pub fn inside_vpc(self) -> Self {
        Self { lane: |_, inputs| inputs.get("vpcId").as_str().map(str::to_owned), ..self }
    }
}

impl Addressing for PickedId {
    fn id(&self, _scope: &Scope, _inputs: &Value) -> Option<String> {
        None
    }

    fn claim(&self, scope: &Scope, inputs: &Value) -> Option<String> {
        (self.claim)(scope, inputs)
    }

    fn import(&self, _scope: &Scope, given: &str) -> Result<String, String> {
        let given = given.trim();
        let is_plain =
            |rest: &str| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        match self.prefixes.iter().filter_map(|prefix| given.strip_prefix(prefix)).any(is_plain) {
            true => Ok(given.to_owned()),
            false => Err(format!("must be an ID that starts with {}", self.prefixes.join(" or "))),
        }
    }

    fn lane(&self, id: Option<&str>, inputs: &Value) -> Option<String> {
        (self.lane)(id, inputs)
    }
}
