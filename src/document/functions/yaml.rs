//! Writes YAML in the layout of Terraform's `yamlencode`, so that a start-up script keeps its bytes.

use super::fits;
use crate::document::expr::{Expr, Outcome};

/// Quoted text breaks at the first space past this column.
const WIDTH: usize = 80;

pub fn encode(value: &Expr) -> Outcome<String> {
    let mut writer = Writer::default();
    writer.value(value, 0, false)?;
    writer.start_line(0);
    if matches!(value, Expr::Null | Expr::Bool(_) | Expr::Number(..)) {
        writer.write("...\n");
    }
    Ok(writer.out)
}

#[derive(Default)]
struct Writer {
    out: String,
    column: usize,
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.out.push_str(text);
        self.column = match text.rsplit_once('\n') {
            Some((_, last)) => last.chars().count(),
            None => self.column + text.chars().count(),
        };
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.write("\n");
        }
        self.write(&" ".repeat(indent));
    }

    /// `indent` is that of the value's own members; `keyed` says that a key and its colon came before.
    fn value(&mut self, value: &Expr, indent: usize, keyed: bool) -> Outcome<()> {
        fits(self.out.len())?;
        if keyed && value.children().next().is_none() {
            self.write(" ");
        }
        match value {
            Expr::Null => self.write("null"),
            Expr::Text(text) if is_block(text) => self.block(text, indent.max(2)),
            Expr::Text(text) => self.quoted(text, Some(indent.max(2))),
            Expr::Map(members) if members.is_empty() => self.write("{}"),
            Expr::List(items) | Expr::Set(items) if items.is_empty() => self.write("[]"),
            Expr::Map(members) => {
                for (index, (key, member)) in members.iter().enumerate() {
                    if keyed || index > 0 {
                        self.start_line(indent);
                    }
                    self.quoted(key, None);
                    self.write(":");
                    self.value(member, indent + 2, true)?;
                }
            }
            Expr::List(items) | Expr::Set(items) => {
                let indent = if keyed { indent - 2 } else { indent };
                for (index, item) in items.iter().enumerate() {
                    if keyed || index > 0 {
                        self.start_line(indent);
                    }
                    self.write("- ");
                    self.value(item, indent + 2, false)?;
                }
            }
            scalar => self.write(&scalar.text()?),
        }
        Ok(())
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.write(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.write(match text.strip_suffix('\n') {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
            Some(_) => "\n",
        });
        for line in text.split_inclusive('\n') {
            self.start_line(if line == "\n" { 0 } else { indent });
            self.write(line);
        }
    }

    fn quoted(&mut self, text: &str, fold_to: Option<usize>) {
        self.write("\"");
        for (at, letter) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + letter.len_utf8()..]);
            let may_fold = self.column > WIDTH && !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
            match (letter, fold_to) {
                (' ', Some(indent)) if may_fold => {
                    self.start_line(indent);
                    self.write(if after.starts_with(' ') { "\\" } else { "" });
                }
                ('"' | '\\' | '\n' | '\r' | '\t', _) => self.write(&letter.escape_default().to_string()),
                _ if is_printable(letter) => self.write(letter.encode_utf8(&mut [0; 4])),
                ('\0'..='\u{ff}', _) => self.write(&format!("\\x{:02X}", u32::from(letter))),
                ('\0'..='\u{ffff}', _) => self.write(&format!("\\u{:04X}", u32::from(letter))),
                _ => self.write(&format!("\\U{:08X}", u32::from(letter))),
            }
        }
        self.write("\"");
    }
}

fn is_printable(letter: char) -> bool {
    matches!(letter, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn is_block(text: &str) -> bool {
    text.contains('\n') && !text.contains(" \n") && !text.ends_with(' ') && text.chars().all(is_printable)
}
