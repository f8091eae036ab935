//! Finds what is secret because of where it goes.
//!
//! The evaluator carries secrecy forward, from a value to whatever is computed from it. This module carries it
//! backward before evaluation, from a secret property to the variables that feed it, as finely as their paths allow.
//! A mere ingredient of a secret, such as a prefix in a start-up script, stays public if it also names something.

mod marks;
mod trace;

use std::collections::BTreeMap;

pub use marks::{Marks, Role};
pub use trace::{Traced, Tracer};

use super::expr::{Expr, Form};
use super::functions::ONE;
use crate::model::schema::{Block, Shape};
use crate::model::{Path, Segment};

/// Where in a value its secrets are.
pub fn secret_paths(value: &Expr) -> Vec<Path> {
    let under = |segment: Segment, child| {
        secret_paths(child).into_iter().map(move |path| Path(vec![segment.clone()]).join(&path))
    };
    match value {
        _ if !value.measure().secret => Vec::new(),
        Expr::List(items) => items.iter().enumerate().flat_map(|(at, item)| under(Segment::Index(at), item)).collect(),
        Expr::Map(members) => {
            members.iter().flat_map(|(key, item)| under(Segment::Key(key.to_string()), item)).collect()
        }
        _ => vec![Path::default()],
    }
}

/// The properties with the secret ones marked.
pub fn conceal(block: &Block, properties: &Expr) -> Expr {
    let members = match properties {
        _ if !block.holds_secrets() => return properties.clone(),
        Expr::Map(members) => members,
        // A single `dynamic` block.
        _ if let Some([list]) = properties.args_of(&ONE) => return Expr::call(&ONE, vec![conceal_each(block, list)]),
        _ => return hide_whole(properties),
    };
    let mut changed = None;
    for (key, member) in members.iter() {
        let concealed = match block.spelled(key) {
            Some(property) if property.secret => member.clone().into_secret(),
            Some(property) if let Some(inner) = property.shape.block() => match (&property.shape, member) {
                (Shape::Block(_), _) | (Shape::List(_), Expr::Map(_)) => conceal(inner, member),
                _ => conceal_each(inner, member),
            },
            _ => continue,
        };
        if concealed.measure().secret {
            changed.get_or_insert_with(|| BTreeMap::clone(members)).insert(key.clone(), concealed);
        }
    }
    changed.map_or_else(|| properties.clone(), Expr::map)
}

fn conceal_each(block: &Block, blocks: &Expr) -> Expr {
    if block.holds_secrets() { blocks.map_items(&|item| conceal(block, item), hide_whole) } else { blocks.clone() }
}

/// For a residual that will hold a secret, with no telling where.
fn hide_whole(value: &Expr) -> Expr {
    value.clone().secret_if(matches!(value, Expr::Call(_) | Expr::Local(_)) && !is_marked_elsewhere(value))
}

/// Whether it only reads a resource, a lookup or a variable, whose secrets come with their marks.
fn is_marked_elsewhere(value: &Expr) -> bool {
    match value.args_of(Form::Get) {
        Some([base, _]) => is_marked_elsewhere(base),
        _ => matches!(value, Expr::Read(_) | Expr::Name(_)) || value.args_of(Form::Invoke).is_some(),
    }
}
