//! Rules that span properties.

use std::cell::Cell;

use super::Value;

/// A rule across the members of a block. It sees them with defaults filled in.
///
/// Its verdict is set aside if it read a value that is invalid or not known yet. It runs again before the cloud
/// is called.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The dotted path of the member to blame.
    pub at: &'static str,
    pub message: &'static str,
    pub holds: fn(View<'_>) -> bool,
}

impl Rule {
    pub fn is_broken_by(&self, block: &Value) -> bool {
        let saw_unknown = Cell::new(false);
        !(self.holds)(View { value: block, saw_unknown: &saw_unknown }) && !saw_unknown.get()
    }
}

/// A value as a [`Rule`] reads it. Paths are dotted member names; the empty path is the value itself.
#[derive(Clone, Copy)]
pub struct View<'a> {
    value: &'a Value,
    saw_unknown: &'a Cell<bool>,
}

impl<'a> View<'a> {
    pub fn get(self, path: &str) -> Self {
        let keys = path.split('.').filter(|key| !key.is_empty());
        let value = keys.fold(self.value, |value, key| if value.is_unknown() { value } else { value.get(key) });
        if value.is_unknown() {
            self.saw_unknown.set(true);
        }
        Self { value, ..self }
    }

    /// Whether it is given, and is not an empty list.
    pub fn has(self, path: &str) -> bool {
        let value = self.get(path).value;
        !value.is_null() && value.as_list().is_none_or(|items| !items.is_empty())
    }

    pub fn text(self, path: &str) -> Option<&'a str> {
        self.get(path).value.as_str()
    }

    /// Whether it is this text, in any letter case.
    pub fn is(self, path: &str, text: &str) -> bool {
        self.text(path).is_some_and(|own| own.eq_ignore_ascii_case(text))
    }

    /// Whether it is `true`.
    pub fn on(self, path: &str) -> bool {
        self.get(path).value.as_bool() == Some(true)
    }

    pub fn integer(self, path: &str) -> Option<i64> {
        self.get(path).value.as_i64()
    }

    pub fn number(self, path: &str) -> Option<f64> {
        self.get(path).value.as_f64()
    }

    /// The keys of a map.
    pub fn keys(self, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get(path).value.as_map().into_iter().flatten().map(|(key, _)| key.as_str())
    }

    pub fn items(self, path: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(path).value.as_list().unwrap_or_default().iter().map(move |value| Self { value, ..self })
    }
}
