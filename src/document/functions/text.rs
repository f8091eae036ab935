//! Functions on text. Lengths and offsets count what a reader sees as one character.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::{Builtin, Flow, fits, function};
use crate::document::expr::{Expr, Outcome};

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
