//! Puts evaluated properties into the native form. Blocks that were written as values get native names, and where
//! Terraform has a list of at most one and Pulumi the item, the list is unwrapped.

use crate::document::expr::{Dialect, Expr, Members};
use crate::document::functions::FAIL;
use crate::model::schema::{Block, Shape};

pub fn adapt(schema: &Block, properties: &Expr) -> Expr {
    let given = match properties {
        Expr::Map(members) => members,
        Expr::Secret(inner) => return adapt(schema, inner).into_secret(),
        other => return other.clone(),
    };
    let mut members = Members::new();
    for (key, value) in given.iter() {
        let (name, value) = match schema.property(key).or_else(|| Dialect::Terraform.find(schema, key)) {
            Some(property) if property.name == &**key => (key.clone(), adapt_value(&property.shape, value)),
            Some(property) => (property.name.into(), adapt_value(&property.shape, value)),
            None => (key.clone(), value.clone()),
        };
        if !value.is_null() {
            let twice = |earlier: &mut Expr| *earlier = Expr::call(&FAIL, vec!["is given under two spellings".into()]);
            members.entry(name).and_modify(twice).or_insert(value);
        }
    }
    Expr::map(members)
}

fn adapt_value(shape: &Shape, value: &Expr) -> Expr {
    match (shape, value) {
        (Shape::Any, _) | (Shape::List(_), Expr::Map(_)) => value.clone(),
        (_, Expr::Secret(inner)) => adapt_value(shape, inner).into_secret(),
        (Shape::List(list), Expr::List(items) | Expr::Set(items)) if list.item.block().is_some() => {
            items.iter().map(|item| adapt_value(&list.item, item)).collect()
        }
        (Shape::List(list), _) if list.item.block().is_some() => {
            value.map_items(&|item| adapt_value(&list.item, item), Expr::clone)
        }
        (Shape::List(_) | Shape::Map(_), _) => value.clone(),
        (_, Expr::List(items) | Expr::Set(items)) if items.len() <= 1 => {
            items.first().map_or(Expr::Null, |only| adapt_value(shape, only))
        }
        (Shape::Block(schema), _) => adapt(schema, value),
        _ => value.clone(),
    }
}
