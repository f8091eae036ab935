//! How a Terraform resource reads back. Its source is never returned, so this shows what it was lowered to.

use serde_json::json;

use crate::document::expr::{Dialect, Expr, Form};
use crate::document::functions::{CONVERT, TEMPLATE};
use crate::model::{Json, Object, Options, Path, SECRET, UNKNOWN};

pub fn render(value: &Expr) -> Json {
    match value {
        Expr::List(items) | Expr::Set(items) => items.iter().map(render).collect(),
        Expr::Map(members) => members.iter().map(|(key, member)| (&**key, render(member))).collect(),
        _ if value.measure().secret => SECRET.into(),
        _ if value.measure().residual => interpolation(value).map_or(UNKNOWN.into(), Json::from),
        scalar => scalar.to_value().masked(),
    }
}

fn interpolation(value: &Expr) -> Option<String> {
    match value.args_of(&TEMPLATE) {
        Some(parts) => parts.iter().map(interpolation).collect(),
        None => value.text().ok().map(|text| text.to_string()).or_else(|| Some(format!("${{{}}}", reference(value)?))),
    }
}

fn reference(value: &Expr) -> Option<String> {
    match (value, value.args_of(Form::Get), value.args_of(&CONVERT)) {
        (Expr::Read(read), ..) => Some(match &read.property {
            Some(property) => format!("{}.{}", read.resource, Dialect::Terraform.respell(property)),
            None => read.resource.to_string(),
        }),
        (_, Some([base, Expr::Text(key)]), _) => Some(format!("{}.{key}", reference(base)?)),
        (_, Some([base, Expr::Number(index, _)]), _) => Some(format!("{}[{index}]", reference(base)?)),
        (_, _, Some([converted, _])) => reference(converted),
        _ => None,
    }
}

/// The options that are set, as a native document writes them.
pub fn options(options: &Options) -> Json {
    let path = |path: &Path| if path.is_empty() { "*".to_owned() } else { path.to_string() };
    let steps =
        [("create", options.timeouts.create), ("update", options.timeouts.update), ("delete", options.timeouts.delete)];
    let timeouts =
        steps.into_iter().filter_map(|(step, limit)| Some((step, humantime::format_duration(limit?).to_string())));
    let all = [
        ("protect", json!(options.protect)),
        ("ignoreChanges", options.ignore_changes.iter().map(path).collect()),
        ("import", json!(options.import)),
        ("aliases", json!(options.aliases)),
        ("connection", json!(options.connection)),
        ("customTimeouts", timeouts.collect()),
    ];
    let unset = [Json::Null, json!(false), json!([]), json!({})];
    all.into_iter()
        .filter(|(_, value)| !unset.contains(value))
        .map(|(key, value)| (key.to_owned(), value))
        .collect::<Object>()
        .into()
}
