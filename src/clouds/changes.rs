//! Which properties an update changes.

use crate::model::Path;

/// The paths at which the document and the cloud differ.
#[derive(Clone, Copy, Default)]
pub struct Changes<'a>(pub &'a [Path]);

impl Changes<'_> {
    /// Whether this top-level property, or anything in it, differs.
    pub fn touch(self, property: &str) -> bool {
        self.0.iter().any(|path| path.root() == Some(property))
    }

    /// Whether nothing differs outside these top-level properties.
    pub fn are_within(self, properties: &[&str]) -> bool {
        self.0.iter().all(|path| path.root().is_some_and(|root| properties.contains(&root)))
    }

    /// Whether what lies at `path` differs, in part or along with something that holds it.
    pub fn overlap(self, path: &Path) -> bool {
        self.0.iter().any(|own| path.covers(own) || own.covers(path))
    }
}
