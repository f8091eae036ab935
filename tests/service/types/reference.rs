//! Writes `docs/types.md` and a page for each type and lookup.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use fleetplane::api::types::notes;
use fleetplane::clouds::catalogue;
use fleetplane::model::schema::{Block, Property, Shape};
use heck::ToKebabCase;
use itertools::Itertools;

const UPDATE: &str = "UPDATE_DOCS";

const INTRODUCTION: &str = "\
# Resource types

These pages are generated from the declarations that validate documents. `GET /v1/types/{type}` gives the same facts
as a JSON Schema, for building forms:

| Keyword | Meaning |
|---|---|
| `x-replaces` | `true` if any change replaces the resource, `\"sometimes\"` if some changes do |
| `x-secret` | The value is stored encrypted, and reads back as `[secret]` |
| `readOnly` | An output: the cloud sets it, and references can read it |
| `x-only-when` | The property applies only while a sibling has one of these values |
| `x-must-be`, `x-rules` | Rules on a text, and across a block, in words |

After changing a declaration, rewrite the pages with `UPDATE_DOCS=1 cargo test --test service types::reference`.
";

#[test]
fn the_reference_pages_are_current() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let (folder, pages) = (docs.join("types"), pages(&docs));
    if std::env::var_os(UPDATE).is_some() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        pages.iter().for_each(|(path, text)| fs::write(path, text).unwrap());
    }

    let on_disk = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_stale =
        |path: &PathBuf| fs::read_to_string(path).ok().map(|text| text.replace('\r', "")).as_ref() != pages.get(path);
    let stale: Vec<_> = on_disk.chain(pages.keys().cloned()).unique().filter(is_stale).collect();
    assert!(stale.is_empty(), "run this test with {UPDATE}=1 to rewrite {stale:#?}");
}

fn pages(docs: &Path) -> BTreeMap<PathBuf, String> {
    let catalogue = catalogue();
    let types = catalogue.types().iter().map(|kind| (kind.token, kind.terraform.to_vec(), kind.doc, &kind.schema));
    let lookups = catalogue.lookups().iter().map(|kind| (kind.token, vec![kind.terraform], kind.doc, &kind.schema));

    let (mut pages, mut index) = (BTreeMap::new(), INTRODUCTION.to_owned());
    for (heading, entries) in [("Resources", types.collect_vec()), ("Lookups", lookups.collect_vec())] {
        write!(index, "\n## {heading}\n\n| Pulumi token | Terraform |\n|---|---|\n").unwrap();
        for (token, terraform, doc, schema) in entries {
            let file = format!("types/{}.md", token.to_kebab_case());
            let terraform = if terraform.is_empty() {
                "none".into()
            } else {
                terraform.iter().map(|name| format!("`{name}`")).join(", ")
            };
            writeln!(index, "| [`{token}`]({file}) | {terraform} |").unwrap();

            let mut page = format!("# `{token}`\n\n{doc}\n\nIn Terraform: {terraform}. [All types](../types.md).\n");
            let has_plain_id = heading == "Resources" && schema.property("id").is_none();
            let id = has_plain_id.then(|| format!("| `id` | text | {} |\n", notes::ID));
            write_inputs(&mut page, "", schema);
            write!(page, "\n## Outputs\n\n{TABLE}{}", id.unwrap_or_default()).unwrap();
            write_outputs(&mut page, "", schema, false);
            pages.insert(docs.join(file), page);
        }
    }
    pages.insert(docs.join("types.md"), index);
    pages
}

const TABLE: &str = "| Name | Type | Description |\n|---|---|---|\n";

/// A table for the block, then one for each block inside it.
fn write_inputs(page: &mut String, path: &str, block: &Block) {
    let heading = if path.is_empty() { "## Properties".into() } else { format!("### `{path}`") };
    write!(page, "\n{heading}\n\n{TABLE}").unwrap();
    block.inputs().for_each(|property| write_row(page, property.name, property));
    if !block.rules.is_empty() {
        page.push_str("\nRules:\n\n");
    }
    for rule in &block.rules {
        let subject = if rule.at.is_empty() { String::new() } else { format!("`{}`: ", rule.at) };
        writeln!(page, "- {subject}{}", rule.message).unwrap();
    }
    for property in block.inputs() {
        if let Some(inner) = property.shape.block() {
            write_inputs(page, &dotted(path, property), inner);
        }
    }
}

fn write_outputs(page: &mut String, path: &str, block: &Block, inside_output: bool) {
    for property in &block.properties {
        let (path, is_output) = (dotted(path, property), inside_output || property.output);
        if is_output {
            write_row(page, &path, property);
        }
        if let Some(inner) = property.shape.block() {
            write_outputs(page, &path, inner, is_output);
        }
    }
}

fn write_row(page: &mut String, name: &str, property: &Property) {
    let required = if notes::is_always_required(property) { ", required" } else { "" };
    let aliases = property.aliases.iter().map(|alias| format!(" or `{alias}`")).join("");
    let description = notes::describe(property).replace('|', "\\|").replace('\n', " ");
    writeln!(page, "| `{name}`{aliases} | {}{required} | {description} |", shape_name(&property.shape)).unwrap();
}

fn dotted(path: &str, property: &Property) -> String {
    if path.is_empty() { property.name.to_owned() } else { format!("{path}.{}", property.name) }
}

fn shape_name(shape: &Shape) -> String {
    match shape {
        Shape::Text(_) | Shape::Choice(_) => "text".into(),
        Shape::Integer { .. } => "integer".into(),
        Shape::Number { .. } => "number".into(),
        Shape::Flag => "boolean".into(),
        Shape::Any => "JSON".into(),
        Shape::Block(_) => "block".into(),
        Shape::List(list) => format!("{} of {}", if list.unordered { "set" } else { "list" }, shape_name(&list.item)),
        Shape::Map(item) => format!("map of {}", shape_name(item)),
    }
}
