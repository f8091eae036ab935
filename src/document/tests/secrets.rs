//! What is masked, what may be sent back, and what no fault may quote.

use super::*;

pub const PROGRAM: &str = r#"
config:
  token: {type: string, default: s3cret-default, value: s3cret-token, secret: true}
variables:
  prefix: web
  password: s3cret-password
  login: {user: ops, password: "${password}"}
  salt: s3cret-salt
  script: run ${prefix} ${salt}
  marked: {fn::secret: s3cret-marked}
  pair: [{fn::secret: s3cret-first}, {fn::secret: s3cret-second}]
  dropped: {fn::select: [0, [open, {fn::secret: s3cret-dropped}]]}
resources:
  machine:
    type: test:core:Machine
    properties:
      name: ${prefix}
      profile: ${login}
      customData: {fn::toBase64: "${script}"}
      tags: {plain: "${login.user}", derived: {fn::sha1: "${marked}"}, open: {fn::unsecret: "${token}"}}
      extensions:
        - {name: a, token: s3cret-a}
        - {name: b, token: s3cret-b}
      listeners:
        - {port: 1, certificate: s3cret-1}
        - {port: 2, certificate: s3cret-2}
outputs:
  user: ${machine.profile.user}
  password: ${machine.profile.password}
  length: {fn::length: "${machine.customData}"}
  tag: ${machine.tags.derived}!
"#;

#[test]
fn no_secret_reads_back() {
    let document = read(yaml(PROGRAM));
    let shown = read_back(&document);
    let applied = Applied::of(&document);
    let everything = format!("{shown} {:?} {:?} {:?}", applied.resources, document.resources, document.frame);
    assert!(!everything.contains("s3cret"), "{everything}");
    assert_eq!(
        (&shown["variables"]["prefix"], &shown["variables"]["login"]),
        (&json!("web"), &json!({"user": "ops", "password": "[secret]"}))
    );
    assert_eq!(
        applied.property("machine", "tags").masked(),
        json!({"plain": "ops", "derived": "[secret]", "open": "[secret]"})
    );
    assert_eq!(applied.property("machine", "name").masked(), "web");
    assert_eq!(applied.property("machine", "profile.password").revealed(), "s3cret-password");
    assert_eq!(
        applied.outputs(),
        json!({"user": "ops", "password": "[secret]", "length": "[secret]", "tag": "[secret]"})
    );
}

#[test]
fn what_reads_back_can_be_sent_back_whole_or_by_resource() {
    let stored = read(yaml(PROGRAM));
    let shown = read_back(&stored);
    let again = sound(put_over(&stored, json(&shown)));
    assert_eq!((&again.resources, &again.frame), (&stored.resources, &stored.frame));
    let alone = sound(put_resource(&stored, "machine", &shown["resources"]["machine"], false));
    assert_eq!((&alone.resources, &alone.frame), (&stored.resources, &stored.frame));
}

/// What comes of sending back what read back, after `edit`.
fn edited(edit: impl FnOnce(&mut Json)) -> Document {
    let stored = read(yaml(PROGRAM));
    let mut shown = read_back(&stored);
    edit(&mut shown);
    put_over(&stored, json(&shown))
}

fn properties(document: &mut Json) -> &mut Json {
    &mut document["resources"]["machine"]["properties"]
}

#[test]
fn a_masked_property_still_follows_its_variable() {
    let document = sound(edited(|shown| shown["variables"]["password"] = json!("rotated")));
    assert_eq!(Applied::of(&document).property("machine", "profile.password").revealed(), "rotated");
    assert_eq!(read_back(&document)["variables"]["password"], "[secret]");
}

#[test]
fn list_items_keep_their_secrets_by_key_and_never_by_index() {
    let applied = Applied::of(&sound(edited(|shown| {
        properties(shown)["extensions"] = json!([{"name": "b", "command": "new", "token": "[secret]"}]);
        properties(shown)["listeners"].as_array_mut().unwrap().reverse();
    })));
    assert_eq!(applied.property("machine", "extensions[0].token").revealed(), "s3cret-b");
    assert_eq!(applied.property("machine", "listeners[0].certificate").revealed(), "s3cret-2");
}

