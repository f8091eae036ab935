//! Reads Pulumi YAML, JSON and Terraform into one [`Document`], and evaluates its expressions. No I/O, no clock.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::model::{Catalogue, Fault, Json, Options, Value};

pub enum Source {
    Yaml(Bytes),
    Json(Bytes),
    /// Files by relative path, and a JSON object of variable values.
    Terraform {
        files: BTreeMap<String, Bytes>,
        variables: Option<Bytes>,
    },
}

/// A source whose syntax is sound.
pub struct Parsed;

pub enum ParseError {
    Syntax(Vec<Fault>),
    /// Well formed, but past a limit.
    Limit(Fault),
}

pub fn parse(_source: Source) -> Result<Parsed, ParseError> {
    unimplemented!()
}

/// What lowering may consult.
pub struct Context<'a> {
    pub catalogue: &'a Catalogue,
    pub project: &'a str,
    pub stack: &'a str,
    /// The stack's stored resources: all for a whole document; itself and those it mentions for a single resource.
    pub resources: &'a BTreeMap<&'a str, &'a Definition>,
    pub frame: &'a Frame,
    pub pins: &'a Pins,
}

impl Parsed {
    /// Lowers a whole document. It goes on past faults, so that one reply can list them all.
    pub fn lower(&self, _context: &Context<'_>) -> Document {
        unimplemented!()
    }

    /// Lowers `{type, properties, options}` into a document of that one resource, with the context's frame.
    pub fn lower_resource(&self, _name: &str, _literal: bool, _context: &Context<'_>) -> Document {
        unimplemented!()
    }

    /// The names that a single resource's expressions start from, whether resources or variables.
    pub fn mentions(&self) -> BTreeSet<String> {
        unimplemented!()
    }

    /// Gives a fault its file, line and column, and the source's own spelling of names, if it has none yet.
    pub fn locate(&self, _document: &Document, _fault: Fault) -> Fault {
        unimplemented!()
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
    pub written: crate::model::Object,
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
}

impl Lookup {
    pub fn key(&self) -> String {
        format!("{} {} {}", self.token, self.connection.as_deref().unwrap_or_default(), self.arguments)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expr;

/// Evaluates expressions within one bound on the work and size of them all.
pub struct Evaluator<'a> {
    catalogue: &'a Catalogue,
    pins: &'a Pins,
    /// Lookups that had no pin, and so came out unknown.
    pub wanted: BTreeSet<Lookup>,
    /// The keys of the pins that were read.
    pub used: BTreeSet<String>,
}

impl<'a> Evaluator<'a> {
    pub fn new(catalogue: &'a Catalogue, pins: &'a Pins) -> Self {
        Self { catalogue, pins, wanted: BTreeSet::new(), used: BTreeSet::new() }
    }

    /// `resource` gives a resource's properties and `id` under their native names; one it lacks is unknown. A part
    /// that fails comes out unknown, with a fault whose path is relative to the expression.
    pub fn evaluate<'r>(
        &mut self,
        _expr: &Expr,
        _resource: &dyn Fn(&str) -> Option<&'r Value>,
        _faults: &mut Vec<Fault>,
    ) -> Value {
        let _ = (self.catalogue, self.pins);
        unimplemented!()
    }
}
