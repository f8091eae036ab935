//! Functions on lists, sets and maps.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::core::{concat, pairs};
use super::types::collection_of;
use super::{Builtin, Flow, MANY, fits, function, metered};
use crate::document::budget::NODE_WEIGHT;
use crate::document::expr::{Expr, Members, Outcome, Str};

/// Of a function that looks at one item, however many there are.
const CONSTANT: fn(usize) -> usize = |_| 0;
/// Of one that compares items and copies none.
const SCAN: fn(usize) -> usize = |weight| weight / 16;

pub(super) static ALL: &[Builtin] = &[
    // What `[*]` loops over.
    function("#splat", 1, 1, |args| match args[0].evident()? {
        Expr::Null => Ok(Expr::list(Vec::new())),
        many @ (Expr::List(_) | Expr::Set(_)) => Ok(many.clone()),
        one => Ok(Expr::list(vec![one.clone()])),
    })
    .structural(Flow::Passes)
    .costs(CONSTANT),
    // Joins lists of blocks. With none, the property is not given.
    function("#blocks", 1, MANY, |lists| {
        concat(lists).map(|all| if all.children().next().is_some() { all } else { Expr::Null })
    })
    .structural(Flow::Joins),
    // The map that a `for` makes, without and with `...`.
    function("#unique", 1, 1, |args| {
        let groups =
            grouped(&args[0])?.into_iter().map(|(key, group)| Some((key, group.into_iter().exactly_one().ok()?)));
        Ok(groups
            .collect::<Option<_>>()
            .ok_or("two items have the same key; put `...` after the value to group them")?)
    })
    .structural(Flow::Pairs),
    function("#group", 1, 1, |args| Ok(lists(grouped(&args[0])?))).structural(Flow::Mixes),
    function("alltrue", 1, 1, |args| Ok(flags(&args[0])?.iter().all(|flag| *flag).into())),
    function("anytrue", 1, 1, |args| Ok(flags(&args[0])?.contains(&true).into())),
    function("chunklist", 2, 2, |args| {
        let size = Some(args[1].natural()?).filter(|size| *size > 0).unwrap_or(usize::MAX);
        Ok(args[0].items()?.chunks(size).map(|chunk| Expr::list(chunk.to_vec())).collect())
    })
    .structural(Flow::Mixes),
    function("coalesce", 1, MANY, |args| {
        for arg in args {
            match arg.evident()? {
                Expr::Null => {}
                Expr::Text(text) if text.is_empty() => {}
                Expr::Number(..) | Expr::Bool(_) if args.iter().any(|other| matches!(other, Expr::Text(_))) => {
                    return Ok(arg.text()?.into());
                }
                given => return Ok(given.clone()),
            }
        }
        Err("every argument is null or empty".into())
    })
    .structural(Flow::Passes)
    .costs(CONSTANT),
    function("coalescelist", 1, MANY, |args| {
        let mut given = args.iter().filter(|arg| !arg.is_null()).map(Expr::items).filter_ok(|items| !items.is_empty());
        Ok(Expr::list(given.next().ok_or("every list is empty")??.to_vec()))
    })
    .structural(Flow::Passes),
    function("compact", 1, 1, |args| {
        let texts = args[0].items()?.iter().filter(|item| !item.is_null()).map(Expr::text);
        texts.filter_ok(|text| !text.is_empty()).map_ok(Expr::Text).collect()
    })
    .flow(Flow::Joins),
    function("contains", 2, 2, |args| Ok(position(args)?.is_some().into())).costs(SCAN),
    function("index", 2, 2, |args| Ok(position(args)?.ok_or("the item is not in the list")?.into())).costs(SCAN),
    function("distinct", 1, 1, |args| {
        let list = collection_of("list", &args[0])?;
        let sorted = list.items()?.iter().enumerate().sorted_by(|a, b| a.1.compare(b.1));
        let firsts = sorted.dedup_by(|a, b| a.1.compare(b.1).is_eq()).sorted_by_key(|(index, _)| *index);
        Ok(firsts.map(|(_, item)| item.clone()).collect())
    })
    .flow(Flow::Joins),
    function("element", 2, 2, |args| {
        let items = args[0].items()?;
        let index = args[1].integer()?.checked_rem_euclid(items.len() as i64).ok_or("the list is empty")?;
        Ok(items[index as usize].clone())
    })
    .structural(Flow::Indexes)
    .costs(CONSTANT),
    metered("lookup", 2, 3, |args, budget| {
        budget.charge(args[1].measure().weight / 8)?;
        let found = args[0].members()?.get(&args[1].text()?).or(args.get(2));
        Ok(found.ok_or("the map has no such key, and there is no default")?.clone())
    })
    .structural(Flow::Indexes)
    .costs(CONSTANT),
    function("flatten", 1, 1, |args| {
        let mut flat = Vec::new();
        flatten(args[0].items()?, &mut flat).map(|()| Expr::list(flat))
    })
    .structural(Flow::Flattens),
    function("keys", 1, 1, |args| Ok(args[0].members()?.keys().cloned().map(Expr::Text).collect()))
        .structural(Flow::Mixes),
    function("values", 1, 1, |args| Ok(args[0].members()?.values().cloned().collect())).structural(Flow::Joins),
    function("merge", 0, MANY, |maps| {
        let members = maps.iter().filter(|map| !map.is_null()).map(Expr::members).flatten_ok();
        members.map_ok(|(key, member)| (key.clone(), member.clone())).collect()
    })
    .structural(Flow::Passes),
    function("zipmap", 2, 2, |args| {
        let (keys, values) = (args[0].items()?, args[1].items()?);
        same_length(keys, values)?;
        keys.iter().zip(values).map(|(key, value)| Ok((key.text()?, value.clone()))).collect()
    })
    .structural(Flow::Mixes),
    function("matchkeys", 3, 3, |args| {
        let (values, keys, sought) = (args[0].items()?, args[1].items()?, collection_of("set", &args[2])?);
        same_length(keys, values)?;
        Ok(values.iter().zip(keys).filter(|(_, key)| has(&sought, key)).map(|(value, _)| value.clone()).collect())
    }),
    function("reverse", 1, 1, |args| Ok(args[0].items()?.iter().rev().cloned().collect())).structural(Flow::Joins),
    function("slice", 3, 3, |args| {
        let part = args[0].items()?.get(args[1].natural()?..args[2].natural()?);
        Ok(Expr::list(part.ok_or("the indexes must be in order, and within the list")?.to_vec()))
    })
    .structural(Flow::Joins),
    function("sort", 1, 1, |args| {
        let texts: Vec<_> = args[0].items()?.iter().map(Expr::text).try_collect()?;
        Ok(texts.into_iter().sorted().map(Expr::Text).collect())
    })
    .flow(Flow::Joins),
    function("transpose", 1, 1, |args| {
        let (mut transposed, mut weight) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for (key, values) in args[0].members()? {
            weight += values.items()?.len() * key.len();
            fits(weight)?;
            for value in values.items()? {
                transposed.entry(value.text()?).or_default().push(Expr::Text(key.clone()));
            }
        }
        Ok(lists(transposed))
    }),
    function("setunion", 1, MANY, |sets| collection_of("set", &concat(sets)?)).flow(Flow::Joins),
    function("setintersection", 1, MANY, |sets| sift(sets, true)),
    function("setsubtract", 2, 2, |sets| sift(sets, false)),
    function("setproduct", 2, MANY, |args| {
        let factors: Vec<_> = args.iter().map(Expr::items).try_collect()?;
        fits(factors.iter().fold(NODE_WEIGHT * args.len(), |weight, items| weight.saturating_mul(items.len())))?;
        let rows = factors.into_iter().map(|items| items.iter().cloned()).multi_cartesian_product().map(Expr::list);
        let rows: Expr = rows.collect();
        fits(rows.measure().weight)?;
        match args.iter().any(|arg| matches!(arg, Expr::Set(_))) {
            true => collection_of("set", &rows),
            false => Ok(rows),
        }
    })
    .structural(Flow::Mixes)
    .costs(|weight| weight / 2),
];