#[test]
fn the_placeholder_is_a_fault_anywhere_else() {
    let document = edited(|shown| {
        properties(shown)["extensions"][0]["name"] = json!("renamed");
        properties(shown)["listeners"][0]["port"] = json!(3);
        properties(shown)["version"] = json!("[secret]");
        shown["variables"]["other"] = json!("[secret]");
    });
    let paths: Vec<_> = document
        .faults
        .iter()
        .map(|fault| fault.path.to_string().replace("resources.machine.properties.", ""))
        .collect();
    assert_eq!(paths, ["extensions[0].token", "listeners[0].certificate", "version", "variables.other"]);
}

#[test]
fn a_kept_secret_stays_secret_when_nothing_marks_it_any_more() {
    let document = sound(edited(|shown| {
        shown["config"]["token"]["secret"] = json!(false);
        shown["resources"] = json!({});
        shown["outputs"] = json!({"a": "${salt}", "b": {"fn::unsecret": "${token}"}, "c": "${pair[1]}"});
    }));
    assert_eq!(Applied::of(&document).outputs(), json!({"a": "[secret]", "b": "[secret]", "c": "[secret]"}));
    assert!(!read_back(&document).to_string().contains("s3cret"));
}

#[test]
fn a_renamed_resource_keeps_its_secrets() {
    let document = sound(edited(|shown| {
        shown["outputs"] = json!({});
        shown["resources"] = json!({"renamed": shown["resources"]["machine"].take()});
        shown["resources"]["renamed"]["options"] = json!({"aliases": ["machine"]});
    }));
    assert_eq!(Applied::of(&document).property("renamed", "extensions[0].token").revealed(), "s3cret-a");
}

#[test]
fn a_single_resource_can_make_a_variable_secret() {
    let stored = read(yaml(
        "variables: {word: s3cret, prefix: web}\nresources: {g: {type: test:core:Group, properties: {name: '${prefix}'}}}",
    ));
    let body = json!({"type": "test:core:Machine", "properties": {"customData": "${prefix} ${word}"}});
    let document = sound(put_resource(&stored, "m", &body, false));
    assert_eq!(document.frame.written["variables"], json!({"word": "[secret]", "prefix": "web"}));
}

