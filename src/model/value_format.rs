//! How a [`Value`] is stored: as plain JSON, with an object of one `$` member for whatever JSON cannot say.
//!
//! A map's own key that starts with `$` gets a second one.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Map, Number, Value};

const SECRET: &str = "$secret";
const SET: &str = "$set";
const SPELT: &str = "$spelt";
const UNKNOWN: &str = "$unknown";

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Number(Number { value, spelling: None }) => value.serialize(serializer),
            Self::Number(Number { value, spelling: Some(spelling) }) => {
                serializer.collect_map([(SPELT, (value, spelling))])
            }
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Set(items) => serializer.collect_map([(SET, items)]),
            Self::Unknown => serializer.collect_map([(UNKNOWN, ())]),
            Self::Secret(inner) => serializer.collect_map([(SECRET, inner)]),
            Self::Map(members) => {
                let mut map = serializer.serialize_map(Some(members.len()))?;
                for (key, member) in members {
                    match key.starts_with('$') {
                        true => map.serialize_entry(&format_args!("${key}"), member)?,
                        false => map.serialize_entry(key, member)?,
                    }
                }
                map.end()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader)
    }
}

struct Reader;

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a stored value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Value, E> {
        Ok(serde_json::Number::from(integer).into())
    }

    fn visit_f64<E: de::Error>(self, float: f64) -> Result<Value, E> {
        serde_json::Number::from_f64(float).map(Value::from).ok_or_else(|| E::custom("not a finite number"))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(mut key) = entries.next_key::<String>()? {
            match key.as_str() {
                SECRET => return entries.next_value().map(Value::Secret),
                SET => return entries.next_value().map(Value::Set),
                SPELT => {
                    return entries.next_value().map(|(value, spelling)| Value::Number(Number { value, spelling }));
                }
                UNKNOWN => return entries.next_value().map(|()| Value::Unknown),
                escaped if escaped.starts_with('$') => drop(key.remove(0)),
                _ => {}
            }
            members.insert(key, entries.next_value()?);
        }
        Ok(Value::Map(members))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let spelt = Number { value: serde_json::Number::from_f64(1.1).unwrap(), spelling: Some("1.10".into()) };
        let leaves = prop_oneof![
            prop::sample::select(vec![Value::Null, Value::Unknown, true.into(), Value::Number(spelt)]),
            any::<i64>().prop_map(Value::from),
            ".{0,3}".prop_map(Value::from),
        ];
        leaves.prop_recursive(4, 32, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::List),
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::Set),
                prop::collection::btree_map(r"\${0,2}(secret|set|a|)", inner.clone(), 0..3).prop_map(Value::Map),
                inner.prop_map(Value::into_secret),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_stored_value_reads_back_whole(value in values()) {
            let stored = serde_json::to_string(&value).unwrap();
            let read: Value = serde_json::from_str(&stored).unwrap();
            prop_assert_eq!(serde_json::to_string(&read).unwrap(), stored);
            prop_assert_eq!(read, value);
        }
    }
}
