//! A document's faults, each at its source line.

use std::collections::HashMap;

use console::measure_text_width;
use itertools::Itertools;

use crate::cli::client::source::Source;
use crate::cli::client::terminal::Tone;
use crate::model::{Fault, SECRET};

const MOST_SHOWN: usize = 50;
/// How much of a long line is shown on each side of the fault.
const CONTEXT: usize = 60;
/// Output ends up in build logs, so a value is hidden when its name holds one of these.
const SECRET_WORDS: [&str; 6] = ["password", "secret", "token", "protected", "customdata", "userdata"];

pub fn faults(faults: &[Fault], source: &Source) -> Vec<String> {
    let mut texts = HashMap::new();
    let mut lines = Vec::new();
    for fault in faults.iter().sorted_by_key(|fault| (&fault.file, fault.line, fault.column)).take(MOST_SHOWN) {
        let path = if fault.path.is_empty() { String::new() } else { format!("{}: ", fault.path) };
        lines.push(format!(
            "{} {}{}",
            Tone::Bad.bold("error:"),
            Tone::Plain.paint(path),
            Tone::Plain.bold(&fault.message)
        ));
        if let Some((number, file)) = fault.line.zip(source.file(fault.file.as_deref())) {
            let text = texts.entry(&fault.file).or_insert_with(|| encoding_rs::UTF_8.decode(&file.content).0);
            let column = fault.column.unwrap_or(1);
            let margin = " ".repeat(number.to_string().len());
            let place = Tone::Plain.paint(format_args!("{}:{number}:{column}", file.path.display()));
            lines.push(format!(" {margin}{} {place}", Tone::Accent.paint("-->")));
            if let Some(line) = text.lines().nth(number.saturating_sub(1) as usize) {
                let (shown, offset) =
                    excerpt(&masked(line, &fault.path.to_string()), column.saturating_sub(1) as usize);
                lines.push(format!(" {} {shown}", Tone::Accent.paint(format_args!("{number} |"))));
                lines.push(format!(
                    " {margin} {} {}{}",
                    Tone::Accent.paint('|'),
                    " ".repeat(offset),
                    Tone::Bad.bold('^')
                ));
            }
        }
        lines.push(String::new());
    }
    if faults.len() > MOST_SHOWN {
        lines.push(format!("Only the first {MOST_SHOWN} are shown; --json has them all."));
    }
    lines
}

/// The line up to the first name that suggests a secret.
fn masked(line: &str, path: &str) -> String {
    let suggests_secret = |text: &str| {
        let name = text.to_ascii_lowercase().replace('_', "");
        SECRET_WORDS.iter().any(|word| name.contains(word))
    };
    let mut kept = 0;
    for piece in line.split_inclusive([':', '=']) {
        kept += piece.len();
        if kept < line.len() && (suggests_secret(piece) || suggests_secret(path)) {
            return format!("{} {SECRET}", &line[..kept]);
        }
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

    #[test]
    fn what_looks_like_a_secret_is_not_quoted() {
        assert_eq!(masked("  admin_password = \"a=b\"", ""), "  admin_password = [secret]");
        assert_eq!(masked(r#"{"a": 1, "customData": "x"}"#, ""), r#"{"a": 1, "customData": [secret]"#);
        assert_eq!(masked("  adminPasword: x", "resources.web.properties.password"), "  adminPasword: [secret]");
        assert_eq!(masked("  instances: many", "resources.web"), "  instances: many");
    }
}