#[test]
fn no_fault_quotes_a_secret() {
    let machine = |properties: &str| {
        yaml(&format!(
            "variables: {{v: 'a${{s3cret}}'}}\nresources: {{m: {{type: test:core:Machine, properties: {{profile: {{password: '${{v}}'}}, {properties}}}}}}}"
        ))
    };
    for source in [
        machine("customData: 'x${s3cret}'"),
        machine("name: {fn::secret: 'x${s3cret}'}"),
        machine("name: {fn::select: [{fn::secret: s3cret}, {a: 1}]}"),
        machine("name: {fn::fromBase64: {fn::secret: s3cret!}}"),
        yaml("password: 's3cret"),
        yaml("password: *s3cret"),
        yaml("password: !s3cret!x"),
        yaml("password: {s3cret"),
        Source::Json(bytes(r#"{"password": s3cret}"#)),
        hcl("locals { a = templatestring(sensitive(\"$${s3cret}\"), {}) }"),
        hcl("locals { a = templatestring(sensitive(\"$${s3cret()}\"), {}) }"),
        hcl("locals {\n password = \"s3cret\n}"),
        hcl(
            "locals {\n a = {}[sensitive(\"s3cret\")]\n b = file(sensitive(\"s3cret\"))\n c = regex(sensitive(\"s3cret(\"), 1)\n}",
        ),
        hcl(
            "variable \"a\" {\n default = \"s3cret\"\n sensitive = true\n validation {\n condition = false\n error_message = \"not ${var.a}\"\n}\n}",
        ),
    ] {
        let found = faults(source);
        assert!(!found.is_empty() && !found.concat().contains("s3cret"), "{found:#?}");
    }
}

pub const MODULE: &str = r#"
variable "prefix" { default = "web" }
variable "salt" { default = "s3cret-salt" }
variable "token" {
  default   = "s3cret-token"
  sensitive = true
}
variable "pools" {
  default = { a = { user = "ops", password = "s3cret-a", tokens = ["s3cret-t"] } }
}
locals {
  tokens = flatten([for name, pool in var.pools : [for token in pool.tokens : { name = name, token = token }]])
}
resource "azurerm_machine" "pool" {
  for_each    = var.pools
  name        = "${var.prefix}-${each.key}"
  custom_data = base64encode("run ${var.prefix} ${var.salt}")
  spot        = var.token != null
  tags        = { user = each.value.user, copy = each.value.password, salt = var.salt }
  profile {
    password = each.value.password
  }
  dynamic "extension" {
    for_each = { for entry in local.tokens : entry.name => entry }
    content {
      name  = extension.value.name
      token = extension.value.token
    }
  }
}
output "all" {
  value = [
    var.pools, var.prefix, upper(var.token), can(regex("^x", var.token)), try(tonumber(var.token), 0),
    nonsensitive(length(var.token)), nonsensitive(azurerm_machine.pool["a"].custom_data),
    [for word in split("-", var.token) : 1], var.token == "x" ? 1 : 2, merge({ a = var.token }, { b = 1 }),
  ]
}
"#;

#[test]
fn terraform_secrets_are_traced_through_loops_and_functions() {
    let document = read(hcl(MODULE));
    let applied = Applied::of(&document);
    assert!(!format!("{} {:?}", read_back(&document), applied.resources).contains("s3cret"));
    let pools = json!({"a": {"user": "ops", "password": "[secret]", "tokens": ["[secret]"]}});
    let hidden = "[secret]";
    assert_eq!(
        applied.outputs()["all"],
        json!([pools, "web", hidden, hidden, hidden, 12, hidden, hidden, hidden, {"a": hidden, "b": 1}])
    );
    let shown = ["name", "spot", "tags.user", "extensions[0].name"]
        .map(|path| applied.property(r#"azurerm_machine.pool["a"]"#, path).masked());
    assert_eq!(shown, [json!("web-a"), json!(true), json!("ops"), json!("a")]);
}

#[test]
fn a_secret_cannot_name_an_instance() {
    let text = "resource \"azurerm_group\" \"g\" {\n for_each = toset([sensitive(\"a\")])\n}";
    assert_faults(hcl(text), &["2 …a secret cannot be part of a name"]);
}

#[test]
fn a_secret_in_a_loop_that_waits_for_a_resource_is_masked() {
    let document = read(hcl(r#"
        resource "azurerm_group" "g" {}
        locals { extensions = [for address in azurerm_group.g.addresses : { name = address, token = "s3cret-local" }] }
        resource "azurerm_machine" "m" {
          extension = local.extensions
          dynamic "listener" {
            for_each = azurerm_group.g.addresses
            content {
              port        = listener.key
              certificate = "s3cret-block"
            }
          }
          dynamic "profile" {
            for_each = slice(azurerm_group.g.addresses, 0, 1)
            content { password = "s3cret-single" }
          }
        }
        output "extensions" { value = local.extensions }"#));
    let applied = Applied::of(&document);
    let shown = format!("{} {:?} {:?}", read_back(&document), applied.resources, applied.outputs);
    assert!(!shown.contains("s3cret"), "{shown}");
    assert_eq!(applied.outputs()["extensions"][1], json!({"name": "10.0.0.5", "token": "[secret]"}));
    assert_eq!(
        applied.property("azurerm_machine.m", "listeners[1]").masked(),
        json!({"port": 1, "certificate": "[secret]"})
    );
}
