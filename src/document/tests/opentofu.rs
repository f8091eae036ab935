//! Compares with the answers that `tests/differential/run` records from OpenTofu.

use super::*;
use crate::document::terraform::function_names;

const RESULTS: &str = include_str!("../../../tests/differential/results.jsonl");

/// Each expression, with its value unless it fails.
pub fn recorded() -> impl Iterator<Item = (String, Option<Json>)> {
    RESULTS.lines().map(|line| {
        let case: Vec<Json> = serde_json::from_str(line).unwrap();
        (case[0].as_str().unwrap().to_owned(), case.get(1).cloned())
    })
}

pub fn module(expression: &str) -> Source {
    files(&[
        ("main.tf", &format!("output \"it\" {{\n value = [\n{expression}\n]\n}}\n")),
        ("files/plain.txt", include_str!("../../../tests/differential/files/plain.txt")),
        ("files/site.tftpl", include_str!("../../../tests/differential/files/site.tftpl")),
    ])
}

#[test]
fn every_expression_gives_what_opentofu_gives() {
    let differences = recorded().filter_map(|(expression, theirs)| {
        let document = lower(module(&expression));
        let ours = document.faults.is_empty().then(|| Applied::of(&document).outputs()["it"][0].take());
        (ours != theirs).then(|| {
            format!("{expression}\n  OpenTofu: {}\n  here:     {} {:?}\n", json!(theirs), json!(ours), document.faults)
        })
    });
    let differences: String = differences.collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn every_function_is_compared() {
    let succeeding: String =
        recorded().filter(|(_, value)| value.is_some()).map(|(expression, _)| expression + " ").collect();
    let is_called = |name: &&str| regex::Regex::new(&format!(r"\b{name}\(")).unwrap().is_match(&succeeding);
    assert_eq!(function_names().filter(|name| !is_called(name)).collect::<Vec<_>>(), [""; 0]);
}
