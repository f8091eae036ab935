//! The evaluator. It does what can be done with what is known, and gives back the rest as a residual.
//!
//! Lowering runs it with no resource values, which folds everything else away. Plans and steps run it on the residual
//! with resource values, which leaves a plain value. A part that fails is recorded and comes out unknown, so that one
//! pass finds every fault and none causes another.

mod bindings;
mod files;
mod forms;
mod reading;
mod views;

use std::collections::{BTreeSet, HashMap};

pub use bindings::SHARED_PART;
pub use files::Files;

use super::budget::{Budget, NODE_WEIGHT, fits, too_much_work};
use super::expr::{Call, Expr, Form, Function, Level, Measure, Offset, Outcome, Shared, Stop, Str};
use super::functions::{Builtin, Reach};
use super::report::too_deep;
use super::{Lookup, Pins};
use crate::model::{Catalogue, Fault, Path, Segment, Value, limits};

/// Leaves room above the limit on sources for calls and secret marks, and below the 128 that JSON readers allow.
const DEEPEST_VALUE: u16 = 100;

/// Evaluates expressions within one bound on the work and size of them all.
pub struct Evaluator<'a> {
    catalogue: &'a Catalogue,
    pins: &'a Pins,
    budget: Budget,
    /// Lookups that had no pin, and so came out unknown.
    pub wanted: BTreeSet<Lookup>,
    /// The keys of the pins that were read.
    pub used: BTreeSet<String>,
}

impl<'a> Evaluator<'a> {
    pub fn new(catalogue: &'a Catalogue, pins: &'a Pins) -> Self {
        Self { catalogue, pins, budget: Budget::default(), wanted: BTreeSet::new(), used: BTreeSet::new() }
    }

    /// `resource` gives a resource's properties and `id` under their native names; one it lacks is unknown. A part
    /// that fails comes out unknown, with a fault whose path is relative to the expression.
    pub fn evaluate<'r>(
        &mut self,
        expr: &Expr,
        resource: &dyn Fn(&str) -> Option<&'r Value>,
        faults: &mut Vec<Fault>,
    ) -> Value {
        let resource = |name: &str| resource(name);
        let mut machine = Machine::new(self.catalogue, self.pins);
        machine.resources = Resources::Values(&resource);
        machine.budget = std::mem::take(&mut self.budget);
        let result = machine.eval(expr);
        let value = if machine.spend(result.measure().weight) { result.to_value() } else { Value::Unknown };
        faults.extend(
            machine.take_failures().take(limits::FAULTS).map(|failure| Fault::new(failure.path, failure.message)),
        );
        self.budget = machine.budget;
        self.wanted.extend(machine.wanted);
        self.used.extend(machine.used);
        value
    }
}

pub struct Failure {
    /// Relative to the expression, as far as its lists and maps lead.
    pub path: Path,
    pub message: String,
    pub at: Option<Offset>,
}

/// What reading a resource gives.
#[derive(Clone, Copy)]
enum Resources<'a> {
    /// The read itself, for later.
    Deferred,
    /// What the document declares for the property where that is plain, following this many more references.
    Declared(u8),
    Values(&'a dyn Fn(&str) -> Option<&'a Value>),
}

pub struct Machine<'a> {
    catalogue: &'a Catalogue,
    pins: &'a Pins,
    resources: Resources<'a>,
    pub files: Option<&'a dyn Files>,
    /// What each name stands for. One that is absent was faulty, and is unknown.
    pub names: HashMap<Str, Expr>,
    /// The lowered properties of resources, for [`Machine::with_declared_values`].
    pub declared: HashMap<Str, Expr>,
    pub wanted: BTreeSet<Lookup>,
    pub used: BTreeSet<String>,
    /// Residuals that were given names, to be shared rather than copied.
    bindings: HashMap<Str, Expr>,
    locals: Vec<(Level, Expr)>,
    /// The level for the next loop that stays residual.
    next_level: Level,
    /// Results of calls that read no loop variable, by address, each beside the call that keeps its address taken.
    invariants: HashMap<usize, (Shared<Call>, Expr)>,
    failures: Vec<Failure>,
    budget: Budget,
    limit_reported: bool,
}

