//! From a cloud's body to a document's properties.

use super::{at, path_of};
use crate::model::schema::{Block, Property, Shape};
use crate::model::{Json, Object};

/// The inputs and outputs that `body` holds. Whatever is missing, empty or of the wrong kind is left out, as is a block
/// with nothing in it.
pub fn from_wire(block: &Block, body: &Json) -> Object {
    let readable = block.properties.iter().filter(|property| !property.wire.skip && !property.write_only);
    let mut members: Object =
        readable.filter_map(|property| Some((property.name.to_owned(), read_property(property, body)?))).collect();
    for property in &block.properties {
        if let Some((tag, variants)) = property.only_when
            && let Some(variant) = members.get(tag).and_then(Json::as_str)
            && !variants.iter().any(|own| own.eq_ignore_ascii_case(variant))
        {
            members.remove(property.name);
        }
    }
    members
}

fn read_property(property: &Property, body: &Json) -> Option<Json> {
    match (at(body, path_of(property)), property.wire.codec) {
        (Json::Null, _) => None,
        (value, Some(codec)) => read_value(&property.shape, &(codec.from_wire)(value.clone())),
        (value, None) => read_value(&property.shape, value),
    }
}

/// One value as `shape` wants it, converting scalars where nothing is lost.
fn read_value(shape: &Shape, value: &Json) -> Option<Json> {
    match (shape, value) {
        (_, Json::Null) => None,
        (Shape::Any, _) => Some(value.clone()),
        (_, Json::String(text)) if text.is_empty() => None,
        (Shape::Block(block), _) => filled(from_wire(block, value)),
        (Shape::List(list), Json::Array(items)) => {
            let items: Vec<_> = items.iter().filter_map(|item| read_value(&list.item, item)).collect();
            (!items.is_empty()).then_some(items.into())
        }
        (Shape::Map(item), Json::Object(entries)) => {
            // A tag with an empty value is still a tag.
            let read = |entry: &Json| read_value(item, entry).or_else(|| (entry == "").then(|| entry.clone()));
            filled(entries.iter().filter_map(|(key, entry)| Some((key.clone(), read(entry)?))).collect())
        }
        (Shape::Choice(choices), Json::String(text)) => {
            Some(choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(text)).unwrap_or(text).into())
        }
        (Shape::Text(_), Json::String(_)) | (Shape::Number { .. }, Json::Number(_)) | (Shape::Flag, Json::Bool(_)) => {
            Some(value.clone())
        }
        (Shape::Text(_) | Shape::Choice(_), Json::Number(_) | Json::Bool(_)) => Some(value.to_string().into()),
        (Shape::Integer { .. }, Json::Number(number)) => {
            let whole = || number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i64);
            number.as_i64().or_else(whole).map(Json::from)
        }
        (Shape::Integer { .. } | Shape::Number { .. }, Json::String(text)) => {
            read_value(shape, &Json::Number(text.trim().parse().ok()?))
        }
        (Shape::Flag, Json::String(text)) => text.to_ascii_lowercase().parse::<bool>().ok().map(Json::from),
        _ => None,
    }
}

fn filled(members: Object) -> Option<Json> {
    (!members.is_empty()).then_some(members.into())
}
