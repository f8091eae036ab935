//! A resource or a lookup's result in the shape and spelling in which a document reads it.

use crate::document::expr::{Dialect, Expr, Read, Str};
use crate::model::Value;
use crate::model::schema::{Block, Property, Shape};

/// Every resource has it, and no type declares it.
pub const ID: &str = "id";

/// What `read` finds in its resource's `value`.
pub fn view_read(read: &Read, schema: &Block, value: &Value) -> Expr {
    let Some(name) = &read.property else { return view_root(schema, value, read.dialect) };
    let found = match schema.property(name) {
        Some(property) => view_property(property, value.get(name), read.dialect),
        None => value.get(name).into(),
    };
    found.secret_if(value.is_secret())
}

pub fn view_root(schema: &Block, value: &Value, dialect: Dialect) -> Expr {
    let id = (Str::from(ID), value.get(ID).into());
    [id].into_iter().chain(view_members(schema, value, dialect)).collect::<Expr>().secret_if(value.is_secret())
}

/// Every property is there, null where it is not set.
fn view_members(block: &Block, value: &Value, dialect: Dialect) -> impl Iterator<Item = (Str, Expr)> {
    let view =
        move |own: &Property| (dialect.spell(own).as_ref().into(), view_property(own, value.get(own.name), dialect));
    block.properties.iter().map(view)
}

pub fn view_property(property: &Property, value: &Value, dialect: Dialect) -> Expr {
    let view = view(&property.shape, value, dialect);
    match (dialect, &property.shape, value.bare()) {
        (Dialect::Native, ..) | (_, _, Value::Unknown) => view,
        (_, Shape::Block(_) | Shape::List(_), Value::Null) if property.shape.block().is_some() => Expr::list(vec![]),
        (_, Shape::Block(_), _) => Expr::list(vec![view]),
        _ => view,
    }
    .secret_if(property.secret)
}

fn view(shape: &Shape, value: &Value, dialect: Dialect) -> Expr {
    match (shape, value) {
        (_, Value::Secret(inner)) => view(shape, inner, dialect).into_secret(),
        (Shape::Block(block), Value::Map(_)) => view_members(block, value, dialect).collect(),
        (Shape::List(list), Value::List(items)) => items.iter().map(|item| view(&list.item, item, dialect)).collect(),
        (Shape::Map(item), Value::Map(entries)) => {
            entries.iter().map(|(key, entry)| (key.as_str().into(), view(item, entry, dialect))).collect()
        }
        _ => value.into(),
    }
}