impl<'a> Machine<'a> {
    pub fn new(catalogue: &'a Catalogue, pins: &'a Pins) -> Self {
        Self {
            catalogue,
            pins,
            resources: Resources::Deferred,
            files: None,
            names: HashMap::new(),
            declared: HashMap::new(),
            wanted: BTreeSet::new(),
            used: BTreeSet::new(),
            bindings: HashMap::new(),
            locals: Vec::new(),
            next_level: 0,
            invariants: HashMap::new(),
            failures: Vec::new(),
            budget: Budget::default(),
            limit_reported: false,
        }
    }

    /// Counts work, and says whether more may be done.
    pub fn spend(&mut self, weight: usize) -> bool {
        self.budget.charge(weight).is_ok()
    }

    pub fn is_exhausted(&self) -> bool {
        self.budget.is_exhausted()
    }

    /// The failures since the last call. Passing the bound is reported once, and `try` cannot catch it.
    pub fn take_failures(&mut self) -> impl Iterator<Item = Failure> + use<> {
        if self.is_exhausted() && !std::mem::replace(&mut self.limit_reported, true) {
            self.fail(too_much_work());
        }
        std::mem::take(&mut self.failures).into_iter()
    }

    /// The results of the lookups that were read.
    pub fn used_pins(&self) -> impl Iterator<Item = (String, Value)> {
        self.used.iter().filter_map(|key| Some((key.clone(), self.pins.get(key)?.clone())))
    }

    /// Exchanges [`Machine::names`] for those of another module instance.
    pub fn swap_names(&mut self, names: &mut HashMap<Str, Expr>) {
        std::mem::swap(&mut self.names, names);
        self.invariants = HashMap::new();
    }

    /// Evaluates `expr` for one turn of a loop at `level`.
    pub fn eval_with(&mut self, level: Level, (key, value): (Expr, Expr), expr: &Expr) -> Expr {
        self.locals.extend([(level, key), (level.saturating_add(1), value)]);
        let result = self.eval(expr);
        self.locals.truncate(self.locals.len() - 2);
        result
    }

    pub fn eval(&mut self, expr: &Expr) -> Expr {
        if !expr.measure().residual {
            return expr.clone();
        }
        if !self.spend(NODE_WEIGHT) {
            return Expr::Unknown;
        }
        let result = match expr {
            Expr::Name(name) => {
                self.spend(name.len() / 4);
                self.names.get(name).cloned().unwrap_or(Expr::Unknown)
            }
            Expr::Local(level) => {
                self.locals.iter().rfind(|(bound, _)| bound == level).map_or(Expr::Unknown, |(_, value)| value.clone())
            }
            Expr::Read(read) => self.read(read),
            Expr::Call(call) if !self.locals.is_empty() && !expr.measure().reads_locals() => self.call_once(call),
            Expr::Call(call) => self.call(call),
            container => self.eval_inside(container),
        };
        self.within_limits(result)
    }

    fn within_limits(&mut self, value: Expr) -> Expr {
        match value.measure() {
            Measure { weight, .. } if fits(weight).is_err() => self.exhaust(),
            Measure { depth, .. } if depth > DEEPEST_VALUE => self.fail(too_deep()),
            _ => value,
        }
    }

    fn eval_inside(&mut self, container: &Expr) -> Expr {
        match container {
            Expr::List(items) => {
                let item = |(index, item)| self.eval_under(item, || Segment::Index(index));
                items.iter().enumerate().map(item).collect()
            }
            Expr::Map(members) => {
                let member =
                    |(key, member): (&Str, _)| (key.clone(), self.eval_under(member, || Segment::Key(key.to_string())));
                members.iter().map(member).collect()
            }
            other => other.map_children(|inner| self.eval(inner)),
        }
    }

