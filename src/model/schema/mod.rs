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

mod declare;

use regex::Regex;

pub use self::declare::*;
use super::{Json, Rule, Value};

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
    /// Sibling outputs that hold other names for the value, such as a project's number. A document may give any of them.
    pub synonyms: &'static [&'static str],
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

impl Property {
    pub fn member(&self, name: &str) -> Option<&Property> {
        self.shape.block()?.property(name)
    }

    /// Whether any change to it can force a replacement.
    pub fn may_replace(&self) -> bool {
        !matches!(self.replaces, Replaces::Never)
    }
}

impl List {
    /// The property by which its blocks are matched.
    pub fn key_property(&self) -> Option<&Property> {
        self.item.block()?.property(self.key?)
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
        self.has(|property| property.capacity)
    }

    /// Whether any property, at any depth, is a secret.
    pub fn holds_secrets(&self) -> bool {
        self.has(|property| property.secret)
    }

    fn has(&self, test: fn(&Property) -> bool) -> bool {
        self.properties.iter().any(|own| test(own) || own.shape.block().is_some_and(|block| block.has(test)))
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
}
