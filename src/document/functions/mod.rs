//! The functions of both formats. Each is pure, and deals with neither secrets nor waiting: the evaluator does both,
//! as its [`Reach`] says.

mod collections;
mod core;
mod dates;
mod encoding;
mod format;
mod json;
mod matching;
mod network;
mod numbers;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod yaml;

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

pub use self::core::*;
pub use self::types::CONVERT;
use super::budget::{Budget, fits};
use super::expr::{Expr, Outcome, Stop};

pub struct Builtin {
    /// Part of the stored form. Terraform's functions have their own names; the rest are not identifiers.
    pub name: &'static str,
    least: usize,
    most: usize,
    pub reach: Reach,
    pub flow: Flow,
    /// The work for arguments, or a result, of this weight.
    pub cost: fn(usize) -> usize,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    /// Its `cost` covers its work.
    Plain(fn(&[Expr]) -> Outcome),
    /// It can do far more work than its arguments and result show, and charges that itself.
    Metered(fn(&[Expr], &mut Budget) -> Outcome),
}

/// How far into its arguments a function looks.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It runs once they are wholly known, and a secret anywhere in them makes the result secret.
    Whole,
    /// It rearranges them, so what it only moves may be unknown, and keeps its own secrecy.
    Structure,
    /// Its result says nothing of a secret but that there is one.
    Presence,
}

/// How the parts of a result come from the arguments, for tracing a secret back to its source.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Mixes,
    /// The result is an argument in another form.
    Encodes,
    /// Each part is at the same path in an argument.
    Passes,
    /// The result's items are the arguments' items.
    Joins,
    /// The same, from any depth.
    Flattens,
    /// The result is an item of its argument.
    Picks,
    /// Collection, key, and perhaps a default.
    Indexes,
    /// A map from a list of keys and values.
    Pairs,
}

/// No upper bound on the number of arguments.
const MANY: usize = usize::MAX;

const fn function(name: &'static str, least: usize, most: usize, body: fn(&[Expr]) -> Outcome) -> Builtin {
    Builtin::new(name, least, most, Body::Plain(body))
}

const fn metered(name: &'static str, least: usize, most: usize, body: fn(&[Expr], &mut Budget) -> Outcome) -> Builtin {
    Builtin::new(name, least, most, Body::Metered(body))
}

impl Builtin {
    const fn new(name: &'static str, least: usize, most: usize, body: Body) -> Self {
        Self { name, least, most, reach: Reach::Whole, flow: Flow::Mixes, cost: |weight| weight / 2, body }
    }

    const fn flow(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }

    const fn structural(self, flow: Flow) -> Self {
        Self { reach: Reach::Structure, flow, cost: |weight| weight / 8, ..self }
    }

    const fn costs(self, cost: fn(usize) -> usize) -> Self {
        Self { cost, ..self }
    }

    /// A body may index as many arguments as it says it takes.
    pub fn run(&self, args: &[Expr], budget: &mut Budget) -> Outcome {
        self.check_arity(args.len())?;
        match self.body {
            Body::Plain(body) => body(args),
            Body::Metered(body) => body(args, budget),
        }
    }

    pub fn check_arity(&self, given: usize) -> Result<(), String> {
        let Self { least, most, .. } = *self;
        match most {
            _ if (least..=most).contains(&given) => Ok(()),
            MANY => Err(format!("takes at least {least} argument{}", if least == 1 { "" } else { "s" })),
            _ if least == most => Err(format!("takes {least} argument{}", if least == 1 { "" } else { "s" })),
            _ => Err(format!("takes {least} to {most} arguments")),
        }
    }

    /// Says which function a fault is from, unless it is one that no source names.
    pub fn explain(&self, stop: Stop) -> Stop {
        match stop {
            Stop::Fault(message) if !self.name.starts_with('#') => format!("`{}`: {message}", self.name).into(),
            other => other,
        }
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Builtin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    let tables = [
        collections::ALL,
        dates::ALL,
        encoding::ALL,
        format::ALL,
        matching::ALL,
        network::ALL,
        numbers::ALL,
        text::ALL,
        types::ALL,
    ];
    core::ALL.iter().copied().chain([&CONVERT]).chain(tables.into_iter().flatten())
}

pub fn named(name: &str) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<HashMap<&str, &Builtin>> = LazyLock::new(|| all().map(|own| (own.name, own)).collect());
    BY_NAME.get(name).copied()
}
