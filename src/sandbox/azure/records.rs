//! Resources as they are stored: split from the parts that have their own records, and indexed.

use std::collections::HashSet;

use serde_json::{Value, json};
use uuid::Uuid;

use super::address::{Address, GROUPS, is_within, last_segment};
use super::kinds::{self, Kind, Part};
use crate::sandbox::exchange::{Refusal, Result, refuse};
use crate::sandbox::store::{Cloud, Record, Store};
use crate::sandbox::tree;

pub const STATE: &str = "properties.provisioningState";
/// Labels the resources that lie directly in a group.
pub const TOP_LEVEL: &str = "arm";

pub fn type_label(kind: &str) -> String {
    format!("arm {}", kind.to_lowercase())
}

/// Labels the resource whose infrastructure is in the group `name`.
pub fn managed_group_label(name: &str) -> String {
    format!("manages {}", name.to_lowercase())
}

fn user_label(id: &str) -> String {
    format!("uses {}", id.to_lowercase())
}

/// The resources of one type in a subscription, group or resource.
pub fn children<'a>(store: &'a Store, kind: &str, parent: &str) -> impl Iterator<Item = &'a Record> + use<'a> {
    store.scan(&type_label(kind), &format!("{parent}/"), "")
}

/// The resources whose bodies refer to `id`.
pub fn users<'a>(store: &'a Store, id: &str) -> impl Iterator<Item = &'a Record> + use<'a> {
    store.labelled(&user_label(id))
}

/// Refuses to delete `id` while something outside `doomed` depends on it, or on anything in it.
pub fn ensure_unused(store: &Store, id: &str, doomed: &str) -> Result<()> {
    for record in store.get(id).into_iter().chain(store.below(id)) {
        if let Some(code) = kinds::find(&record.kind).in_use
            && let Some(user) = users(store, &record.id).find(|user| !is_within(&user.id, doomed))
        {
            refuse!(400, code, "{} is in use by {} and cannot be deleted.", record.id, user.id);
        }
    }
    Ok(())
}

/// A stored body with its separate parts put back in.
pub fn assemble(store: &Store, record: &Record) -> Value {
    let (kind, mut body) = (kinds::find(&record.kind), record.body());
    for part in kind.parts.iter().filter(|part| part.separate) {
        let members = children(store, &part_type(kind, part), &record.id).map(Record::body);
        tree::set(&mut body, part.path, members.collect::<Value>());
    }
    body
}

fn part_type(owner: &Kind, part: &Part) -> String {
    format!("{}/{}", owner.name, part.collection())
}

/// Gives a body, and the parts in it, their IDs, names and types. Names keep the letter case they were created with.
pub fn identify(store: &Store, address: &Address, body: &mut Value) {
    let kind = kinds::find(&address.kind);
    let id = match (store.get(&address.id), store.get(&address.parent)) {
        (Some(stored), _) => stored.id.clone(),
        (None, Some(parent)) => format!("{}{}", parent.id, address.id.get(address.parent.len()..).unwrap_or_default()),
        (None, None) => address.id.clone(),
    };
    for part in kind.parts {
        tree::each(body, part.path, &mut |member| {
            tree::set(member, "id", format!("{id}/{}/{}", part.collection(), tree::text(member, "name")));
            tree::set(member, "type", part_type(kind, part));
            tree::remove(member, "etag");
            tree::fill(member, json!({ "properties": { "provisioningState": "Succeeded" } }));
        });
    }
    if let Some(Value::String(location)) = body.get_mut("location") {
        *location = location.replace(' ', "").to_lowercase();
    }
    tree::set(body, "name", last_segment(&id));
    tree::set(body, "type", if kind.name.is_empty() { &address.kind } else { kind.name });
    tree::set(body, "id", id);
    tree::fill(body, json!({ "properties": { "provisioningState": "Succeeded" } }));
}

/// The stored members of separate parts that `body` lists no more.
pub fn dropped_parts(store: &Store, kind: &Kind, body: &Value) -> Vec<String> {
    let mut dropped = Vec::new();
    for part in kind.parts.iter().filter(|part| part.separate && tree::get(body, part.path).is_array()) {
        let listed: HashSet<_> =
            tree::items(body, part.path).iter().map(|member| tree::text(member, "id").to_lowercase()).collect();
        let stored = children(store, &part_type(kind, part), tree::text(body, "id")).map(|record| record.id.clone());
        dropped.extend(stored.filter(|id| !listed.contains(&id.to_lowercase())));
    }
    dropped
}

/// Stores an identified body under a new etag, which its parts share. Separate parts that it leaves out stay as they are.
pub fn save(store: &mut Store, address: &Address, body: &mut Value) {
    let kind = kinds::find(&address.kind);
    for id in dropped_parts(store, kind, body) {
        store.remove(&id);
    }
    for part in kind.parts.iter().filter(|part| part.separate) {
        tree::each(body, part.path, &mut |member| store.put(record(member, false)));
        tree::remove(body, part.path);
    }
    if kind.has_etag {
        let weak = if address.namespace().eq_ignore_ascii_case("Microsoft.Network") { "W/" } else { "" };
        tree::set(body, "etag", format!("{weak}\"{}\"", Uuid::new_v4()));
    }
    store.put(record(body, !address.is_child() && !address.is(GROUPS)));
}

/// Changes a stored body, if there is one.
pub fn edit(store: &mut Store, id: &str, change: impl FnOnce(&mut Value)) {
    if let (Some(mut body), Ok(address)) = (store.body(id), Address::of(id)) {
        change(&mut body);
        save(store, &address, &mut body);
    }
}

fn record(body: &mut Value, top_level: bool) -> Record {
    let mut labels = vec![type_label(tree::text(body, "type"))];
    labels.extend(top_level.then(|| TOP_LEVEL.to_owned()));
    labels.extend(body["properties"]["clusterId"].as_str().map(|id| managed_group_label(&format!("SFC_{id}"))));
    tree::each_string(tree::slot(body, "properties"), "", &mut |key, text| {
        if matches!(key, "id" | "subnetId" | "version") && text.starts_with("/subscriptions/") {
            labels.push(user_label(text));
        }
    });
    Record::new(Cloud::Azure, tree::text(body, "type"), tree::text(body, "id"), body, labels)
}

pub fn plant(store: &mut Store, id: &str, mut body: Value) -> Result<()> {
    let address = Address::of(id).ok().filter(|address| !address.is_collection() && address.kind.contains('/'));
    let address = address.ok_or_else(|| Refusal::new(400, "InvalidId", format!("{id} is not the ID of a resource")))?;
    if let Some((_, part)) = kinds::owner(&address.kind).filter(|(_, part)| !part.separate) {
        refuse!(400, "InvalidId", "{id} is stored in its parent: change {} there", part.path);
    }
    identify(store, &address, &mut body);
    save(store, &address, &mut body);
    if kinds::owner(&address.kind).is_some() {
        edit(store, &address.parent, |_| {});
    }
    Ok(())
}
