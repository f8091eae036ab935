//! What a scalar means, which depends on what its place in the schema wants.

use super::tree::{Kind, Node};
use crate::document::expr::{Expr, Str};
use crate::model::Json;
use crate::model::schema::{Block, Property, Shape};

pub const TO_JSON: &str = "fn::toJSON";

/// What the schema says of a place in a document.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Block(&'a Block),
    Shape(&'a Shape),
    /// Any JSON: a number is a number, however it is spelled.
    Data,
    /// Nothing: a number may yet be wanted as text.
    Free,
}

impl<'a> Place<'a> {
    fn of(shape: &'a Shape) -> Self {
        match shape {
            Shape::Block(block) => Self::Block(block),
            Shape::Any => Self::Data,
            shape => Self::Shape(shape),
        }
    }

    pub fn member(self, key: &str) -> Self {
        match self {
            _ if key.starts_with("fn::") => match key {
                TO_JSON => Self::Data,
                "fn::secret" => self,
                _ => Self::Free,
            },
            Self::Block(block) => block.spelled(key).map_or(Self::Free, |property| Self::of(&property.shape)),
            Self::Shape(Shape::Map(item)) => Self::of(item),
            Self::Data => self,
            _ => Self::Free,
        }
    }

    pub fn item(self) -> Self {
        match self {
            Self::Shape(Shape::List(list)) => Self::of(&list.item),
            Self::Data => self,
            _ => Self::Free,
        }
    }

    /// The property by which the items of this list are matched.
    pub fn list_key(self) -> Option<&'a Property> {
        let Self::Shape(Shape::List(list)) = self else { return None };
        list.key_property()
    }

    pub fn bare(self, spelling: &Str) -> Expr {
        match (self, resolve(spelling)) {
            (_, None) if let Some(flag) = self.flag(spelling) => flag.into(),
            (Self::Shape(Shape::Text(_) | Shape::Choice(_)), _) | (_, None) => spelling.clone().into(),
            (Self::Free, Some(Expr::Number(number, _))) if number.to_string() != **spelling => {
                Expr::Number(number, Some(spelling.clone()))
            }
            (_, Some(value)) => value,
        }
    }

    /// The older YAML words for true and false, where a flag is wanted.
    pub fn flag(self, text: &str) -> Option<bool> {
        if matches!(self, Self::Shape(Shape::Flag)) { flag(text) } else { None }
    }

    /// A node as it reads back. JSON cannot keep a number's spelling, so where that may matter it becomes text.
    pub fn written(self, node: &Node) -> Json {
        match &node.kind {
            Kind::Null => Json::Null,
            Kind::Bare(spelling) => match self.bare(spelling) {
                Expr::Bool(flag) => flag.into(),
                Expr::Number(number, None) => number.into(),
                _ => spelling.as_ref().into(),
            },
            Kind::Text(text) => text.as_ref().into(),
            Kind::List(items) => items.iter().map(|item| self.item().written(item)).collect(),
            Kind::Map(members) => members.iter().map(|(key, node)| (&**key, self.member(key).written(node))).collect(),
            Kind::Restored(restored) => self.written(&restored.0),
        }
    }
}

impl Node {
    pub(super) fn data(&self, old_flags: bool) -> Expr {
        match &self.kind {
            Kind::Null | Kind::Restored(_) => Expr::Null,
            Kind::Bare(word) if let Some(flag) = flag(word).filter(|_| old_flags) => flag.into(),
            Kind::Bare(spelling) => match Place::Data.bare(spelling) {
                number @ Expr::Number(..) if let Ok(whole) = number.integer() => whole.into(),
                other => other,
            },
            Kind::Text(text) => text.clone().into(),
            Kind::List(items) => items.iter().map(|item| item.data(old_flags)).collect(),
            Kind::Map(members) => members.iter().map(|(key, node)| (key.clone(), node.data(old_flags))).collect(),
        }
    }
}

pub fn flag(text: &str) -> Option<bool> {
    let words = [("true", true), ("yes", true), ("on", true), ("false", false), ("no", false), ("off", false)];
    words.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, flag)| flag)
}

/// The boolean or decimal number that an unquoted scalar is, if any.
pub fn resolve(spelling: &str) -> Option<Expr> {
    match spelling.trim_start_matches(['-', '+']).as_bytes() {
        _ if matches!(spelling, "true" | "True" | "TRUE") => Some(true.into()),
        _ if matches!(spelling, "false" | "False" | "FALSE") => Some(false.into()),
        [b'0', b'0'..=b'9', ..] => None,
        [b'0'..=b'9' | b'.', ..] => {
            let integer = spelling.parse::<i128>().ok().and_then(serde_json::Number::from_i128);
            let number = integer.or_else(|| serde_json::Number::from_f64(spelling.parse().ok()?))?;
            Some(Expr::Number(number, None))
        }
        _ => None,
    }
}
