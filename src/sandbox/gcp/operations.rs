//! `google.longrunning` operations.

use itertools::Itertools;
use serde_json::{Value, json};
use uuid::Uuid;

use super::resources::{Kind, save};
use super::{not_found, page, parameter};
use crate::sandbox::exchange::Result;
use crate::sandbox::store::{Operation, Store, Verb};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const TYPES: &str = "type.googleapis.com/google.cloud.gkemulticloud.v1";
/// `google.rpc.Code`, in order.
const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];
const UNKNOWN: usize = 2;

fn new_name(target: &str) -> String {
    format!("{}/operations/{}", target.split('/').take(4).join("/"), Uuid::new_v4())
}

pub fn begin(call: &mut Call, verb: Verb, target: &str, holds: &str) -> Value {
    let operation = call.operation(new_name(target), verb, target, holds);
    let shown = show(call.store, &operation);
    call.store.track(operation);
    shown
}

/// An operation that is over as it begins, for a dry run or an allowed miss.
pub fn nothing_to_do(call: &Call, target: &str) -> Value {
    let metadata = json!({ "@type": format!("{TYPES}.OperationMetadata"), "createTime": call.now, "target": target });
    json!({ "name": new_name(target), "metadata": metadata, "done": true, "response": empty() })
}

pub fn get(store: &Store, name: &str) -> Result<Value> {
    store.operation(name).map(|operation| show(store, operation)).ok_or_else(|| not_found(name))
}

pub fn list(call: &Call, path: &str) -> Value {
    let prefix = format!("{path}/");
    let found = call.store.operations(&prefix, parameter(call.request, "pageToken"));
    page(call.request, "operations", found.map(|operation| show(call.store, operation)))
}

fn empty() -> Value {
    json!({ "@type": "type.googleapis.com/google.protobuf.Empty" })
}

fn show(store: &Store, operation: &Operation) -> Value {
    let metadata = json!({
        "@type": format!("{TYPES}.OperationMetadata"),
        "createTime": operation.started,
        "target": operation.target,
        "verb": operation.verb,
    });
    let mut shown = json!({ "name": operation.id, "metadata": metadata });
    if !operation.done {
        return shown;
    }
    tree::fill(&mut shown, json!({ "done": true, "metadata": { "endTime": operation.ends } }));
    match (&operation.failure, store.body(&operation.target), Kind::of(&operation.target)) {
        (Some(failure), ..) => {
            let code = CODES.iter().position(|code| *code == failure.code).unwrap_or(UNKNOWN);
            shown["error"] = json!({ "code": code, "message": failure.message });
        }
        (None, Some(mut resource), Ok(kind)) if operation.verb != Verb::Delete => {
            tree::set(&mut resource, "@type", format!("{TYPES}.{}", kind.message));
            shown["response"] = resource;
        }
        _ => shown["response"] = empty(),
    }
    shown
}

pub fn finish(store: &mut Store, operation: &Operation) {
    let Some(mut body) = store.body(&operation.target) else { return };
    tree::remove(&mut body, "reconciling");
    tree::remove(&mut body, "errors");
    match (&operation.failure, operation.verb) {
        (None, Verb::Delete) => return store.remove(&operation.target),
        (None, _) => tree::set(&mut body, "state", "RUNNING"),
        (Some(failure), verb) => {
            tree::set(&mut body, "state", if verb == Verb::Update { "DEGRADED" } else { "ERROR" });
            tree::set(&mut body, "errors", json!([{ "message": failure.message }]));
        }
    }
    // Only a name that no operation can have is refused.
    save(store, &operation.target, body).ok();
}
