//! One Terraform module.

use std::time::Duration;

use super::*;

pub const MODULE: &str = r#"
variable "pools" {
  type    = map(object({ size = optional(number, 2), ports = optional(list(string), []) }))
  default = { a = {}, b = { size = "3", ports = [80, 443] } }
}
data "azurerm_images" "base" { owner = "system" }
data "azurerm_images" "late" { owner = azurerm_group.g[0].id }
resource "azurerm_group" "g" {
  count = length(data.azurerm_images.base.images)
  name  = "g${count.index}"
}
resource "azurerm_machine" "m" {
  for_each  = var.pools
  name      = "${each.key}-${azurerm_group.g[1].name}"
  instances = each.value.size
  group_id  = element(azurerm_group.g.*.id, each.value.size)
  version   = 1.10
  sku       = data.azurerm_images.late.images[0].image_id
  disk_gb   = 30
  hour      = [12]
  listener  = [{ port = 22 }]
  dynamic "profile" {
    for_each = each.value.ports == [] ? [] : [1]
    content { user = "ops" }
  }
  extension { name = "first" }
  dynamic "extension" {
    for_each = azurerm_group.g[0].addresses
    iterator = address
    content {
      name    = "ping${address.key}"
      command = "ping ${address.value}"
    }
  }
  timeouts { create = "2h" }
  lifecycle {
    prevent_destroy       = true
    create_before_destroy = true
    ignore_changes        = [instances, profile[0].user, tags["a.b"], extension[1].command, addresses]
  }
}
output "users" { value = { for key, machine in azurerm_machine.m : key => try(machine.profile[0].user, "nobody") } }
output "commands" { value = compact(azurerm_machine.m["a"].extension[*].command) }
output "sizes" { value = [azurerm_machine.m["a"].disk_size_gb, azurerm_machine.m["a"].disk_gb] }
"#;

