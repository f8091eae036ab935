//! PUT, PATCH and DELETE. A write is checked in full before anything is stored.
//!
//! A write to a part, such as a subnet or a security rule, is a write to the body that embeds it.

use std::collections::HashSet;

use serde_json::Value;

use super::address::{Address, GROUPS, last_segment};
use super::kinds::{self, Draft, Kind, Part, Progress, is_named};
use super::records::{self, STATE};
use super::{operations, read, unsupported};
use crate::sandbox::exchange::{Refusal, Reply, Result, refuse};
use crate::sandbox::store::{Store, Verb};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const MAX_TAGS: usize = 50;

pub fn put(call: &mut Call, address: &Address) -> Result<Reply> {
    let body = request_body(call)?;
    ensure_writable(call, address)?;
    if let Some((owner, part)) = kinds::owner(&address.kind) {
        return put_part(call, address, owner, part, body);
    }
    let kind = kinds::find(&address.kind);
    let old = call.store.get(&address.id).map(|record| records::assemble(call.store, record)).unwrap_or_default();
    if let Some(path) = kind.required.iter().find(|path| tree::get(&body, path).is_null()) {
        let code = if *path == "location" { "LocationRequired" } else { "InvalidParameter" };
        refuse!(400, code, "Required parameter '{path}' is missing (null).");
    }
    let progress = if old.is_null() { kind.create } else { kind.update };
    replace(call, address, &old, body, progress)
}

pub fn patch(call: &mut Call, address: &Address) -> Result<Reply> {
    let changes = request_body(call)?;
    if kinds::owner(&address.kind).is_some() {
        return Err(unsupported(call));
    }
    let record = call.store.get(&address.id).ok_or_else(|| read::not_found(call.store, address))?;
    let old = records::assemble(call.store, record);
    ensure_writable(call, address)?;

    let (kind, mut body) = (kinds::find(&address.kind), old.clone());
    for field in kind.patchable {
        match changes.get(field) {
            None | Some(Value::Null) => {}
            Some(tags) if *field == "tags" => tree::set(&mut body, field, tags.clone()),
            Some(change) => json_patch::merge(tree::slot(&mut body, field), change),
        }
    }
    // Only Compute makes a long operation of a PATCH.
    let progress = if kind.patchable.contains(&"properties") { kind.update } else { Progress::Immediate };
    replace(call, address, &old, body, progress)
}

pub fn delete(call: &mut Call, address: &Address) -> Result<Reply> {
    let owner = kinds::owner(&address.kind);
    if owner.is_some_and(|(_, part)| !part.writable) {
        return Err(unsupported(call));
    }
    if read::find(call.store, address).is_none() {
        let refusal = read::not_found(call.store, address);
        return if refusal.code == "ResourceGroupNotFound" { Err(refusal) } else { Ok(Reply::empty(204)) };
    }
    let kind = kinds::find(&address.kind);
    let progress = owner.map_or(kind, |(owner, _)| owner).delete;
    if let Some(running) = call.store.holder(&address.root)
        && running.verb == Verb::Delete
        && running.target.eq_ignore_ascii_case(&address.id)
    {
        return Ok(operations::announce(call, address, &running.id, progress, Reply::empty(202)));
    }
    ensure_idle(call.store, address)?;
    check_preconditions(call, address)?;
    (kind.admit_delete)(call.store, address)?;
    match records::ensure_unused(call.store, &address.id, &address.id) {
        Err(blocked) if address.is(GROUPS) => {
            call.failure = Some(Refusal::new(409, "ResourceGroupDeletionBlocked", blocked.message));
        }
        verdict => verdict?,
    }
    if let Some((_, part)) = owner.filter(|_| call.store.get(&address.parent).is_some()) {
        with_part(call.store, address, part, None)?;
    }

    if progress == Progress::Immediate {
        call.fail_if_told()?;
        call.store.remove(&address.id);
        return Ok(Reply::empty(200));
    }
    operations::set_state(call.store, address, "Deleting");
    Ok(operations::begin(call, address, Verb::Delete, progress, Reply::empty(202)))
}

