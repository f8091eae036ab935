//! Flat RPC parameters, such as `Tag.1.Key`, read as a tree.

use std::str::FromStr;

use chrono::{DateTime, SecondsFormat, Utc};
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::REGION;
use crate::sandbox::exchange::{Refusal, Request, Result, decode_form, refuse};
use crate::sandbox::tree;

const MAX_DEPTH: usize = 8;

/// Every leaf is a string.
pub struct Params(Value);

impl Params {
    pub fn read(request: &Request) -> Result<Params> {
        let mut tree = json!({});
        for (name, value) in request.query.iter().chain(&decode_form(&request.body)) {
            if name.split('.').count() > MAX_DEPTH {
                return Err(invalid(name));
            }
            tree::set(&mut tree, name, value.as_str());
        }
        Ok(Params(number_lists(tree)))
    }

    pub fn tree(&self) -> &Value {
        &self.0
    }

    /// An empty parameter counts as absent.
    pub fn text(&self, name: &str) -> Option<&str> {
        tree::get(&self.0, name).as_str().filter(|text| !text.is_empty())
    }

    pub fn text_or<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        self.text(name).unwrap_or(default)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| missing(name))
    }

    pub fn region(&self) -> &str {
        self.text_or("RegionId", REGION)
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(|text| text.to_lowercase().parse().map_err(|_| invalid(name))).transpose()
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.parsed(name)
    }

    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        match self.parsed::<f64>(name)? {
            Some(number) if !number.is_finite() || number < 0.0 => Err(invalid(name)),
            number => Ok(number),
        }
    }

    pub fn choice(&self, name: &str, allowed: &[&str]) -> Result<Option<&str>> {
        match self.text(name) {
            Some(given) if !allowed.contains(&given) => {
                refuse!(400, "InvalidParameter", "The parameter \"{name}\" must be one of {}.", allowed.join(", "))
            }
            given => Ok(given),
        }
    }

    /// The values of `Name.N`, of a JSON list in `Name`, or of a comma-separated one.
    pub fn texts(&self, name: &str) -> Vec<String> {
        match self.text(name) {
            Some(list) => serde_json::from_str(list).unwrap_or_else(|_| list.split(',').map(String::from).collect()),
            None => tree::texts(&self.0, name).map(String::from).collect(),
        }
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = Params> + use<'_> {
        tree::items(&self.0, name).iter().cloned().map(Params)
    }

    /// The key and value of each `Name.N`.
    pub fn tags(&self, name: &str) -> impl Iterator<Item = (&str, &str)> + use<'_> {
        tree::items(&self.0, name).iter().map(|tag| (tree::text(tag, "Key"), tree::text(tag, "Value")))
    }

    /// Sets those of `names` that were given, even as empty strings, in `body`.
    pub fn assign(&self, body: &mut Value, names: &[&str]) {
        for name in names.iter().filter(|name| self.0[name].is_string()) {
            tree::copy(&self.0, body, name);
        }
    }
}

/// Turns each object whose keys are all numbers into a list.
fn number_lists(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let fields = fields.into_iter().map(|(key, field)| (key, number_lists(field))).collect::<Map<_, _>>();
    if fields.is_empty() || fields.keys().any(|key| key.parse::<u32>().is_err()) {
        return fields.into();
    }
    fields.into_iter().sorted_by_key(|(key, _)| key.parse::<u32>().ok()).map(|(_, member)| member).collect()
}

pub fn missing(name: &str) -> Refusal {
    Refusal::new(400, "MissingParameter", format!("The input parameter \"{name}\" is mandatory and is not supplied."))
}

pub fn invalid(name: &str) -> Refusal {
    Refusal::new(400, "InvalidParameter", format!("The specified parameter \"{name}\" is not valid."))
}

pub fn timestamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}
