//! The HCL parser's errors, in words that name the cause.

use std::sync::LazyLock;

use hcl_edit::parser::{Error, parse_body};
use itertools::Itertools;
use regex::Regex;

use crate::document::report::too_deep;
use crate::document::text::Text;
use crate::model::Fault;

pub fn is_limit(error: &Error) -> bool {
    error.message().contains("at most")
}

/// Without the line of source, which the parser's own rendering quotes.
pub fn describe(error: &Error) -> String {
    match error.message() {
        message if message.contains("nesting depth") => too_deep(),
        _ if is_limit(error) => "passes the limit of 128 operators in a row".to_owned(),
        message => format!("is not HCL: {}", message.replace('\n', "; ")),
    }
}

/// The parser tells where it gave up, which for the commonest slips is not where they are.
pub fn fault(text: &Text, error: &Error) -> Fault {
    let at = error.location().offset();
    let quotes = text.line_at(at).replace(r"\\", "").replace(r#"\""#, "").matches('"').count();
    let cause = text.lookalike_at(at).or((quotes % 2 == 1).then_some("a quote on this line is not closed"));
    match (cause, unclosed_block(&text.content, at)) {
        (None, Some(start)) => text.fault(start, "is not HCL: this block is not closed"),
        (Some(cause), _) => text.fault(at, format!("{}; {cause}", describe(error))),
        (None, None) => text.fault(at, describe(error)),
    }
}

/// If the text ran out, the first top-level block that is whole with one more brace.
fn unclosed_block(text: &str, gave_up_at: usize) -> Option<usize> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\w.*\{ *$").expect("the pattern is valid"));
    if !text.get(gave_up_at..)?.trim().is_empty() {
        return None;
    }
    let mut blocks = OPENING.find_iter(text).map(|opening| opening.start()).chain([text.len()]).tuple_windows();
    blocks.find(|&(start, end)| parse_body(&format!("{}\n}}", &text[start..end])).is_ok()).map(|(start, _)| start)
}
