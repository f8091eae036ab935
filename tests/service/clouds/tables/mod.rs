//! Every property of every type, changed one at a time.

mod alicloud;
mod fabric;
mod gke;
mod launch_template;
mod services;

use serde_json::{Map, Value};

use crate::support::table::Table;

/// A table about one resource of a fixture, among those that it needs.
fn table(kind: &'static str, fixture: Value, subject: &str, around: &[&str]) -> Table {
    let resources = &fixture["resources"];
    assert_eq!(resources[subject]["type"], kind);
    let around = around.iter().map(|name| (name.to_string(), resources[name].clone())).collect::<Map<_, _>>();
    Table::new(kind, around.into(), resources[subject]["properties"].clone())
}
