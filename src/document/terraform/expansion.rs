//! `count` and `for_each`: how many instances a block has, and how they read as one value.

use std::collections::BTreeSet;

use super::declaration::Repeat;
use super::lower::Lowering;
use super::outline::Item;
use crate::document::expr::{Expr, Outcome, Stop};
use crate::document::report::too_many_resources;
use crate::model::limits;

/// What setting up one instance counts for against the bound on evaluation.
const INSTANCE_WEIGHT: usize = 1024;

#[derive(Clone, Copy, Default)]
enum Shape {
    Single,
    List,
    Map,
    #[default]
    Unknown,
}

#[derive(Default)]
pub struct Expansion {
    shape: Shape,
    /// Each instance's key, which is null for a block that does not repeat, and its `each.value`.
    pub entries: Vec<(Expr, Expr)>,
    /// The resources that decided it.
    pub references: BTreeSet<String>,
}

impl Expansion {
    /// What the block's name stands for, given the value of each instance.
    pub fn gather(&self, values: impl IntoIterator<Item = Expr>) -> Expr {
        let mut values = values.into_iter();
        match self.shape {
            Shape::Single => values.next().unwrap_or(Expr::Unknown),
            Shape::List => values.collect(),
            Shape::Map => self.entries.iter().map(|(key, _)| key.text().unwrap_or_default()).zip(values).collect(),
            Shape::Unknown => Expr::Unknown,
        }
    }
}

impl Lowering<'_> {
    pub fn expand(&mut self, item: &Item<'_>, repeat: &Repeat) -> Expansion {
        let (expr, at, name, shape, entries): (_, _, _, _, fn(&Expr) -> _) = match repeat {
            Repeat::Once if self.machine.spend(INSTANCE_WEIGHT) => {
                return Expansion { shape: Shape::Single, entries: vec![Default::default()], ..Expansion::default() };
            }
            Repeat::Once => return Expansion::default(),
            Repeat::Count(expr, at) => (expr, *at, "count", Shape::List, counted),
            Repeat::Each(expr, at) => (expr, *at, "for_each", Shape::Map, keyed),
        };
        let mut value = self.machine.eval(expr);
        if !self.machine.spend(value.measure().weight / 8) {
            return Expansion::default();
        }
        let (mut references, mut outcome) = (BTreeSet::new(), entries(&value));
        if matches!(outcome, Err(Stop::Wait)) && value.measure().residual {
            let closed = self.machine.close(value, &mut references);
            value = self.machine.with_declared_values(&closed);
            outcome = entries(&value);
        }
        self.report_failures(item, at);
        let message = match outcome {
            Ok(entries) if self.machine.spend(entries.len() * INSTANCE_WEIGHT) => {
                return Expansion { shape, entries, references };
            }
            Err(Stop::Fault(message)) => message,
            Err(Stop::TooLarge) => too_many_resources().into(),
            Err(Stop::Secret) => "a secret cannot be part of a name".into(),
            Err(Stop::Wait) if !value.measure().unknown => {
                "depends on a value that arrives only during the operation".into()
            }
            _ => {
                self.undecided = Some(at);
                return Expansion::default();
            }
        };
        self.fault(item.path(), at, format!("`{name}`: {message}"));
        Expansion::default()
    }
}

fn counted(count: &Expr) -> Outcome<Vec<(Expr, Expr)>> {
    match count.unmarked().0.natural()? {
        count if count > limits::RESOURCES_PER_STACK => Err(Stop::TooLarge),
        count => Ok((0..count).map(|index| (index.into(), Expr::Null)).collect()),
    }
}

fn keyed(collection: &Expr) -> Outcome<Vec<(Expr, Expr)>> {
    match collection.evident()? {
        many if many.children().count() > limits::RESOURCES_PER_STACK => Err(Stop::TooLarge),
        Expr::Map(_) => collection.entries(),
        // A resource's sets read as lists.
        Expr::Set(items) | Expr::List(items) => {
            for item in items.iter() {
                if !matches!(item.evident()?, Expr::Text(_)) {
                    return Err(format!("expected a map or a set of text, but an item is {}", item.kind()).into());
                }
            }
            Expr::set(items.to_vec()).entries()
        }
        other => other.mismatch("a map or a set of text"),
    }
}
