//! Shares what is left of variables between their uses, and closes a residual over what it needs of them.

use std::collections::{BTreeSet, HashSet};

use super::{Machine, Resources};
use crate::document::budget::NODE_WEIGHT;
use crate::document::expr::{Expr, Form, Str};
use crate::model::Json;

/// In a shared residual's name, it comes between its variable and the subscripts that lead to it. No other name holds
/// a control character.
pub const SHARED_PART: char = '\u{1f}';
/// A residual no larger than this is copied into its uses, where it can still be checked against a schema.
const LARGEST_COPIED: usize = 16 * NODE_WEIGHT;
/// How many references [`Machine::with_declared_values`] follows from one resource to the next.
const LONGEST_CHAIN: u8 = 4;

impl Machine<'_> {
    /// A variable's value, with names in place of its larger residuals. Its lists and maps stay in view, so that
    /// taking one item out brings no other with it. `owner` must be unique in the document.
    pub fn share(&mut self, owner: &str, value: &Expr) -> Expr {
        self.share_as(format!("{owner}{SHARED_PART}"), value)
    }

    fn share_as(&mut self, name: String, value: &Expr) -> Expr {
        let is_large = |value: &Expr| value.measure().calls && value.measure().weight > LARGEST_COPIED;
        if !is_large(value) {
            return value.clone();
        }
        if !self.spend(name.len() + value.children().count() * NODE_WEIGHT) {
            return Expr::Unknown;
        }
        let mut part = |subscript: &dyn Fn() -> Json, part: &Expr| match is_large(part) && !self.is_exhausted() {
            true => self.share_as(format!("{name}[{}]", subscript()), part),
            false => part.clone(),
        };
        match value {
            Expr::List(items) => items.iter().enumerate().map(|(index, item)| part(&|| index.into(), item)).collect(),
            Expr::Map(members) => {
                members.iter().map(|(key, member)| (key.clone(), part(&|| key.as_ref().into(), member))).collect()
            }
            Expr::Secret(inner) => self.share_as(name, inner).into_secret(),
            _ => {
                let name = Str::from(name);
                self.bindings.insert(name.clone(), value.clone());
                Expr::Name(name)
            }
        }
    }

    /// Makes a residual self-contained, and adds the resources that it reads to `references`.
    pub fn close(&mut self, body: Expr, references: &mut BTreeSet<String>) -> Expr {
        enum Visit {
            Enter(Str),
            Leave(Str, Expr),
        }
        let mut scan = |machine: &mut Self, expr: &Expr, pending: &mut Vec<Visit>| {
            if machine.spend(expr.measure().weight) {
                expr.each_residual(&mut |part| match part {
                    Expr::Name(name) => pending.push(Visit::Enter(name.clone())),
                    Expr::Read(read) => drop(references.insert(read.resource.to_string())),
                    _ => {}
                });
            }
        };
        let (mut pending, mut seen, mut args) = (Vec::new(), HashSet::new(), Vec::new());
        scan(self, &body, &mut pending);
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Enter(name) if seen.insert(name.clone()) => {
                    let value = self.bindings.get(&name).cloned().unwrap_or(Expr::Unknown);
                    pending.push(Visit::Leave(name, value.clone()));
                    scan(self, &value, &mut pending);
                }
                Visit::Enter(_) => {}
                Visit::Leave(name, value) => args.extend([Expr::Text(name), value]),
            }
        }
        if self.is_exhausted() {
            return Expr::Unknown;
        }
        if args.is_empty() {
            return body;
        }
        args.push(body);
        Expr::call(Form::Let, args)
    }

    /// Goes on with a closed residual, taking resources' properties to be what the document declares them to be.
    pub fn with_declared_values(&mut self, closed: &Expr) -> Expr {
        self.resources = Resources::Declared(LONGEST_CHAIN);
        let value = self.eval(closed);
        self.resources = Resources::Deferred;
        value
    }
}
