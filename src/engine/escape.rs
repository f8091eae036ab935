//! Plain text as a native document spells it.

use crate::model::Json;

/// Doubles each `$`, in strings and keys, so that nothing is evaluated.
pub fn escape(json: Json) -> Json {
    match json {
        Json::String(text) => text.replace('$', "$$").into(),
        Json::Array(items) => items.into_iter().map(escape).collect(),
        Json::Object(members) => members.into_iter().map(|(key, item)| (key.replace('$', "$$"), escape(item))).collect(),
        other => other,
    }
}
