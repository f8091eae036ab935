//! Long operations, in the three forms that Resource Manager has.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use uuid::Uuid;

use super::address::Address;
use super::kinds::{self, Progress, is_named};
use super::records::{self, STATE};
use super::{envelope, fabric, read};
use crate::sandbox::exchange::{Reply, Result, refuse};
use crate::sandbox::store::{Operation, Store, Verb};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

pub fn begin(call: &mut Call, address: &Address, verb: Verb, progress: Progress, reply: Reply) -> Reply {
    let operation = call.operation(Uuid::new_v4().to_string(), verb, &address.id, &address.root);
    let reply = announce(call, address, &operation.id, progress, reply);
    call.store.track(operation);
    reply
}

/// Adds the headers that say where and when to poll.
pub fn announce(call: &Call, address: &Address, id: &str, progress: Progress, mut reply: Reply) -> Reply {
    let version = call.request.parameter("api-version").unwrap_or_default();
    let version: String = form_urlencoded::byte_serialize(version.as_bytes()).collect();
    let subscription = utf8_percent_encode(&address.subscription, RESERVED);
    let provider = format!("{}/subscriptions/{subscription}/providers/{}", call.request.origin(), address.namespace());
    let url = |collection| format!("{provider}/locations/sandbox/{collection}/{id}?api-version={version}");
    if matches!(progress, Progress::StatusUrl | Progress::BothUrls) {
        reply = reply.header("azure-asyncoperation", url("operations"));
    }
    if matches!(progress, Progress::ResultUrl | Progress::BothUrls) {
        reply = reply.header("location", url("operationResults"));
    }
    reply.header("retry-after", call.settings.retry_after_seconds)
}

pub fn poll(call: &Call, address: &Address) -> Result<Reply> {
    let Some(operation) = call.store.operation(address.name()) else {
        refuse!(404, "NotFound", "The operation '{}' was not found.", address.name());
    };
    if address.polls_status() {
        return Ok(status(call, operation));
    }
    match (operation.done, &operation.failure, operation.verb) {
        (false, ..) => Ok(announce(call, address, &operation.id, Progress::ResultUrl, Reply::empty(202))),
        (true, Some(failure), _) => Err(failure.clone()),
        (true, None, Verb::Delete) => Ok(Reply::empty(200)),
        (true, None, _) => read::get(call, &Address::of(&operation.target)?),
    }
}

fn status(call: &Call, operation: &Operation) -> Reply {
    let mut body = json!({ "name": operation.id, "startTime": operation.started, "status": "InProgress" });
    if !operation.done {
        return Reply::json(200, &body).header("retry-after", call.settings.retry_after_seconds);
    }
    body["status"] = final_state(operation).into();
    body["endTime"] = json!(operation.ends);
    if let Some(failure) = &operation.failure {
        tree::fill(&mut body, envelope(failure));
    }
    Reply::json(200, &body)
}

fn final_state(operation: &Operation) -> &'static str {
    if operation.failure.is_some() { "Failed" } else { "Succeeded" }
}

/// A failed operation leaves its resource in place, marked as failed.
pub fn finish(store: &mut Store, operation: &Operation) {
    let Ok(address) = Address::of(&operation.target) else { return };
    if operation.verb != Verb::Delete || operation.failure.is_some() {
        set_state(store, &address, final_state(operation));
    } else {
        store.remove(&address.id);
        if let Some((_, part)) = kinds::owner(&address.kind) {
            records::edit(store, &address.parent, |owner| {
                if !part.separate {
                    tree::edit_list(owner, part.path, |members| members.retain(|m| !is_named(m, address.name())));
                }
            });
        }
    }
    if operation.failure.is_none() && address.is(fabric::NODE_TYPE.name) {
        fabric::note_nodes(store, &address.parent);
    }
}

pub fn set_state(store: &mut Store, address: &Address, state: &str) {
    records::edit(store, &address.id, |body| tree::set(body, STATE, state));
    if let Some((_, part)) = kinds::owner(&address.kind) {
        records::edit(store, &address.parent, |owner| {
            tree::each(owner, part.path, &mut |member| {
                if is_named(member, address.name()) {
                    tree::set(member, STATE, state);
                }
            });
        });
    }
}
