//! Cloud names for resources whose document gives none.

use uuid::Uuid;

use crate::model::{Naming, ResourceType, Value};

const SUFFIX_LENGTH: usize = 8;

/// The suffix comes from the random IDs of the resource and of the object that is being replaced, so the name stays
/// the same however often the create is planned or tried.
pub fn generate(naming: Naming, stem: &str, resource: Uuid, replaced: Option<Uuid>) -> String {
    let allowed = |character: &char| character.is_ascii_alphanumeric() || naming.punctuation.contains(*character);
    let stem = stem.chars().filter(allowed).skip_while(|character| !character.is_ascii_alphabetic());
    let mut name: String = stem.take(naming.max_length.saturating_sub(SUFFIX_LENGTH)).collect();
    if name.is_empty() {
        name.push('r');
    }
    if naming.lower_case {
        name.make_ascii_lowercase();
    }
    let mut entropy = resource.as_u128() ^ replaced.unwrap_or_default().as_u128();
    for _ in 0..SUFFIX_LENGTH {
        name.extend(char::from_digit((entropy % 36) as u32, 36));
        entropy /= 36;
    }
    name
}

/// The naming rule, if the type has one and these inputs leave the name to it.
pub fn needed(kind: &ResourceType, inputs: &Value) -> Option<Naming> {
    kind.naming.filter(|naming| inputs.as_map().is_some_and(|members| !members.contains_key(naming.property)))
}

/// The inputs under `name`, unless they give a name themselves.
pub fn named(kind: &ResourceType, mut inputs: Value, name: Value) -> Value {
    if let (Some(naming), Value::Map(members)) = (kind.naming, &mut inputs)
        && !name.is_null()
    {
        members.entry(naming.property.to_owned()).or_insert(name);
    }
    inputs
}

/// The inputs under the name that `existing` has, unless they give a name themselves.
pub fn named_as(kind: &ResourceType, inputs: Value, existing: &Value) -> Value {
    let name = kind.naming.map_or(Value::Null, |naming| existing.get(naming.property).clone());
    named(kind, inputs, name)
}