fn grouped(list: &Expr) -> Outcome<BTreeMap<Str, Vec<Expr>>> {
    pairs(list)?.try_fold(BTreeMap::<_, Vec<_>>::new(), |mut groups, [key, value]| {
        groups.entry(key.text()?).or_default().push(value.clone());
        Ok(groups)
    })
}

fn lists(groups: BTreeMap<Str, Vec<Expr>>) -> Expr {
    Expr::map(groups.into_iter().map(|(key, group)| (key, Expr::list(group))).collect::<Members>())
}

fn flags(list: &Expr) -> Outcome<Vec<bool>> {
    list.items()?.iter().map(|item| if item.is_null() { Ok(false) } else { item.flag() }).collect()
}

fn position(args: &[Expr]) -> Outcome<Option<usize>> {
    Ok(args[0].items()?.iter().position(|item| item.compare(&args[1]).is_eq()))
}

fn same_length(keys: &[Expr], values: &[Expr]) -> Outcome<()> {
    if keys.len() == values.len() { Ok(()) } else { Err("the keys and the values differ in number".into()) }
}

fn flatten(items: &[Expr], flat: &mut Vec<Expr>) -> Outcome<()> {
    for item in items {
        match item.unmarked().0.evident()? {
            Expr::List(_) | Expr::Set(_) => flatten(item.items()?, flat)?,
            _ => flat.push(item.clone()),
        }
    }
    Ok(())
}

fn has(set: &Expr, item: &Expr) -> bool {
    set.items().is_ok_and(|items| items.binary_search_by(|own| own.compare(item)).is_ok())
}

/// The items of the first set that are in all of the others, or in none.
fn sift(sets: &[Expr], wanted: bool) -> Outcome {
    let sets: Vec<_> = sets.iter().map(|set| collection_of("set", set)).try_collect()?;
    let kept = sets[0].items()?.iter().filter(|item| sets[1..].iter().all(|other| has(other, item) == wanted));
    Ok(Expr::set(kept.cloned().collect()))
}
