//! Compiles each item of the outline into what is to be evaluated.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use hcl_edit::structure::{Block, Body};

use super::expression::{Bound, Compiler, INSTANCE, Scope};
use super::moves::Address;
use super::outline::{INSTANCES, Item, Outline, RESOURCES, Source};
use super::resource::{Data, Resource};
use super::sources::Sources;
use super::variables::Inputs;
use crate::document::expr::{Expr, Offset, Str};
use crate::document::report::Report;
use crate::model::{Catalogue, Path, limits};

/// One node of the graph. It is evaluated once for each instance of its module.
pub struct Declaration<'a> {
    pub name: Str,
    pub module: usize,
    /// The item that it comes from.
    pub item: &'a Item<'a>,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    /// In a called module it is evaluated where the call is.
    Variable {
        value: Expr,
        at: Offset,
    },
    Local(Expr),
    Output(Expr),
    Checks(Vec<Check>),
    Provider(Expr),
    Resource(Box<Resource<'a>>),
    Data(Box<Data<'a>>),
    /// The instances of a called module.
    Instances {
        child: usize,
        repeat: Repeat,
        depends_on: Expr,
    },
    /// All of a called module's outputs, or all of its resources.
    Outputs(usize),
    Resources(usize),
    Moved {
        from: Address,
        to: Address,
    },
    Import {
        repeat: Repeat,
        to: Address,
        id: Expr,
    },
    /// The address, without instance keys, of what a `removed` block leaves in the cloud.
    Retained(String),
    /// It has a fault, or nothing to evaluate.
    Nothing,
}

pub enum Repeat {
    Once,
    Count(Expr, Offset),
    Each(Expr, Offset),
}

impl Repeat {
    pub fn expr(&self) -> Option<&Expr> {
        if let Self::Count(expr, _) | Self::Each(expr, _) = self { Some(expr) } else { None }
    }
}

/// A `validation` or a `precondition`.
pub struct Check {
    pub condition: Expr,
    pub message: Expr,
    pub at: Offset,
}

impl Declaration<'_> {
    pub fn repeat(&self) -> Option<&Repeat> {
        match &self.kind {
            Kind::Resource(resource) => Some(&resource.repeat),
            Kind::Data(data) => Some(&data.repeat),
            Kind::Instances { repeat, .. } | Kind::Import { repeat, .. } => Some(repeat),
            _ => None,
        }
    }

    pub fn expressions(&self) -> Vec<&Expr> {
        fn of_checks(checks: &[Check]) -> impl Iterator<Item = &Expr> {
            checks.iter().flat_map(|check| [&check.condition, &check.message])
        }
        let mut all = match &self.kind {
            Kind::Variable { value, .. } | Kind::Local(value) | Kind::Output(value) | Kind::Provider(value) => {
                vec![value]
            }
            Kind::Checks(checks) => of_checks(checks).collect(),
            Kind::Resource(own) => {
                [&own.properties, &own.timeouts, &own.depends_on].into_iter().chain(of_checks(&own.checks)).collect()
            }
            Kind::Data(data) => [&data.arguments].into_iter().chain(of_checks(&data.checks)).collect(),
            Kind::Instances { depends_on, .. } => vec![depends_on],
            Kind::Moved { from, to } => vec![&from.0, &to.0],
            Kind::Import { to, id, .. } => vec![&to.0, id],
            Kind::Outputs(_) | Kind::Resources(_) | Kind::Retained(_) | Kind::Nothing => Vec::new(),
        };
        all.extend(self.repeat().and_then(Repeat::expr));
        all
    }
}

/// Holds what compiling one item needs of the others.
pub struct Declarer<'a, 'r> {
    pub catalogue: &'a Catalogue,
    pub sources: &'a Sources,
    pub outline: &'a Outline<'a>,
    pub report: &'r mut Report,
    pub compiler: Compiler<'a>,
    pub inputs: Inputs,
    /// For each module, the `provider` block that each of its names for one stands for.
    pub providers: Vec<BTreeMap<String, String>>,
    /// Root variables that have no value.
    pub unset: Vec<&'a Item<'a>>,
    declarations: Vec<Declaration<'a>>,
}

pub fn declare<'a>(
    catalogue: &'a Catalogue,
    sources: &'a Sources,
    outline: &'a Outline<'a>,
    report: &mut Report,
) -> Vec<Declaration<'a>> {
    let mut declarer = Declarer {
        catalogue,
        sources,
        outline,
        report,
        compiler: Compiler::new(Scope::Constant, ""),
        inputs: Inputs::new(),
        providers: vec![BTreeMap::new(); outline.modules.len()],
        unset: Vec::new(),
        declarations: Vec::new(),
    };
    declarer.read_values();
    // A call comes before all that its module declares.
    for item in &outline.items {
        if declarer.report.is_full() {
            break;
        }
        declarer.compiler.scope = Scope::Module { outline, module: item.module };
        declarer.compiler.open(sources, item.base);
        declarer.compiler.bound.clear();
        let kind = declarer.item(item);
        declarer.add(item, "", kind);
        declarer.report_faults(|| item.path());
    }
    declarer.report_unset();
    declarer.declarations
}

