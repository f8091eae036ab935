//! A property's declaration in words, for the OpenAPI document and the reference pages.

use itertools::Itertools;

use crate::model::Json;
use crate::model::schema::{List, Property, Replaces, Shape, TextRule};

/// About the output that every type has, and none declares.
pub const ID: &str = "The resource's ID in its cloud.";

type Bounds = (Option<Json>, Option<Json>);

pub fn is_always_required(property: &Property) -> bool {
    property.required && property.only_when.is_none() && property.default.is_none()
}

/// Its own description, then a sentence for each of its limits and traits.
pub fn describe(property: &Property) -> String {
    let only_when = property.only_when.map(|(tag, variants)| {
        let need = if property.required { "Required when, and only when," } else { "Only when" };
        format!("{need} `{tag}` is {}.", variants.iter().map(|variant| format!("`{variant}`")).join(" or "))
    });
    let traits = [
        only_when,
        property.default.as_ref().map(|default| format!("Default: `{}`.", default.masked())),
        property.kept.then(|| "When left out, the cloud's value stays.".into()),
        property.secret.then(|| "Secret.".into()),
        match property.replaces {
            Replaces::Never => None,
            Replaces::Always => Some("A change replaces the resource.".into()),
            Replaces::When(_) => Some("Some changes replace the resource.".into()),
        },
    ];
    let sentences =
        [property.doc.to_owned()].into_iter().chain(limits(&property.shape)).chain(traits.into_iter().flatten());
    sentences.filter(|sentence| !sentence.is_empty()).join(" ")
}

fn limits(shape: &Shape) -> Vec<String> {
    match shape {
        Shape::Text(rules) => {
            let sentence = |rule: &TextRule| match rule {
                TextRule::Length(min, max) => span(count_bounds(*min, *max), " characters"),
                _ => meaning(rule).map(|meaning| format!("Must be {meaning}.")),
            };
            rules.iter().filter_map(sentence).collect()
        }
        Shape::Choice(values) => {
            vec![format!("One of {}.", values.iter().map(|value| format!("`{value}`")).join(", "))]
        }
        Shape::Integer { .. } | Shape::Number { .. } => span(bounds(shape), "").into_iter().collect(),
        Shape::List(List { item, min, max, key, holds_data, .. }) => {
            let own = [
                span(count_bounds(*min, *max), " in the list"),
                key.map(|key| format!("Each has its own `{key}`.")),
                holds_data.then(|| "Dropping one destroys data, and needs consent.".into()),
            ];
            own.into_iter().flatten().chain(limits(item)).collect()
        }
        Shape::Map(item) => limits(item),
        Shape::Flag | Shape::Any | Shape::Block(_) => Vec::new(),
    }
}

fn span(bounds: Bounds, unit: &str) -> Option<String> {
    match bounds {
        (Some(min), Some(max)) if min == max => Some(format!("Exactly {min}{unit}.")),
        (Some(min), Some(max)) => Some(format!("From {min} to {max}{unit}.")),
        (Some(min), None) => Some(format!("At least {min}{unit}.")),
        (None, Some(max)) => Some(format!("At most {max}{unit}.")),
        (None, None) => None,
    }
}

/// Completes "must be …".
pub(super) fn meaning(rule: &TextRule) -> Option<&'static str> {
    match rule {
        TextRule::Length(..) => None,
        TextRule::Pattern(_, meaning) | TextRule::Check(_, meaning) => Some(meaning),
    }
}

/// A number's least and greatest values, less those that only stand for "no limit".
pub(super) fn bounds(shape: &Shape) -> Bounds {
    const UNLIMITED: f64 = i64::MAX as f64;
    match *shape {
        Shape::Integer { min, max } => ((min > i64::MIN).then(|| min.into()), (max < i64::MAX).then(|| max.into())),
        Shape::Number { min, max } => ((min > -UNLIMITED).then(|| min.into()), (max < UNLIMITED).then(|| max.into())),
        _ => (None, None),
    }
}

pub(super) fn count_bounds(min: usize, max: usize) -> Bounds {
    ((min > 0).then(|| min.into()), (max < usize::MAX).then(|| max.into()))
}
