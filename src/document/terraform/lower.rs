//! Evaluates each declaration, in order, once for each instance of its module.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::declaration::{Check, Declaration, Kind, Repeat};
use super::expansion::Expansion;
use super::expression::INSTANCE;
use super::moves::{self, Address, Moves};
use super::outline::{INSTANCES, Item, Outline, ROOT};
use super::sources::Sources;
use super::{Places, written};
use crate::document::budget::NODE_WEIGHT;
use crate::document::eval::Machine;
use crate::document::expr::{Expr, Members, Offset, Outcome, Stop, Str};
use crate::document::report::Report;
use crate::document::secrets::Marks;
use crate::document::{Definition, Expectation, Frame};
use crate::model::{Json, Path};

/// Of a condition's own message, in bytes.
const LONGEST_MESSAGE: usize = 1000;

/// One instance of a module.
#[derive(Default)]
pub struct Instance {
    /// Such as `module.network["east"].`: what its resources' addresses start with.
    pub prefix: String,
    pub caller: Option<usize>,
    /// Its key and `each.value` in its call.
    entry: (Expr, Expr),
    names: HashMap<Str, Expr>,
    outputs: Members,
    /// Its resources, with those of the modules that it calls.
    pub resources: Vec<Expr>,
    /// What all of its resources depend on, through its call.
    pub references: BTreeSet<String>,
}

/// The instances that one call of a module made.
struct Called {
    caller: usize,
    expansion: Expansion,
    instances: Range<usize>,
}

pub struct Lowering<'a> {
    pub machine: Machine<'a>,
    pub report: Report,
    pub sources: &'a Sources,
    pub outline: &'a Outline<'a>,
    pub instances: Vec<Instance>,
    pub resources: BTreeMap<String, Definition>,
    pub frame: Frame,
    pub places: Places,
    /// Each provider's settings, and where its block is.
    pub providers: HashMap<Str, (Expr, Offset)>,
    pub expectations: BTreeMap<(String, String), Expectation>,
    pub moves: Moves,
    pub imports: Vec<(String, String, Offset)>,
    /// Where a `count` or `for_each` came out unknown.
    pub undecided: Option<Offset>,
    /// By module.
    calls: Vec<Vec<Called>>,
    /// Each instance would repeat its block's faults.
    reported: HashSet<(Offset, String)>,
}

impl<'a> Lowering<'a> {
    pub fn new(machine: Machine<'a>, report: Report, sources: &'a Sources, outline: &'a Outline<'a>) -> Self {
        let mut calls: Vec<_> = outline.modules.iter().map(|_| Vec::new()).collect();
        calls[ROOT].push(Called { caller: 0, expansion: Expansion::default(), instances: 0..1 });
        Self {
            machine,
            report,
            sources,
            outline,
            instances: vec![Instance::default()],
            resources: BTreeMap::new(),
            frame: Frame { terraform: true, ..Frame::default() },
            places: Places::default(),
            providers: HashMap::new(),
            expectations: BTreeMap::new(),
            moves: Moves::default(),
            imports: Vec::new(),
            undecided: None,
            calls,
            reported: HashSet::new(),
        }
    }

    pub fn fault(&mut self, path: Path, at: Offset, message: impl Into<String>) {
        let message = message.into();
        if !self.report.is_full() && self.reported.insert((at, message.clone())) {
            self.report.add(self.sources.fault(path, at, message));
        }
    }

    /// `at` is for those that have no place of their own.
    pub fn report_failures(&mut self, item: &Item<'_>, at: Offset) {
        for failure in self.machine.take_failures() {
            self.fault(item.path(), failure.at.unwrap_or(at), failure.message);
        }
    }

    /// Reads a value that has to be known now. One that is unknown has had its fault.
    pub fn known<T>(
        &mut self,
        item: &Item<'_>,
        what: &str,
        value: &Expr,
        read: impl FnOnce(&Expr) -> Outcome<T>,
    ) -> Option<T> {
        if !self.machine.spend(value.measure().weight) {
            return None;
        }
        let message = match read(value) {
            Ok(value) => return Some(value),
            Err(Stop::Fault(message)) => message,
            Err(Stop::Secret) => "cannot be a secret".into(),
            Err(_) if value.measure().unknown => return None,
            Err(_) => "cannot depend on a resource".into(),
        };
        self.fault(item.path(), item.at, format!("{what}: {message}"));
        None
    }

