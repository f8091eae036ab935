//! A document's faults, each at its source line.

use std::collections::HashMap;
use std::path::Path;

use console::measure_text_width;
use itertools::Itertools;

use crate::cli::client::source::Source;
use crate::cli::client::tone::Tone;
use crate::model::{Fault, SECRET, Segment};

const MOST_SHOWN: usize = 50;
/// How much of a long line is shown on each side of the fault.
const CONTEXT: usize = 60;
/// Output ends up in build logs, so a value is hidden when its name holds one of these.
const SECRET_WORDS: [&str; 6] = ["password", "secret", "token", "protected", "customdata", "userdata"];

pub fn faults(faults: &[Fault], source: &Source) -> Vec<String> {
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
            lines.extend(quotation(fault, &file.path, text, number));
        }
        lines.push(String::new());
    }
    if faults.len() > MOST_SHOWN {
        lines.push(format!("Only the first {MOST_SHOWN} are shown; --json has them all."));
    }
    lines
}

/// The fault's place, then its line with a caret below.
fn quotation(fault: &Fault, file: &Path, text: &str, number: u32) -> Vec<String> {
    let column = fault.column.unwrap_or(1);
    let margin = " ".repeat(number.to_string().len());
    let place = Tone::Plain.paint(format_args!("{}:{number}:{column}", file.display()));
    let mut lines = vec![format!(" {margin}{} {place}", Tone::Accent.paint("-->"))];
    if let Some(line) = text.lines().nth(number.saturating_sub(1) as usize) {
        let (shown, offset) = excerpt(&masked(line, fault), column.saturating_sub(1) as usize);
        lines.push(format!(" {} {shown}", Tone::Accent.paint(format_args!("{number} |"))));
        lines.push(format!(" {margin} {} {}{}", Tone::Accent.paint('|'), " ".repeat(offset), Tone::Bad.bold('^')));
    }
    lines
}

/// Makes `adminPassword` and `admin_password` one name.
fn folded(text: &str) -> String {
    text.to_ascii_lowercase().replace('_', "")
}

fn suggests_secret(text: &str) -> bool {
    let text = folded(text);
    SECRET_WORDS.iter().any(|word| text.contains(word))
}

/// The line, less what may be a secret.
fn masked(line: &str, fault: &Fault) -> String {
    // A secret's name may be misspelt, or stand on an earlier line.
    let meant = fault.message.split_once("did you mean").map_or("", |(_, meant)| meant);
    let is_about_secret = suggests_secret(&fault.path.to_string()) || suggests_secret(meant);
    let is_its_key =
        |piece| matches!(fault.path.last(), Some(Segment::Key(key)) if folded(piece).contains(&folded(key)));

    let mut kept = 0;
    for piece in line.split_inclusive([':', '=']) {
        kept += piece.len();
        if kept < line.len() && (suggests_secret(piece) || is_about_secret && is_its_key(piece)) {
            return format!("{} {SECRET}", &line[..kept]);
        }
    }
    let opens_block = line.trim_end().ends_with([':', '{']);
    if is_about_secret && !opens_block {
        let indent = &line[..line.len() - line.trim_start().len()];
        return format!("{indent}{SECRET}");
    }
    line.to_owned()
}

/// The part of the line around a character, painted, and how many columns come before that character.
fn excerpt(line: &str, at: usize) -> (String, usize) {
    let (before, after) = line.split_at(line.char_indices().nth(at).map_or(line.len(), |(index, _)| index));
    let start = before.char_indices().nth_back(CONTEXT).map_or(0, |(index, _)| index);
    let end = after.char_indices().nth(CONTEXT).map_or(after.len(), |(index, _)| index);
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    let paint = |text: String| Tone::Plain.paint(text.replace('\t', "    "));
    let before = paint(format!("{}{}", cut(start > 0), &before[start..]));
    let offset = measure_text_width(&before);
    (before + &paint(format!("{}{}", &after[..end], cut(end < after.len()))), offset)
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

    fn shown(line: &str, path: &str, message: &str) -> String {
        masked(line, &Fault::new(path.parse().unwrap_or_default(), message))
    }

    #[test]
    fn what_follows_a_secrets_name_is_not_quoted() {
        assert_eq!(shown("  admin_password = \"a=b\"", "", ""), "  admin_password = [secret]");
        assert_eq!(shown(r#"{"a": 1, "customData": "x"}"#, "", ""), r#"{"a": 1, "customData": [secret]"#);
        assert_eq!(shown("  instances: many", "web.instances", ""), "  instances: many");
    }

    #[test]
    fn a_secret_is_not_quoted_under_a_misspelt_name_or_on_a_line_of_its_own() {
        let hint = "is not a property; did you mean `adminPassword`?";
        assert_eq!(shown("  adminPasword: x", "web.adminPasword", hint), "  adminPasword: [secret]");
        assert_eq!(shown("    hunter2", "web.adminPassword", ""), "    [secret]");
        assert_eq!(shown("    aHVudGVyMg==", "web.customData", ""), "    [secret]");
        assert_eq!(shown("  linux:", "web.linux.adminPassword", "is required"), "  linux:");
    }
}
