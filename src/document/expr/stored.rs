//! The stored form of an expression. Stacks outlive releases, so what is written here must stay readable.
//!
//! Scalars and maps are themselves. Everything else is an array that starts with a name: `["[]", 1, 2]` is a list,
//! `["upper", "a"]` a call. Secrets are in the clear, so this is for sealed storage only.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Dialect, Expr, Form, Function, Members, Read, Str};
use crate::document::functions;

const LIST: &str = "[]";
const SET: &str = "#set";
const SECRET: &str = "#secret";
const UNKNOWN: &str = "#unknown";
const NUMBER: &str = "#number";
const NAME: &str = "#name";
const LOCAL: &str = "#local";
const READ: &str = "#read";
const READ_TERRAFORM: &str = "#read.tf";

impl Serialize for Expr {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (head, items): (&str, &[Self]) = match self {
            Self::Null => return out.serialize_unit(),
            Self::Bool(flag) => return flag.serialize(out),
            Self::Number(number, None) => return number.serialize(out),
            Self::Number(number, Some(spelling)) => return (NUMBER, number, spelling).serialize(out),
            Self::Text(text) => return text.serialize(out),
            Self::Map(members) => return members.serialize(out),
            Self::Name(name) => return (NAME, name).serialize(out),
            Self::Local(level) => return (LOCAL, level).serialize(out),
            Self::Read(read) => {
                let head = if read.dialect == Dialect::Terraform { READ_TERRAFORM } else { READ };
                return (head, &read.resource, &read.kind, &read.property).serialize(out);
            }
            Self::Unknown => (UNKNOWN, &[]),
            Self::List(items) => (LIST, items),
            Self::Set(items) => (SET, items),
            Self::Secret(inner) => (SECRET, std::slice::from_ref(inner)),
            Self::Call(call) => (call.function.name(), &call.args),
        };
        let mut array = out.serialize_seq(Some(items.len() + 1))?;
        array.serialize_element(head)?;
        items.iter().try_for_each(|item| array.serialize_element(item))?;
        array.end()
    }
}

fn assemble(head: &str, items: Vec<Expr>) -> Option<Expr> {
    Some(match (head, items.as_slice()) {
        (LIST, _) => Expr::list(items),
        (SET, _) => Expr::set(items),
        (UNKNOWN, []) => Expr::Unknown,
        (SECRET, [inner]) => inner.clone().into_secret(),
        (NUMBER, [Expr::Number(number, _), Expr::Text(spelling)]) => {
            Expr::Number(number.clone(), Some(spelling.clone()))
        }
        (NAME, [Expr::Text(name)]) => Expr::Name(name.clone()),
        (LOCAL, [level]) => Expr::Local(level.natural().ok()?.try_into().ok()?),
        (READ | READ_TERRAFORM, [Expr::Text(resource), Expr::Text(kind), property]) => Expr::Read(Arc::new(Read {
            resource: resource.clone(),
            kind: kind.clone(),
            property: property.text().ok(),
            dialect: if head == READ { Dialect::Native } else { Dialect::Terraform },
        })),
        _ => {
            let form = head.parse::<Form>().ok().map(Function::Form);
            Expr::call(form.or_else(|| functions::named(head).map(Function::Builtin))?, items)
        }
    })
}

impl<'de> Deserialize<'de> for Expr {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Stored)
    }
}

struct Stored;

impl<'de> Visitor<'de> for Stored {
    type Value = Expr;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a stored expression")
    }

    fn visit_unit<E>(self) -> Result<Expr, E> {
        Ok(Expr::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Expr, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Expr, E> {
        Ok(integer.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Expr, E> {
        Ok(Expr::Number(integer.into(), None))
    }

    fn visit_f64<E: de::Error>(self, float: f64) -> Result<Expr, E> {
        let number = serde_json::Number::from_f64(float).ok_or_else(|| E::custom("a number is not finite"))?;
        Ok(Expr::Number(number, None))
    }

    fn visit_str<E>(self, text: &str) -> Result<Expr, E> {
        Ok(text.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Expr, A::Error> {
        Members::deserialize(de::value::MapAccessDeserializer::new(map)).map(Expr::map)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Expr, A::Error> {
        let head: Str = array.next_element()?.unwrap_or_default();
        let items = Vec::deserialize(de::value::SeqAccessDeserializer::new(array))?;
        assemble(&head, items).ok_or_else(|| de::Error::custom(format!("`{head}` is not an expression")))
    }
}
