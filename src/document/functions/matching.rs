//! Functions that search text.

use itertools::Itertools;
use regex_automata::util::captures::Captures;

use super::{Builtin, fits, metered};
use crate::document::budget::{Budget, NODE_WEIGHT};
use crate::document::expr::{Expr, Outcome, Str};
use crate::document::pattern::Pattern;

pub(super) static ALL: &[Builtin] = &[
    metered("regex", 2, 2, |args, budget| {
        let (pattern, text) = (Pattern::new(&args[0].text()?, budget)?, args[1].text()?);
        let mut search = pattern.search(&text, budget)?;
        captured(&pattern, search.next(budget)?.ok_or("the pattern matches no part of the text")?, &text)
    }),
    metered("regexall", 2, 2, |args, budget| {
        let (pattern, text) = (Pattern::new(&args[0].text()?, budget)?, args[1].text()?);
        let (mut search, mut all, mut weight) = (pattern.search(&text, budget)?, Vec::new(), 0);
        while let Some(found) = search.next(budget)? {
            let found = captured(&pattern, found, &text)?;
            weight += found.measure().weight;
            fits(weight)?;
            all.push(found);
        }
        Ok(Expr::list(all))
    }),
    metered("replace", 3, 3, |args, budget| {
        let (text, sought, replacement) = (args[0].text()?, args[1].text()?, args[2].text()?);
        if let Some(source) = sought.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            return replace_matches(&*Pattern::new(source, budget)?, &text, &replacement, budget);
        }
        fits(text.matches(&*sought).count().saturating_mul(replacement.len()))?;
        Ok(text.replace(&*sought, &replacement).into())
    })
    .costs(|weight| weight),
];

/// The whole match, or a list of its groups, or a map of them if they have names.
fn captured(pattern: &Pattern, found: &Captures, text: &str) -> Outcome {
    let names: Vec<_> = pattern.group_names().flatten().map(Str::from).collect();
    let count = found.group_len() - 1;
    if !names.is_empty() && names.len() != count {
        return Err("the pattern mixes named and unnamed groups".into());
    }
    fits(found.iter().flatten().map(|span| span.len() + NODE_WEIGHT).sum())?;
    let mut groups = found.iter().map(|span| span.map_or(Expr::Null, |span| text[span].into()));
    Ok(match count {
        0 => groups.next().unwrap_or_default(),
        _ if names.is_empty() => groups.dropping(1).collect(),
        _ => names.into_iter().zip(groups.dropping(1)).collect(),
    })
}

fn replace_matches(pattern: &Pattern, text: &str, replacement: &str, budget: &mut Budget) -> Outcome {
    let (mut search, mut out, mut done) = (pattern.search(text, budget)?, String::new(), 0);
    let references = replacement.matches('$').count();
    // Each `${` is followed to its `}`, or to the end.
    let match_weight = replacement.len().saturating_mul(1 + replacement.matches("${").count()) + references * 4;
    while let Some(found) = search.next(budget)? {
        let whole = found.get_match().map_or(done..done, |whole| whole.range());
        budget.charge(match_weight)?;
        fits(out.len().saturating_add(whole.len().saturating_mul(references)))?;
        out.push_str(&text[done..whole.start]);
        found.interpolate_string_into(text, replacement, &mut out);
        done = whole.end;
    }
    Ok((out + &text[done..]).into())
}
