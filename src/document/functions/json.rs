//! Writes JSON byte for byte as Pulumi and Terraform do, so that an imported resource shows no difference.

use crate::document::expr::{Expr, Outcome};
use crate::model::Json;

pub fn encode(value: &Expr) -> Outcome<String> {
    let mut out = String::new();
    write(value, &mut out).map(|()| out)
}

fn write(value: &Expr, out: &mut String) -> Outcome<()> {
    match value {
        Expr::Null => out.push_str("null"),
        Expr::Text(text) => quote(text, out),
        Expr::Number(number, _) => out.push_str(&Expr::Number(number.clone(), None).text()?),
        Expr::List(items) | Expr::Set(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write(item, out)?;
            }
            out.push(']');
        }
        Expr::Map(members) => {
            out.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                quote(key, out);
                out.push(':');
                write(member, out)?;
            }
            out.push('}');
        }
        other => out.push_str(&other.text()?),
    }
    Ok(())
}

fn quote(text: &str, out: &mut String) {
    for letter in Json::from(text).to_string().chars() {
        match letter {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", u32::from(letter))),
            _ => out.push(letter),
        }
    }
}
