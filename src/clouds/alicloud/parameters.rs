//! Requests are built as JSON, and sent as flat parameters such as `DataDisk.1.Size`.

use std::collections::BTreeMap;

use serde_json::json;

use crate::clouds::wire::{at, text_at};
use crate::model::schema::Codec;
use crate::model::{Json, Object};

/// A map of tags as a list of pairs.
pub const TAGS: Codec = Codec {
    to_wire: |tags| tag_list(tags.as_object().into_iter().flatten()),
    from_wire: |pairs| tag_map(&pairs).into(),
};

/// Names gain a capital, lists count from 1, and nulls are left out.
pub fn flatten(request: &Json) -> BTreeMap<String, String> {
    let mut flat = BTreeMap::new();
    add("", request, &mut flat);
    flat
}

fn add(name: &str, value: &Json, flat: &mut BTreeMap<String, String>) {
    let below = |part: &str| if name.is_empty() { part.to_owned() } else { format!("{name}.{part}") };
    match value {
        Json::Null => {}
        Json::Object(members) => members.iter().for_each(|(key, member)| add(&below(&capitalised(key)), member, flat)),
        Json::Array(items) => (1..).zip(items).for_each(|(number, item)| add(&below(&number.to_string()), item, flat)),
        Json::String(text) => drop(flat.insert(name.to_owned(), text.clone())),
        // JSON may print a small price with an exponent.
        Json::Number(number) if number.is_f64() => {
            flat.extend(number.as_f64().map(|float| (name.to_owned(), float.to_string())));
        }
        scalar => drop(flat.insert(name.to_owned(), scalar.to_string())),
    }
}

fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

pub fn tag_list<'a>(tags: impl IntoIterator<Item = (&'a String, &'a Json)>) -> Json {
    tags.into_iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
}

/// The tags in a list of pairs, in either product's spelling, less those that only the cloud can set.
pub fn tag_map(pairs: &Json) -> Object {
    let tag = |pair: &Json| {
        let key = text_at(pair, "Key").or(text_at(pair, "TagKey"))?;
        let value = at(pair, "Value").as_str().or(text_at(pair, "TagValue")).unwrap_or_default();
        (!key.starts_with("acs:") && !key.starts_with("aliyun")).then(|| (key.to_owned(), value.into()))
    };
    pairs.as_array().into_iter().flatten().filter_map(tag).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_requests_become_numbered_parameters() {
        let request =
            json!({"dataDisk": [{"size": 20}, {"KMSKeyId": "k"}], "price": 0.0000001, "gone": null, "on": true});
        let expected =
            [("DataDisk.1.Size", "20"), ("DataDisk.2.KMSKeyId", "k"), ("On", "true"), ("Price", "0.0000001")];
        assert_eq!(flatten(&request), expected.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
    }

    #[test]
    fn tags_are_read_in_both_spellings_without_the_clouds_own() {
        let pairs =
            json!([{"Key": "a"}, {"TagKey": "b", "TagValue": "2"}, {"TagKey": "acs:ecs:payType", "TagValue": "spot"}]);
        assert_eq!(Json::from(tag_map(&pairs)), json!({"a": "", "b": "2"}));
    }
}
