//! `format` and `formatlist`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use unicode_segmentation::UnicodeSegmentation;

use super::{Builtin, MANY, fits, json, metered};
use crate::document::budget::{Budget, NODE_WEIGHT};
use crate::document::expr::{Expr, Outcome};

pub(super) static ALL: &[Builtin] = &[
    metered("format", 1, MANY, |args, budget| {
        Ok(format(&args[0].text()?, &args[1..].iter().collect_vec(), budget)?.into())
    }),
    metered("formatlist", 1, MANY, |args, budget| {
        let (specification, args) = (args[0].text()?, &args[1..]);
        let lengths = args.iter().filter_map(|arg| Some(arg.items().ok()?.len())).dedup().at_most_one();
        let mut weight = 0;
        let line = |index: usize| {
            let row = args.iter().map(|arg| arg.items().map_or(arg, |items| &items[index])).collect_vec();
            let line = format(&specification, &row, budget)?;
            weight += line.len();
            fits(weight).map(|()| Expr::from(line))
        };
        (0..lengths.or(Err("the lists differ in length"))?.unwrap_or(1)).map(line).collect()
    }),
];

// The groups of `VERB`.
const FLAGS: usize = 1;
const WIDTH: usize = 2;
const PRECISION: usize = 3;
const POSITION: usize = 4;
const LETTER: usize = 5;

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)%([-+# 0]*)([0-9]{1,6})?(?:\.([0-9]{0,3}))?(?:\[([0-9]{1,6})\])?(.?)")
        .expect("the pattern is valid")
});

fn format(specification: &str, args: &[&Expr], budget: &mut Budget) -> Outcome<String> {
    budget.charge(specification.len() + args.len())?;
    let (mut out, mut done, mut next, mut used) = (String::new(), 0, 0, 0);
    for verb in VERB.captures_iter(specification) {
        budget.charge(2 * NODE_WEIGHT)?;
        let whole = verb.get_match();
        out.push_str(&specification[done..whole.start()]);
        done = whole.end();
        if whole.as_str() == "%%" {
            out.push('%');
            continue;
        }
        let index = number(&verb, POSITION).map_or(Some(next), |position| position.checked_sub(1));
        let (index, arg) =
            index.and_then(|index| Some((index, args.get(index)?))).ok_or("there are too few arguments")?;
        next = index + 1;
        used = next.max(used);
        let text = padded(&verb, &render(&verb, arg)?);
        budget.charge(text.len())?;
        out.push_str(&text);
        fits(out.len())?;
    }
    if used < args.len() { Err("there are too many arguments".into()) } else { Ok(out + &specification[done..]) }
}

fn number(verb: &Captures<'_>, group: usize) -> Option<usize> {
    verb.get(group).map(|digits| digits.as_str().parse().unwrap_or_default())
}

fn render(verb: &Captures<'_>, arg: &Expr) -> Outcome<String> {
    let (flags, precision) = (&verb[FLAGS], number(verb, PRECISION));
    let clipped =
        || arg.text().map(|text| text.graphemes(true).take(precision.unwrap_or(usize::MAX)).collect::<String>());
    let whole = || arg.integer().map(i64::unsigned_abs);
    let magnitude = match &verb[LETTER] {
        "v" if flags.contains('#') || arg.text().is_err() => return json::encode(arg),
        "v" | "s" => return clipped(),
        "q" => return json::encode(&clipped()?.into()),
        "t" => return Ok(arg.flag()?.to_string()),
        "d" => format!("{:01$}", whole()?, precision.unwrap_or_default()),
        "b" => format!("{:b}", whole()?),
        "o" => format!("{:o}", whole()?),
        "x" => format!("{:x}", whole()?),
        "X" => format!("{:X}", whole()?),
        "f" => format!("{:.*}", precision.unwrap_or(6), arg.real()?.abs()),
        letter @ ("e" | "E") => {
            let plain = format!("{:.*e}", precision.unwrap_or(6), arg.real()?.abs());
            let (digits, exponent) = plain.split_once('e').unwrap_or_default();
            format!("{digits}{letter}{:+03}", exponent.parse::<i32>().unwrap_or_default())
        }
        _ => return Err("a verb must be one of `%v %s %q %t %d %b %o %x %X %f %e %E %%`".into()),
    };
    let sign = if arg.real()? < 0.0 { Some('-') } else { ['+', ' '].into_iter().find(|sign| flags.contains(*sign)) };
    Ok(sign.into_iter().chain(magnitude.chars()).collect())
}

fn padded(verb: &Captures<'_>, text: &str) -> String {
    let missing = number(verb, WIDTH).map_or(0, |width| width.saturating_sub(text.graphemes(true).count()));
    let is_signed = !"vsqt".contains(&verb[LETTER]) && text.starts_with(['-', '+', ' ']);
    match &verb[FLAGS] {
        flags if flags.contains('-') => format!("{text}{}", " ".repeat(missing)),
        flags if flags.contains('0') => {
            let (sign, digits) = text.split_at(is_signed.into());
            format!("{sign}{}{digits}", "0".repeat(missing))
        }
        _ => format!("{}{text}", " ".repeat(missing)),
    }
}
