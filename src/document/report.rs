//! Collects faults, and words what they have in common.

use std::cell::Cell;

use crate::model::{Fault, Path, limits, suggestion};

/// Each is compared with those before it.
const MOST_WARNINGS: usize = 200;
pub const LONGEST_NAME: usize = 200;

#[derive(Default)]
pub struct Report {
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
    pub hints: Hints,
}

impl Report {
    pub fn is_full(&self) -> bool {
        self.faults.len() >= limits::FAULTS
    }

    pub fn add(&mut self, fault: Fault) {
        if !self.is_full() {
            self.faults.push(fault);
        }
    }

    pub fn fault(&mut self, path: Path, message: impl Into<String>) {
        self.add(Fault::new(path, message));
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// Suggests among the document's own names. There may be many names and many slips, so it stops when it has done
/// enough.
#[derive(Default)]
pub struct Hints {
    compared: Cell<usize>,
}

impl Hints {
    pub fn suggest<S: AsRef<str>>(&self, typed: &str, candidates: impl IntoIterator<Item = S>) -> String {
        /// Pairs of characters.
        const MOST_COMPARED: usize = 128 << 20;
        let cost = |name: &str| name.len().clamp(16, LONGEST_NAME);
        let affordable = candidates.into_iter().take_while(|candidate| {
            self.compared.set(self.compared.get() + cost(typed) * cost(candidate.as_ref()));
            self.compared.get() <= MOST_COMPARED
        });
        suggestion(typed, affordable)
    }
}

/// A name for a message, cut short if need be.
pub fn quoted(name: &str) -> String {
    format!("`{}`", name.chars().take(LONGEST_NAME).filter(|letter| !letter.is_control()).collect::<String>())
}

pub fn too_deep() -> String {
    format!("passes the limit of {} levels of nesting", limits::NESTING)
}

pub fn too_many_resources() -> String {
    format!("passes the limit of {} resources in a stack", limits::RESOURCES_PER_STACK)
}

/// Names appear in URLs, logs and `allowDestroy`, where `*` means all.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_sound = (1..=LONGEST_NAME).contains(&name.chars().count())
        && name.trim() == name
        && !name.contains(char::is_control)
        && !matches!(name, "." | ".." | "*");
    match is_sound {
        true => Ok(()),
        false => Err(format!(
            "a name must be 1 to {LONGEST_NAME} characters long, with no control characters and no space at either \
             end, and cannot be `.`, `..` or `*`"
        )),
    }
}
