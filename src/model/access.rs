//! Who acts, what they may do, and the conditions they attach to a write.

use super::word::word_enum;

word_enum!(
    /// What a caller may do in a project. Each role includes those before it.
    #[derive(PartialOrd, Ord)]
    Role {
        /// Reads.
        Viewer,
        /// Plans and changes stacks.
        Operator,
        /// Manages connections, tokens and webhooks, and reveals secret outputs.
        Admin,
    }
);

/// Who acted: `token:NAME`, `oidc:SUBJECT` or [`SYSTEM`].
pub type Actor = String;

/// The actor of what the server does by itself.
pub const SYSTEM: &str = "system";

/// The `If-Match` and `If-None-Match` of a write. The default allows any write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preconditions {
    pub if_match: Option<Tags>,
    pub if_none_match: Option<Tags>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tags {
    /// `*`
    Any,
    /// Without their quotes.
    OneOf(Vec<String>),
}

impl Preconditions {
    /// Whether a write may replace what has this ETag, quoted or not. `None` stands for something that does not exist.
    pub fn allow(&self, current_etag: Option<&str>) -> bool {
        let matches = |tags: &Tags| match (tags, current_etag) {
            (_, None) => false,
            (Tags::Any, Some(_)) => true,
            (Tags::OneOf(tags), Some(current)) => tags.iter().any(|tag| tag == current.trim_matches('"')),
        };
        self.if_match.as_ref().is_none_or(matches) && !self.if_none_match.as_ref().is_some_and(matches)
    }
}
