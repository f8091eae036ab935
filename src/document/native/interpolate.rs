//! Text with `${name.attribute[0]["key"]}` in it.

use crate::document::expr::{Expr, Str};
use crate::model::limits;

pub enum Piece {
    Text(String),
    /// A name, and the keys and indexes after it.
    Reference(Str, Vec<Expr>),
}

const MALFORMED: &str =
    "has a `${` that does not start a reference such as `${name.attribute}`; write `$$` for a plain `$`";

pub fn pieces(text: &str) -> Result<Vec<Piece>, &'static str> {
    let (mut pieces, mut plain, mut rest) = (Vec::new(), String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        plain.push_str(before);
        if let Some(inside) = after.strip_prefix('{') {
            pieces.extend((!plain.is_empty()).then(|| Piece::Text(std::mem::take(&mut plain))));
            let (piece, after) = reference(inside).ok_or(MALFORMED)?;
            pieces.push(piece);
            rest = after;
        } else {
            plain.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    plain.push_str(rest);
    pieces.extend((!plain.is_empty()).then_some(Piece::Text(plain)));
    Ok(pieces)
}

fn reference(text: &str) -> Option<(Piece, &str)> {
    let (Expr::Text(root), mut rest) = text.strip_prefix('[').map_or_else(|| name(text), bracketed)? else {
        return None;
    };
    let mut keys = Vec::new();
    while keys.len() <= limits::NESTING {
        let (key, after) = match rest.split_at_checked(1)? {
            ("}", after) => return Some((Piece::Reference(root, keys), after)),
            (".", after) => name(after)?,
            ("[", after) => bracketed(after)?,
            _ => return None,
        };
        keys.push(key);
        rest = after;
    }
    None
}

fn name(text: &str) -> Option<(Expr, &str)> {
    let (name, rest) = text.split_at(text.find(['.', '[', '}'])?);
    (!name.is_empty()).then(|| (name.into(), rest))
}

fn bracketed(text: &str) -> Option<(Expr, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (index, rest) = text.split_once(']')?;
        return Some((index.parse::<usize>().ok()?.into(), rest));
    };
    let (end, _) = quoted.match_indices('"').find(|(at, _)| !quoted[..*at].ends_with('\\'))?;
    Some((quoted[..end].replace("\\\"", "\"").into(), quoted[end + 1..].strip_prefix(']')?))
}