    /// Runs `work` with the names of a module instance in scope.
    fn inside<T>(&mut self, instance: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        self.machine.swap_names(&mut self.instances[instance].names);
        let result = work(self);
        self.machine.swap_names(&mut self.instances[instance].names);
        result
    }

    /// The address of a declaration in one instance of its module.
    pub fn address(&self, own: &Declaration<'_>, instance: usize) -> String {
        format!("{}{}", self.instances[instance].prefix, &own.name[self.outline.modules[own.module].prefix.len()..])
    }

    pub fn evaluate(&mut self, own: &Declaration<'a>, marks: Option<&Marks>) {
        if let Kind::Retained(address) = &own.kind {
            self.frame.retained.0.insert(address.clone());
            return;
        }
        let weight = own.name.len() + 4 * NODE_WEIGHT;
        for call in 0..self.calls[own.module].len() {
            let Called { caller, ref instances, .. } = self.calls[own.module][call];
            let instances = instances.clone();
            if self.report.is_full() || !self.machine.spend(weight * instances.len().max(1)) {
                break;
            }
            match &own.kind {
                Kind::Variable { value, at } => {
                    let values = self.inside(caller, |this| this.arguments(value, instances.clone()));
                    self.report_failures(own.item, *at);
                    instances.zip(values).for_each(|(instance, value)| self.bind(own, instance, &value, marks));
                }
                kind => {
                    for instance in instances {
                        if let Some(value) = self.inside(instance, |this| this.value(own, instance)) {
                            self.bind(own, instance, &value, marks.filter(|_| matches!(kind, Kind::Local(_))));
                        }
                    }
                }
            }
            // The caller sees a module's output as the module would read if it had only that one.
            if matches!(own.kind, Kind::Output(_)) && own.module != ROOT {
                let value = self.gather(own.module, call, |instance| {
                    let output = instance.outputs.get_key_value(output_name(own));
                    output.map(|(name, value)| (name.clone(), value.clone())).into_iter().collect()
                });
                self.instances[caller].names.insert(own.name.clone(), value);
            }
        }
        self.report_failures(own.item, own.item.at);
    }

    /// What one call gives a variable, for each instance that the call makes.
    fn arguments(&mut self, value: &Expr, instances: Range<usize>) -> Vec<Expr> {
        let entries = self.instances[instances].iter().map(|instance| instance.entry.clone());
        entries.map(|entry| self.machine.eval_with(INSTANCE, entry, value)).collect()
    }

    fn gather(&self, module: usize, call: usize, value: impl Fn(&Instance) -> Expr) -> Expr {
        let called = &self.calls[module][call];
        called.expansion.gather(self.instances[called.instances.clone()].iter().map(value))
    }

    fn bind(&mut self, own: &Declaration<'_>, instance: usize, value: &Expr, marks: Option<&Marks>) {
        let marked = marks.filter(|_| self.machine.spend(value.measure().weight / 4)).map(|marks| marks.apply(value));
        let shared = self.machine.share(&self.address(own, instance), marked.as_ref().unwrap_or(value));
        if matches!(own.kind, Kind::Output(_)) {
            self.instances[instance].outputs.insert(output_name(own).into(), shared);
        } else {
            self.instances[instance].names.insert(own.name.clone(), shared);
        }
    }

    /// Does what the declaration says, and gives what its name stands for.
    fn value(&mut self, own: &Declaration<'a>, instance: usize) -> Option<Expr> {
        if self.machine.is_exhausted() {
            return None;
        }
        let call_from_here = |calls: &[Called]| calls.binary_search_by_key(&instance, |called| called.caller).ok();
        match &own.kind {
            Kind::Output(value) if own.module == ROOT => self.output(own, value),
            Kind::Local(value) | Kind::Output(value) => return Some(self.machine.eval(value)),
            Kind::Resource(resource) => return Some(self.resource(own, resource, instance)),
            Kind::Data(data) => return Some(self.data(own, data)),
            Kind::Outputs(child) if !self.outline.modules[*child].refused => {
                let call = call_from_here(&self.calls[*child])?;
                return Some(self.gather(*child, call, |instance| Expr::map(instance.outputs.clone())));
            }
            Kind::Resources(child) => {
                let called = &self.calls[*child][call_from_here(&self.calls[*child])?];
                return Some(
                    self.instances[called.instances.clone()].iter().flat_map(|own| own.resources.clone()).collect(),
                );
            }
            Kind::Checks(checks) => self.check(own.item, checks, &Default::default()),
            Kind::Provider(settings) => {
                let settings = self.machine.eval(settings);
                self.providers.insert(own.name.clone(), (settings, own.item.at));
            }
            Kind::Instances { child, repeat, depends_on } => self.call(own, instance, *child, repeat, depends_on),
            Kind::Moved { from, to } => {
                let [from, to] = [from, to].map(|address| self.spell(own.item, address, &Default::default()));
                let prefix = &self.instances[instance].prefix;
                self.moves.add(format!("{prefix}{}", from?), format!("{prefix}{}", to?));
            }
            Kind::Import { repeat, to, id } => {
                for entry in self.expand(own.item, repeat).entries {
                    let (to, id) = (self.spell(own.item, to, &entry), self.machine.eval_with(INSTANCE, entry, id));
                    let id = self.known(own.item, "`id`", &id, Expr::text);
                    self.imports.extend(to.zip(id).map(|(to, id)| (to, id.to_string(), own.item.at)));
                }
            }
            Kind::Variable { .. } | Kind::Outputs(_) | Kind::Retained(_) | Kind::Nothing => {}
        }
        None
    }

