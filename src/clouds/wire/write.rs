//! From a document's properties to a cloud's body.

use std::collections::HashMap;

use super::{at, keys, path_of, spelling};
use crate::model::schema::{Block, List, Property, Shape};
use crate::model::{Json, Object};

/// A new body, which is an object.
pub fn to_wire(block: &Block, inputs: &Object) -> Json {
    let mut body = Json::Object(Object::new());
    overlay(block, inputs, &mut body);
    body
}

/// Makes a body that the cloud gave say what `inputs` say, and keeps what no property declares, also inside the items
/// of keyed lists.
///
/// What the body holds and the inputs lack becomes an explicit null, or an empty list, since some clouds keep what a
/// request leaves out. A `kept` property stays.
pub fn overlay(block: &Block, inputs: &Object, body: &mut Json) {
    let wired = || block.inputs().filter(|property| !property.wire.skip);
    // Removals go first: alternatives, such as the variants of a union, may share a path.
    for property in wired().filter(|property| !property.kept && !inputs.contains_key(property.name)) {
        clear(property, body);
    }
    let given = || wired().filter_map(|property| Some((property, inputs.get(property.name)?)));
    let is_emptied = |(_, value): &(_, &Json)| value.as_array().is_some_and(Vec::is_empty);
    for (property, value) in given().filter(is_emptied).chain(given().filter(|own| !is_emptied(own))) {
        let slot = slot(body, path_of(property));
        match property.wire.codec {
            Some(codec) => {
                let mut plain = if slot.is_null() { Json::Null } else { (codec.from_wire)(slot.take()) };
                write(&property.shape, value, &mut plain);
                *slot = (codec.to_wire)(plain);
            }
            None => write(&property.shape, value, slot),
        }
    }
}

/// Sets what lies at a dotted path, making the objects on the way.
pub fn put(body: &mut Json, path: &str, value: impl Into<Json>) {
    *slot(body, path) = value.into();
}

fn slot<'a>(body: &'a mut Json, path: &str) -> &'a mut Json {
    keys(path).fold(body, |value, key| {
        let key = value.as_object().map(|members| spelling(members, key)).unwrap_or_else(|| key.to_owned());
        &mut as_object(value)[key]
    })
}

fn as_object(value: &mut Json) -> &mut Json {
    if !value.is_object() {
        *value = Object::new().into();
    }
    value
}

fn fresh(shape: &Shape, value: &Json) -> Json {
    let mut slot = Json::Null;
    write(shape, value, &mut slot);
    slot
}

fn write(shape: &Shape, value: &Json, slot: &mut Json) {
    match (shape, value) {
        (Shape::Block(block), Json::Object(members)) => overlay(block, members, as_object(slot)),
        (Shape::List(list), Json::Array(items)) => *slot = write_list(list, items, slot.take()),
        (Shape::Map(item), Json::Object(entries)) => {
            *slot = entries.iter().map(|(key, entry)| (key.clone(), fresh(item, entry))).collect();
        }
        _ => *slot = value.clone(),
    }
}

fn write_list(list: &List, items: &[Json], before: Json) -> Json {
    let (Some(key), Json::Array(before)) = (list.key_property(), before) else {
        return items.iter().map(|item| fresh(&list.item, item)).collect();
    };
    let identity = |key: &Json| (!key.is_null()).then(|| key.to_string().to_lowercase());
    let mut before: HashMap<_, _> =
        before.into_iter().filter_map(|item| Some((identity(at(&item, path_of(key)))?, item))).collect();
    let written = |item: &Json| {
        let mut slot = identity(&item[key.name]).and_then(|identity| before.remove(&identity)).unwrap_or_default();
        write(&list.item, item, &mut slot);
        slot
    };
    items.iter().map(written).collect()
}

fn clear(property: &Property, body: &mut Json) {
    match (path_of(property), &property.shape) {
        ("", Shape::Block(block)) => overlay(block, &Object::new(), body),
        (path, _) => erase(body, path),
    }
}

/// An object left with only nulls goes too: `subnet: {id: null}` is not how to say that there is no subnet.
fn erase(body: &mut Json, path: &str) {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    let Some(value) = body.as_object_mut().and_then(|members| members.get_mut(&spelling(members, key))) else { return };
    if rest.is_empty() {
        *value = if value.is_array() { Json::Array(Vec::new()) } else { Json::Null };
    } else if !at(value, rest).is_null() {
        erase(value, rest);
        if value.as_object().is_some_and(|members| members.values().all(Json::is_null)) {
            *value = Json::Null;
        }
    }
}
