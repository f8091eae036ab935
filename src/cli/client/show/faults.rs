//! A document's faults, each at its source line.

use std::collections::HashMap;
use std::path::Path;

use console::measure_text_width;
use itertools::Itertools;

use super::masking::Names;
use crate::cli::client::source::Source;
use crate::cli::client::tone::Tone;
use crate::model::Fault;

const MOST_SHOWN: usize = 50;
/// How much of a long line is shown on each side of the fault.
const CONTEXT: usize = 80;
/// How much is masked on each side, since a whole document may be on one line.
const MASKED_CONTEXT: usize = 1000;

pub fn faults(faults: &[Fault], source: &Source) -> Vec<String> {
    let names = Names::of_catalogue();
    let mut texts = HashMap::new();
    let mut lines = Vec::new();
    for fault in faults.iter().sorted_by_key(|fault| (&fault.file, fault.line, fault.column)).take(MOST_SHOWN) {
        let file = source.file(fault.file.as_deref());
        let subject = match file {
            _ if !fault.path.is_empty() => Tone::Plain.paint(format_args!("{}: ", fault.path)),
            Some(file) => Tone::Plain.paint(format_args!("{}: ", file.path.display())),
            None => String::new(),
        };
        lines.push(format!("{} {subject}{}", Tone::Bad.bold("error:"), Tone::Plain.bold(&fault.message)));
        if let Some((number, file)) = fault.line.zip(file) {
            let text = texts.entry(&fault.file).or_insert_with(|| encoding_rs::UTF_8.decode(&file.content).0);
            lines.extend(quotation(fault, &file.path, text, number, &names));
        }
        lines.push(String::new());
    }
    if faults.len() > MOST_SHOWN {
        lines.push(format!("Only the first {MOST_SHOWN} are shown; --json has them all."));
    }
    lines
}

/// The fault's place, then its line with a caret below.
fn quotation(fault: &Fault, file: &Path, text: &str, number: u32, names: &Names) -> Vec<String> {
    let column = fault.column.unwrap_or(1);
    let margin = " ".repeat(number.to_string().len());
    let place = Tone::Plain.paint(format_args!("{}:{number}:{column}", file.display()));
    let mut lines = vec![format!(" {margin}{} {place}", Tone::Accent.paint("-->"))];
    if let Some(line) = text.lines().nth(number.saturating_sub(1) as usize) {
        let (before, after) = around(line, column.saturating_sub(1) as usize, MASKED_CONTEXT);
        let (masked, at) = names.mask(&[before, after].concat(), before.len(), fault);
        let (shown, offset) = excerpt(&masked, at);
        lines.push(format!(" {} {shown}", Tone::Accent.paint(format_args!("{number} |"))));
        lines.push(format!(" {margin} {} {}{}", Tone::Accent.paint('|'), " ".repeat(offset), Tone::Bad.bold('^')));
    }
    lines
}

/// The text before a character and the text from it on, with at most so many characters in each.
fn around(line: &str, at: usize, most: usize) -> (&str, &str) {
    let end_of = |text: &str, count| text.char_indices().nth(count).map_or(text.len(), |(index, _)| index);
    let (before, after) = line.split_at(end_of(line, at));
    let start = before.char_indices().rev().take(most).last().map_or(0, |(index, _)| index);
    (&before[start..], &after[..end_of(after, most)])
}

/// The part of the line around a character, painted, and how many columns come before that character.
fn excerpt(line: &str, at: usize) -> (String, usize) {
    let (before, after) = around(line, at, CONTEXT);
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    let paint = |text: String| Tone::Plain.paint(text.replace('\t', "    "));
    let before = paint(format!("{}{before}", cut(at > CONTEXT)));
    let offset = measure_text_width(&before);
    (before + &paint(format!("{after}{}", cut(line.chars().count() > at + CONTEXT))), offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_allows_for_tabs_wide_letters_and_long_lines() {
        assert_eq!(excerpt("\t舰: x", 4), ("    舰: x".into(), 8));
        assert_eq!(excerpt("a", 7), ("a".into(), 1));
        let (shown, offset) = excerpt(&format!("{0}!{0}", "é".repeat(500)), 500);
        assert_eq!(shown.chars().nth(offset), Some('!'));
        assert!(shown.chars().count() < 3 * CONTEXT);
    }
}
