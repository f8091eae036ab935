//! Dotted paths into JSON. Bodies come from callers and may have any shape, so nothing here can fail.

use serde_json::{Map, Value};

/// The value at `path`, or null.
pub fn get<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |value, key| &value[key])
}

/// The string at `path`, or an empty one.
pub fn text<'a>(value: &'a Value, path: &str) -> &'a str {
    get(value, path).as_str().unwrap_or_default()
}

/// The list at `path`, or an empty one.
pub fn items<'a>(value: &'a Value, path: &str) -> &'a [Value] {
    get(value, path).as_array().map_or(&[], Vec::as_slice)
}

/// The strings in the list at `path`.
pub fn texts<'a>(value: &'a Value, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    items(value, path).iter().filter_map(Value::as_str)
}

/// The place at `path`, making objects of whatever is in the way.
pub fn slot<'a>(value: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(value, |value, key| {
        if !value.is_object() {
            *value = Value::Object(Map::new());
        }
        &mut value[key]
    })
}

pub fn set(value: &mut Value, path: &str, new: impl Into<Value>) {
    *slot(value, path) = new.into();
}

/// Changes the list at `path`, which starts empty if there is none.
pub fn edit_list<T>(value: &mut Value, path: &str, edit: impl FnOnce(&mut Vec<Value>) -> T) -> T {
    let slot = slot(value, path);
    let mut list = if let Value::Array(list) = slot.take() { list } else { Vec::new() };
    let result = edit(&mut list);
    *slot = Value::Array(list);
    result
}

/// Visits every value at `path`, going through each member of the lists on the way. An empty path is the value itself.
pub fn each(value: &mut Value, path: &str, visit: &mut impl FnMut(&mut Value)) {
    if let Value::Array(members) = value {
        members.iter_mut().for_each(|member| each(member, path, visit));
    } else if path.is_empty() {
        if !value.is_null() {
            visit(value);
        }
    } else {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        if let Some(inner) = value.get_mut(key) {
            each(inner, rest, visit);
        }
    }
}

/// Removes every value at `path`.
pub fn remove(value: &mut Value, path: &str) {
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    each(value, parent, &mut |parent| {
        if let Value::Object(fields) = parent {
            fields.remove(key);
        }
    });
}

/// Makes `path` in `to` what it is in `from`, absence included.
pub fn copy(from: &Value, to: &mut Value, path: &str) {
    match get(from, path) {
        Value::Null => remove(to, path),
        found => set(to, path, found.clone()),
    }
}

/// Adds what `value` lacks of `defaults`, at any depth.
pub fn fill(value: &mut Value, defaults: Value) {
    match (value, defaults) {
        (Value::Object(fields), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill(fields.entry(key).or_insert(Value::Null), default);
            }
        }
        (value @ Value::Null, defaults) => *value = defaults,
        _ => {}
    }
}

/// Fills every value that exists at `path`.
pub fn fill_each(value: &mut Value, path: &str, defaults: Value) {
    each(value, path, &mut |found| fill(found, defaults.clone()));
}

/// Visits every string, with the key it is under.
pub fn each_string(value: &mut Value, key: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(members) => members.iter_mut().for_each(|member| each_string(member, key, visit)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| each_string(field, key, visit)),
        _ => {}
    }
}
