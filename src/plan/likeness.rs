//! When a scalar, or a list of scalars, that the cloud reports means what the document says.

use std::collections::HashSet;

use super::shapes::pair;
use crate::model::Value;
use crate::model::schema::{Equality, List};

/// What a cloud may leave out of its answer.
pub fn is_blank(value: &Value) -> bool {
    match value.bare() {
        Value::Null | Value::Bool(false) => true,
        Value::Text(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        number => number.as_f64() == Some(0.0),
    }
}

pub fn same_scalar(equality: Equality, desired: &Value, live: &Value) -> bool {
    match (desired.bare(), live.bare()) {
        (Value::Text(desired), Value::Text(live)) => equality.holds(desired, live),
        (Value::Text(text), Value::Null) | (Value::Null, Value::Text(text)) => equality.holds(text, ""),
        (Value::Null, other) | (other, Value::Null) => is_blank(other),
        (Value::Number(number), Value::Text(text)) | (Value::Text(text), Value::Number(number)) => {
            equality.holds(&number.to_string(), text)
        }
        (Value::Unknown, _) => false,
        (desired, live) => desired == live,
    }
}

/// Of two lists of scalars.
pub fn same_items(list: &List, equality: Equality, desired: &Value, live: &Value) -> bool {
    let (desired, live) = (desired.as_list().unwrap_or_default(), live.as_list().unwrap_or_default());
    let same = |desired: &Value, live: &Value| same_scalar(equality, desired, live);
    if desired.len() == live.len() && desired.iter().zip(live).all(|(desired, live)| same(desired, live)) {
        return true;
    }
    let folded = |items: &[Value]| -> HashSet<String> {
        let spelt = items.iter().map(|item| item.revealed().to_string());
        spelt
            .map(|text| if matches!(equality, Equality::CaseBlind) { text.to_ascii_lowercase() } else { text })
            .collect()
    };
    let paired = || {
        desired.len() == live.len()
            && pair(list, desired, live, same)
                .iter()
                .zip(desired)
                .all(|(partner, desired)| partner.is_some_and(|partner| same(desired, &live[partner])))
    };
    list.unordered && (folded(desired) == folded(live) || (matches!(equality, Equality::By(_)) && paired()))
}