    fn eval_under(&mut self, expr: &Expr, segment: impl Fn() -> Segment) -> Expr {
        self.spend(NODE_WEIGHT / 4);
        let before = self.failures.len();
        let value = self.eval(expr);
        for failure in &mut self.failures[before..] {
            let segment = segment();
            let length = if let Segment::Key(key) = &segment { key.len() } else { 0 };
            if self.budget.charge(NODE_WEIGHT + length).is_err() {
                break;
            }
            failure.path.0.insert(0, segment);
        }
        value
    }

    /// Keeps `element(subnets[*].id, count.index)` from building the whole list for each instance.
    fn call_once(&mut self, call: &Shared<Call>) -> Expr {
        if let Some((_, value)) = self.invariants.get(&call.address()) {
            return value.clone();
        }
        let before = self.failures.len();
        let value = self.call(call);
        if self.failures.len() == before {
            self.invariants.insert(call.address(), (call.clone(), value.clone()));
        }
        value
    }

    fn call(&mut self, call: &Call) -> Expr {
        let before = self.failures.len();
        self.spend(call.args.len() * NODE_WEIGHT / 4);
        let value = match call.function {
            Function::Form(form) => self.form(form, &call.args),
            Function::Builtin(builtin) => {
                let args = call.args.iter().map(|arg| self.eval(arg)).collect();
                self.apply(builtin, args)
            }
        };
        if call.function != Form::Let.into() {
            for failure in &mut self.failures[before..] {
                (failure.path, failure.at) = (Path::default(), failure.at.or(call.at));
            }
        }
        value
    }

    /// Calls a function on evaluated arguments. Secrecy passes from them to the result here, for every function.
    pub fn apply(&mut self, builtin: &'static Builtin, args: Vec<Expr>) -> Expr {
        let whole = Measure::around(&args);
        if !self.spend((builtin.cost)(whole.weight)) {
            return Expr::Unknown;
        }
        let mut secret = args.iter().any(|arg| arg.unmarked().1);
        let mut outcome = match builtin.reach {
            Reach::Whole if !whole.is_known() => Err(Stop::Wait),
            Reach::Whole if whole.secret => Err(Stop::Secret),
            _ if secret => {
                builtin.run(&args.iter().map(|arg| arg.unmarked().0.clone()).collect::<Vec<_>>(), &mut self.budget)
            }
            _ => builtin.run(&args, &mut self.budget),
        };
        if matches!(outcome, Err(Stop::Secret)) && self.spend(whole.weight) {
            secret = true;
            outcome = builtin.run(&args.iter().map(Expr::exposed).collect::<Vec<_>>(), &mut self.budget);
        }
        if let Ok(value) = &outcome {
            self.spend((builtin.cost)(value.measure().weight));
        }
        secret |= builtin.reach == Reach::Whole && whole.secret;
        let outcome = outcome.map_err(|stop| builtin.explain(stop));
        self.conclude(outcome, builtin, args).secret_if(secret && builtin.reach != Reach::Presence)
    }

    /// The value, or else the call again for later, or else a failure.
    fn conclude(&mut self, outcome: Outcome, function: impl Into<Function>, args: Vec<Expr>) -> Expr {
        match outcome {
            Ok(value) => value,
            Err(Stop::Wait | Stop::Secret) if Measure::around(&args).residual => Expr::call(function, args),
            Err(Stop::Wait | Stop::Secret) => Expr::Unknown,
            Err(Stop::TooLarge) => self.exhaust(),
            Err(Stop::Fault(message)) => self.fail(message),
        }
    }

    fn fail(&mut self, message: impl Into<String>) -> Expr {
        self.spend(8 * NODE_WEIGHT);
        self.failures.push(Failure { path: Path::default(), message: message.into(), at: None });
        Expr::Unknown
    }

    fn exhaust(&mut self) -> Expr {
        self.spend(usize::MAX);
        Expr::Unknown
    }
}
