//! Shares what is left of variables between their uses, and closes a residual over what it needs of them.

use std::collections::{BTreeSet, HashSet};

use super::{Machine, Resources};
use crate::document::expr::{Expr, Form, NODE_WEIGHT, Str};

/// A residual no larger than this is copied into its uses, where it can still be checked against a schema.
const LARGEST_COPIED: usize = 16 * NODE_WEIGHT;
/// How many references [`Machine::with_declared_values`] follows from one resource to the next.
const LONGEST_CHAIN: u8 = 4;

impl Machine<'_> {
    /// A variable's value, with names in place of its larger residuals. Its lists and maps stay in view, so that
    /// taking one item out brings no other with it. `owner` must be unique in the document.
    pub fn share(&mut self, owner: &str, value: &Expr) -> Expr {
        self.share_inside(owner, value, &mut 0)
    }

    fn share_inside(&mut self, owner: &str, value: &Expr, count: &mut usize) -> Expr {
        let measure = value.measure();
        match value {
            _ if !measure.calls || measure.weight <= LARGEST_COPIED => value.clone(),
            _ if !self.spend(value.children().count() * NODE_WEIGHT) => Expr::Unknown,
            Expr::Call(_) => {
                let name: Str = format!("{owner}#{count}").into();
                *count += 1;
                self.bindings.insert(name.clone(), value.clone());
                Expr::Name(name)
            }
            container => container.map_children(|child| self.share_inside(owner, child, count)),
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
