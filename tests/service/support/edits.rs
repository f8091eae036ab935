//! Changing and reading JSON documents.

use fleetplane::model::{Path, Segment};
use serde_json::{Value, json};

/// `document` with a JSON merge patch applied.
pub fn merged(mut document: Value, patch: Value) -> Value {
    json_patch::merge(&mut document, &patch);
    document
}

/// `document` with one resource patched, or with null, removed.
pub fn with(document: &Value, name: &str, patch: Value) -> Value {
    merged(document.clone(), json!({"resources": {name: patch}}))
}

/// `document` with some of one resource's properties patched.
pub fn setting(document: &Value, name: &str, properties: Value) -> Value {
    with(document, name, json!({"properties": properties}))
}

/// A copy of `base` with a new value at each of the edit's paths, where null removes: `{"zones[0]": "2"}`.
pub fn edited(base: &Value, edit: &Value) -> Value {
    let mut edited = base.clone();
    for (path, value) in edit.as_object().unwrap() {
        let path: Path = path.parse().unwrap();
        let (last, parents) = path.split_last().unwrap();
        let parent = parents.iter().fold(&mut edited, |value, segment| match segment {
            Segment::Key(key) => &mut value[key],
            Segment::Index(index) => &mut value[index],
            Segment::Any => panic!("{path} has a wildcard"),
        });
        match (last, parent) {
            (Segment::Key(key), Value::Object(members)) if value.is_null() => drop(members.remove(key)),
            (Segment::Key(key), parent) => parent[key] = value.clone(),
            (Segment::Index(index), Value::Array(items)) => {
                items.splice(*index..items.len().min(index + 1), Some(value.clone()).filter(|value| !value.is_null()));
            }
            _ => panic!("{path} is not in the document"),
        }
    }
    edited
}

pub fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.parse::<Path>().unwrap().iter().fold(value, |value, segment| match segment {
        Segment::Key(key) => &value[key],
        Segment::Index(index) => &value[index],
        Segment::Any => panic!("{path} has a wildcard"),
    })
}

/// Whether `found` has all that `expected` has. Lists match in any order, and texts in any letter case.
pub fn holds(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => expected.iter().all(|(key, member)| {
            found.iter().any(|(own, found)| own.eq_ignore_ascii_case(key) && holds(found, member))
        }),
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && expected.iter().all(|item| found.iter().any(|found| holds(found, item)))
        }
        (Value::String(found), Value::String(expected)) => found.eq_ignore_ascii_case(expected),
        (Value::Number(found), Value::Number(expected)) if found.is_f64() || expected.is_f64() => {
            found.as_f64() == expected.as_f64()
        }
        _ => found == expected,
    }
}
