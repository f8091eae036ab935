//! Pulumi YAML and JSON documents.

use std::time::Duration;

use super::*;

pub const PROGRAM: &str = r#"
name: shop
runtime: yaml
config:
  size: {type: integer, default: "3"}
  zones: {type: List<String>, default: [1, 2]}
  prefix: web
variables:
  images:
    fn::invoke: {function: test:getImages, arguments: {owner: system}, return: images}
  label: ${prefix}-${pulumi.stack}-${group.id}
  common: &common {team: core}
resources:
  machine:
    type: test:core/machine:Machine
    name: stem
    properties:
      name: ${prefix}
      instances: ${size}
      zones: ${zones}
      version: ${images[1].imageId}
      groupId: ${group.id}
      profile: {user: ops, password: hunter2}
      tags:
        <<: *common
        label: ${label}
        ${prefix}: $${plain} costs $5
    options:
      protect: yes
      dependsOn: [other]
      customTimeouts: {create: 1h30m}
      aliases: [old, {name: older}, "urn:pulumi:dev::shop::test:core:Machine::oldest"]
      ignoreChanges: ['tags["a.b"]']
  group: {type: test:core:Group}
  other: {type: test:core:Group, properties: {location: no}}
outputs:
  first: ${machine.addresses[0]}
  unset: ${machine.skuName}
  joined: {fn::join: ["+", {fn::split: [".", "${machine.addresses[1]}"]}]}
  picked: {fn::select: [1, "${zones}"]}
  encoded: {fn::fromBase64: {fn::toBase64: {fn::toJSON: {b: 1.50, a: "${other.location}"}}}}
  sizes: [{fn::length: "${zones}"}, {fn::singleOrNone: []}, {fn::sha1: a}]
  about: [{fn::pulumiResourceName: "${group}"}, {fn::pulumiResourceType: "${machine}"}]
  late: {fn::test:getImages: {owner: "${group.id}"}}
"#;

#[test]
fn a_program_comes_to_its_values() {
    let document = read(yaml(PROGRAM));
    let applied = Applied::of(&document);
    let tags = json!({"team": "core", "label": "web-main-id/group", "web": "${plain} costs $5"});
    for (path, value) in
        [("instances", json!(3)), ("zones", json!(["1", "2"])), ("version", json!("system-2")), ("tags", tags)]
    {
        assert_eq!(applied.property("machine", path).masked(), value);
    }
    let mut outputs = applied.outputs();
    assert_eq!(outputs.as_object_mut().unwrap().remove("late").unwrap()["images"][0]["imageId"], "id/group-1");
    let expected = json!({
        "first": "10.0.0.4", "unset": null, "joined": "10+0+0+5", "picked": "2", "encoded": r#"{"a":"no","b":1.5}"#,
        "sizes": [2, null, "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8"], "about": ["group", "test:core:Machine"],
    });
    assert_eq!(outputs, expected);
    assert_eq!(document.frame.pins.len(), 1, "a lookup that waits for a resource is not pinned");
}

#[test]
fn options_are_read() {
    let machine = read(yaml(PROGRAM)).resources.remove("machine").unwrap();
    assert_eq!(Vec::from_iter(machine.references), ["group", "other"]);
    assert_eq!((machine.name_stem.as_deref(), machine.options.protect), (Some("stem"), true));
    assert_eq!(machine.options.aliases, ["old", "older", "oldest"]);
    assert_eq!(machine.options.timeouts.create, Some(Duration::from_secs(5400)));
    assert_eq!(machine.options.ignore_changes, [Path::default().key("tags").key("a.b")]);
}

#[test]
fn the_stored_form_names_everything() {
    let document = read(yaml(
        "resources: {g: {type: test:core:Group}, m: {type: test:core:Machine, properties: \
         {zones: [a], name: 'x${g.addresses[0]}', customData: {fn::toBase64: a}}}}",
    ));
    let expected = json!({
        "customData": ["#secret", "YQ=="],
        "name": ["#template", "x", ["get", ["#read", "g", "test:core:Group", "addresses"], 0]],
        "zones": ["[]", "a"],
    });
    assert_eq!(json!(document.resources["m"].properties), expected);
    assert_eq!(document.frame, Frame::default());
}

