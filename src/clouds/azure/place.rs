//! Where a type's resources are: the pattern of their IDs, and the properties that fill it in.

use super::id;
use crate::model::{Addressing, Object, Scope, Value};

#[derive(Clone)]
pub struct Place {
    /// What follows `/subscriptions/{s}`. A name is `{property}`, or `{}` where the parent's ID gives it.
    pattern: Vec<&'static str>,
    /// The property that holds the parent's whole ID.
    pub parent_id: Option<&'static str>,
    /// Whether writes take turns under the top-level resource.
    pub in_lane: bool,
}

impl Place {
    /// `path` is `resourceGroups/{name}`, or what follows a group's `providers/`.
    pub fn new(path: &'static str) -> Self {
        let group = ["resourceGroups", "{resourceGroupName}", "providers"];
        let group = group.into_iter().filter(|_| !path.starts_with("resourceGroups/"));
        let pattern: Vec<_> = group.chain(path.split('/')).collect();
        Self { in_lane: pattern.len() > 6, pattern, parent_id: None }
    }

    /// The place of the resources that these are children of.
    pub fn parent(&self) -> Self {
        Self { pattern: self.pattern[..self.pattern.len() - 2].to_vec(), parent_id: None, in_lane: self.in_lane }
    }

    /// The pattern's last two segments: a collection, and the name in it.
    pub fn ending(&self) -> (&str, &str) {
        (self.pattern[self.pattern.len() - 2], self.pattern[self.pattern.len() - 1])
    }

    /// The path that lists them across a subscription. Children have none.
    pub fn everywhere(&self, subscription: &str) -> Option<String> {
        match self.pattern[..] {
            [groups, _] => Some(format!("/subscriptions/{subscription}/{groups}")),
            [_, _, _, namespace, kind, _] => {
                Some(format!("/subscriptions/{subscription}/providers/{namespace}/{kind}"))
            }
            _ => None,
        }
    }

    /// The ID, given the text of each property.
    pub fn fill<'a>(&self, scope: &Scope, text: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        let (mut filled, done) = match self.parent_id {
            Some(property) => (self.parent().respell(text(property)?)?, self.pattern.len() - 2),
            None => (format!("/subscriptions/{}", scope.home), 0),
        };
        for part in &self.pattern[done..] {
            filled.push('/');
            filled.push_str(property(part).map_or(Some(*part), &text).filter(|name| id::is_name(name))?);
        }
        Some(filled)
    }

    /// An ID of this place with its fixed words as the pattern spells them; `None` for any other text.
    pub fn respell(&self, given: &str) -> Option<String> {
        let segments = id::segments(given).filter(|all| all.len() == self.pattern.len() + 2 && id::is_id(given))?;
        let mut spelt = format!("/subscriptions/{}", segments[1]);
        for (part, segment) in self.pattern.iter().zip(&segments[2..]) {
            spelt.push('/');
            spelt.push_str(match property(part) {
                Some(_) => segment,
                None if part.eq_ignore_ascii_case(segment) => part,
                None => return None,
            });
        }
        Some(spelt)
    }

    /// The properties that an ID spells out.
    pub fn identify(&self, id: &str) -> Object {
        let names = self.pattern.iter().zip(id.split('/').skip(3));
        let names = names.filter_map(|(part, name)| Some((property(part)?, name)));
        let parent = self.parent_id.map(|property| (property, id::parent(id)));
        names.chain(parent).map(|(property, text)| (property.to_owned(), text.into())).collect()
    }

    /// The pattern, for a message.
    pub fn form(&self) -> String {
        format!("/subscriptions/{{subscriptionId}}/{}", self.pattern.join("/").replace("{}", "{parentName}"))
    }
}

fn property(part: &str) -> Option<&str> {
    part.strip_prefix('{')?.strip_suffix('}')
}

pub fn expected(form: &str) -> String {
    format!("must have the form {form}")
}

/// An imported ID, which must be where the connection can reach it.
pub fn within(scope: &Scope, id: String) -> Result<String, String> {
    if id::is_in_subscription(&id, &scope.home) {
        Ok(id)
    } else {
        Err(format!("must be an ID in the connection's subscription, {}", scope.home))
    }
}

impl Addressing for Place {
    fn id(&self, scope: &Scope, inputs: &Value) -> Option<String> {
        self.fill(scope, |property| inputs.get(property).as_str())
    }

    fn import(&self, scope: &Scope, given: &str) -> Result<String, String> {
        within(scope, self.respell(given.trim().trim_end_matches('/')).ok_or_else(|| expected(&self.form()))?)
    }

    fn lane(&self, id: Option<&str>, _inputs: &Value) -> Option<String> {
        id.filter(|_| self.in_lane).and_then(id::top_level).map(str::to_lowercase)
    }
}
