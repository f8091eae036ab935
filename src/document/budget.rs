//! The bounds on evaluation.
//!
//! Work is counted in *weight*: a byte that is read or made counts for one, and a node for [`NODE_WEIGHT`]. Whatever
//! takes longer than the size of its input and result suggests is charged for that too, even if it then fails.

use super::expr::{Outcome, Stop};
use super::pattern::Patterns;
use super::report::Hints;

/// What a node counts for, beside its text.
pub const NODE_WEIGHT: usize = 32;
/// The weight of one value.
const LARGEST_VALUE: usize = 32 << 20;
/// The weight of all the work for one document.
pub const MOST_WORK: usize = 256 << 20;

/// What one document has used up.
#[derive(Default)]
pub struct Budget {
    pub spent: usize,
    pub hints: Hints,
    pub patterns: Patterns,
}

impl Budget {
    /// Counts work, and stops if that passes the bound.
    pub fn charge(&mut self, weight: usize) -> Outcome<()> {
        self.spent = self.spent.saturating_add(weight);
        if self.is_exhausted() { Err(Stop::TooLarge) } else { Ok(()) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent > MOST_WORK
    }
}

/// Refuses a value, if possible before it is built.
pub fn fits(weight: usize) -> Outcome<()> {
    if weight > LARGEST_VALUE { Err(Stop::TooLarge) } else { Ok(()) }
}

pub fn too_much_work() -> String {
    let (value, work) = (LARGEST_VALUE >> 20, MOST_WORK >> 20);
    format!("passes the limit on evaluation: {value} MiB for one value, {work} MiB of work in all")
}