#[test]
fn scalars_mean_what_their_place_wants() {
    let document = read(yaml(
        "variables: {v: 1.10}\nresources: {m: {type: test:core:Machine, properties: {version: 1.10, spot: no, \
         instances: '4', name: '${v}', settings: {ratio: 1.50, word: no}, \
         tags: {a: 0123, b: 00:01:00, c: True, d: 1e3, e: 2024-01-02, f: !!str null, g: 123456789012345678901234}}}}",
    ));
    let applied = Applied::of(&document);
    let value = |path| applied.property("m", path).masked();
    assert_eq!(
        ["version", "name", "spot", "instances"].map(value),
        [json!("1.10"), json!("1.10"), json!(false), json!(4)]
    );
    assert_eq!(value("settings"), json!({"ratio": 1.5, "word": "no"}));
    let tags = json!({"a": "0123", "b": "00:01:00", "c": "True", "d": "1e3", "e": "2024-01-02", "f": "null", "g": "123456789012345678901234"});
    assert_eq!(value("tags"), tags);
    assert_eq!(Applied::of(&read(json(&read_back(&document)))).resources, applied.resources);
}

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let text =
        "resources:\n  m:\n    type: test:core:Machine\n    properties:\n      version: |\n        é\n        b\n";
    let utf16 = |text: String| Source::Yaml(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    let expected = read(yaml(text)).resources;
    let as_json = json!({"resources": {"m": {"type": "test:core:Machine", "properties": {"version": "é\nb\n"}}}});
    for source in [
        yaml(&format!("\u{feff}# note\n---\n{text}...\n")),
        yaml(&text.replace('\n', "\r\n")),
        utf16(format!("\u{feff}{text}")),
        Source::Json(format!("\u{feff}{as_json:#}").into()),
        yaml(&as_json.to_string()),
        files(&[("./Pulumi.yaml", text)]),
    ] {
        assert_eq!(read(source).resources, expected);
    }
}

#[test]
fn every_fault_is_found_in_one_pass() {
    let text = r#"resorces: {}
variables:
  a: ${b}
  b: ${a}
  file: {fn::readFile: /etc/passwd}
  typo: {fn::toJson: 1}
  images: {fn::invoke: {function: test:getImages, arguments: {ownr: a}}}
resources:
  group: {type: test:core:Grup}
  machine:
    type: test:core:Machine
    properties:
      name: ${machin.id}
      name: again
      version: ${other.locaton}
      zones: [a, "${unclosed"]
    options: {protekt: true, parent: "${other}", import: "${other.id}"}
  other: {type: test:core:Group, propertes: {}}
  "*": {type: test:core:Group}
"#;
    assert_faults(
        yaml(text),
        &[
            "1 resorces: …did you mean `resources`?",
            "3 variables.a: is part of a cycle: `a` → `b` → `a`",
            "5 variables.file.fn::readFile: …cannot read files",
            "6 variables.typo.fn::toJson: …did you mean `fn::toJSON`?",
            "7 variables.images: argument `ownr` …did you mean `owner`?",
            "7 variables.images: argument `owner` is required",
            "9 resources.group.type: …did you mean `test:core:Group`?",
            "13 resources.machine.properties.name: `machin` is not…`$$`…did you mean `machine`?",
            "14 resources.machine.properties.name: is a duplicate key",
            "15 resources.machine.properties.version: …did you mean `location`?",
            "16 resources.machine.properties.zones[1]: …`$$`",
            "17 resources.machine.options.protekt: …did you mean `protect`?",
            "17 resources.machine.options.parent: …does not support",
            "17 resources.machine.options.import: …cannot depend on a resource",
            "18 resources.other.propertes: …did you mean `properties`?",
            "19 resources[\"*\"]: a name must be",
        ],
    );
}

