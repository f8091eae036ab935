//! Conversion to a declared type.
//!
//! A type is data: `"string"`, `"number"`, `"integer"`, `"bool"`, `"any"`, `["list" | "set" | "map", item]`,
//! `["tuple", [items]]`, or `["object", {member: type}, {optional member: default}]`.

use itertools::Itertools;

use super::{Builtin, Flow, Reach, function, metered};
use crate::document::budget::{Budget, NODE_WEIGHT};
use crate::document::expr::{Expr, Outcome, Stop, Str};
use crate::document::report::quoted;

pub static CONVERT: Builtin =
    metered("#convert", 2, 2, |args, budget| convert(&args[0], &args[1], budget)).structural(Flow::Passes);

pub(super) static ALL: &[Builtin] = &[
    function("tostring", 1, 1, |args| convert_plainly(&args[0], &"string".into())).flow(Flow::Encodes),
    function("tonumber", 1, 1, |args| convert_plainly(&args[0], &"number".into())).flow(Flow::Encodes),
    function("tobool", 1, 1, |args| convert_plainly(&args[0], &"bool".into())).flow(Flow::Encodes),
    function("tolist", 1, 1, |args| collection_of("list", &args[0])).structural(Flow::Joins),
    function("toset", 1, 1, |args| collection_of("set", &args[0])).structural(Flow::Joins).costs(|weight| weight / 2),
    function("tomap", 1, 1, |args| collection_of("map", &args[0])).structural(Flow::Passes),
    // It never waits, so it unmarks only what is in the files that were sent: a stored secret stays in.
    Builtin { reach: Reach::Presence, ..function("nonsensitive", 1, 1, |args| Ok(args[0].exposed())) }
        .flow(Flow::Passes),
];

/// Converts to a `list`, `set` or `map` of any type.
pub(super) fn collection_of(kind: &str, value: &Expr) -> Outcome {
    convert_plainly(value, &Expr::list(vec![kind.into(), "any".into()]))
}

/// For a type with no defaults: the work is in proportion to the value, which the caller has been charged for.
fn convert_plainly(value: &Expr, wanted: &Expr) -> Outcome {
    convert(value, wanted, &mut Budget::default())
}

/// Defaults can make each item as large as its type, so every step is charged.
fn convert(value: &Expr, wanted: &Expr, budget: &mut Budget) -> Outcome {
    budget.charge(NODE_WEIGHT)?;
    let (name, parameters) = match wanted.items() {
        Ok([name, parameters @ ..]) => (name.text()?, parameters),
        _ => (wanted.text()?, &[][..]),
    };
    let later = |value: &Expr| match value.measure().residual {
        true => Expr::call(&CONVERT, vec![value.clone(), wanted.clone()]),
        false => Expr::Unknown,
    };
    match (value, &*name, parameters) {
        (Expr::Null, ..) | (_, "any", _) => Ok(value.clone()),
        (Expr::Secret(inner), ..) => Ok(convert(inner, wanted, budget).map_err(without_detail)?.into_secret()),
        _ if value.evident().is_err() => Ok(later(value)),
        (_, "string", _) => Ok(value.text()?.into()),
        (_, "number", _) => Ok(Expr::Number(value.number()?, None)),
        (_, "integer", _) => Ok(value.integer()?.into()),
        (_, "bool", _) => Ok(value.flag()?.into()),
        (_, "list", [item]) => Ok(Expr::list(convert_all(value.items()?.iter(), item, budget)?)),
        (_, "set", [item]) => {
            let items = Expr::list(convert_all(value.items()?.iter(), item, budget)?);
            budget.charge(items.measure().weight / 4)?;
            match items.measure() {
                measure if measure.is_known() => {
                    Ok(Expr::set(items.exposed().items()?.to_vec()).secret_if(measure.secret))
                }
                _ => Ok(later(&items)),
            }
        }
        (_, "map", [item]) => {
            let members = value.members()?;
            Ok(members.keys().cloned().zip(convert_all(members.values(), item, budget)?).collect())
        }
        (_, "tuple", [types]) if value.items()?.len() == types.items()?.len() => {
            value.items()?.iter().zip(types.items()?).map(|(item, wanted)| convert(item, wanted, budget)).collect()
        }
        (_, "tuple", [types]) => Err(format!("expected a list of {} items", types.items()?.len()).into()),
        (_, "object", [types, defaults]) => {
            let (members, defaults) = (value.members()?, defaults.members()?);
            let member = |(key, wanted): (&Str, _)| {
                budget.charge(key.len())?;
                let given =
                    members.get(key).filter(|given| !given.is_null()).or(defaults.get(key)).or(members.get(key));
                let converted = given.map_or(Err("is required".into()), |given| convert(given, wanted, budget));
                Ok((key.clone(), converted.map_err(|stop| within(key, stop))?))
            };
            types.members()?.iter().map(member).collect()
        }
        _ => Err("this is not a type".into()),
    }
}

/// Items of any type still share one: where text is among other scalars, they all become text.
fn convert_all<'a>(
    items: impl Iterator<Item = &'a Expr> + Clone,
    wanted: &Expr,
    budget: &mut Budget,
) -> Outcome<Vec<Expr>> {
    let is_scalar =
        |item: &Expr| matches!(item.unmarked().0, Expr::Null | Expr::Bool(_) | Expr::Number(..) | Expr::Text(_));
    let text = Expr::from("string");
    let as_text = *wanted == "any".into()
        && items.clone().all(is_scalar)
        && items.clone().any(|item| matches!(item.unmarked().0, Expr::Text(_)));
    items.map(|item| convert(item, if as_text { &text } else { wanted }, budget)).try_collect()
}

fn within(key: &str, stop: Stop) -> Stop {
    if let Stop::Fault(message) = stop { format!("attribute {}: {message}", quoted(key)).into() } else { stop }
}

fn without_detail(stop: Stop) -> Stop {
    if let Stop::Fault(_) = stop { "the secret does not have the declared type".into() } else { stop }
}
