//! How a type declares its properties, once each.
//!
//! ```
//! use fleetplane::model::schema::*;
//!
//! let os_disk = block("osDisk", [
//!     choice("caching", &["None", "ReadOnly", "ReadWrite"]).required(),
//!     integer("diskSizeGb").range(0, 4095).wire("diskSizeGB").kept(),
//!     choice("storageAccountType", &["Standard_LRS", "Premium_LRS"]).wire("managedDisk.storageAccountType").replaces(),
//! ]);
//! assert!(os_disk.member("caching").is_some_and(|caching| caching.required));
//! ```

use regex::Regex;

use super::{Json, Rule, Value, View};

/// One property of a resource, of a block inside one, or of a lookup.
#[derive(Clone, Debug)]
pub struct Property {
    pub name: &'static str,
    pub doc: &'static str,
    pub shape: Shape,
    pub wire: Wire,
    pub required: bool,
    /// Sent when the document is silent. A cloud that returns nothing is taken to hold it.
    pub default: Option<Value>,
    pub replaces: Replaces,
    pub equality: Equality,
    /// Set by the cloud; a document cannot give it.
    pub output: bool,
    /// An output that an update may change, so plans treat it as unknown.
    pub volatile: bool,
    /// When the document is silent the cloud chooses, and leaving it out later keeps what is there.
    pub kept: bool,
    pub secret: bool,
    /// The cloud never returns it, so it is compared with what was last applied.
    pub write_only: bool,
    /// A count of machines: lowering it is a scale-in.
    pub capacity: bool,
    /// Applies only while the named sibling has one of these values: one variant of a union.
    pub only_when: Option<(&'static str, &'static [&'static str])>,
    /// Other spellings that a native document may use.
    pub aliases: &'static [&'static str],
    /// Terraform's spellings, where they are not the name and aliases in snake case. The first is today's.
    pub terraform: &'static [&'static str],
}

#[derive(Clone, Debug)]
pub enum Shape {
    Text(Vec<TextRule>),
    /// Matched in any letter case.
    Choice(&'static [&'static str]),
    Integer {
        min: i64,
        max: i64,
    },
    Number {
        min: f64,
        max: f64,
    },
    Flag,
    /// Any JSON. Objects are compared by the members that the document gives.
    Any,
    List(List),
    /// Compared by the keys that the document gives or once gave; other keys are left alone.
    Map(Box<Shape>),
    Block(Block),
}

#[derive(Clone, Debug)]
pub enum TextRule {
    /// In characters.
    Length(usize, usize),
    /// With what it means, completing "must be …".
    Pattern(Regex, &'static str),
    /// With what it means, completing "must be …".
    Check(fn(&str) -> bool, &'static str),
}

#[derive(Clone, Debug)]
pub struct List {
    pub item: Box<Shape>,
    pub min: usize,
    pub max: usize,
    pub unordered: bool,
    /// The member by which blocks are matched. It must be unique in the list.
    pub key: Option<&'static str>,
    /// Dropping an item destroys data, so it needs consent.
    pub holds_data: bool,
    /// Each item is a cloud resource of its own, so one that the document never gave is somebody else's.
    pub holds_resources: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub properties: Vec<Property>,
    pub rules: Vec<Rule>,
}

/// Where a property goes in the cloud's request, relative to where its block goes.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    /// Dotted. `None` is the property's own name; an empty path spreads a block's members into its parent.
    pub path: Option<&'static str>,
    pub codec: Option<Codec>,
    /// Not in the body: it is part of the URL, or the type's own code maps it.
    pub skip: bool,
}

/// Converts a value between the document's form and the cloud's, in both directions.
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    pub to_wire: fn(Json) -> Json,
    pub from_wire: fn(Json) -> Json,
}

#[derive(Clone, Copy, Debug)]
pub enum Replaces {
    Never,
    /// On a block or list, any change inside it.
    Always,
    /// Given the values before and after, either of which may be null. Not asked about unknown values.
    When(fn(&Value, &Value) -> bool),
}

/// When two texts mean the same. On a list or map it applies to the items.
#[derive(Clone, Copy, Debug)]
pub enum Equality {
    Exact,
    CaseBlind,
    By(fn(&str, &str) -> bool),
}

impl Equality {
    pub fn holds(self, left: &str, right: &str) -> bool {
        left == right
            || match self {
                Self::Exact => false,
                Self::CaseBlind => left.eq_ignore_ascii_case(right),
                Self::By(same) => same(left, right),
            }
    }
}

impl Block {
    pub fn new(properties: impl IntoIterator<Item = Property>) -> Self {
        Self { properties: properties.into_iter().collect(), rules: Vec::new() }
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name == name)
    }

    /// The property that a native document means by `spelling`.
    pub fn spelled(&self, spelling: &str) -> Option<&Property> {
        self.property(spelling).or_else(|| self.properties.iter().find(|property| property.aliases.contains(&spelling)))
    }

    /// Whether any property, at any depth, is a count of machines.
    pub fn counts_machines(&self) -> bool {
        self.properties
            .iter()
            .any(|property| property.capacity || property.shape.block().is_some_and(Self::counts_machines))
    }

    /// The properties that a document may give.
    pub fn inputs(&self) -> impl Iterator<Item = &Property> {
        self.properties.iter().filter(|property| !property.output)
    }
}

impl Shape {
    /// The block that this is, or that this list or map holds.
    pub fn block(&self) -> Option<&Block> {
        match self {
            Self::Block(block) => Some(block),
            Self::List(List { item, .. }) | Self::Map(item) => item.block(),
            _ => None,
        }
    }

    fn innermost(&mut self) -> &mut Self {
        match self {
            Self::List(List { item, .. }) | Self::Map(item) => item.innermost(),
            leaf => leaf,
        }
    }
}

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
    pub fn member(&self, name: &str) -> Option<&Property> {
        self.shape.block()?.property(name)
    }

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
