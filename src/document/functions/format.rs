//! `format` and `formatlist`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use unicode_segmentation::UnicodeSegmentation;

use super::{Builtin, JSON_ENCODE, MANY, fits, function};
use crate::document::expr::{Expr, Outcome};

pub(super) static ALL: &[Builtin] = &[
    function("format", 1, MANY, |args| Ok(format(&args[0].text()?, &args[1..].iter().collect_vec())?.into())),
    function("formatlist", 1, MANY, |args| {
        let (specification, args) = (args[0].text()?, &args[1..]);
        let lengths = args.iter().filter_map(|arg| Some(arg.items().ok()?.len())).dedup().at_most_one();
        let mut weight = 0;
        let line = |index: usize| {
            let row = args.iter().map(|arg| arg.items().map_or(arg, |items| &items[index])).collect_vec();
            let line = format(&specification, &row)?;
            weight += line.len() + specification.len();
            fits(weight).map(|()| Expr::from(line))
        };
        (0..lengths.or(Err("the lists differ in length"))?.unwrap_or(1)).map(line).collect()
    }),
];

/// Flags, width, precision, argument number and letter.
static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)%([-+# 0]*)([0-9]{1,6})?(?:\.([0-9]{0,3}))?(?:\[([0-9]{1,6})\])?(.?)")
        .expect("the pattern is valid")
});

fn format(specification: &str, args: &[&Expr]) -> Outcome<String> {
    let (mut out, mut done, mut next, mut used) = (String::new(), 0, 0, 0);
    for verb in VERB.captures_iter(specification) {
        let whole = verb.get_match();
        out.push_str(&specification[done..whole.start()]);
        done = whole.end();
        if whole.as_str() == "%%" {
            out.push('%');
            continue;
        }
        let index = number(&verb, 4).map_or(Some(next), |position| position.checked_sub(1));
        let (index, arg) =
            index.and_then(|index| Some((index, args.get(index)?))).ok_or("there are too few arguments")?;
        next = index + 1;
        used = next.max(used);
        out.push_str(&padded(&verb, &render(&verb, arg)?));
        fits(out.len())?;
    }
    if used < args.len() { Err("there are too many arguments".into()) } else { Ok(out + &specification[done..]) }
}

fn number(verb: &Captures<'_>, group: usize) -> Option<usize> {
    verb.get(group).map(|digits| digits.as_str().parse().unwrap_or_default())
}

fn render(verb: &Captures<'_>, arg: &Expr) -> Outcome<String> {
    let (flags, precision) = (&verb[1], number(verb, 3));
    let json = |value: &Expr| Ok(JSON_ENCODE.run(std::slice::from_ref(value))?.text()?.to_string());
    let clipped =
        || arg.text().map(|text| text.graphemes(true).take(precision.unwrap_or(usize::MAX)).collect::<String>());
    let whole = || arg.integer().map(i64::unsigned_abs);
    let magnitude = match &verb[5] {
        "v" if flags.contains('#') || arg.text().is_err() => return json(arg),
        "v" | "s" => return clipped(),
        "q" => return json(&clipped()?.into()),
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
    let missing = number(verb, 2).map_or(0, |width| width.saturating_sub(text.graphemes(true).count()));
    let is_signed = !"vsqt".contains(&verb[5]) && text.starts_with(['-', '+', ' ']);
    match &verb[1] {
        flags if flags.contains('-') => format!("{text}{}", " ".repeat(missing)),
        flags if flags.contains('0') => {
            let (sign, digits) = text.split_at(is_signed.into());
            format!("{sign}{}{digits}", "0".repeat(missing))
        }
        _ => format!("{}{text}", " ".repeat(missing)),
    }
}
