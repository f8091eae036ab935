//! Source files as text, and places in them.

use std::borrow::Cow;
use std::sync::OnceLock;

use encoding_rs::UTF_8;

use super::expr::Offset;
use crate::model::{Fault, Path, Position};

pub struct Text {
    pub name: Option<String>,
    pub content: String,
    /// Where lines start. Only a fault needs them.
    lines: OnceLock<Vec<usize>>,
}

impl Text {
    /// Takes UTF-8, or UTF-16 with a byte order mark.
    pub fn decode(name: Option<&str>, bytes: &[u8]) -> Result<Self, Fault> {
        let (content, _, malformed) = UTF_8.decode(bytes);
        let text = Self::new(name, content);
        match malformed.then(|| text.content.find(char::REPLACEMENT_CHARACTER)) {
            Some(at) => Err(text.fault(at.unwrap_or_default(), "is not UTF-8 text")),
            None => Ok(text),
        }
    }

    pub fn new(name: Option<&str>, content: Cow<'_, str>) -> Self {
        Self { name: name.map(str::to_owned), content: content.into_owned(), lines: OnceLock::new() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let starts = || [0].into_iter().chain(self.content.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let lines = self.lines.get_or_init(starts);
        let line = lines.partition_point(|start| *start <= offset);
        let before = self.content.get(lines[line - 1]..offset).unwrap_or_default();
        Position { file: self.name.clone(), line: line as u32, column: before.chars().count() as u32 + 1 }
    }

    /// The line that `offset` is in.
    pub fn line_at(&self, offset: usize) -> &str {
        self.content.split('\n').nth(self.position(offset).line as usize - 1).unwrap_or_default()
    }

    /// A character near a syntax error that an editor shows as another, or not at all.
    pub fn lookalike_at(&self, offset: usize) -> Option<&'static str> {
        self.line_at(offset).trim_end_matches('\r').chars().find_map(|character| match character {
            '\u{a0}' => Some("this line has a no-break space"),
            '\r' => Some("lines must end in LF or CRLF, not in CR"),
            '“' | '”' => Some("this line has curly quotes"),
            _ => None,
        })
    }

    pub fn fault(&self, offset: usize, message: impl Into<String>) -> Fault {
        Fault::new(Path::default(), message).at(self.position(offset))
    }
}

/// Requests are far too small to overflow an [`Offset`].
pub fn offset(index: usize) -> Offset {
    index.try_into().unwrap_or(Offset::MAX)
}
