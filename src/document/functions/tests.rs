//! What functions charge for work that their results do not show. What they give is compared with OpenTofu.

use serde_json::json;

use super::*;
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
