//! GET of resources and collections.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::address::{Address, GROUPS, last_segment};
use super::{compute, kinds, machines, records};
use crate::sandbox::exchange::{Refusal, Reply, Request, Result, refuse};
use crate::sandbox::store::{Record, Store};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const PAGE_SIZE: usize = 100;
const CURSOR: &str = "$skiptoken";

pub fn get(call: &Call, address: &Address) -> Result<Reply> {
    let mut body = find(call.store, address).ok_or_else(|| not_found(call.store, address))?;
    if call.request.parameter("$expand").is_some_and(|expand| expand.eq_ignore_ascii_case("userData"))
        && let Some(stored) = call.store.body(&address.id)
    {
        tree::copy(&stored, &mut body, compute::USER_DATA);
    }
    Ok(resource_reply(200, &body))
}

pub fn resource_reply(status: u16, body: &Value) -> Reply {
    let reply = Reply::json(status, body);
    match body["etag"].as_str() {
        Some(etag) => reply.header("etag", etag),
        None => reply,
    }
}

/// A resource as callers see it.
pub fn find(store: &Store, address: &Address) -> Option<Value> {
    match kinds::owner(&address.kind) {
        None => Some(view(store, store.get(&address.id)?)),
        Some((_, part)) if part.separate => {
            let mut member = store.body(&address.id)?;
            tree::copy(&store.body(&address.parent).unwrap_or_default(), &mut member, "etag");
            Some(member)
        }
        Some((_, part)) => part.member(&view(store, store.get(&address.parent)?), address.name()).cloned(),
    }
}

fn view(store: &Store, record: &Record) -> Value {
    present(store, records::assemble(store, record))
}

/// Turns an assembled body into what callers see.
pub fn present(store: &Store, mut body: Value) -> Value {
    let kind = kinds::find(tree::text(&body, "type"));
    kind.withheld.iter().for_each(|path| tree::remove(&mut body, path));
    // Only Network's parts carry an etag, and only its etags are weak.
    if let Some(etag) = body["etag"].as_str().filter(|etag| etag.starts_with("W/")).map(str::to_owned) {
        for part in kind.parts {
            tree::each(&mut body, part.path, &mut |member| tree::set(member, "etag", etag.as_str()));
        }
    }
    (kind.decorate)(store, &mut body);
    body
}

/// Refuses a call whose group or parent resource does not exist.
pub fn ensure_parent(store: &Store, address: &Address) -> Result<()> {
    if store.get(&address.parent).is_some() {
        return Ok(());
    }
    if let Some(group) = address.group.as_ref().filter(|group| store.get(group).is_none()) {
        return Err(group_not_found(group));
    }
    if address.is_child() {
        refuse!(404, "ParentResourceNotFound", "The parent resource '{}' could not be found.", address.parent);
    }
    Ok(())
}

fn group_not_found(id: &str) -> Refusal {
    Refusal::new(404, "ResourceGroupNotFound", format!("Resource group '{}' could not be found.", last_segment(id)))
}

pub fn not_found(store: &Store, address: &Address) -> Refusal {
    if address.is(GROUPS) {
        return group_not_found(&address.id);
    }
    let message = format!("The resource '{}/{}' was not found.", address.kind, address.name());
    ensure_parent(store, address).err().unwrap_or(Refusal::new(404, "ResourceNotFound", message))
}

pub fn list(call: &Call, address: &Address) -> Result<Reply> {
    let (store, request) = (&*call.store, call.request);
    let after = cursor(request)?;
    let scan = |label: &str| store.scan(label, &format!("{}/", address.parent), &after);

    if let Some(members) = machines::members(call, address)? {
        return Ok(numbered_page(request, &after, members));
    }
    ensure_parent(store, address)?;
    if let Some((_, part)) = kinds::owner(&address.kind).filter(|(_, part)| !part.separate) {
        let owner = store.get(&address.parent).map(|record| view(store, record)).unwrap_or_default();
        return Ok(numbered_page(request, &after, tree::items(&owner, part.path).iter().cloned()));
    }
    if address.is("resources") || address.is(GROUPS) {
        if request.parameter("$filter").is_some() {
            refuse!(400, "InvalidFilterInQueryString", "The sandbox does not filter this list.");
        }
        let label = if address.is(GROUPS) { records::type_label(GROUPS) } else { records::TOP_LEVEL.to_owned() };
        let found = scan(&label).map(|record| (record.id.clone(), summary(record)));
        return Ok(page(request, found));
    }
    let owner = kinds::owner(&address.kind).and_then(|_| store.body(&address.parent));
    let shouts = address.group.is_none() && address.is(compute::SCALE_SETS);
    let found = scan(&records::type_label(&address.kind)).map(|record| {
        let mut body = view(store, record);
        owner.iter().for_each(|owner| tree::copy(owner, &mut body, "etag"));
        if shouts {
            compute::upper_case_groups(&mut body);
        }
        (record.id.clone(), body)
    });
    Ok(page(request, found))
}

/// The generic list leaves out each resource's properties.
fn summary(record: &Record) -> Value {
    let mut body = record.body();
    if record.kind != GROUPS {
        tree::remove(&mut body, "properties");
        tree::remove(&mut body, "etag");
    }
    body
}

fn cursor(request: &Request) -> Result<String> {
    let decoded = BASE64_URL_SAFE_NO_PAD.decode(request.parameter(CURSOR).unwrap_or_default()).ok();
    decoded
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .ok_or_else(|| Refusal::new(400, "InvalidSkipToken", "The skip token is not valid."))
}

/// A page of things that have no record of their own, and so are counted off.
fn numbered_page(request: &Request, after: &str, all: impl Iterator<Item = Value>) -> Reply {
    let numbered = (1..).map(|number: usize| number.to_string()).zip(all);
    page(request, numbered.skip(after.parse().unwrap_or(0)))
}

/// One page of `found`, in which each body comes with the cursor that continues after it.
fn page(request: &Request, mut found: impl Iterator<Item = (String, Value)>) -> Reply {
    let size = request.parameter("$top").and_then(|top| top.parse().ok()).unwrap_or(PAGE_SIZE).clamp(1, PAGE_SIZE);
    let (cursors, bodies): (Vec<_>, Vec<_>) = found.by_ref().take(size).unzip();
    let mut page = json!({});
    page["value"] = Value::Array(bodies);
    if let Some(last) = cursors.last().filter(|_| found.next().is_some()) {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(request.query.iter().filter(|(name, _)| *name != CURSOR))
            .append_pair(CURSOR, &BASE64_URL_SAFE_NO_PAD.encode(last))
            .finish();
        page["nextLink"] = format!("{}{}?{query}", request.origin(), request.path()).into();
    }
    Reply::json(200, &page)
}