impl<'a> Declarer<'a, '_> {
    pub fn add(&mut self, item: &'a Item<'a>, suffix: &str, kind: Kind<'a>) {
        let name = Arc::from(format!("{}{suffix}", item.name));
        self.declarations.push(Declaration { name, module: item.module, item, kind });
    }

    pub fn report_faults(&mut self, path: impl Fn() -> Path) {
        for (at, message) in self.compiler.faults.drain(..) {
            if !self.report.is_full() {
                self.report.add(self.sources.fault(path(), at, message));
            }
        }
    }

    /// A variable that only a provider's credentials use needs no value, since those are not used.
    fn report_unset(&mut self) {
        if self.unset.is_empty() {
            return;
        }
        let mut mentioned = HashSet::new();
        for declaration in self.declarations.iter().filter(|own| !matches!(own.kind, Kind::Checks(_))) {
            declaration.expressions().into_iter().for_each(|expr| expr.each_name(|name| mentioned.extend([&**name])));
        }
        for item in self.unset.iter().filter(|item| mentioned.contains(item.name.as_str())).take(limits::FAULTS) {
            let message = format!(
                "`{}` has no value: give it a default, or send one with `--var`, in a `.tfvars` file or in the request's `variables`",
                item.name
            );
            self.report.add(self.sources.fault(item.path(), item.at, message));
        }
    }

    fn item(&mut self, item: &'a Item<'a>) -> Kind<'a> {
        match item.source {
            Source::Variable(block) => self.variable(item, block),
            Source::Local(local) => Kind::Local(self.compiler.expression(&local.value)),
            Source::Output(block) => self.output(item, block),
            Source::Resource(block) => {
                self.resource(item, block).map_or(Kind::Nothing, |own| Kind::Resource(own.into()))
            }
            Source::Data(block) => self.data(item, block).map_or(Kind::Nothing, |own| Kind::Data(own.into())),
            Source::Provider { block, .. } => self.provider(block),
            Source::Call { block, child, .. } => {
                let (repeat, depends_on) = (self.repeat(&block.body), self.depends_on(&block.body));
                self.pass_providers(item, block, child);
                self.pass_arguments(item, block, child);
                self.add(item, INSTANCES, Kind::Instances { child, repeat, depends_on });
                self.add(item, RESOURCES, Kind::Resources(child));
                Kind::Outputs(child)
            }
            Source::Moved(block) => {
                self.compiler.allow_only(&block.body, &["from", "to"], &[]);
                Kind::Moved { from: self.compiler.address(block, "from"), to: self.compiler.address(block, "to") }
            }
            Source::Removed(block) => self.removed(item, block).map_or(Kind::Nothing, Kind::Retained),
            Source::Import(block) => {
                self.compiler.allow_only(&block.body, &["to", "id", "for_each", "provider"], &[]);
                let repeat = self.repeat(&block.body);
                Kind::Import { repeat, to: self.compiler.address(block, "to"), id: self.compiler.required(block, "id") }
            }
        }
    }

    fn output(&mut self, item: &'a Item<'a>, block: &Block) -> Kind<'a> {
        let arguments = ["value", "description", "sensitive", "ephemeral", "deprecated", "depends_on"];
        self.compiler.allow_only(&block.body, &arguments, &["precondition"]);
        self.depends_on(&block.body);
        self.add_checks(item, &block.body, "precondition");
        Kind::Output(self.compiler.required(block, "value").secret_if(self.is_sensitive(&block.body)))
    }

    pub fn is_sensitive(&mut self, body: &Body) -> bool {
        ["sensitive", "ephemeral"].map(|name| self.compiler.switch(body, name)).contains(&Some(true))
    }

    /// Checks are a node apart, since a variable's own checks read it.
    pub fn add_checks(&mut self, item: &'a Item<'a>, body: &Body, kind: &str) {
        let checks = self.checks(body, kind);
        if !checks.is_empty() {
            self.add(item, " checks", Kind::Checks(checks));
        }
    }

    pub fn checks(&mut self, body: &Body, kind: &str) -> Vec<Check> {
        let compiler = &mut self.compiler;
        let check = |block: &Block| {
            compiler.allow_only(&block.body, &["condition", "error_message"], &[]);
            let (condition, message) =
                (compiler.required(block, "condition"), compiler.required(block, "error_message"));
            Check { condition, message, at: compiler.at(block) }
        };
        body.get_blocks(kind).map(check).collect()
    }

    /// Also brings `count` or `each` into scope for the rest of the block.
    pub fn repeat(&mut self, body: &Body) -> Repeat {
        let compiler = &mut self.compiler;
        let [count, each] = ["count", "for_each"].map(|name| {
            body.get_attribute(name).map(|argument| (compiler.expression(&argument.value), compiler.at(argument)))
        });
        compiler.bound.extend(count.as_ref().map(|_| ("count".to_owned(), Bound::Count)));
        compiler.bound.extend(each.as_ref().map(|_| ("each".to_owned(), Bound::Entry(INSTANCE))));
        match (count, each) {
            (None, None) => Repeat::Once,
            (Some((count, at)), None) => Repeat::Count(count, at),
            (None, Some((each, at))) => Repeat::Each(each, at),
            (Some(_), Some((_, at))) => {
                Repeat::Each(compiler.fault(at, "a block cannot have both `count` and `for_each`"), at)
            }
        }
    }

    pub fn depends_on(&mut self, body: &Body) -> Expr {
        body.get_attribute("depends_on").map_or(Expr::Null, |argument| self.compiler.dependencies(&argument.value))
    }
}
