//! Reads Pulumi YAML, JSON and Terraform into one [`Document`], and evaluates its expressions. No I/O, no clock.

mod budget;
mod eval;
mod expr;
mod functions;
mod graph;
mod native;
mod pattern;
mod report;
mod secrets;
mod spelling;
mod terraform;
#[cfg(test)]
mod tests;
mod text;
mod upload;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use self::eval::Evaluator;
pub use self::expr::Expr;
use self::native::Tree;
pub use self::native::{Hidden, escape};
use self::terraform::Sources;
pub use self::terraform::{Places, Retained, files_needed};
use crate::model::{Catalogue, Fault, Json, Object, Options, Path, Value};

pub enum Source {
    Yaml(Bytes),
    Json(Bytes),
    /// Files by relative path, and a JSON object of values for variables. They are Terraform if any is a `.tf` file,
    /// and otherwise one native document, whose `config` the values are for.
    Files {
        files: BTreeMap<String, Bytes>,
        variables: Option<Bytes>,
    },
}

/// A source whose syntax is sound.
pub struct Parsed(Syntax);

enum Syntax {
    Native(Tree),
    Terraform(Box<Sources>),
}

#[derive(Debug)]
pub enum ParseError {
    Syntax(Vec<Fault>),
    /// Well formed, but past a limit.
    Limit(Fault),
}

pub fn parse(source: Source) -> Result<Parsed, ParseError> {
    Ok(Parsed(match source {
        Source::Yaml(bytes) => Syntax::Native(Tree::yaml(None, &bytes)?.within_limits()?),
        Source::Json(bytes) => Syntax::Native(Tree::json(None, &bytes)?.within_limits()?),
        Source::Files { files, variables } => upload::parse(files, variables)?,
    }))
}

/// What lowering may consult.
pub struct Context<'a> {
    pub catalogue: &'a Catalogue,
    pub project: &'a str,
    pub stack: &'a str,
    /// The stack's stored resources: all for a whole document. For a single resource: itself, those it
    /// mentions, and those that its stored definition and the frame refer to.
    pub resources: &'a BTreeMap<&'a str, &'a Definition>,
    pub frame: &'a Frame,
    pub pins: &'a Pins,
}

impl Parsed {
    /// Lowers a whole document. It goes on past faults, so that one reply can list them all.
    pub fn lower(&self, context: &Context<'_>) -> Document {
        match &self.0 {
            Syntax::Native(tree) => tree.lower(context),
            Syntax::Terraform(sources) => sources.lower(context),
        }
    }

    /// Lowers `{type, properties, options}` into a document of that one resource, with the context's frame.
    pub fn lower_resource(&self, name: &str, literal: bool, context: &Context<'_>) -> Document {
        match &self.0 {
            Syntax::Native(tree) => tree.lower_resource(name, literal, context),
            Syntax::Terraform(_) => {
                let fault = Fault::new(Path::default(), "a single resource must be JSON or YAML");
                Document { faults: vec![fault], frame: context.frame.clone(), ..Document::default() }
            }
        }
    }

    /// The names that a single resource's expressions start from, whether resources or variables.
    pub fn mentions(&self) -> BTreeSet<String> {
        match &self.0 {
            Syntax::Native(tree) => tree.mentions(),
            Syntax::Terraform(_) => BTreeSet::new(),
        }
    }

    /// Gives a fault its file, line and column, and the source's own spelling of names, if it has none yet.
    pub fn locate(&self, document: &Document, fault: Fault) -> Fault {
        match (&self.0, &document.origin) {
            (Syntax::Native(tree), origin) => tree.locate(origin.single(), fault),
            (Syntax::Terraform(sources), Origin::Terraform(places)) => sources.locate(places, fault),
            (Syntax::Terraform(_), _) => fault,
        }
    }
}

#[derive(Default)]
pub struct Document {
    /// References lead only to resources that exist, and form no cycle: faulty ones have been cut.
    pub resources: BTreeMap<String, Definition>,
    /// Its `pins` are those that lowering used.
    pub frame: Frame,
    /// Lookups that the context had no pin for. If there are any, run them and lower again.
    pub wanted: BTreeSet<Lookup>,
    /// What the document expects of connections' accounts.
    pub expectations: Vec<Expectation>,
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
    /// For [`Parsed::locate`].
    pub origin: Origin,
}

/// How a document's resources lie in its source.
#[derive(Default)]
pub enum Origin {
    #[default]
    Whole,
    /// The source is this one resource.
    Single(String),
    Terraform(Places),
}

impl Origin {
    fn single(&self) -> Option<&str> {
        if let Self::Single(name) = self { Some(name) } else { None }
    }
}

/// A connection must have this [`Scope::home`](crate::model::Scope), or the document has this fault.
pub struct Expectation {
    pub connection: String,
    pub home: String,
    pub otherwise: Fault,
}

/// One resource, self-contained: it needs nothing but other resources' values and lookups. Stored sealed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The type's short token.
    pub kind: String,
    /// Evaluates to the properties, under the native names, not yet checked against the schema.
    pub properties: Expr,
    pub options: Options,
    /// The resources that it reads or names in `dependsOn`.
    pub references: BTreeSet<String>,
    /// Pulumi's `name:`, from which an omitted cloud name is made.
    pub name_stem: Option<String>,
    pub written: Written,
    /// What is behind each `[secret]` in the written properties.
    #[serde(default, skip_serializing_if = "Hidden::is_empty")]
    pub hidden: Hidden,
}

/// A resource as it reads back, with secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub properties: Json,
    pub options: Json,
}

/// Everything in a document but its resources. Stored sealed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub terraform: bool,
    pub outputs: BTreeMap<String, Expr>,
    /// The resources that outputs and variables read.
    pub references: BTreeSet<String>,
    pub pins: Pins,
    /// `config`, `variables`, `outputs` and the like as they read back, with secrets masked.
    pub written: Object,
    /// What is behind each `[secret]` in `written`.
    pub hidden: Hidden,
    /// The parts of each variable that go into names, and so stay public when they also go into a secret.
    pub names: BTreeMap<String, Vec<Path>>,
    #[serde(default, skip_serializing_if = "Retained::is_empty")]
    pub retained: Retained,
    /// The resources that an earlier revision said to forget, and that were still tracked when this one was accepted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub still_retained: BTreeSet<String>,
}

impl Frame {
    /// Whether a resource that is not in the document is to be forgotten rather than deleted.
    pub fn retains(&self, resource: &str) -> bool {
        self.still_retained.contains(resource) || self.retained.covers(resource)
    }
}

/// Lookups' results, by [`Lookup::key`].
pub type Pins = BTreeMap<String, Value>;

/// A lookup whose arguments are known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lookup {
    /// The lookup type's short token.
    pub token: String,
    pub connection: Option<String>,
    /// A JSON object, checked against the schema, with defaults filled in.
    pub arguments: String,
    /// Whether any argument is a secret.
    pub secret: bool,
}

impl Lookup {
    pub fn key(&self) -> String {
        format!("{} {} {}", self.token, self.connection.as_deref().unwrap_or_default(), self.arguments)
    }
}
