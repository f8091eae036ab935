//! Takes declarations, finds which are secret, and evaluates each after those that it mentions.

use std::collections::{BTreeMap, HashMap};

use super::compile::{BUILT_IN, Compiler};
use super::resource::Resource;
use super::scalar::Place;
use super::tree::Node;
use super::{RESOURCES, config};
use crate::document::eval::Machine;
use crate::document::expr::{Dialect, Expr, Str};
use crate::document::report::{Report, check_name, quoted};
use crate::document::secrets::{Marks, Role, Tracer};
use crate::document::{Context, Document, Frame, graph};
use crate::model::{Json, Path, Segment};

/// A part of a document that holds named values.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Config,
    /// Pulumi's older name for `config`.
    Configuration,
    Variables,
    Outputs,
}

impl Section {
    /// Those whose entries can be referred to.
    pub const NAMED: [Self; 3] = [Self::Config, Self::Configuration, Self::Variables];
    pub const ALL: [Self; 4] = [Self::Config, Self::Configuration, Self::Variables, Self::Outputs];

    pub fn key(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Configuration => "configuration",
            Self::Variables => "variables",
            Self::Outputs => "outputs",
        }
    }

    fn is_config(self) -> bool {
        matches!(self, Self::Config | Self::Configuration)
    }
}

pub struct Compiled {
    pub node: Node,
    pub expr: Expr,
    pub dangling: Vec<(Path, Str)>,
}

enum Body<'a> {
    Value(Section, Compiled),
    Resource(Resource<'a>),
}

struct Declaration<'a> {
    name: Str,
    body: Body<'a>,
}

impl Declaration<'_> {
    fn path(&self) -> Path {
        let section = if let Body::Value(section, _) = &self.body { section.key() } else { RESOURCES };
        Path::default().key(section).key(&*self.name)
    }

    fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let (first, second) = match &self.body {
            Body::Value(_, value) => (value, None),
            Body::Resource(resource) => (&resource.properties, Some(&resource.options)),
        };
        [first].into_iter().chain(second).map(|compiled| &compiled.expr)
    }

    fn mentions(&self) -> Vec<Str> {
        let mut names = Vec::new();
        self.expressions().for_each(|expr| expr.each_name(|name| names.push(name.clone())));
        names
    }
}

pub struct Lowering<'a> {
    pub context: &'a Context<'a>,
    pub machine: Machine<'a>,
    pub report: Report,
    pub frame: Frame,
    is_declared: &'a dyn Fn(&str) -> bool,
    declarations: Vec<Declaration<'a>>,
    indexes: BTreeMap<Str, usize>,
}

impl<'a> Lowering<'a> {
    pub fn new(context: &'a Context<'a>, is_declared: &'a dyn Fn(&str) -> bool, frame: Frame) -> Self {
        let machine = Machine::new(context.catalogue, context.pins);
        let (declarations, indexes) = Default::default();
        Self { context, machine, report: Report::default(), frame, is_declared, declarations, indexes }
    }

    pub fn declare_resource(&mut self, name: &Str, node: &Node, alone: bool) {
        let body = Body::Resource(self.compile_resource(name, node, alone));
        self.declare(Declaration { name: name.clone(), body });
    }

    pub fn declare_value(&mut self, section: Section, name: &Str, node: &Node) {
        let at = Path::default().key(section.key()).key(&**name);
        let before = self.context.frame;
        let stored = before.written.get(section.key()).and_then(|entries| entries.get(&**name));
        let node = before.hidden.restore(node, stored.unwrap_or(&Json::Null), Place::Free, &at);
        let mut compiled = match config::value_key(&node).filter(|_| section.is_config()) {
            Some(key) => Compiled {
                node: node.clone(),
                ..self.compile(node.get(key).clone(), Place::Free, &|| at.clone().key(key))
            },
            None => self.compile(node, Place::Free, &|| at.clone()),
        };
        if section.is_config() {
            compiled.expr = config::declare(name, &compiled.node, compiled.expr, &mut self.report, &at);
        }
        self.declare(Declaration { name: name.clone(), body: Body::Value(section, compiled) });
    }

