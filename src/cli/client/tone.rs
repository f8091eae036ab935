//! Colour for text that cannot be trusted.
//!
//! Names and messages come from documents and clouds. Each passes through [`Tone::paint`], which disarms control
//! characters, so the only escape sequences in a line are this module's own.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use console::Style;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Faint,
    Good,
    Caution,
    Bad,
    Accent,
}

impl Tone {
    pub fn paint(self, text: impl Display) -> String {
        self.style().apply_to(disarmed(&text.to_string())).to_string()
    }

    pub fn bold(self, text: impl Display) -> String {
        self.style().bold().apply_to(disarmed(&text.to_string())).to_string()
    }

    /// Always coloured: each stream strips what it does not want.
    fn style(self) -> Style {
        let style = Style::new().force_styling(true);
        match self {
            Self::Plain => style,
            Self::Faint => style.dim(),
            Self::Good => style.green(),
            Self::Caution => style.yellow(),
            Self::Bad => style.red(),
            Self::Accent => style.cyan(),
        }
    }
}

/// Spells out, as JSON does, the characters that move the cursor or reorder text.
pub fn disarmed(text: &str) -> Cow<'_, str> {
    let is_active = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        let _ = match letter {
            '\n' => safe.write_str("\\n"),
            '\t' => safe.write_str("\\t"),
            _ if is_active(letter) => write!(safe, "\\u{:04x}", u32::from(letter)),
            _ => safe.write_char(letter),
        };
    }
    safe.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn disarmed_json_is_harmless_and_means_the_same() {
        let text = "a\u{1b}[2J\u{9b}\u{7f}\r\n\u{202e}é";
        let json = disarmed(&serde_json::to_string(text).unwrap()).into_owned();
        assert_eq!(json, r#""a\u001b[2J\u009b\u007f\r\n\u202eé""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        assert_eq!(Tone::Plain.paint(text), r"a\u001b[2J\u009b\u007f\u000d\n\u202eé");
    }
}
