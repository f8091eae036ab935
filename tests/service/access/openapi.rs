use std::collections::HashSet;

use fleetplane::api::openapi;
use serde_json::Value;

fn document() -> Value {
    openapi::document(&fleetplane::clouds::catalogue())
}

#[test]
fn the_committed_document_is_current() {
    let committed = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json")).unwrap();
    let current = serde_json::from_str::<Value>(&committed).is_ok_and(|committed| committed == document());
    assert!(current, "run `cargo run -- openapi > openapi/openapi.json`");
}

#[test]
fn every_reference_resolves() {
    fn check(document: &Value, part: &Value) {
        if let Some(target) = part.get("$ref").and_then(Value::as_str) {
            assert!(document.pointer(target.trim_start_matches('#')).is_some(), "{target} is missing");
        }
        let members = part.as_object().into_iter().flat_map(|object| object.values());
        members.chain(part.as_array().into_iter().flatten()).for_each(|child| check(document, child));
    }
    let document = document();
    check(&document, &document);
}

/// Generated clients name their methods after these.
#[test]
fn every_operation_has_its_own_id_and_a_summary() {
    let (document, mut seen) = (document(), HashSet::new());
    for (path, method, operation) in openapi::operations(&document) {
        assert!(seen.insert(operation["operationId"].as_str().unwrap()), "{method} {path} repeats an ID");
        assert!(operation["summary"].is_string(), "{method} {path} has no summary");
    }
}
