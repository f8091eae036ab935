//! JSON values, laid out like YAML.

use itertools::Itertools;

use crate::cli::client::tone::Tone;
use crate::model::{Json, Object, SECRET, UNKNOWN};

/// The longest list of scalars that stays on one line.
const LONGEST_INLINE: usize = 60;

/// A titled block, or nothing for no values.
pub fn section(title: &str, values: &Object) -> Vec<String> {
    let body = values.iter().flat_map(|(name, value)| entry(name, value, Tone::Plain)).map(|line| format!("  {line}"));
    let title = [String::new(), Tone::Plain.bold(title)].into_iter().filter(|_| !values.is_empty());
    title.chain(body).collect()
}

/// `name: value`, or the value in lines below its name.
pub fn entry(name: &str, value: &Json, tone: Tone) -> Vec<String> {
    let name = Tone::Plain.paint(name);
    match inline(value, tone) {
        Some(value) => vec![format!("{name}: {value}")],
        None => {
            [format!("{name}:")].into_iter().chain(block(value, tone).iter().map(|line| format!("  {line}"))).collect()
        }
    }
}

/// The value on one line, if it reads well there.
pub fn inline(value: &Json, tone: Tone) -> Option<String> {
    match value {
        Json::String(text) if text == UNKNOWN => Some(Tone::Faint.paint("(known after apply)")),
        Json::String(text) if text == SECRET => Some(Tone::Faint.paint(SECRET)),
        Json::String(text) if text.trim_end().contains('\n') => None,
        Json::Object(entries) if !entries.is_empty() => None,
        Json::Array(items) => {
            let is_scalar = |item: &&Json| !item.is_array() && !item.is_object();
            let items: Option<Vec<_>> = items.iter().map(|item| inline(Some(item).filter(is_scalar)?, tone)).collect();
            let line = format!("[{}]", items?.iter().join(", "));
            (console::measure_text_width(&line) <= LONGEST_INLINE).then_some(line)
        }
        _ => Some(tone.paint(value)),
    }
}

pub fn block(value: &Json, tone: Tone) -> Vec<String> {
    let bulleted = |item| {
        let lines = block(item, tone).into_iter().enumerate();
        lines.map(|(index, line)| format!("{} {line}", if index == 0 { '-' } else { ' ' }))
    };
    match (inline(value, tone), value) {
        (Some(line), _) => vec![line],
        (_, Json::Object(entries)) => entries.iter().flat_map(|(name, value)| entry(name, value, tone)).collect(),
        (_, Json::Array(items)) => items.iter().flat_map(bulleted).collect(),
        _ => value.as_str().unwrap_or_default().lines().map(|line| format!("| {}", tone.paint(line))).collect(),
    }
}

/// One property's way from one value to another. A null is a value that is not set.
pub fn change(path: &str, before: &Json, after: &Json) -> Vec<String> {
    let signed = |sign: char, tone: Tone, lines: Vec<String>| {
        let lines = lines.into_iter().enumerate();
        lines.map(move |(index, line)| format!("{} {line}", if index == 0 { tone.paint(sign) } else { " ".into() }))
    };
    let changed = format!("{} {}:", Tone::Caution.paint('~'), Tone::Plain.paint(path));
    match (inline(before, Tone::Bad), inline(after, Tone::Good)) {
        _ if before.is_null() => signed('+', Tone::Good, entry(path, after, Tone::Good)).collect(),
        _ if after.is_null() => signed('-', Tone::Bad, entry(path, before, Tone::Bad)).collect(),
        (Some(before), Some(after)) => vec![format!("{changed} {before} → {after}")],
        _ => {
            let side = |sign: char, tone: Tone, value| {
                block(value, tone).into_iter().map(move |line| format!("    {} {line}", tone.paint(sign)))
            };
            [changed].into_iter().chain(side('-', Tone::Bad, before)).chain(side('+', Tone::Good, after)).collect()
        }
    }
}