#[test]
fn a_cycle_of_resources_is_reported_and_cut() {
    let document = lower(yaml(
        "resources: {a: {type: test:core:Group, properties: {name: '${b.id}'}}, b: {type: test:core:Group, options: {dependsOn: ['${a}']}}}",
    ));
    assert_eq!(document.faults.len(), 1);
    assert_eq!(document.resources.values().map(|own| own.references.len()).sum::<usize>(), 1);
}

#[test]
fn nothing_but_an_empty_map_of_resources_empties_a_stack() {
    for text in ["", "# nothing", "{}", "[]", "text", "resources:", "resources: []", "variables: {a: 1}"] {
        assert_faults(yaml(text), &["… resources: is required"]);
    }
    assert_faults(Source::Json(Bytes::new()), &["1 : is not JSON"]);
    assert_faults(files(&[]), &["0 : send a Terraform module"]);
    assert_faults(hcl("# nothing\n"), &["1 : the root module declares nothing"]);
    assert!(read(yaml("resources: {}")).resources.is_empty());
}

#[test]
fn broken_syntax_is_located() {
    for (text, expected) in [
        ("{\"a\": 1,\n}", "2 : is not JSON"),
        ("{\"a\": 1} 2", "1 : is not JSON"),
        ("{\n\n// no\n}", "3 : is not JSON"),
    ] {
        assert_faults(Source::Json(bytes(text)), &[expected]);
    }
    assert_faults(yaml("a: 1\nb: [\"é\", 'x\n"), &["2 : is not YAML"]);
    assert_faults(yaml("resources: {}\n---\nresources: {}\n"), &["3 : starts a second"]);
    assert_faults(Source::Yaml(Bytes::from_static(b"a: 1\nb: caf\xe9")), &["2 : is not UTF-8"]);
}

#[test]
fn a_fault_from_elsewhere_gets_the_nearest_position() {
    let parsed = parse(yaml("resources:\n  é: {type: test:core:Machine, properties: {zones: [a, b]}}")).unwrap();
    let document = lower_over(&Document::default(), |context| parsed.lower(context));
    let column = |path: &str| parsed.locate(&document, Fault::new(path.parse().unwrap(), "")).column;
    assert_eq!(
        ["resources.é.properties.zones[1]", "resources.é.properties.absent.x"].map(column),
        [Some(56), Some(32)]
    );
}

#[test]
fn a_single_resource_reads_the_stack_and_can_be_sent_back() {
    let stored = read(yaml(PROGRAM));
    let mut body = read_back(&stored)["resources"]["machine"].take();
    (body["name"], body["stack"], body["status"]) = (json!("machine"), json!("main"), json!({"state": "${ready"}));
    let mentions = parse(json(&body)).unwrap().mentions();
    assert!(["group", "other", "label", "old"].iter().all(|name| mentions.contains(*name)), "{mentions:?}");
    let document = sound(put_resource(&stored, "machine", &body, false));
    assert_eq!(document.resources, [("machine".into(), stored.resources["machine"].clone())].into());
    assert_eq!(document.frame, stored.frame);
}

#[test]
fn literal_text_is_plain_and_reads_back_escaped() {
    let body = json!({"type": "test:core:Group", "properties": {"tags": {"${k}": "${HOME} $$ $"}}});
    let document = sound(put_resource(&Document::default(), "g", &body, true));
    assert_eq!(Applied::of(&document).property("g", "tags").masked(), body["properties"]["tags"]);
    assert_eq!(document.resources["g"].written.properties, escape(body["properties"].clone()));
    assert_eq!(read(json(&read_back(&document))).resources, document.resources);
}

#[test]
fn variables_that_come_with_a_document_set_its_config() {
    let text = "config: {size: {type: integer}, word: a}\nresources: {}\noutputs: {all: ['${size}', '${word}']}";
    let with = |variables: Json| Source::Files {
        files: [("a.yaml".into(), bytes(text))].into(),
        variables: Some(variables.to_string().into()),
    };
    assert_eq!(applied(with(json!({"size": "3", "word": "${b}"}))).outputs(), json!({"all": [3, "${b}"]}));
    assert_faults(
        with(json!({"sise": 3})),
        &["1 config.sise: …did you mean `size`?", "1 config.size: needs a `value`"],
    );
}
