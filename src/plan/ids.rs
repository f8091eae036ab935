//! What cloud IDs say: what an object claims, what it lives inside, and which inputs mention it.

use std::collections::HashMap;

use super::Request;
use super::tracked::CloudObject;
use crate::model::{ResourceType, Scope, Value};

/// No cloud ID is longer or has more parts, so other text is not searched for one.
const LONGEST_ID: usize = 1024;
const DEEPEST_ID: usize = 24;

pub(super) fn claim(request: &Request<'_>, object: &CloudObject) -> Option<String> {
    let kind = request.catalogue.resource(&object.kind)?;
    let scope = request.connection(object.connection.as_deref()).map(|connection| connection.settings.scope());
    object_claim(kind, &scope.unwrap_or_default(), object)
}

/// What `object` holds that no other can, in lower case.
pub fn object_claim(kind: &ResourceType, scope: &Scope, object: &CloudObject) -> Option<String> {
    let inputs = kind.schema.with_defaults(object.record.applied.clone());
    let claim = kind.addressing.claim(scope, &inputs).or_else(|| object.cloud_id.clone())?;
    Some(claim.to_lowercase())
}

/// The IDs, in lower case, of what `id` lives inside, nearest first.
pub(super) fn containers(id: &str) -> impl Iterator<Item = &str> {
    id.rmatch_indices('/').map(|(end, _)| &id[..end])
}

/// What `index` has under the IDs that `value` mentions, or mentions something inside of.
pub(super) fn mentioned<'i, T>(value: &Value, index: &'i HashMap<String, T>) -> Vec<&'i T> {
    let mut found = Vec::new();
    if !index.is_empty() {
        value.each(|part| {
            if let Value::Text(text) = part
                && text.len() <= LONGEST_ID
                && text.matches('/').count() <= DEEPEST_ID
            {
                let text = text.to_lowercase();
                found.extend(containers(&text).chain([text.as_str()]).filter_map(|id| index.get(id)));
            }
        });
    }
    found
}
