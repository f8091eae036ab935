//! Properties, checks and codecs that many ARM types share.

use serde_json::json;

use super::id;
use crate::clouds::wire::{at, text_at};
use crate::model::schema::*;
use crate::model::{Json, View};

/// A list of IDs, which ARM wants as `[{id}]`.
const REFERENCES: Codec = Codec {
    to_wire: |ids| each(ids, |id| json!({ "id": id })),
    from_wire: |references| each(references, |reference| at(&reference, "id").clone()),
};

/// A list of IDs, which ARM wants as the keys of an object.
pub const AS_KEYS: Codec = Codec {
    to_wire: |ids| {
        let ids = ids.as_array().into_iter().flatten().filter_map(Json::as_str);
        ids.map(|id| (id.to_owned(), json!({}))).collect()
    },
    from_wire: |map| map.as_object().into_iter().flatten().map(|(id, _)| id.as_str()).collect(),
};

/// A list of at most one, which ARM wants bare.
pub const BARE: Codec = Codec { to_wire: first, from_wire: |item| json!([item]) };

/// One value, which ARM wants in a list.
pub const LISTED: Codec = Codec { to_wire: |item| json!([item]), from_wire: first };

/// Maps the items of a list.
pub fn each(list: Json, map: impl FnMut(Json) -> Json) -> Json {
    if let Json::Array(items) = list { items.into_iter().map(map).collect() } else { Json::Null }
}

pub fn first(mut list: Json) -> Json {
    list.get_mut(0).map(Json::take).unwrap_or_default()
}

/// A name that can be one segment of an ID.
pub fn plain_name(name: &'static str) -> Property {
    text(name).check(id::is_name, "a name without `/`, `\\`, `?`, `#` or `%`").case_blind()
}

/// A name that is one segment of the resource's own ID.
pub fn segment(name: &'static str) -> Property {
    plain_name(name).replaces().unwired()
}

pub fn group_name(name: &'static str) -> Property {
    let meaning = "letters, digits, `_`, `-`, `(`, `)` and `.`, not ending in `.`";
    segment(name).length(1, 90).pattern(r"^[\w().-]*[\w()-]$", meaning)
}

pub fn resource_group_name() -> Property {
    group_name("resourceGroupName").required().doc("The resource group that holds it.")
}

pub fn location() -> Property {
    const CANONICAL: Codec =
        Codec { to_wire: |name| name.as_str().map(canonical_location).into(), from_wire: |name| name };
    text("location")
        .required()
        .replaces()
        .equal_by(|left, right| canonical_location(left) == canonical_location(right))
        .codec(CANONICAL)
        .doc("The Azure region, such as `westeurope` or `West Europe`.")
}

fn canonical_location(name: &str) -> String {
    name.replace(' ', "").to_lowercase()
}

pub fn tags() -> Property {
    text("tags").length(0, 256).map().doc("Tags. Those that others add are left alone.")
}

pub fn zones() -> Property {
    text("zones").length(1, 8).set().doc("Availability zones, such as `1`.")
}

pub fn edge_zone() -> Property {
    const EXTENDED: Codec = Codec {
        to_wire: |name| json!({ "name": name, "type": "EdgeZone" }),
        from_wire: |location| text_at(&location, "name").into(),
    };
    let zone = text("edgeZone").wire("extendedLocation").codec(EXTENDED);
    zone.case_blind().replaces().doc("The edge zone within the region.")
}

/// Another resource's ID.
pub fn resource_id(name: &'static str) -> Property {
    text(name).check(id::is_id, "an Azure resource ID, starting `/subscriptions/`").case_blind()
}

/// The ID of a network resource of one type, such as `virtualNetworks/subnets`.
pub fn id_of_a(name: &'static str, kind: &'static str) -> Property {
    let types: String = kind.split('/').map(|own| format!("/{own}/[^/]+")).collect();
    let pattern = format!(r"(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Network{types}$");
    resource_id(name).pattern(&pattern, format!("the ID of a resource of type Microsoft.Network/{kind}").leak())
}

/// The IDs of other resources.
pub fn resource_ids(name: &'static str) -> Property {
    resource_id(name).set().codec(REFERENCES)
}

/// An ISO 8601 duration, such as `PT1H30M`.
pub fn duration(name: &'static str) -> Property {
    text(name)
        .check(|text| seconds(text).is_some(), "an ISO 8601 duration, such as `PT5M`")
        .equal_by(|left, right| seconds(left).is_some() && seconds(left) == seconds(right))
}

pub fn lasts_minutes(text: &str, least: u64, most: u64) -> bool {
    seconds(text).is_some_and(|seconds| (least * 60..=most * 60).contains(&seconds))
}

fn seconds(duration: &str) -> Option<u64> {
    let rest = duration.strip_prefix('P').filter(|rest| !rest.is_empty() && !rest.ends_with('T'))?;
    let (days, time) = rest.split_once('T').unwrap_or((rest, ""));
    Some(sum(days, &[('W', 604_800), ('D', 86_400)])? + sum(time, &[('H', 3600), ('M', 60), ('S', 1)])?)
}

/// The seconds in a text such as `1H30M`, whose units must come in the order given.
fn sum(mut text: &str, units: &[(char, u64)]) -> Option<u64> {
    let mut total = 0;
    for (unit, seconds) in units {
        if let Some((count, rest)) = text.split_once(*unit) {
            total += u64::from(count.parse::<u32>().ok()?) * seconds;
            text = rest;
        }
    }
    text.is_empty().then_some(total)
}

/// How many of these members are given.
pub fn given(block: View<'_>, members: &[&str]) -> usize {
    members.iter().filter(|member| block.has(member)).count()
}