    fn spell(&mut self, item: &Item<'_>, address: &Address, entry: &(Expr, Expr)) -> Option<String> {
        let address = self.machine.eval_with(INSTANCE, entry.clone(), &address.0);
        self.known(item, "the address", &address, moves::spell)
    }

    fn output(&mut self, own: &Declaration<'_>, value: &Expr) {
        let (name, value) = (output_name(own), self.machine.eval(value));
        let closed = self.machine.close(value.clone(), &mut self.frame.references);
        if !self.machine.is_exhausted() {
            self.frame.written.entry("outputs").or_insert(Json::Null)[name] = written::render(&value);
        }
        self.frame.outputs.insert(name.to_owned(), closed);
        self.places.outputs.insert(name.to_owned(), own.item.at);
    }

    fn call(&mut self, own: &Declaration<'_>, caller: usize, child: usize, repeat: &Repeat, depends_on: &Expr) {
        let expansion = self.expand(own.item, repeat);
        let references = self.dependencies(caller, &expansion, depends_on);
        let address = self.address(own, caller);
        let (address, first) = (address.trim_end_matches(INSTANCES), self.instances.len());
        let weight = weight_of(&references);
        for entry in &expansion.entries {
            let prefix = format!("{address}{}.", moves::subscript(&entry.0).unwrap_or_default());
            if !self.machine.spend(weight + prefix.len()) {
                break;
            }
            let references = references.clone();
            self.instances.push(Instance {
                prefix,
                caller: Some(caller),
                entry: entry.clone(),
                references,
                ..Instance::default()
            });
        }
        self.calls[child].push(Called { caller, expansion, instances: first..self.instances.len() });
    }

    /// The resources that every instance of a block depends on, whatever its arguments are.
    pub fn dependencies(&mut self, instance: usize, expansion: &Expansion, depends_on: &Expr) -> BTreeSet<String> {
        let mut references = &self.instances[instance].references | &expansion.references;
        self.machine.spend(references.len() * 2 * NODE_WEIGHT);
        let depends_on = self.machine.eval(depends_on);
        self.machine.close(depends_on, &mut references);
        references
    }

    pub fn check(&mut self, item: &Item<'_>, checks: &[Check], entry: &(Expr, Expr)) {
        for check in checks {
            if !self.machine.spend(4 * NODE_WEIGHT) {
                return;
            }
            let condition = self.machine.eval_with(INSTANCE, entry.clone(), &check.condition);
            match condition.unmarked().0.flag() {
                Ok(false) => {
                    let message = self.machine.eval_with(INSTANCE, entry.clone(), &check.message).text();
                    let message = message.as_deref().unwrap_or("the condition is not met");
                    self.fault(item.path(), check.at, message[..message.floor_char_boundary(LONGEST_MESSAGE)].trim());
                }
                Err(Stop::Fault(message)) => self.fault(item.path(), check.at, format!("`condition`: {message}")),
                Err(_) if condition.measure().residual => {
                    self.report
                        .warn(format!("a condition of `{}` depends on a resource, so it is not checked", item.name));
                }
                _ => {}
            }
        }
    }
}

/// What a copy of these names counts for.
pub fn weight_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    names.into_iter().map(|name| name.as_ref().len() + NODE_WEIGHT).sum()
}

fn output_name<'d>(output: &'d Declaration<'_>) -> &'d str {
    output.name.rsplit('.').next().unwrap_or_default()
}