fn request_body(call: &Call) -> Result<Value> {
    if !call.request.header("content-type").is_some_and(|media| media.starts_with("application/json")) {
        refuse!(415, "UnsupportedMediaType", "The content media type must be 'application/json'.");
    }
    let body = call.request.object("InvalidRequestContent")?;
    if let Some(field) = ["properties", "tags"].iter().find(|field| !body[field].is_null() && !body[field].is_object())
    {
        refuse!(400, "InvalidRequestContent", "The request content was invalid: '{field}' must be an object.");
    }
    let tags = body["tags"].as_object().into_iter().flatten();
    if let Some((name, _)) = tags.clone().find(|(name, _)| name.contains(['<', '>', '%', '&', '\\', '?', '/'])) {
        refuse!(400, "InvalidTagNameCharacters", "The tag name '{name}' has one of the reserved characters <>%&\\?/.");
    }
    if tags.count() > MAX_TAGS {
        refuse!(400, "InvalidTagCount", "A resource can have at most {MAX_TAGS} tags.");
    }
    Ok(body)
}

fn ensure_writable(call: &Call, address: &Address) -> Result<()> {
    if !address.kind.contains('/') || address.is_operation() {
        return Err(unsupported(call));
    }
    read::ensure_parent(call.store, address)?;
    ensure_idle(call.store, address)?;
    check_preconditions(call, address)
}

fn ensure_idle(store: &Store, address: &Address) -> Result<()> {
    let group = address.group.as_ref().unwrap_or(&address.root);
    if (address.group.is_some() || address.is(GROUPS)) && store.holder(group).is_some() {
        refuse!(409, "ResourceGroupBeingDeleted", "The resource group '{}' is being deleted.", last_segment(group));
    }
    if let Some(running) = store.holder(&address.root) {
        let (target, id) = (&running.target, &running.id);
        refuse!(409, "AnotherOperationInProgress", "Operation {id} on {target} is in progress. Try again later.");
    }
    Ok(())
}

/// Compute honours both conditional headers, Network only `If-Match`, and the rest neither.
fn check_preconditions(call: &Call, address: &Address) -> Result<()> {
    let in_namespace = |namespace: &str| address.namespace().eq_ignore_ascii_case(namespace);
    let (compute, network) = (in_namespace("Microsoft.Compute"), in_namespace("Microsoft.Network"));
    if compute && call.request.header("if-none-match") == Some("*") && call.store.get(&address.id).is_some() {
        refuse!(412, "PreconditionFailed", "The resource '{}' already exists.", address.name());
    }
    if let Some(wanted) = call.request.header("if-match").filter(|_| compute || network) {
        let exists = read::find(call.store, address).is_some();
        if !exists || (wanted != "*" && call.store.body(&address.root).is_none_or(|root| root["etag"] != wanted)) {
            refuse!(412, "PreconditionFailed", "The etag {wanted} does not match that of '{}'.", address.name());
        }
    }
    Ok(())
}

fn replace(call: &mut Call, address: &Address, old: &Value, mut body: Value, progress: Progress) -> Result<Reply> {
    admit(call.store, address, old, &mut body)?;
    let verb = if old.is_null() { Verb::Create } else { Verb::Update };
    if progress == Progress::Immediate {
        call.fail_if_told()?;
    }
    tree::set(&mut body, STATE, first_state(address, verb, progress));
    records::save(call.store, address, &mut body);
    Ok(accept(call, address, verb, progress))
}

fn put_part(call: &mut Call, address: &Address, owner: &Kind, part: &Part, mut member: Value) -> Result<Reply> {
    if !part.writable {
        return Err(unsupported(call));
    }
    let old = read::find(call.store, address);
    let verb = if old.is_some() { Verb::Update } else { Verb::Create };
    tree::set(&mut member, "name", old.as_ref().map_or(address.name(), |old| tree::text(old, "name")));
    tree::set(&mut member, STATE, first_state(address, verb, owner.update));
    let (parent, mut body) = with_part(call.store, address, part, Some(member))?;
    records::save(call.store, &parent, &mut body);
    Ok(accept(call, address, verb, owner.update))
}

