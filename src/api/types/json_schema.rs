//! A type's properties as a JSON Schema that stands alone and knows nothing of expressions: what a form needs.

use serde_json::json;

use super::notes;
use crate::model::schema::{Block, List, Property, Replaces, Shape, TextRule};
use crate::model::{Json, Object, ResourceType};

pub fn of_type(kind: &ResourceType) -> Json {
    let mut schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": kind.token,
        "description": kind.doc,
        "x-cloud": kind.cloud,
        "x-terraform-types": kind.terraform,
    });
    merge(&mut schema, of_block(&kind.schema));
    if kind.schema.property("id").is_none() {
        schema["properties"]["id"] = json!({"type": "string", "description": notes::ID, "readOnly": true});
    }
    schema
}

fn of_block(block: &Block) -> Json {
    let mut schema = object(block, block.properties.iter().map(|property| (property, of_property(property))));
    let conditions: Vec<_> = block.inputs().filter_map(condition).collect();
    if !conditions.is_empty() {
        schema["allOf"] = conditions.into();
    }
    if !block.rules.is_empty() {
        schema["x-rules"] = block.rules.iter().map(|rule| json!({"path": rule.at, "message": rule.message})).collect();
    }
    schema
}

/// Requires a property in the variants that have it.
fn condition(property: &Property) -> Option<Json> {
    let (tag, variants) = property.only_when.filter(|_| property.required)?;
    Some(json!({
        "if": {"properties": {tag: {"enum": variants}}, "required": [tag]},
        "then": {"required": [property.name]},
    }))
}

fn of_property(property: &Property) -> Json {
    let mut schema = of_shape(&property.shape);
    let replaces = match property.replaces {
        Replaces::Never => None,
        Replaces::Always => Some(json!(true)),
        Replaces::When(_) => Some(json!("sometimes")),
    };
    let only_when = property.only_when.map(|(tag, variants)| json!({"property": tag, "values": variants}));
    let marks = [
        ("description", (!property.doc.is_empty()).then(|| property.doc.into())),
        ("default", property.default.as_ref().map(|default| default.masked())),
        ("readOnly", property.output.then_some(true.into())),
        ("x-replaces", replaces),
        ("x-secret", property.secret.then_some(true.into())),
        ("x-only-when", only_when),
    ];
    set_present(&mut schema, marks);
    if property.required && matches!(property.shape, Shape::Text(_)) && schema.get("minLength").is_none() {
        schema["minLength"] = 1.into();
    }
    schema
}

fn of_shape(shape: &Shape) -> Json {
    match shape {
        Shape::List(list) => array(list, of_shape(&list.item)),
        Shape::Map(item) => json!({"type": "object", "additionalProperties": of_shape(item)}),
        Shape::Block(block) => of_block(block),
        scalar => of_scalar(scalar),
    }
}

/// The empty schema, which allows anything, for a shape that is not a scalar.
pub(super) fn of_scalar(shape: &Shape) -> Json {
    let (mut schema, bounds) = match shape {
        Shape::Text(rules) => return of_text(rules),
        Shape::Choice(values) => return json!({"type": "string", "enum": values}),
        Shape::Flag => return json!({"type": "boolean"}),
        Shape::Integer { .. } => (json!({"type": "integer"}), notes::bounds(shape)),
        Shape::Number { .. } => (json!({"type": "number"}), notes::bounds(shape)),
        Shape::Any | Shape::List(_) | Shape::Map(_) | Shape::Block(_) => return json!({}),
    };
    set_present(&mut schema, [("minimum", bounds.0), ("maximum", bounds.1)]);
    schema
}

fn of_text(rules: &[TextRule]) -> Json {
    let mut schema = json!({"type": "string"});
    for rule in rules {
        if let TextRule::Length(min, max) = rule {
            let (min, max) = notes::count_bounds(*min, *max);
            set_present(&mut schema, [("minLength", min), ("maxLength", max)]);
        }
        if let TextRule::Pattern(pattern, _) = rule
            && is_portable(pattern.as_str())
        {
            schema["pattern"] = pattern.as_str().into();
        }
    }
    let meanings: Vec<_> = rules.iter().filter_map(notes::meaning).collect();
    set_present(&mut schema, [("x-must-be", (!meanings.is_empty()).then(|| meanings.into()))]);
    schema
}

/// Whether JavaScript, in whose dialect a schema's patterns are, reads the pattern as Rust does.
fn is_portable(pattern: &str) -> bool {
    let has_flags = pattern.matches("(?").count() > pattern.matches("(?:").count();
    !has_flags && !["[:", "&&", r"\A", r"\z", r"\p", r"\P"].iter().any(|syntax| pattern.contains(syntax))
}

pub(super) fn array(list: &List, items: Json) -> Json {
    let mut schema = json!({"type": "array", "items": items});
    let (min, max) = notes::count_bounds(list.min, list.max);
    set_present(&mut schema, [("minItems", min), ("maxItems", max)]);
    schema
}

pub(super) fn object<'a>(block: &Block, members: impl Iterator<Item = (&'a Property, Json)>) -> Json {
    let properties: Object = members.map(|(property, schema)| (property.name.to_owned(), schema)).collect();
    let mut schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    let required = block.inputs().filter(|property| notes::is_always_required(property));
    let required: Vec<_> = required.map(|property| property.name).collect();
    set_present(&mut schema, [("required", (!required.is_empty()).then(|| required.into()))]);
    schema
}

fn set_present<const N: usize>(schema: &mut Json, keywords: [(&str, Option<Json>); N]) {
    for (keyword, value) in keywords {
        if let Some(value) = value {
            schema[keyword] = value;
        }
    }
}

fn merge(schema: &mut Json, more: Json) {
    if let (Some(schema), Json::Object(more)) = (schema.as_object_mut(), more) {
        schema.extend(more);
    }
}
