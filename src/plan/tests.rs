//! The comparison, on a schema that has one of everything. Whole plans are tested through the API.

use proptest::prelude::{ProptestConfig, Strategy, prop_assert, proptest};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::compare::{Adoption, Comparison, Leeway, Sides, compare};
use super::naming;
use super::secrets::{self, Secrets};
use crate::model::schema::*;
use crate::model::{Json, Naming, Path, Value, limits};

fn schema() -> Block {
    Block::new([
        text("name").replaces().case_blind(),
        choice("priority", &["Regular", "Spot"]).default("Regular").replaces(),
        integer("instances").kept().capacity(),
        text("zones").set(),
        text("tags").map(),
        text("password").secret().write_only().replaces(),
        block("diagnostics", [text("uri")]),
        blocks("disks", [integer("lun"), integer("size"), text("id").output()]).keyed_by("lun").holds_data(),
        blocks("extensions", [text("name"), text("version"), text("key").secret().write_only()]).keyed_by("name"),
        blocks("rules", [integer("port"), text("protocol")]).unordered(),
        any("body"),
    ])
}

fn conformed(json: &Json) -> Value {
    let mut faults = Vec::new();
    let value = schema().conform(json.clone().into(), &mut faults);
    assert_eq!(faults, []);
    value
}

fn compared(desired: &Json, applied: &Json, live: &Json, leeway: Leeway<'_>) -> Comparison {
    let (desired, applied, live) = (conformed(desired), conformed(applied), Value::from(live.clone()));
    compare(&schema(), Sides { desired: &desired, applied: &applied, live: &live }, leeway)
}

/// The paths that differ; `!` marks one that forces a replacement.
fn paths(desired: Json, applied: Json, live: Json) -> Vec<String> {
    let differences = compared(&desired, &applied, &live, Leeway::default()).differences;
    differences
        .iter()
        .map(|found| format!("{}{}", found.path, if found.forces_replacement { "!" } else { "" }))
        .collect()
}

#[test]
fn what_was_never_declared_is_not_compared_and_is_carried_over() {
    let live = json!({"priority": "Spot", "instances": 7, "tags": {"theirs": "x"}});
    let comparison = compared(&json!({"tags": {"ours": "y"}}), &json!({}), &live, Leeway::default());

    assert_eq!(comparison.differences.len(), 1);
    assert_eq!(
        comparison.target.revealed(),
        json!({"priority": "Spot", "instances": 7, "tags": {"ours": "y", "theirs": "x"}})
    );
}

#[test]
fn what_is_dropped_goes_back_to_its_default_unless_the_cloud_chooses_it() {
    let applied = json!({"priority": "Spot", "instances": 2, "zones": ["1"], "tags": {"a": "1"}, "diagnostics": {}});
    assert_eq!(paths(json!({}), applied.clone(), applied), ["priority!", "zones", "tags.a", "diagnostics"]);
}

#[test]
fn order_case_and_blanks_are_not_differences() {
    let desired = json!({
        "name": "web", "priority": "regular", "zones": ["1", "2"], "instances": 0,
        "rules": [{"port": 80}, {"port": 443}], "disks": [{"lun": 1, "size": 8}, {"lun": 0, "size": 4}],
    });
    let live = json!({
        "name": "WEB", "zones": ["2", "1"],
        "rules": [{"port": 443, "protocol": "tcp"}, {"port": 80}], "disks": [{"lun": 0, "size": 4, "id": "a"}, {"lun": 1, "size": 8}],
    });
    assert!(paths(desired.clone(), desired, live).is_empty());
    assert_eq!(paths(json!({"tags": {"a": "a"}}), json!({}), json!({"tags": {"a": "A"}})), ["tags.a"]);
}

#[test]
fn an_unreadable_value_is_compared_with_what_was_applied_and_resent_with_its_neighbours() {
    let with = |version| json!({"extensions": [{"name": "a", "key": "hush"}, {"name": "b", "version": version}]});
    let live = json!({"extensions": [{"name": "b", "version": "1"}, {"name": "a"}]});

    let comparison = compared(&with("2"), &with("1"), &live, Leeway::default());

    assert_eq!(
        comparison.differences.iter().map(|found| found.path.to_string()).collect::<Vec<_>>(),
        ["extensions[1].version"]
    );
    assert_eq!(comparison.target.revealed()["extensions"], with("2")["extensions"]);
    assert_eq!(paths(json!({"password": "new"}), json!({"password": "old"}), json!({})), ["password!"]);
}

#[test]
fn a_password_that_an_import_could_not_read_replaces_nothing() {
    let leeway = Leeway { adoption: Adoption::Earlier, ..Leeway::default() };
    assert!(compared(&json!({"password": "hush"}), &json!({}), &json!({}), leeway).differences.is_empty());
}

#[test]
fn dropping_a_disk_and_scaling_in_are_told_apart_from_other_changes() {
    let before = json!({"instances": 5, "disks": [{"lun": 0}, {"lun": 1}]});
    let after = json!({"instances": 3, "disks": [{"lun": 1}]});
    let found = compared(&after, &before, &before, Leeway::default()).differences;

    let flags: Vec<_> =
        found.iter().map(|found| (found.path.to_string(), found.lowers_capacity, found.drops_data)).collect();
    assert_eq!(flags, [("instances".into(), true, false), ("disks[0]".into(), false, true)]);
}

