//! Work on bodies that have no schema.

use serde_json::json;

use crate::clouds::azure::id;
use crate::clouds::wire::{self, at};
use crate::model::{Json, Object, Segment};

/// The live body, with the IDs that Azure has put in another letter case spelt as `declared` spells them.
pub fn respelt(live: &Json, declared: &Json) -> Option<Json> {
    match (live, declared) {
        (Json::Null, _) | (_, Json::Null) => None,
        (Json::Object(live), Json::Object(declared)) => {
            let mut all = live.clone();
            all.extend(declared.iter().filter_map(|(key, own)| Some((key.clone(), respelt(live.get(key)?, own)?))));
            Some(all.into())
        }
        (Json::Array(live), Json::Array(declared)) if live.len() == declared.len() => Some(
            live.iter().zip(declared).map(|(live, own)| respelt(live, own).unwrap_or_else(|| live.clone())).collect(),
        ),
        (Json::String(live), Json::String(own)) if id::is_id(own) && live.eq_ignore_ascii_case(own) => {
            Some(declared.clone())
        }
        _ => Some(live.clone()),
    }
}

/// Objects merge; anything else is replaced.
pub fn merge(body: &mut Json, given: &Json) {
    match (body, given) {
        (Json::Object(body), Json::Object(given)) => {
            given.iter().for_each(|(key, member)| merge(body.entry(key).or_insert(Json::Null), member));
        }
        (body, given) => *body = given.clone(),
    }
}

/// Takes out the member at `path`, so that only the document can put it back. Lists are replaced whole anyway.
pub fn forget(body: &mut Json, path: &[Segment]) {
    let ([Segment::Key(key), rest @ ..], Some(members)) = (path, body.as_object_mut()) else { return };
    if rest.is_empty() {
        members.remove(key);
    } else if let Some(inner) = members.get_mut(key) {
        forget(inner, rest);
    }
}

/// Where `secret` has values, without them.
pub fn outline(secret: &Json) -> Json {
    let members = |members: &Object| members.iter().map(|(key, member)| (key.clone(), outline(member))).collect();
    secret.as_object().map_or(Json::Bool(true), members)
}

/// Takes out whatever lies where `secret` has a value.
pub fn withhold(body: &mut Json, secret: &Json) {
    let (Some(members), Some(secret)) = (body.as_object_mut(), secret.as_object()) else { return };
    members.retain(|key, member| match secret.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)) {
        Some((_, inner)) => {
            withhold(member, inner);
            inner.is_object() && member.is_object()
        }
        None => true,
    });
}

/// The parts of `body` that `responseExportValues` asks for.
pub fn exported(body: &Json, wanted: &Json) -> Json {
    let value = |path: &Json| path.as_str().map_or(Json::Null, |path| at(body, path).clone());
    match wanted {
        Json::Object(named) => named.iter().map(|(name, path)| (name.clone(), value(path))).collect::<Object>().into(),
        Json::Array(paths) if !paths.contains(&json!("*")) => {
            let mut output = json!({});
            for path in paths {
                wire::put(&mut output, path.as_str().unwrap_or_default(), value(path));
            }
            output
        }
        _ => body.clone(),
    }
}
