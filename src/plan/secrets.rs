//! Keeps secrets out of what the cloud says back.

use std::cmp::Reverse;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::model::connection::{Connection, Credential, Settings};
use crate::model::schema::Block;
use crate::model::{CloudError, Json, SECRET, Value};

/// A shorter secret is masked where it stands whole, but is not searched for inside other text.
const SHORTEST_SEARCHED: usize = 4;

/// The texts of the secrets in some values, in each form in which a cloud may echo them.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>, connections: &[Connection]) -> Self {
        let mut texts = Vec::new();
        for credential in connections.iter().flat_map(credentials) {
            echoes(&credential.0, &mut texts, false);
        }
        for value in values {
            value.each(|part| {
                if let Value::Secret(secret) = part {
                    secret.each(|leaf| {
                        if let Value::Text(text) = leaf {
                            echoes(text, &mut texts, true);
                        }
                    });
                }
            });
        }
        texts.retain(|text| text.len() >= SHORTEST_SEARCHED);
        // Longest first, or a part would break up the whole that holds it.
        texts.sort_unstable_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        texts.dedup();
        Self(texts)
    }

    pub fn scrub_error(&self, error: CloudError) -> CloudError {
        CloudError { code: self.scrub(&error.code), message: self.scrub(&error.message), ..error }
    }

    pub fn scrub(&self, text: &str) -> String {
        // Postgres cannot store a NUL.
        self.0.iter().fold(text.replace('\0', ""), |text, secret| text.replace(secret, SECRET))
    }
}

fn credentials(connection: &Connection) -> impl Iterator<Item = &Credential> {
    let credentials = match &connection.settings {
        Settings::Azure(azure) => [azure.client_secret.as_ref(), None],
        Settings::Gcp(gcp) => [gcp.credentials.as_ref(), None],
        Settings::Alicloud(alicloud) => [Some(&alicloud.access_key_secret), alicloud.security_token.as_ref()],
    };
    credentials.into_iter().flatten()
}

/// A secret may come back as it is, escaped for JSON or a URL, decoded from base64, or as a member of the JSON that
/// it holds.
fn echoes(text: &str, texts: &mut Vec<String>, in_parts: bool) {
    let quoted = Json::from(text).to_string();
    texts.push(quoted[1..quoted.len() - 1].to_owned());
    texts.push(percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string());
    texts.push(text.to_owned());
    if let Some(decoded) = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
        texts.push(decoded.trim().to_owned());
    }
    if in_parts && let Ok(members @ Json::Object(_)) = serde_json::from_str(text) {
        Value::from(members).each(|member| texts.extend(member.as_str().map(str::to_owned)));
    }
}

/// Marks the properties that the schema calls secret, in a value that came from the cloud.
pub fn mark(block: &Block, value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(|item| mark(block, item)),
        Value::Map(members) => {
            for property in &block.properties {
                match (members.get_mut(property.name), property.shape.block()) {
                    (Some(member), _) if property.secret => *member = std::mem::take(member).into_secret(),
                    (Some(member), Some(block)) => mark(block, member),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

/// Marks what the cloud reports wherever `applied` holds a secret, so that it stays one when the document drops it.
pub fn inherit(value: &mut Value, applied: &Value) {
    match (value, applied) {
        (value, Value::Secret(_)) => *value = std::mem::take(value).into_secret(),
        (Value::Map(members), Value::Map(_)) => {
            members.iter_mut().for_each(|(key, member)| inherit(member, applied.get(key)))
        }
        // The cloud may have reordered the list.
        (Value::List(items), Value::List(candidates)) => {
            for candidate in candidates.iter().filter(|candidate| candidate.holds_secret()) {
                items.iter_mut().for_each(|item| inherit(item, candidate));
            }
        }
        _ => {}
    }
}

/// The inputs with one of them unknown, to learn what depends on it.
pub fn withheld(inputs: &Value, name: &str) -> Value {
    let mut members = inputs.as_map().cloned().unwrap_or_default();
    members.insert(name.to_owned(), Value::Unknown);
    Value::Map(members)
}
