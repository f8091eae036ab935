//! Expressions as values: reading them as one type or another, comparing them, and converting to and from [`Value`].

use std::borrow::Cow;
use std::cmp::Ordering;

use super::{Expr, Members, Str};
use crate::model::{Number, Value, exact_integer};

/// Why a function gave no value.
#[derive(Debug)]
pub enum Stop {
    /// It met something that is not known yet.
    Wait,
    /// It has to look inside a secret, so its whole result is one.
    Secret,
    TooLarge,
    /// The message never quotes a value, which may be a secret.
    Fault(Cow<'static, str>),
}

pub type Outcome<T = Expr> = Result<T, Stop>;

impl From<&'static str> for Stop {
    fn from(message: &'static str) -> Self {
        Self::Fault(message.into())
    }
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Fault(message.into())
    }
}

/// Longer text is not read as a number, so that reading one takes constant time.
const LONGEST_NUMBER: usize = 400;

impl Expr {
    /// Itself, once it is plain what kind of value it is.
    pub fn evident(&self) -> Outcome<&Self> {
        match self {
            Self::Secret(_) => Err(Stop::Secret),
            Self::Unknown | Self::Name(_) | Self::Local(_) | Self::Read(_) | Self::Call(_) => Err(Stop::Wait),
            value => Ok(value),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(..) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Map(_) => "a map",
            Self::Secret(inner) => inner.kind(),
            _ => "a value that is not known yet",
        }
    }

    pub fn mismatch<T>(&self, wanted: &str) -> Outcome<T> {
        Err(format!("expected {wanted}, found {}", self.evident()?.kind()).into())
    }

    pub fn text(&self) -> Outcome<Str> {
        match self {
            Self::Text(text) | Self::Number(_, Some(text)) => Ok(text.clone()),
            Self::Number(number, None) => match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) => Ok(float.to_string().into()),
                None => Ok(number.to_string().into()),
            },
            Self::Bool(flag) => Ok(flag.to_string().into()),
            other => other.mismatch("text"),
        }
    }

    pub fn number(&self) -> Outcome<serde_json::Number> {
        match self {
            Self::Number(number, _) => Ok(number.clone()),
            Self::Text(text) if text.len() <= LONGEST_NUMBER => {
                match (text.parse::<i64>(), text.parse().map(Self::float)) {
                    (Ok(integer), _) => Ok(integer.into()),
                    (_, Ok(Ok(float))) => float.number(),
                    _ => self.mismatch("a number"),
                }
            }
            other => other.mismatch("a number"),
        }
    }

    pub fn real(&self) -> Outcome<f64> {
        Ok(self.number()?.as_f64().unwrap_or_default())
    }

    pub fn integer(&self) -> Outcome<i64> {
        let number = self.number()?;
        Ok(number.as_i64().or_else(|| exact_integer(number.as_f64()?)).ok_or("expected a whole number")?)
    }

    pub fn natural(&self) -> Outcome<usize> {
        Ok(usize::try_from(self.integer()?).or(Err("expected a number that is not negative"))?)
    }

    pub fn flag(&self) -> Outcome<bool> {
        match self {
            Self::Bool(flag) => Ok(*flag),
            Self::Text(text) if matches!(&**text, "true" | "1") => Ok(true),
            Self::Text(text) if matches!(&**text, "false" | "0") => Ok(false),
            other => other.mismatch("true or false"),
        }
    }

    pub fn items(&self) -> Outcome<&[Self]> {
        match self {
            Self::List(items) | Self::Set(items) => Ok(items),
            other => other.mismatch("a list"),
        }
    }

    pub fn members(&self) -> Outcome<&Members> {
        match self {
            Self::Map(members) => Ok(members),
            other => other.mismatch("a map"),
        }
    }

    /// The keys and values that a loop over it sees.
    pub fn entries(&self) -> Outcome<Vec<(Self, Self)>> {
        match self {
            Self::List(items) => Ok(items.iter().enumerate().map(|(at, item)| (at.into(), item.clone())).collect()),
            Self::Set(items) => Ok(items.iter().map(|item| (item.clone(), item.clone())).collect()),
            Self::Map(members) => Ok(members.iter().map(|(key, item)| (key.clone().into(), item.clone())).collect()),
            other => other.mismatch("a list, set or map"),
        }
    }

    /// A whole float becomes an integer.
    pub fn float(float: f64) -> Outcome {
        if let Some(integer) = exact_integer(float) {
            return Ok(integer.into());
        }
        Ok(Self::Number(serde_json::Number::from_f64(float).ok_or("the result is not a finite number")?, None))
    }

    /// Orders known values by what they mean: spellings and secret marks do not count.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self.unmarked().0, other.unmarked().0) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Number(left, _), Self::Number(right, _)) => {
                let rank = |number: &serde_json::Number| {
                    let float = number.as_f64().unwrap_or_default() + 0.0;
                    (float, number.as_i128().unwrap_or(float as i128))
                };
                let (left, right) = (rank(left), rank(right));
                left.0.total_cmp(&right.0).then(left.1.cmp(&right.1))
            }
            (Self::List(left), Self::List(right)) | (Self::Set(left), Self::Set(right)) => {
                let pairs = left.iter().zip(right.iter()).map(|(left, right)| left.compare(right));
                first_difference(pairs).then(left.len().cmp(&right.len()))
            }
            (Self::Map(left), Self::Map(right)) => {
                let pairs = left.iter().zip(right.iter()).map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.compare(b.1)));
                first_difference(pairs).then(left.len().cmp(&right.len()))
            }
            (left, right) => left.kind().cmp(right.kind()),
        }
    }

    /// What remains to be evaluated comes out unknown.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(value, spelling) => {
                Value::Number(Number { value: value.clone(), spelling: spelling.as_deref().map(Box::from) })
            }
            Self::Text(text) => Value::Text(text.as_ref().to_owned()),
            Self::List(items) => Value::List(items.iter().map(Self::to_value).collect()),
            Self::Set(items) => Value::Set(items.iter().map(Self::to_value).collect()),
            Self::Map(members) => {
                Value::Map(members.iter().map(|(key, member)| (key.as_ref().to_owned(), member.to_value())).collect())
            }
            Self::Secret(inner) => inner.to_value().into_secret(),
            Self::Unknown | Self::Name(_) | Self::Local(_) | Self::Read(_) | Self::Call(_) => Value::Unknown,
        }
    }
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl From<&Value> for Expr {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(number.value.clone(), number.spelling.as_deref().map(Str::from)),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) | Value::Set(items) => items.iter().map(Self::from).collect(),
            Value::Map(members) => members.iter().map(|(key, item)| (key.as_str().into(), item.into())).collect(),
            Value::Unknown => Self::Unknown,
            Value::Secret(inner) => Self::from(&**inner).into_secret(),
        }
    }
}

impl From<bool> for Expr {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Expr {
    fn from(integer: i64) -> Self {
        Self::Number(integer.into(), None)
    }
}

impl From<usize> for Expr {
    fn from(count: usize) -> Self {
        Self::Number(count.into(), None)
    }
}

impl From<Str> for Expr {
    fn from(text: Str) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Expr {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Expr {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}
