//! A document's properties as a cloud's JSON body, and back, from their declarations alone.
//!
//! A property goes to its [`Wire`](crate::model::schema::Wire) path, below its block's. Its codec sees the whole value:
//! after the members are mapped on the way out, and before on the way in.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub use read::from_wire;
pub use write::{overlay, put, to_wire};

use crate::model::schema::{Codec, Property, Shape};
use crate::model::{Json, Object};

/// A number or flag that the cloud wants as text. Reading converts by the schema anyway.
pub const AS_TEXT: Codec = Codec {
    to_wire: |value| if value.is_string() { value } else { value.to_string().into() },
    from_wire: |value| value,
};

/// The same properties, with `prefix` before their wire paths. The joined paths are never freed, so call it from a
/// declaration that is built once.
pub fn under(prefix: &'static str, properties: impl IntoIterator<Item = Property>) -> Vec<Property> {
    let moved = |mut property: Property| match path_of(&property) {
        // Its members move instead, so that removing the block does not clear all that is at `prefix`.
        "" => {
            if let Shape::Block(block) = &mut property.shape {
                block.properties = under(prefix, std::mem::take(&mut block.properties));
            }
            property
        }
        path => property.wire(format!("{prefix}.{path}").leak()),
    };
    properties.into_iter().map(moved).collect()
}

/// What lies at a dotted path, matching names in any letter case; null if nothing does.
pub fn at<'a>(body: &'a Json, path: &str) -> &'a Json {
    let found = keys(path).try_fold(body, |value, key| member(value.as_object()?, key));
    found.unwrap_or(&Json::Null)
}

/// The text at a dotted path, unless it is empty.
pub fn text_at<'a>(body: &'a Json, path: &str) -> Option<&'a str> {
    at(body, path).as_str().filter(|text| !text.is_empty())
}

/// The list at a dotted path; empty if there is none.
pub fn items_at<'a>(body: &'a Json, path: &str) -> &'a [Json] {
    at(body, path).as_array().map_or(&[], Vec::as_slice)
}

pub fn items_mut<'a>(body: &'a mut Json, path: &str) -> &'a mut [Json] {
    at_mut(body, path).and_then(Json::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

fn at_mut<'a>(body: &'a mut Json, path: &str) -> Option<&'a mut Json> {
    keys(path).try_fold(body, |value, key| {
        let members = value.as_object_mut()?;
        members.get_mut(&spelling(members, key))
    })
}

/// Takes out what lies at a dotted path.
pub fn take(body: &mut Json, path: &str) -> Json {
    let (parents, last) = path.rsplit_once('.').unwrap_or(("", path));
    let parent = at_mut(body, parents);
    parent
        .and_then(Json::as_object_mut)
        .and_then(|members| members.remove(&spelling(members, last)))
        .unwrap_or_default()
}

/// Takes out the list at a dotted path; empty if there is none.
pub fn take_items(body: &mut Json, path: &str) -> Vec<Json> {
    if let Json::Array(items) = take(body, path) { items } else { Vec::new() }
}

/// Moves what lies at the first path of each pair to the second.
pub fn relocate(body: &mut Json, moves: &[(&str, &str)]) {
    for (from, to) in moves {
        let value = take(body, from);
        put(body, to, value);
    }
}

fn path_of(property: &Property) -> &'static str {
    property.wire.path.unwrap_or(property.name)
}

fn keys(path: &str) -> impl Iterator<Item = &str> {
    path.split('.').filter(|key| !key.is_empty())
}

fn member<'a>(members: &'a Object, key: &str) -> Option<&'a Json> {
    members.get(key).or_else(|| members.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value))
}

/// `key` as these members spell it.
fn spelling(members: &Object, key: &str) -> String {
    let other = || members.keys().find(|own| own.eq_ignore_ascii_case(key));
    if members.contains_key(key) { key } else { other().map_or(key, String::as_str) }.to_owned()
}