#[test]
fn an_ignored_path_keeps_its_live_value() {
    let ignore: Vec<Path> = ["instances", "tags.a", "disks[*].size"].map(|path| path.parse().unwrap()).into();
    let desired = json!({"instances": 2, "tags": {"a": "1"}, "disks": [{"lun": 0, "size": 4}]});
    let live = json!({"priority": "Regular", "instances": 7, "tags": {"a": "2"}, "disks": [{"lun": 0, "size": 9}]});

    let comparison = compared(&desired, &desired, &live, Leeway { ignore: &ignore, ..Leeway::default() });

    assert!(comparison.differences.is_empty());
    assert_eq!(comparison.target.revealed(), live);
}

#[test]
fn a_secret_is_scrubbed_in_each_form_that_a_cloud_may_echo() {
    let secrets =
        [r#"pa"ss/word"#, "aHVzaC1odXNo", r#"{"token": "inner-token"}"#].map(|text| Value::from(text).into_secret());
    let echoed = r#"pa"ss/word pa\"ss/word pa%22ss%2Fword hush-hush inner-token public"#;

    assert_eq!(Secrets::of(&secrets, &[]).scrub(echoed), "[secret] [secret] [secret] [secret] [secret] public");
}

#[test]
fn a_secret_is_scrubbed_however_a_url_escapes_it() {
    let secrets = Secrets::of([&Value::from("pa-ss w/rd").into_secret()], &[]);
    assert_eq!(secrets.scrub("pa-ss%20w%2Frd pa%2Dss%20w%2Frd pa-ss+w%2Frd"), "[secret] [secret] [secret]");
}

#[test]
fn a_secret_that_the_cloud_reports_in_a_map_of_blocks_is_marked() {
    let mut live = Value::from(json!({"users": {"ops": {"key": "hush", "shell": "sh"}}}));
    secrets::mark(&Block::new([block("users", [text("key").secret(), text("shell")]).map()]), &mut live);
    assert_eq!(live.masked(), json!({"users": {"ops": {"key": "[secret]", "shell": "sh"}}}));
}

#[test]
fn a_long_list_keeps_its_secrets_in_any_order() {
    let item = |key: Value| Value::Map([("key".into(), key), ("name".into(), "a".into())].into());
    let list = |key: Value| Value::List(vec![item(key); 50_000]);
    let mut live = list("hush".into());
    secrets::inherit(&mut live, [&list(Value::from("other").into_secret())]);
    assert_eq!(live, list(Value::from("hush").into_secret()));
}

#[test]
fn checking_stops_once_a_reply_is_full_of_faults() {
    let unknown: Json = (0..10_000).map(|number| (format!("key{number}"), 1)).collect();
    for given in [unknown, json!({"zones": vec![json!([]); 10_000]})] {
        let mut faults = Vec::new();
        schema().conform(given.into(), &mut faults);
        assert_eq!(faults.len(), limits::FAULTS);
    }
}

#[test]
fn ignored_paths_hold_what_was_applied() {
    let value = |n: i64| Value::from(json!({"tags": {"a": n, "b": n}, "disks": [{"size": n}], "zones": [n, n]}));
    let ignored = ["tags.a", "disks[*].size", "zones[1]", "zones[9]"].map(|path| path.parse().unwrap());
    let held = super::hold_ignored(value(2), &value(1), &ignored);
    assert_eq!(held.revealed(), json!({"tags": {"a": 1, "b": 2}, "disks": [{"size": 1}], "zones": [2, 1]}));
}

fn documents() -> impl Strategy<Value = Json> {
    use proptest::collection::{btree_map, vec};
    let word = || "[a-c]";
    let secret = || "hush-[a-c]";
    let extensions = btree_map(word(), (word(), proptest::option::of(secret())), 0..3);
    let extension = |(name, (version, key))| json!({"name": name, "version": version, "key": key});
    let parts = (
        proptest::option::of(0..3i64),
        vec(word(), 0..3),
        btree_map(word(), word(), 0..3),
        proptest::option::of(secret()),
        extensions.prop_map(move |all| all.into_iter().map(extension).collect::<Json>()),
        vec((0..3i64).prop_map(|port| json!({"port": port + 1})), 0..3),
        btree_map(word(), btree_map(word(), 0..3i64, 0..2), 0..2),
    );
    parts.prop_map(|(instances, zones, tags, password, extensions, rules, body)| {
        json!({"instances": instances, "zones": zones, "tags": tags, "password": password, "extensions": extensions, "rules": rules, "body": body})
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn writing_the_target_leaves_nothing_to_write(desired in documents(), applied in documents(), live in documents()) {
        let live = conformed(&live).revealed();
        let written = compared(&desired, &applied, &live, Leeway::default()).target.revealed();
        let left = compared(&desired, &desired, &written, Leeway::default()).differences;
        prop_assert!(left.is_empty(), "{left:?}");
    }

    #[test]
    fn no_difference_shows_a_secret(desired in documents(), applied in documents()) {
        let mut live = Value::from(conformed(&applied).revealed());
        secrets::mark(&schema(), &mut live);
        let (desired, applied) = (conformed(&desired), conformed(&applied));
        let found = compare(&schema(), Sides { desired: &desired, applied: &applied, live: &live }, Leeway::default());
        let shown = json!(found.differences.iter().map(|difference| difference.as_diff()).collect::<Vec<_>>());
        prop_assert!(!shown.to_string().contains("hush"), "{shown}");
    }

    #[test]
    fn a_generated_name_obeys_its_rule(stem in ".{0,40}", id in proptest::prelude::any::<u128>()) {
        let rule = Naming { property: "name", max_length: 23, lower_case: true, punctuation: "-" };
        let name = naming::generate(rule, &stem, uuid::Uuid::from_u128(id), None);
        prop_assert!(regex::Regex::new("^[a-z][a-z0-9-]{0,14}[a-z0-9]{8}$").unwrap().is_match(&name), "{name}");
    }
}
