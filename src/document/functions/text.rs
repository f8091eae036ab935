//! Functions on text. Lengths and offsets count what a reader sees as one character.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};
use unicode_segmentation::UnicodeSegmentation;

use super::{Builtin, Flow, fits, function};
use crate::document::budget::NODE_WEIGHT;
use crate::document::expr::{Expr, Outcome, Str};

/// Compiling a pattern costs about as much as this weight of other work.
const PATTERN_WEIGHT: usize = 2048;

/// Of a function that looks each character up in a table.
const BY_CHARACTER: fn(usize) -> usize = |weight| 2 * weight;

pub(super) static ALL: &[Builtin] = &[
    function("lower", 1, 1, |args| recase(&args[0], char::to_lowercase)),
    function("upper", 1, 1, |args| recase(&args[0], char::to_uppercase)),
    function("title", 1, 1, |args| {
        let mut starts_word = true;
        let capitalise = |letter: char| {
            let is_first = std::mem::replace(&mut starts_word, !(letter.is_alphanumeric() || letter == '_'));
            if is_first { one_for_one(letter, char::to_uppercase) } else { letter }
        };
        Ok(args[0].text()?.chars().map(capitalise).collect::<String>().into())
    }),
    function("chomp", 1, 1, |args| Ok(args[0].text()?.trim_end_matches(['\r', '\n']).into())).flow(Flow::Encodes),
    function("trimspace", 1, 1, |args| Ok(args[0].text()?.trim().into())).flow(Flow::Encodes),
    function("trim", 2, 2, |args| {
        let unwanted: HashSet<_> = args[1].text()?.chars().collect();
        Ok(args[0].text()?.trim_matches(|letter| unwanted.contains(&letter)).into())
    })
    .costs(BY_CHARACTER),
    function("trimprefix", 2, 2, |args| with_both(args, |text, part| text.strip_prefix(part).unwrap_or(text).into())),
    function("trimsuffix", 2, 2, |args| with_both(args, |text, part| text.strip_suffix(part).unwrap_or(text).into())),
    function("startswith", 2, 2, |args| with_both(args, |text, part| text.starts_with(part).into())),
    function("endswith", 2, 2, |args| with_both(args, |text, part| text.ends_with(part).into())),
    function("strcontains", 2, 2, |args| with_both(args, |text, part| text.contains(part).into())),
    function("strrev", 1, 1, |args| Ok(args[0].text()?.graphemes(true).rev().collect::<String>().into()))
        .costs(BY_CHARACTER),
    function("substr", 3, 3, |args| {
        let (text, offset) = (args[0].text()?, args[1].integer()?);
        let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
        let start = if offset < 0 { text.graphemes(true).count().saturating_sub(distance) } else { distance };
        let length = usize::try_from(args[2].integer()?).unwrap_or(usize::MAX);
        Ok(text.graphemes(true).skip(start).take(length).collect::<String>().into())
    })
    .costs(BY_CHARACTER),
    function("indent", 2, 2, |args| {
        let (width, text) = (args[0].natural()?, args[1].text()?);
        let lines = text.matches('\n').count();
        fits(width.saturating_mul(lines))?;
        Ok(if lines == 0 { text.into() } else { text.replace('\n', &format!("\n{}", " ".repeat(width))).into() })
    })
    .costs(|weight| weight),
    function("replace", 3, 3, replace).costs(|weight| weight + PATTERN_WEIGHT / 4),
    function("regex", 2, 2, |args| {
        let (pattern, text) = (pattern(&args[0].text()?)?, args[1].text()?);
        captured(&pattern, &pattern.captures(&text).ok_or("the pattern matches no part of the text")?)
    })
    .costs(|weight| weight + PATTERN_WEIGHT),
    function("regexall", 2, 2, |args| {
        let (pattern, text, mut weight) = (pattern(&args[0].text()?)?, args[1].text()?, 0);
        let matches = pattern.captures_iter(&text).map(|found| {
            let found = captured(&pattern, &found)?;
            weight += found.measure().weight;
            fits(weight).map(|()| found)
        });
        matches.collect()
    })
    .costs(|weight| weight + PATTERN_WEIGHT),
    function("basename", 1, 1, |args| {
        let path = args[0].text()?;
        let fallback = if path.is_empty() { "." } else { "/" };
        Ok(path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(fallback).into())
    }),
    function("dirname", 1, 1, |args| {
        let path = args[0].text()?;
        Ok(match path.rsplit_once('/').map(|(folder, _)| folder.trim_end_matches('/')) {
            None => ".",
            Some("") => "/",
            Some(folder) => folder.strip_prefix("./").unwrap_or(folder),
        }
        .into())
    }),
];