/// The admitted body of the resource that embeds `address`, with that member replaced or removed.
fn with_part(store: &Store, address: &Address, part: &Part, member: Option<Value>) -> Result<(Address, Value)> {
    let parent = Address::of(&address.parent)?;
    let old = records::assemble(store, store.get(&parent.id).ok_or_else(|| read::not_found(store, &parent))?);
    let mut body = old.clone();
    tree::edit_list(&mut body, part.path, |members| {
        let place = members.iter().position(|member| is_named(member, address.name()));
        members.splice(place.map_or(members.len()..members.len(), |place| place..place + 1), member);
    });
    admit(store, &parent, &old, &mut body)?;
    Ok((parent, body))
}

fn first_state(address: &Address, verb: Verb, progress: Progress) -> &'static str {
    match (verb, progress) {
        (_, Progress::Immediate) => "Succeeded",
        (Verb::Create, _) if !address.namespace().eq_ignore_ascii_case("Microsoft.Network") => "Creating",
        _ => "Updating",
    }
}

fn accept(call: &mut Call, address: &Address, verb: Verb, progress: Progress) -> Reply {
    let status = match (progress, verb) {
        (Progress::BothUrls | Progress::ResultUrl, _) => 202,
        // Service Fabric and its specification have no 201.
        (_, Verb::Create) if !address.namespace().eq_ignore_ascii_case("Microsoft.ServiceFabric") => 201,
        _ => 200,
    };
    let reply = read::resource_reply(status, &read::find(call.store, address).unwrap_or_default());
    if progress == Progress::Immediate { reply } else { operations::begin(call, address, verb, progress, reply) }
}

/// Applies the rules that all types share, then the type's own.
fn admit(store: &Store, address: &Address, old: &Value, body: &mut Value) -> Result<()> {
    let kind = kinds::find(&address.kind);
    for path in kind.computed {
        tree::copy(old, body, path);
    }
    for path in kind.kept.iter().chain(kind.fixed).chain(&["location"]) {
        if tree::get(body, path).is_null() {
            tree::copy(old, body, path);
        }
    }
    for part in kind.parts {
        check_names(part, body)?;
    }
    records::identify(store, address, body);

    if differs(old, body, "location") {
        let code = if address.is(GROUPS) { "InvalidResourceGroupLocation" } else { "InvalidResourceLocation" };
        refuse!(409, code, "'{}' already exists in location '{}'.", address.name(), tree::text(old, "location"));
    }
    if let Some(path) = kind.fixed.iter().find(|path| differs(old, body, path)) {
        refuse!(409, "PropertyChangeNotAllowed", "Changing property '{path}' is not allowed.");
    }
    for id in records::dropped_parts(store, kind, body) {
        records::ensure_unused(store, &id, &address.id)?;
    }
    (kind.admit)(&mut Draft { store, address, old, body })
}

fn check_names(part: &Part, body: &Value) -> Result<()> {
    let (listed, mut seen) = (tree::get(body, part.path), HashSet::new());
    let mut names = tree::items(body, part.path).iter().map(|member| tree::text(member, "name").to_lowercase());
    if !(listed.is_null() || listed.is_array())
        || names.any(|name| name.is_empty() || name.contains('/') || !seen.insert(name))
    {
        refuse!(400, "InvalidRequestFormat", "'{}' must be a list of members with distinct, valid names.", part.path);
    }
    Ok(())
}

fn differs(old: &Value, new: &Value, path: &str) -> bool {
    match (tree::get(old, path), tree::get(new, path)) {
        (Value::Null, _) => false,
        (Value::String(old), Value::String(new)) => !old.is_empty() && !old.eq_ignore_ascii_case(new),
        (old, new) => old != new,
    }
}
