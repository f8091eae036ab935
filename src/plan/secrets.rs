//! Keeps secrets out of what the cloud says back.

use std::cmp::Reverse;
use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::connection::Connection;
use crate::model::schema::{Block, Shape};
use crate::model::{CloudError, Json, SECRET, URL_RESERVED, Value};

/// A shorter secret is masked where it stands whole, but is not searched for inside other text.
const SHORTEST_SEARCHED: usize = 4;

/// The texts of the secrets in some values, in each form in which a cloud may echo them.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>, connections: &[Connection]) -> Self {
        let mut texts = Vec::new();
        for connection in connections {
            for (_, credential) in connection.settings.clone().credentials_mut() {
                echoes(&credential.0, &mut texts, false);
            }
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

/// A secret may come back as it is, escaped for JSON or a URL, decoded from base64, or as a member of the JSON that
/// it holds.
fn echoes(text: &str, texts: &mut Vec<String>, in_parts: bool) {
    let quoted = Json::from(text).to_string();
    texts.push(quoted[1..quoted.len() - 1].to_owned());
    texts.extend([URL_RESERVED, NON_ALPHANUMERIC].map(|escaped| utf8_percent_encode(text, escaped).to_string()));
    texts.push(form_urlencoded::byte_serialize(text.as_bytes()).collect());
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
    let Value::Map(members) = value else { return };
    for property in &block.properties {
        match members.get_mut(property.name) {
            Some(member) if property.secret => *member = std::mem::take(member).into_secret(),
            Some(member) => mark_inside(&property.shape, member),
            None => {}
        }
    }
}

fn mark_inside(shape: &Shape, value: &mut Value) {
    match (shape, value) {
        (Shape::Block(block), value) => mark(block, value),
        (Shape::List(list), Value::List(items)) => items.iter_mut().for_each(|item| mark_inside(&list.item, item)),
        (Shape::Map(item), Value::Map(entries)) => entries.values_mut().for_each(|entry| mark_inside(item, entry)),
        _ => {}
    }
}

/// Marks what the cloud reports wherever a `known` value holds a secret, so that it stays one when the document drops
/// it.
pub fn inherit<'a>(value: &mut Value, known: impl IntoIterator<Item = &'a Value>) {
    let mut stencil = Stencil::default();
    known.into_iter().for_each(|known| stencil.add(known));
    stencil.apply(value);
}

/// Where some values hold secrets. The cloud may reorder a list, so its items are laid over one another.
#[derive(Default)]
struct Stencil<'a> {
    secret: bool,
    members: HashMap<&'a str, Self>,
    items: Option<Box<Self>>,
}

impl<'a> Stencil<'a> {
    fn add(&mut self, value: &'a Value) {
        match value {
            Value::Secret(_) => self.secret = true,
            Value::Map(members) => {
                for (key, member) in members.iter().filter(|(_, member)| member.holds_secret()) {
                    self.members.entry(key).or_default().add(member);
                }
            }
            Value::List(items) => items.iter().for_each(|item| self.items.get_or_insert_default().add(item)),
            _ => {}
        }
    }

    fn apply(&self, value: &mut Value) {
        match (value, &self.items) {
            (value, _) if self.secret => *value = std::mem::take(value).into_secret(),
            (Value::Map(members), _) => {
                for (key, member) in members {
                    if let Some(stencil) = self.members.get(key.as_str()) {
                        stencil.apply(member);
                    }
                }
            }
            (Value::List(items), Some(stencil)) => items.iter_mut().for_each(|item| stencil.apply(item)),
            _ => {}
        }
    }
}