    /// Takes what is mentioned and not declared from the stored stack, so that the cost does not grow with it.
    pub fn declare_what_is_mentioned(&mut self, stored: impl Fn(&str) -> Option<(Section, Node)>) {
        let mut next = 0;
        while let Some(declaration) = self.declarations.get(next) {
            for name in declaration.mentions() {
                if self.indexes.contains_key(&name) {
                    continue;
                }
                if let Some((section, node)) = stored(&name) {
                    self.declare_value(section, &name, &node);
                } else if let Some(definition) = self.context.resources.get(&*name) {
                    let resource = Expr::resource(&name, &definition.kind, Dialect::Native);
                    self.machine.names.insert(name, resource);
                }
            }
            next += 1;
        }
    }

    fn declare(&mut self, declaration: Declaration<'a>) {
        let is_output = matches!(declaration.body, Body::Value(Section::Outputs, _));
        if let Err(message) = check_name(&declaration.name) {
            self.report.fault(declaration.path(), message);
        } else if !is_output && &*declaration.name == BUILT_IN {
            self.report.fault(declaration.path(), "is a reserved name");
        }
        if !is_output && let Some(other) = self.indexes.insert(declaration.name.clone(), self.declarations.len()) {
            let message = format!("has the same name as {}", quoted(&self.declarations[other].path().to_string()));
            self.report.fault(declaration.path(), message);
        }
        self.declarations.push(declaration);
    }

    pub(super) fn compile(&mut self, node: Node, place: Place<'_>, at: &dyn Fn() -> Path) -> Compiled {
        let mut compiler = Compiler::new(self.context, self.is_declared, &mut self.report, at);
        let expr = compiler.compile(&node, place);
        let dangling = compiler.dangling;
        Compiled { node, expr, dangling }
    }

    pub fn finish(mut self) -> Document {
        let declarations = std::mem::take(&mut self.declarations);
        let needed =
            |own: &Declaration| own.mentions().iter().filter_map(|name| self.indexes.get(name).copied()).collect();
        let needs: Vec<Vec<_>> = declarations.iter().map(needed).collect();
        let order = graph::order(&needs);
        for cycle in &order.cycles {
            let message = graph::describe_cycle(cycle, |index| &declarations[index].name);
            self.report.fault(declarations[cycle[0]].path(), message);
        }
        let mut marks = self.trace(&declarations);
        let mut resources = BTreeMap::new();
        for index in order.sequence {
            if self.report.is_full() {
                break;
            }
            let declaration = &declarations[index];
            let name = &declaration.name;
            match &declaration.body {
                Body::Resource(resource) => {
                    resources.extend(self.define(name, resource).map(|own| (name.to_string(), own)))
                }
                Body::Value(section, compiled) => {
                    let marks = (*section != Section::Outputs).then(|| marks.remove(name)).flatten();
                    self.settle(*section, declaration, compiled, marks);
                    let needed = needs[index].iter().map(|index| &declarations[*index]);
                    let read = needed.filter(|other| matches!(other.body, Body::Resource(_)));
                    self.frame.references.extend(read.map(|other| other.name.to_string()));
                }
            }
        }
        self.frame.pins.extend(self.machine.used_pins());
        let Self { frame, machine, report: Report { faults, warnings, .. }, .. } = self;
        Document { resources, frame, wanted: machine.wanted, faults, warnings, ..Document::default() }
    }

