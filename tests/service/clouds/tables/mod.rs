//! Every property of every type, changed one at a time.

mod alicloud;
mod fabric;
mod gke;
mod launch_template;
mod services;

use serde_json::{Map, Value, json};

use crate::azure::table::Table;

/// A table about one resource of a fixture, among those that it needs.
fn table(kind: &'static str, fixture: Value, subject: &str, around: &[&str]) -> Table {
    let resources = &fixture["resources"];
    assert_eq!(resources[subject]["type"], kind);
    let around = around.iter().map(|name| (name.to_string(), resources[name].clone())).collect::<Map<_, _>>();
    Table::new(kind, around.into(), resources[subject]["properties"].clone())
}

/// Shorthand for rows that set one property.
trait Rows: Sized {
    /// Each is a property, its new value, and where the cloud shows that same value. Each is undone again.
    fn copies<const N: usize>(self, rows: [(&str, Value, &str); N]) -> Self;
    /// As [`Rows::copies`], for what stays in the cloud when the document drops it.
    fn keeps<const N: usize>(self, rows: [(&str, Value, &str); N]) -> Self;
    /// Each property forces a replacement by itself.
    fn fixes(self, edits: Value) -> Self;
}

impl Rows for Table {
    fn copies<const N: usize>(self, rows: [(&str, Value, &str); N]) -> Self {
        rows.into_iter()
            .fold(self, |table, (path, value, seen)| table.updates(json!({path: value}), json!({seen: value})))
    }

    fn keeps<const N: usize>(self, rows: [(&str, Value, &str); N]) -> Self {
        rows.into_iter()
            .fold(self, |table, (path, value, seen)| table.updates_for_good(json!({path: value}), json!({seen: value})))
    }

    fn fixes(self, edits: Value) -> Self {
        edits.as_object().unwrap().iter().fold(self, |table, (path, value)| table.replaces(json!({path: value})))
    }
}
