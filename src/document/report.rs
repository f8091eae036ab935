//! Collects faults, and words what they have in common.

use crate::model::{Fault, Path, limits, suggestion};

/// Each is compared with those before it.
const MOST_WARNINGS: usize = 200;
pub const LONGEST_NAME: usize = 200;
/// Each hint compares a name with all that the document declares.
const MOST_HINTS: usize = 20;

#[derive(Default)]
pub struct Report {
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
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

    /// A [`suggestion`] among the document's own names, of which there may be many.
    pub fn hint<'a>(&self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
        if self.faults.len() < MOST_HINTS { suggestion(typed, candidates) } else { String::new() }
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