    fn trace(&mut self, declarations: &[Declaration<'_>]) -> HashMap<Str, Marks> {
        let definition = |name: &str| match &declarations[*self.indexes.get(name)?].body {
            Body::Value(_, compiled) => Some((&compiled.expr).into()),
            Body::Resource(_) => None,
        };
        if self.indexes.keys().all(|name| definition(name).is_none()) {
            return HashMap::new();
        }
        let mut tracer = Tracer::new(&mut self.machine);
        for declaration in declarations {
            declaration.expressions().for_each(|expr| tracer.marked(expr));
            if let Body::Resource(Resource { kind: Some(kind), properties, options, .. }) = &declaration.body {
                tracer.properties(kind, (&properties.expr).into());
                tracer.trace((&options.expr).into(), &[], Role::Name);
            }
        }
        tracer.finish(definition)
    }

    /// Evaluates a config entry, variable or output, and records how it reads back.
    fn settle(&mut self, section: Section, declaration: &Declaration<'_>, compiled: &Compiled, marks: Option<Marks>) {
        let (name, at) = (&declaration.name, declaration.path());
        let value_key = config::value_key(&compiled.node).filter(|_| section.is_config());
        let value_at = || value_key.into_iter().fold(at.clone(), Path::key);
        let mut value = self.evaluate(compiled, &value_at);
        if let Some(mut marks) = marks.filter(|_| self.machine.spend(value.measure().weight)) {
            for path in self.frame.names.get(&**name).into_iter().flatten() {
                marks.insert(path, Role::Name);
            }
            let names = marks.paths(Role::Name);
            self.frame.names.extend((!names.is_empty()).then(|| (name.to_string(), names)));
            value = marks.apply(&value);
        }
        self.report_dangling(compiled, &value, &value_at);

        let shown = match value_key {
            // A default that a secret overrides is likely one too.
            Some(given) => {
                let spare = Expr::Unknown.secret_if(value.measure().secret);
                config::VALUE_KEYS
                    .map(|key| (Str::from(key), if key == given { &value } else { &spare }.clone()))
                    .into_iter()
                    .collect()
            }
            None => value.clone(),
        };
        self.frame.hidden.forget(&at);
        if self.machine.spend(if value.measure().secret { value.measure().weight } else { 0 }) {
            let written = self.frame.hidden.mask(&compiled.node, &shown, Place::Free, &at);
            self.frame.written.entry(section.key()).or_insert(Json::Null)[&**name] = written;
        }
        if section == Section::Outputs {
            let output = self.machine.close(value, &mut self.frame.references);
            self.frame.outputs.insert(name.to_string(), output);
        } else {
            let shared = self.machine.share(name, &value);
            self.machine.names.insert(name.clone(), shared);
        }
        self.report_failures(&value_at);
    }

    pub(super) fn evaluate(&mut self, compiled: &Compiled, at: &dyn Fn() -> Path) -> Expr {
        let value = self.machine.eval(&compiled.expr);
        self.report_failures(at);
        value
    }

    pub(super) fn report_failures(&mut self, at: &dyn Fn() -> Path) {
        for failure in self.machine.take_failures() {
            self.report.fault(at().join(&failure.path), failure.message);
        }
    }

    /// What looks like a name may be part of a password, so it is quoted only where `value` is not secret.
    pub(super) fn report_dangling(&mut self, compiled: &Compiled, value: &Expr, at: &dyn Fn() -> Path) {
        for (path, name) in &compiled.dangling {
            let in_secret = path.contains(&Segment::Key("fn::secret".to_owned())) || is_secret_at(value, path);
            let (subject, hint) = match in_secret {
                true => ("a name in `${…}`".to_owned(), String::new()),
                false => {
                    let stored =
                        Section::NAMED.iter().filter_map(|section| self.frame.written.get(section.key())?.as_object());
                    let names = self
                        .indexes
                        .keys()
                        .map(|name| &**name)
                        .chain(stored.flat_map(|entries| entries.keys().map(String::as_str)));
                    (quoted(name), self.report.hints.suggest(name, names))
                }
            };
            let message =
                format!("{subject} is not a resource, variable or config entry (write `$$` for a plain `$`){hint}");
            self.report.fault(at().join(path), message);
        }
    }
}

fn is_secret_at(value: &Expr, path: &[Segment]) -> bool {
    let child = match (value, path.first()) {
        (Expr::Map(members), Some(Segment::Key(key))) => members.get(key.as_str()),
        (Expr::List(items), Some(Segment::Index(index))) => items.get(*index),
        _ => None,
    };
    child.map_or(value.measure().secret, |child| is_secret_at(child, &path[1..]))
}