fn with_both(args: &[Expr], combine: fn(&str, &str) -> Expr) -> Outcome {
    Ok(combine(&args[0].text()?, &args[1].text()?))
}

fn recase<I: ExactSizeIterator<Item = char>>(text: &Expr, change: fn(char) -> I) -> Outcome {
    Ok(text.text()?.chars().map(|letter| one_for_one(letter, change)).collect::<String>().into())
}

/// As in Terraform, a letter whose other case is two letters stays as it is.
fn one_for_one<I: ExactSizeIterator<Item = char>>(letter: char, change: fn(char) -> I) -> char {
    let mut changed = change(letter);
    if changed.len() == 1 { changed.next().unwrap_or(letter) } else { letter }
}

/// Terraform's `\d`, `\s`, `\w` and `\b` mean ASCII only.
fn pattern(source: &str) -> Outcome<Regex> {
    const LARGEST_PROGRAM: usize = 512 << 10;
    const LONGEST_SOURCE: usize = 8 << 10;
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\.").expect("the pattern is valid"));
    if source.len() > LONGEST_SOURCE {
        return Err(format!("passes the limit of {LONGEST_SOURCE} bytes in a pattern").into());
    }
    let ascii = ESCAPE.replace_all(source, |escape: &Captures<'_>| {
        match &escape[0] {
            r"\d" => "[0-9]",
            r"\D" => "[^0-9]",
            r"\w" => "[0-9A-Za-z_]",
            r"\W" => "[^0-9A-Za-z_]",
            r"\s" => r"[\t\n\f\r ]",
            r"\S" => r"[^\t\n\f\r ]",
            r"\b" => r"(?-u:\b)",
            r"\<" => "<",
            r"\>" => ">",
            other => other,
        }
        .to_owned()
    });
    let built = RegexBuilder::new(&ascii).size_limit(LARGEST_PROGRAM).nest_limit(64).build();
    Ok(built.or(Err("the pattern is not a regular expression, or is too large"))?)
}

fn captured(pattern: &Regex, found: &Captures<'_>) -> Outcome {
    fits(found.iter().flatten().map(|group| group.len() + NODE_WEIGHT).sum())?;
    let groups = found.iter().skip(1).map(|group| group.map_or(Expr::Null, |group| group.as_str().into()));
    let names: Vec<_> = pattern.capture_names().flatten().map(Str::from).collect();
    match found.len() - 1 {
        0 => Ok(found[0].into()),
        _ if names.is_empty() => Ok(groups.collect()),
        count if count == names.len() => Ok(names.into_iter().zip(groups).collect()),
        _ => Err("the pattern mixes named and unnamed groups".into()),
    }
}

fn replace(args: &[Expr]) -> Outcome {
    let (text, sought, replacement) = (args[0].text()?, args[1].text()?, args[2].text()?);
    let Some(source) = sought.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        fits(text.matches(&*sought).count().saturating_mul(replacement.len()))?;
        return Ok(text.replace(&*sought, &replacement).into());
    };
    let pattern = pattern(source)?;
    let copies = text.len().saturating_mul(replacement.matches('$').count());
    fits(pattern.find_iter(&text).count().saturating_mul(replacement.len()).saturating_add(copies))?;
    Ok(pattern.replace_all(&text, &*replacement).as_ref().into())
}
