//! What functions charge for work that their results do not show. What they give is compared with OpenTofu.

use serde_json::json;

use super::*;
use crate::document::budget::MOST_WORK;
use crate::model::{Json, Value};

fn call(name: &str, args: &Json, budget: &mut Budget) -> Outcome {
    named(name).unwrap().run(Expr::from(&Value::from(args.clone())).items().unwrap(), budget)
}

fn charged(name: &str, args: &Json) -> usize {
    let mut budget = Budget::default();
    call(name, args, &mut budget).ok();
    budget.spent
}

#[test]
fn work_that_fails_or_gives_little_is_charged() {
    let optional: Json = (0..100).map(|number| (format!("m{number}"), "any")).collect();
    let merges = format!("a: &a {optional}\nb: {{<<: [{}]}}", ["*a"; 100].join(", "));
    let wide = json!(["list", ["list", ["object", optional, optional]]]);
    for (name, args, least) in [
        ("format", json!(["%999999s%z", 1, 1]), 999_999),
        ("formatlist", json!(["%[1]s".repeat(100), vec![""; 100]]), 100 * 100 * 32),
        ("range", json!([0, 1e9, 0.1]), 1024 * 32),
        ("length", json!(["é".repeat(10_000)]), 20_000),
        ("lookup", json!([{}, "k".repeat(80_000), 1]), 10_000),
        ("yamldecode", json!([merges]), 100 * 100 * 8),
        ("#convert", json!([vec![vec![json!({}); 10]; 10], wide]), 100 * 100 * 32),
    ] {
        let spent = charged(name, &args);
        assert!(spent >= least, "`{name}` was charged {spent}");
    }
}

#[test]
fn indenting_one_line_makes_no_padding() {
    assert_eq!(call("indent", &json!([1e15, "a"]), &mut Budget::default()).unwrap(), "a".into());
}

/// Whether the call is refused by a budget that has only this much left.
fn is_refused_with(left: usize, name: &str, args: &Json) -> bool {
    let mut budget = Budget { spent: MOST_WORK - left, ..Budget::default() };
    matches!(call(name, args, &mut budget), Err(Stop::TooLarge))
}

#[test]
fn a_costly_pattern_or_search_stops_when_the_budget_runs_out() {
    for (name, args) in [
        ("regex", json!(["(?:a{100}){100}", ""])),
        ("regex", json!(["(?:a{1000}){1000}", ""])),
        ("regex", json!([format!("(?i)(?:{}){{0}}", r"[ -\x{10FFFF}]".repeat(500)), ""])),
        ("regex", json!([format!("(?:{}){{0}}", r"\pL".repeat(2000)), ""])),
        ("regex", json!(["()".repeat(4000), ""])),
        ("regex", json!(["a{200}b", "a".repeat(1 << 20)])),
        ("regexall", json!([".*[^A-Z]|[A-Z]", "A".repeat(10_000)])),
        ("replace", json!(["a".repeat(10_000), "/a/", "$9".repeat(10_000)])),
    ] {
        assert!(is_refused_with(400_000, name, &args), "{name} {:.60}", args.to_string());
    }
}

#[test]
fn many_matches_in_a_long_text_cost_in_proportion_to_it() {
    let cost = |lines: usize| charged("replace", &json!(["key = 1 # note\r\n".repeat(lines), r"/\s*#.*\r\n/", "\n"]));
    assert!(cost(2000) < 11 * cost(200) && cost(2000) < MOST_WORK / 100);
}

#[test]
fn a_pattern_is_compiled_and_charged_once() {
    let (mut budget, args) = (Budget::default(), json!([r"(?i)^\pL[^/]+$", "Web"]));
    call("regex", &args, &mut budget).unwrap();
    let first = budget.spent;
    call("regex", &args, &mut budget).unwrap();
    assert!(budget.spent - first < first / 100);
}
