//! JSON, extended with what a document needs: secrets, and values that are not known yet.

use std::collections::BTreeMap;
use std::fmt;

use super::{Json, Object, Segment};

/// What a secret reads back as.
pub const SECRET: &str = "[secret]";
/// What a plan shows for a value that arrives during the operation.
pub const UNKNOWN: &str = "[unknown]";

pub type Map = BTreeMap<String, Value>;

/// The serialised form keeps secrets in the clear: it is for sealed storage only. Show a value with
/// [`Value::masked`].
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<Value>),
    /// Terraform's set: sorted and without repeats. A resource's inputs hold lists instead.
    Set(Vec<Value>),
    Map(Map),
    Unknown,
    Secret(Box<Value>),
}

/// A number that remembers how it was typed, so that `1.10` stays `1.10` where text is expected.
#[derive(Clone, Debug)]
pub struct Number {
    pub value: serde_json::Number,
    /// Only when it differs from how `value` prints.
    pub spelling: Option<Box<str>>,
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (self.value.as_i128(), other.value.as_i128()) {
            (Some(left), Some(right)) => left == right,
            _ => self.value.as_f64() == other.value.as_f64(),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.spelling {
            Some(spelling) => out.write_str(spelling),
            None => self.value.fmt(out),
        }
    }
}

/// `4.0` is 4, but a float too large to have kept its last digits is no integer.
pub fn exact_integer(float: f64) -> Option<i64> {
    const EXACT_BELOW: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    (float.fract() == 0.0 && float.abs() < EXACT_BELOW).then_some(float as i64)
}

impl Value {
    /// Marks the value as secret. An absent value has nothing to hide.
    pub fn into_secret(self) -> Self {
        match self {
            Self::Secret(_) | Self::Null => self,
            open => Self::Secret(Box::new(open)),
        }
    }

    pub fn secret_if(self, secret: bool) -> Self {
        if secret { self.into_secret() } else { self }
    }

    /// The value under any secret mark.
    pub fn bare(&self) -> &Self {
        match self {
            Self::Secret(inner) => inner.bare(),
            open => open,
        }
    }

    /// The value under any secret mark, and whether it had one.
    pub fn into_bare(self) -> (Self, bool) {
        match self {
            Self::Secret(inner) => (inner.into_bare().0, true),
            open => (open, false),
        }
    }

    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Secret(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.bare(), Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.bare(), Self::Unknown)
    }

    pub fn holds_secret(&self) -> bool {
        self.any(&mut Self::is_secret)
    }

    pub fn holds_unknown(&self) -> bool {
        self.any(&mut Self::is_unknown)
    }

    /// Whether `test` holds for this value or anything inside it.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) | Self::Set(items) => items.iter().any(|item| item.any(test)),
                Self::Map(members) => members.values().any(|member| member.any(test)),
                Self::Secret(inner) => inner.any(test),
                _ => false,
            }
    }

    /// Visits this value and everything inside it.
    pub fn each<'a>(&'a self, mut visit: impl FnMut(&'a Self)) {
        self.any(&mut |value| {
            visit(value);
            false
        });
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self.bare() { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self.bare() { Some(*flag) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Number(number) = self.bare() { number.value.as_i64() } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self.bare() { number.value.as_f64() } else { None }
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        if let Self::List(items) | Self::Set(items) = self.bare() { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(members) = self.bare() { Some(members) } else { None }
    }

    /// A member of a map, or null. Secret marks above the member are not carried onto it.
    pub fn get(&self, key: &str) -> &Self {
        self.as_map().and_then(|members| members.get(key)).unwrap_or(&Self::Null)
    }

    /// What lies at `path`, or null. Everything inside an unknown value is unknown.
    pub fn at(&self, path: &[Segment]) -> &Self {
        path.iter().fold(self, |value, segment| match segment {
            _ if value.is_unknown() => value,
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.as_list().and_then(|items| items.get(*index)).unwrap_or(&Self::Null),
            Segment::Any => &Self::Null,
        })
    }

    /// Safe to show: secrets and unknowns become [`SECRET`] and [`UNKNOWN`].
    pub fn masked(&self) -> Json {
        self.to_json(false)
    }

    /// With secrets in the clear, for a cloud or an admin's audited request.
    pub fn revealed(&self) -> Json {
        self.to_json(true)
    }

    /// [`Value::revealed`], of a map.
    pub fn revealed_object(&self) -> Object {
        if let Json::Object(object) = self.revealed() { object } else { Object::new() }
    }

    fn to_json(&self, reveal: bool) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) => Json::Number(number.value.clone()),
            Self::Text(text) => Json::String(text.clone()),
            Self::List(items) | Self::Set(items) => items.iter().map(|item| item.to_json(reveal)).collect(),
            Self::Map(members) => members.iter().map(|(key, member)| (key.clone(), member.to_json(reveal))).collect(),
            Self::Unknown => UNKNOWN.into(),
            Self::Secret(inner) if reveal => inner.to_json(reveal),
            Self::Secret(_) => SECRET.into(),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.masked(), out)
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => number.into(),
            Json::String(text) => Self::Text(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(members) => members.into(),
        }
    }
}

impl From<Object> for Value {
    fn from(members: Object) -> Self {
        Self::Map(members.into_iter().map(|(key, member)| (key, member.into())).collect())
    }
}

impl From<serde_json::Number> for Value {
    fn from(value: serde_json::Number) -> Self {
        Self::Number(Number { value, spelling: None })
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        serde_json::Number::from(integer).into()
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
