//! The API's answers as lines for people.

mod faults;
mod masking;
mod plan;
mod progress;
mod status;
mod values;

use console::{Alignment, measure_text_width, pad_str};
use itertools::Itertools;

pub use self::faults::faults;
pub use self::plan::{doomed, only_forgets, plan};
pub use self::progress::Progress;
pub use self::status::{event, instances, resource, stack, stacks};
pub use self::values::section;
use super::api::Api;
use super::tone::Tone;
use crate::model::operation::Failure;

/// One long cell must not push every other row across the screen.
const WIDEST_COLUMN: usize = 56;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn warning(text: &str) -> String {
    format!("{} {}", Tone::Caution.bold("warning:"), Tone::Plain.paint(text))
}

/// Says where the stack is, so that nobody takes production for a sandbox.
pub fn heading(title: &str, stack: &str, api: &Api) -> String {
    let place = format!("(project {} at {})", api.project, api.server.as_str().trim_end_matches('/'));
    format!(
        "{} {} {}",
        Tone::Plain.bold(format_args!("{title} stack")),
        Tone::Accent.bold(stack),
        Tone::Faint.paint(place)
    )
}

/// A cloud's message may have several lines.
fn failure(indent: &str, Failure { code, message }: &Failure, tone: Tone) -> Vec<String> {
    format!("{code}: {message}").lines().map(|line| format!("{indent}{}", tone.paint(line))).collect()
}

fn width<'a>(cells: impl Iterator<Item = &'a String>) -> usize {
    cells.map(|cell| measure_text_width(cell)).filter(|width| *width <= WIDEST_COLUMN).max().unwrap_or_default()
}

fn padded(cell: &str, width: usize) -> String {
    pad_str(cell, width, Alignment::Left, None).into_owned()
}

/// Aligns cells that are painted already.
fn columns<const N: usize>(indent: &str, rows: &[[String; N]]) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| width(rows.iter().map(|row| &row[column])));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| padded(cell, width)).join("  ");
        format!("{indent}{}", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
