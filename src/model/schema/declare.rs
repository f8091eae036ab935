//! The constructors and modifiers with which a type declares its properties. [`Property`] says what each trait means.

use regex::Regex;

use super::{Block, Codec, Equality, List, Property, Replaces, Shape, TextRule, Wire};
use crate::model::{Json, Rule, Value, View};

fn property(name: &'static str, shape: Shape) -> Property {
    Property {
        name,
        doc: "",
        shape,
        wire: Wire { path: None, codec: None, skip: false },
        required: false,
        default: None,
        replaces: Replaces::Never,
        equality: Equality::Exact,
        output: false,
        volatile: false,
        kept: false,
        secret: false,
        write_only: false,
        capacity: false,
        only_when: None,
        synonyms: &[],
        aliases: &[],
        terraform: &[],
    }
}

pub fn text(name: &'static str) -> Property {
    property(name, Shape::Text(Vec::new()))
}

pub fn choice(name: &'static str, values: &'static [&'static str]) -> Property {
    property(name, Shape::Choice(values)).case_blind()
}

pub fn integer(name: &'static str) -> Property {
    property(name, Shape::Integer { min: i64::MIN, max: i64::MAX })
}

pub fn number(name: &'static str) -> Property {
    property(name, Shape::Number { min: f64::MIN, max: f64::MAX })
}

pub fn flag(name: &'static str) -> Property {
    property(name, Shape::Flag)
}

pub fn any(name: &'static str) -> Property {
    property(name, Shape::Any)
}

pub fn block(name: &'static str, properties: impl IntoIterator<Item = Property>) -> Property {
    property(name, Shape::Block(Block::new(properties)))
}

/// A list of blocks.
pub fn blocks(name: &'static str, properties: impl IntoIterator<Item = Property>) -> Property {
    block(name, properties).list()
}

/// Declarations run at start-up and in every test, so a modifier that does not fit its shape panics.
impl Property {
    pub fn doc(self, doc: &'static str) -> Self {
        Self { doc, ..self }
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn default(self, value: impl Into<Json>) -> Self {
        Self { default: Some(value.into().into()), ..self }
    }

    pub fn replaces(self) -> Self {
        Self { replaces: Replaces::Always, ..self }
    }

    pub fn replaces_when(self, test: fn(&Value, &Value) -> bool) -> Self {
        Self { replaces: Replaces::When(test), ..self }
    }

    pub fn case_blind(self) -> Self {
        Self { equality: Equality::CaseBlind, ..self }
    }

    pub fn equal_by(self, same: fn(&str, &str) -> bool) -> Self {
        Self { equality: Equality::By(same), ..self }
    }

    pub fn output(self) -> Self {
        Self { output: true, ..self }
    }

    pub fn volatile(self) -> Self {
        Self { volatile: true, ..self }
    }

    pub fn kept(self) -> Self {
        Self { kept: true, ..self }
    }

    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub fn write_only(self) -> Self {
        Self { write_only: true, ..self }
    }

    pub fn capacity(self) -> Self {
        Self { capacity: true, ..self }
    }

    pub fn only_when(self, sibling: &'static str, values: &'static [&'static str]) -> Self {
        Self { only_when: Some((sibling, values)), ..self }
    }

    pub fn synonyms(self, synonyms: &'static [&'static str]) -> Self {
        Self { synonyms, ..self }
    }

    pub fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub fn terraform(self, terraform: &'static [&'static str]) -> Self {
        Self { terraform, ..self }
    }

    pub fn wire(mut self, path: &'static str) -> Self {
        self.wire.path = Some(path);
        self
    }

    pub fn codec(mut self, codec: Codec) -> Self {
        self.wire.codec = Some(codec);
        self
    }

    pub fn unwired(mut self) -> Self {
        self.wire.skip = true;
        self
    }

    /// A list of what has been declared so far.
    pub fn list(self) -> Self {
        let item = Box::new(self.shape);
        let list = List {
            item,
            min: 0,
            max: usize::MAX,
            unordered: false,
            key: None,
            holds_data: false,
            holds_resources: false,
        };
        Self { shape: Shape::List(list), ..self }
    }

    /// A list whose order has no meaning.
    pub fn set(self) -> Self {
        self.list().unordered()
    }

    /// A map from any text to what has been declared so far.
    pub fn map(self) -> Self {
        Self { shape: Shape::Map(Box::new(self.shape)), ..self }
    }

    pub fn unordered(self) -> Self {
        self.with_list(|list| list.unordered = true)
    }

    pub fn keyed_by(self, key: &'static str) -> Self {
        self.unordered().with_list(|list| list.key = Some(key))
    }

    pub fn holds_data(self) -> Self {
        self.with_list(|list| list.holds_data = true)
    }

    pub fn holds_resources(self) -> Self {
        self.holds_data().with_list(|list| list.holds_resources = true)
    }

    pub fn count(self, min: usize, max: usize) -> Self {
        self.with_list(|list| (list.min, list.max) = (min, max))
    }

    pub fn range(mut self, low: i64, high: i64) -> Self {
        match self.shape.innermost() {
            Shape::Integer { min, max } => (*min, *max) = (low, high),
            Shape::Number { min, max } => (*min, *max) = (low as f64, high as f64),
            _ => panic!("{} is not a number", self.name),
        }
        self
    }

    pub fn length(self, min: usize, max: usize) -> Self {
        self.with_text_rule(TextRule::Length(min, max))
    }

    /// `pattern` must anchor itself; `meaning` completes "must be …".
    pub fn pattern(self, pattern: &str, meaning: &'static str) -> Self {
        let pattern = Regex::new(pattern).unwrap_or_else(|error| panic!("{}: {error}", self.name));
        self.with_text_rule(TextRule::Pattern(pattern, meaning))
    }

    /// `meaning` completes "must be …".
    pub fn check(self, test: fn(&str) -> bool, meaning: &'static str) -> Self {
        self.with_text_rule(TextRule::Check(test, meaning))
    }

    /// A rule across the members of this block, or of each block in this list.
    pub fn rule(mut self, at: &'static str, message: &'static str, holds: fn(View<'_>) -> bool) -> Self {
        match self.shape.innermost() {
            Shape::Block(block) => block.rules.push(Rule { at, message, holds }),
            _ => panic!("{} is not a block", self.name),
        }
        self
    }

    fn with_text_rule(mut self, rule: TextRule) -> Self {
        match self.shape.innermost() {
            Shape::Text(rules) => rules.push(rule),
            _ => panic!("{} is not text", self.name),
        }
        self
    }

    fn with_list(mut self, change: impl FnOnce(&mut List)) -> Self {
        match &mut self.shape {
            Shape::List(list) => change(list),
            _ => panic!("{} is not a list", self.name),
        }
        self
    }
}

impl Shape {
    fn innermost(&mut self) -> &mut Self {
        match self {
            Self::List(List { item, .. }) | Self::Map(item) => item.innermost(),
            leaf => leaf,
        }
    }
}