#[test]
fn a_module_comes_to_its_values() {
    let document = read(hcl(MODULE));
    let applied = Applied::of(&document);
    let expected = json!({
        "id": r#"id/azurerm_machine.m["b"]"#, "addresses": ["10.0.0.4", "10.0.0.5"], "name": "b-g1", "instances": 3,
        "groupId": "id/azurerm_group.g[1]", "version": "1.10", "skuName": "id/azurerm_group.g[0]-1", "diskSize": "30",
        "hour": 12, "listeners": [{"port": 22}], "profile": {"user": "ops"},
        "extensions": [{"name": "first"}, {"name": "ping0", "command": "ping 10.0.0.4"}, {"name": "ping1", "command": "ping 10.0.0.5"}],
    });
    assert_eq!(applied.property(r#"azurerm_machine.m["b"]"#, "").masked(), expected);
    let outputs = json!({"users": {"a": "nobody", "b": "ops"}, "commands": ["ping 10.0.0.4", "ping 10.0.0.5"], "sizes": ["30", "30"]});
    assert_eq!(applied.outputs(), outputs);
}

#[test]
fn lifecycle_becomes_options_and_expressions_read_back() {
    let document = read(hcl(MODULE));
    let Definition { options, written, .. } = &document.resources[r#"azurerm_machine.m["a"]"#];
    assert_eq!((options.protect, options.timeouts.create), (true, Some(Duration::from_secs(7200))));
    assert_eq!(
        written.options["ignoreChanges"],
        json!(["instances", "profile.user", "tags[\"a.b\"]", "extensions[1].command"])
    );
    let shown = ["name", "groupId", "instances", "extensions"].map(|name| written.properties[name].clone());
    let extensions = r#"${concat([{"name" = "first"}], [for key1, item1 in azurerm_group.g[0].addresses : {"command" = "ping ${item1}", "name" = "ping${key1}"}])}"#;
    assert_eq!(
        shown,
        [json!("a-${azurerm_group.g[1].name}"), json!("${azurerm_group.g[0].id}"), json!(2), json!(extensions)]
    );
}

#[test]
fn layout_and_line_ends_do_not_change_a_definition() {
    let text = format!("{MODULE}resource \"azurerm_group\" \"h\" {{\n name = <<-EOT\n  a\n  b\n  EOT\n}}");
    let saved = format!("\u{feff}# moved down\n\n{text}").replace('\n', "\r\n");
    assert_eq!(
        read(files(&[("other.tf", &saved), ("notes.md", "{"), ("unused/x.tf", "{")])).resources,
        read(hcl(&text)).resources
    );
}

#[test]
fn instances_can_follow_what_other_resources_declare() {
    let text = r#"
        resource "azurerm_group" "g" {
          for_each = toset(["a", "b"])
          name     = "g-${each.key}"
        }
        resource "azurerm_machine" "m" {
          for_each = { for group in azurerm_group.g : group.name => group.id }
          group_id = each.value
        }"#;
    assert_eq!(
        applied(hcl(text)).property(r#"azurerm_machine.m["g-b"]"#, "groupId").masked(),
        r#"id/azurerm_group.g["b"]"#
    );
    assert_faults(
        hcl(&text.replace("group.name", "group.id")),
        &["7 …`for_each`: depends on a value that arrives only during"],
    );
}

#[test]
fn what_waits_for_a_resource_gives_what_it_would_have_given_at_once() {
    let outputs = |list: &str| {
        let text = r#"
            resource "azurerm_group" "g" {}
            locals {
              list = LIST
              long = "${local.list[0]} is the first address of a list that is long enough to be worth sharing: ${join("/", reverse(local.list))} ${upper(local.list[1])}"
            }
            output "all" {
              value = [
                [for x in local.list : [for y in [x] : [for x in local.list : "${y}>${x}"]]],
                { for index, x in ["a", "b"] : local.list[index] => x if local.list[index] != "10.0.0.4" },
                length(local.list) > 5 ? [][0] : "short",
                try(local.list[7], local.list[1], [][0]),
                can(local.list[7]),
                format("%s %s", local.list...),
                toset([local.list[1], local.list[0], local.list[1]]),
                merge({ a = local.list[0] }, { (local.list[1]) = 1 }),
                "%{ for x in local.list }${x};%{ endfor }${local.long}${local.long}",
              ]
            }"#;
        applied(hcl(&text.replace("LIST", list))).outputs()
    };
    assert_eq!(outputs("azurerm_group.g.addresses"), outputs(r#"["10.0.0.4", "10.0.0.5"]"#));
}

#[test]
fn a_failure_in_a_branch_waits_until_the_branch_is_taken() {
    let text =
        "resource \"azurerm_group\" \"g\" {}\noutput \"a\" { value = { b = azurerm_group.g.id != \"\" ? [][0] : 1 } }";
    let faults = applied(hcl(text)).faults;
    assert_eq!(faults.iter().map(|fault| fault.path.to_string()).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn values_come_from_files_in_order_and_then_from_the_request() {
    let module = ["a", "b", "c", "d"].map(|name| format!("variable \"{name}\" {{ default = 0 }}\n")).concat()
        + "variable \"list\" { type = list(number) }\nvariable \"kept\" {\n default = 7\n nullable = false\n}\n\
           output \"all\" { value = [var.a, var.b, var.c, var.d, var.list, var.kept] }";
    let Source::Files { files, .. } = files(&[
        ("main.tf", &module),
        ("terraform.tfvars", "a = 1\nb = 1\nc = 1\nd = 1\nkept = null\nspare = 1"),
        ("a.auto.tfvars", "b = 2\nc = 2\nd = 2"),
        ("b.auto.tfvars.json", r#"{"c": 3, "d": 3}"#),
        ("prod.tfvars", "a = 9"),
    ]) else {
        unreachable!()
    };
    let document = read(Source::Files { files, variables: Some(bytes(r#"{"d": 4, "list": "[1, \"2\"]"}"#)) });
    assert_eq!(Applied::of(&document).outputs()["all"], json!([1, 2, 3, 4, [1, 2], 7]));
    assert_eq!(document.warnings, ["a value is given for `spare`, but there is no such variable"]);
}

#[test]
fn providers_pick_connections_and_give_defaults() {
    let document = read(hcl(r#"
        terraform {
          backend "azurerm" {}
        }
        variable "client_secret" {}
        provider "azurerm" {
          features {}
          alias           = "west"
          subscription_id = "sub-1"
          client_secret   = var.client_secret
        }
        provider "google" { project = "demo" }
        resource "azurerm_group" "a" { provider = azurerm.west }
        resource "google_group" "b" {}
        resource "google_group" "c" { project = "own" }"#));
    assert_eq!(document.resources["azurerm_group.a"].options.connection.as_deref(), Some("west"));
    let expected: Vec<_> =
        document.expectations.iter().map(|own| (&*own.connection, &*own.home, own.otherwise.line)).collect();
    assert_eq!(expected, [("west", "sub-1", Some(6))]);
    let applied = Applied::of(&document);
    assert_eq!(
        ["google_group.b", "google_group.c"].map(|name| applied.property(name, "project").masked()),
        ["demo", "own"]
    );
    assert!(document.warnings[0].contains("`backend`") && document.warnings[1].contains("`client_secret`"));
}

#[test]
fn moved_and_import_blocks_become_options() {
    let document = read(hcl(r#"
        resource "azurerm_group" "new" { count = 2 }
        resource "azurerm_group" "keyed" { for_each = toset(["a"]) }
        resource "azurerm_group" "single" {}
        moved {
          from = azurerm_group.old
          to   = azurerm_group.new
        }
        moved {
          from = azurerm_group.oldest
          to   = azurerm_group.old[1]
        }
        import {
          for_each = { a = "id-a" }
          to       = azurerm_group.keyed[each.key]
          id       = each.value
        }"#));
    let options = |name: &str| &document.resources[&format!("azurerm_group.{name}")].options;
    assert_eq!(options("new[1]").aliases, ["azurerm_group.old[1]", "azurerm_group.oldest"]);
    assert_eq!(options("new[0]").aliases, ["azurerm_group.old[0]", "azurerm_group.new"]);
    assert_eq!(options("single").aliases, ["azurerm_group.single[0]"]);
    assert_eq!(options("keyed[\"a\"]").import.as_deref(), Some("id-a"));
}

#[test]
fn everything_wrong_or_unsupported_is_named_at_once() {
    let text = r#"variable "size" {
  default = 0
  validation {
    condition     = var.size > 0
    error_message = "The size must be positive."
  }
}
variable "needed" {}
module "far" { source = "Azure/network/azurerm" }
resource "aws_instance" "web" {}
resource "azurerm_machine" "m" {
  count     = 3
  name      = var.sise
  instanses = var.size
  version   = "${var.needed}${timestamp()}"
  location  = module.far.location
  tags      = { a = 1 / 0, b = uper("a") }
  profile {}
  profile {}
  provisioner "local-exec" {}
  lifecycle { replace_triggered_by = [] }
}
locals {
  a = local.b
  b = local.a
}
output "o" { value = azurerm_machine.m[0].profile[0].usr }
"#;
    assert_faults(
        hcl(text),
        &[
            "3 var.size: The size must be positive.",
            "8 var.needed: `var.needed` has no value",
            "9 …only local modules",
            "10 …`aws_instance` is not a supported resource type",
            "13 …`var.sise` is not declared; did you mean `var.size`?",
            "14 …did you mean `instances`?",
            "15 …`timestamp` is not supported",
            "17 resources[\"azurerm_machine.m[0]\"].properties.tags.a: `/`: cannot divide by zero",
            "17 …did you mean `upper`?",
            "19 …only one `profile` block",
            "20 …`provisioner` blocks are not supported",
            "21 …`replace_triggered_by` is not supported",
            "24 local.a: is part of a cycle",
            "27 outputs.o: …did you mean `user`?",
        ],
    );
    assert_faults(files(&[("main.tf.json", "{}")]), &["1 : …`.tf.json`"]);
    assert_faults(files(&[("main.tf", ""), ("../x", "")]), &["0 : `../x` must be a relative path"]);
}

#[test]
fn a_fault_from_elsewhere_gets_terraforms_place_and_spelling() {
    let parsed = parse(hcl(MODULE)).unwrap();
    let document = lower_over(&Document::default(), |context| parsed.lower(context));
    let locate = |path: &str| {
        let at = Path::default().key("resources").key(r#"azurerm_machine.m["a"]"#).key("properties");
        let fault = parsed.locate(&document, Fault::new(at.join(&path.parse::<Path>().unwrap()), "needs `skuName`"));
        assert_eq!((fault.file.as_deref(), &*fault.message), (Some("main.tf"), "needs `sku_name`"));
        format!("{} {}", fault.line.unwrap(), Path(fault.path[3..].to_vec()))
    };
    let paths = ["diskSize", "extensions[2].command", "profile.user", "customData"];
    assert_eq!(paths.map(locate), ["19 disk_gb", "32 extension[2].command", "24 profile.user", "12 custom_data"]);
}

#[test]
fn what_waits_for_a_resource_reads_back_as_an_expression() {
    for expression in [
        "upper(azurerm_group.g.id)",
        "azurerm_group.g.tags[\"a.b\"]",
        "(length(azurerm_group.g.addresses) + 1) * 2",
        "(azurerm_group.g.name == null) ? \"a\" : \"b\\n${azurerm_group.g.name}\"",
        "try(azurerm_group.g.addresses[7], \"none\")",
        "format(\"%s %s\", azurerm_group.g.addresses...)",
    ] {
        let text = format!(
            "resource \"azurerm_group\" \"g\" {{}}\nresource \"azurerm_group\" \"h\" {{ name = {expression} }}"
        );
        assert_eq!(
            read(hcl(&text)).resources["azurerm_group.h"].written.properties["name"],
            format!("${{{expression}}}")
        );
    }
    let text = format!(
        "resource \"azurerm_group\" \"g\" {{}}\nlocals {{ long = {{ a = [upper(\"{} ${{azurerm_group.g.id}}\")] }} }}\n\
         output \"o\" {{ value = local.long.a[0] }}",
        "x".repeat(600)
    );
    assert_eq!(read(hcl(&text)).frame.written["outputs"]["o"], "${local.long[\"a\"][0]}");
}

#[test]
fn an_argument_may_have_two_spellings_if_one_is_null() {
    let machine = |new: &str, old: &str| {
        hcl(&format!(
            "resource \"azurerm_machine\" \"m\" {{\n disk_size_gb = {new}\n disk_gb = {old}\n}}\n\
             resource \"azurerm_group\" \"g\" {{ name = 30 }}\nvariable \"unset\" {{ default = null }}"
        ))
    };
    for (new, old) in [("30", "null"), ("var.unset", "30"), ("azurerm_group.g.location", "azurerm_group.g.name")] {
        assert_eq!(applied(machine(new, old)).property("azurerm_machine.m", "diskSize").masked(), "30");
    }
    assert!(applied(machine("null", "null")).property("azurerm_machine.m", "diskSize").is_null());
    assert_faults(machine("30", "40"), &["3 …`disk_gb` is given already, as `disk_size_gb`"]);
}

#[test]
fn blocks_written_as_values_get_native_names_even_if_they_wait() {
    let machine = |listeners: &str| {
        applied(hcl(&format!(
            "resource \"azurerm_group\" \"g\" {{}}\nresource \"azurerm_machine\" \"m\" {{ listener = {listeners} }}"
        )))
    };
    let late = machine("[for address in azurerm_group.g.addresses : { port = 1, host_name = address }]");
    assert_eq!(late.property("azurerm_machine.m", "listeners[1].hostName").masked(), "10.0.0.5");
    let twice = machine("[{ host_name = \"a\", hostName = \"b\" }]");
    assert_eq!(twice.faults[0].message, "is given under two spellings");
}

fn removed(from: &str, destroy: &str) -> String {
    format!("removed {{\n from = {from}\n lifecycle {{ destroy = {destroy} }}\n}}\n")
}

#[test]
fn a_removed_block_retains_every_instance_of_what_it_names() {
    let root = removed("azurerm_group.a", "false")
        + &removed("module.old", "false")
        + &removed("azurerm_group.b", "true")
        + "module \"m\" {\n source = \"./m\"\n count = 0\n}";
    let retained =
        read(files(&[("main.tf", &root), ("m/main.tf", &removed("azurerm_group.c", "false"))])).frame.retained;
    for name in ["azurerm_group.a", r#"azurerm_group.a["x\"].y"]"#, "module.old[1].a.b", "module.m[0].azurerm_group.c"]
    {
        assert!(retained.covers(name), "{name}");
    }
    for name in ["azurerm_group.ab", "azurerm_group.b", "azurerm_group.c", "module.older.a.b"] {
        assert!(!retained.covers(name), "{name}");
    }
}

#[test]
fn a_removed_block_must_say_what_it_means() {
    for from in ["azurerm_group.a[0]", "azurerm_group", "module.m.azurerm_group", "a.b.c.d"] {
        assert_faults(hcl(&removed(from, "false")), &["1 removed: `from` must be"]);
    }
    assert_faults(hcl("removed { from = azurerm_group.a }"), &["1 removed: …sets `destroy`"]);
    let declared = removed("azurerm_group.a", "false") + "resource \"azurerm_group\" \"a\" {}";
    assert_faults(hcl(&declared), &["1 removed: `azurerm_group.a` is removed, but is still declared"]);
}

#[test]
fn a_table_saved_by_a_spreadsheet_decodes() {
    let main = "output \"rows\" { value = csvdecode(file(\"a.csv\")) }";
    let applied = applied(files(&[("main.tf", main), ("a.csv", "\u{feff}name,port\r\nweb,80\r\n")]));
    assert_eq!(applied.outputs()["rows"], json!([{"name": "web", "port": "80"}]));
}
