//! The native format: a Pulumi YAML program, as YAML or JSON.
//!
//! A source is parsed to a [`tree`], whose declarations are [`compile`]d to expressions and then evaluated in order by
//! [`lower`]. This file knows what a whole document and a single resource are made of.

mod compile;
mod config;
mod interpolate;
mod json;
mod lower;
mod options;
mod readback;
mod resource;
mod scalar;
mod tree;
mod yaml;

use std::collections::{BTreeSet, HashSet};

pub use options::timeouts;
pub use readback::Hidden;
pub use tree::Tree;

use self::interpolate::Piece;
use self::lower::{Lowering, Section};
use self::scalar::Place;
use self::tree::{Builder, Node};
use super::expr::{Expr, Offset, Str};
use super::report::too_many_resources;
use super::text::Text;
use super::{Context, Document, Frame, Origin, ParseError};
use crate::model::{Fault, Json, Path, Segment, limits, suggestion};

const RESOURCES: &str = "resources";
/// Keys that describe a Pulumi project, and change nothing.
const DESCRIPTIVE: [&str; 9] =
    ["name", "runtime", "description", "author", "website", "license", "namespace", "version", "pulumi"];

impl Tree {
    pub fn yaml(name: Option<&str>, bytes: &[u8]) -> Result<Self, ParseError> {
        Self::read(name, bytes, yaml::read)
    }

    pub fn json(name: Option<&str>, bytes: &[u8]) -> Result<Self, ParseError> {
        Self::read(name, bytes, json::read)
    }

    fn read(
        name: Option<&str>,
        bytes: &[u8],
        parse: fn(&mut Builder<'_>) -> Result<Node, ParseError>,
    ) -> Result<Self, ParseError> {
        let text = Text::decode(name, bytes).map_err(|fault| ParseError::Syntax(vec![fault]))?;
        let mut builder = Builder::new(&text);
        let root = parse(&mut builder)?;
        let faults = builder.repeats;
        Ok(Self { text, root, faults })
    }

    /// The file as plain data. `old_flags` takes `yes`, `no`, `on` and `off` without quotes as booleans.
    pub fn data(&self, old_flags: bool) -> Expr {
        self.root.data(old_flags)
    }

    /// The members of its top-level map as plain data, each with its place in the file.
    pub fn members(&self) -> Option<impl Iterator<Item = (Str, Offset, Expr)>> {
        let members = self.root.members().iter().map(|(key, node)| (key.clone(), node.at, node.data(false)));
        self.root.is_map().then_some(members)
    }

    /// Refuses a document of too many resources before any is looked at.
    pub fn within_limits(self) -> Result<Self, ParseError> {
        if self.root.get(RESOURCES).members().len() > limits::RESOURCES_PER_STACK {
            let fault = Fault::new(Path::default().key(RESOURCES), too_many_resources());
            return Err(ParseError::Limit(self.locate(None, fault)));
        }
        Ok(self)
    }

    pub fn lower(&self, context: &Context<'_>) -> Document {
        let root = &self.root;
        let names: HashSet<_> = Section::NAMED
            .iter()
            .flat_map(|section| root.get(section.key()).members())
            .chain(root.get(RESOURCES).members())
            .map(|(name, _)| &**name)
            .collect();
        let is_declared = |name: &str| names.contains(name);
        let mut lowering = Lowering::new(context, &is_declared, Frame::default());
        lowering.report.faults.clone_from(&self.faults);
        if !root.get(RESOURCES).is_map() {
            let message = "is required, and must be a map; to remove every resource, send `resources: {}`";
            lowering.report.fault(Path::default().key(RESOURCES), message);
        }
        for (key, node) in root.members() {
            let at = || Path::default().key(&**key);
            match Section::ALL.into_iter().find(|section| section.key() == &**key) {
                Some(section) if node.is_map() || node.is_null() => {
                    node.members().iter().for_each(|(name, node)| lowering.declare_value(section, name, node));
                }
                Some(_) => lowering.report.fault(at(), "must be a map"),
                None if &**key == RESOURCES => {
                    node.members().iter().for_each(|(name, node)| lowering.declare_resource(name, node, false));
                }
                None if DESCRIPTIVE.contains(&&**key) => {
                    lowering.frame.written.insert(key.to_string(), Place::Free.written(node));
                }
                None if &**key == "components" => lowering.report.fault(at(), "is not supported"),
                None => {
                    let known = Section::ALL.map(Section::key).into_iter().chain([RESOURCES]).chain(DESCRIPTIVE);
                    lowering.report.fault(at(), format!("is not part of a document{}", suggestion(key, known)));
                }
            }
        }
        self.located(lowering.finish(), Origin::Whole)
    }

    pub fn lower_resource(&self, name: &str, literal: bool, context: &Context<'_>) -> Document {
        let is_declared = |other: &str| {
            other == name || context.resources.contains_key(other) || stored(context.frame, other).is_some()
        };
        let mut lowering = Lowering::new(context, &is_declared, context.frame.clone());
        let at = || Path::of_resource(name);
        lowering.report.faults.extend(self.faults.iter().map(|fault| fault.clone().under(&at())));
        if stored(context.frame, name).is_some() {
            lowering.report.fault(at(), "is the name of one of the stack's variables");
        }
        let root = if literal { self.root.escaped() } else { self.root.clone() };
        lowering.declare_resource(&name.into(), &root, true);
        lowering.declare_what_is_mentioned(|name| stored(context.frame, name));
        self.located(lowering.finish(), Origin::Single(name.to_owned()))
    }

    pub fn mentions(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        let options = self.root.get("options");
        for node in [self.root.get("properties"), options] {
            node.any_text(&mut |text| {
                for piece in text.contains("${").then(|| interpolate::pieces(text)).into_iter().flatten().flatten() {
                    if let Piece::Reference(name, _) = piece {
                        names.insert(name.to_string());
                    }
                }
                false
            });
        }
        names.extend(resource::plain_dependencies(options).map(str::to_owned));
        names.extend(resource::former_names(options));
        names
    }

    fn located(&self, mut document: Document, origin: Origin) -> Document {
        document.faults = document.faults.into_iter().map(|fault| self.locate(origin.single(), fault)).collect();
        document.faults.sort_by_key(|fault| (fault.line, fault.column));
        Document { origin, ..document }
    }

    /// `single` is the name of the resource that the source is, if it is not a whole document.
    pub fn locate(&self, single: Option<&str>, fault: Fault) -> Fault {
        let path = match (single, &*fault.path) {
            _ if fault.line.is_some() => return fault,
            (None, path) => path,
            (Some(name), [Segment::Key(section), Segment::Key(own), path @ ..])
                if section == RESOURCES && own == name =>
            {
                path
            }
            (Some(_), _) => return fault,
        };
        let position = self.text.position(self.root.nearest(path).at as usize);
        fault.at(position)
    }
}

/// `json` as a document must write it to mean just that: every `$` doubled.
pub fn escape(json: Json) -> Json {
    Place::Data.written(&Node::from(&json).escaped())
}

/// A config entry or variable of a stored document, as it reads back.
fn stored(frame: &Frame, name: &str) -> Option<(Section, Node)> {
    Section::NAMED.into_iter().find_map(|section| Some((section, frame.written.get(section.key())?.get(name)?.into())))
}
