//! How a Terraform resource reads back. Its source is never returned, so this shows what it was lowered to.

use serde_json::json;

use super::printing;
use crate::document::expr::Expr;
use crate::model::{Json, Object, Options, Path, SECRET};

pub fn render(value: &Expr) -> Json {
    match value {
        Expr::List(items) | Expr::Set(items) => items.iter().map(render).collect(),
        Expr::Map(members) => members.iter().map(|(key, member)| (&**key, render(member))).collect(),
        _ if value.measure().secret => SECRET.into(),
        _ if value.measure().residual => printing::interpolated(value).into(),
        scalar => scalar.to_value().masked(),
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
