//! What each module declares, by name. A module that is called twice is here twice.

use std::collections::BTreeMap;
use std::ops::Bound;

use hcl_edit::Span;
use hcl_edit::structure::{Attribute, Block, Structure};

use super::sources::{Sources, called_folder, start};
use crate::document::expr::Offset;
use crate::document::report::{LONGEST_NAME, Report, check_name, quoted};
use crate::model::{Path, Segment, suggestion};

/// The index of the root module.
pub const ROOT: usize = 0;

/// After a module's name: its instances, and all of its resources. No reference can spell these.
pub const INSTANCES: &str = " instances";
pub const RESOURCES: &str = " resources";

/// Bounds the source that is compiled, since modules that call each other twice over multiply it.
const MOST_SOURCE: usize = 32 << 20;
/// What a block counts for beside its text.
const BLOCK_OVERHEAD: usize = 256;
const DEEPEST_MODULE: usize = 16;
const BLOCKS: [&str; 12] = [
    "resource",
    "data",
    "variable",
    "locals",
    "output",
    "module",
    "provider",
    "terraform",
    "moved",
    "removed",
    "import",
    "check",
];

#[derive(Default)]
pub struct Module {
    /// Such as `module.network.`, without instance keys. Every name that it declares starts with it.
    pub prefix: String,
    pub folder: String,
    /// The index of the item that calls it.
    pub call: Option<usize>,
    /// Its source could not be read, which has been reported.
    pub refused: bool,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Variable(&'a Block),
    Local(&'a Attribute),
    Output(&'a Block),
    Resource(&'a Block),
    Data(&'a Block),
    Provider {
        block: &'a Block,
        alias: Option<&'a str>,
    },
    /// `child` is the index of the module that it makes.
    Call {
        block: &'a Block,
        child: usize,
        is_repeated: bool,
    },
    Moved(&'a Block),
    Removed(&'a Block),
    Import(&'a Block),
}

pub struct Item<'a> {
    pub name: String,
    pub module: usize,
    pub source: Source<'a>,
    /// Of its file.
    pub base: Offset,
    pub at: Offset,
}

impl Item<'_> {
    pub fn is_repeated(&self) -> bool {
        matches!(self.source, Source::Call { is_repeated: true, .. })
    }

    /// The path that its faults have.
    pub fn path(&self) -> Path {
        match (self.source, self.name.strip_prefix("output.")) {
            (Source::Resource(_), _) => Path::of_resource(&self.name),
            (_, Some(name)) => Path::default().key("outputs").key(name),
            _ => Path(self.name.split('.').map(|part| Segment::Key(part.to_owned())).collect()),
        }
    }
}

#[derive(Default)]
pub struct Outline<'a> {
    pub modules: Vec<Module>,
    pub items: Vec<Item<'a>>,
    indexes: BTreeMap<String, usize>,
    size: usize,
}

impl<'a> Outline<'a> {
    pub fn of(sources: &'a Sources, report: &mut Report) -> Self {
        let mut outline = Self { modules: vec![Module::default()], ..Self::default() };
        let mut next = 0;
        while let Some(module) = outline.modules.get(next) {
            let files = sources.modules.get(&module.folder).filter(|_| !module.refused);
            for file in files.into_iter().flatten() {
                for structure in file.body.iter() {
                    let at = start(file.base, structure);
                    outline.size += structure.span().map_or(0, |span| span.len()) + BLOCK_OVERHEAD;
                    if outline.size > MOST_SOURCE {
                        let message = format!(
                            "passes the limit of {} MiB of source, counting each call of a module",
                            MOST_SOURCE >> 20
                        );
                        report.add(sources.fault(Path::default(), at, message));
                        return Self { modules: vec![Module::default()], ..Self::default() };
                    }
                    let mut reader = Reader { outline: &mut outline, sources, report, module: next, base: file.base };
                    reader.structure(structure, at);
                }
            }
            next += 1;
        }
        outline
    }

    pub fn find(&self, name: &str) -> Option<&Item<'a>> {
        self.indexes.get(name).map(|index| &self.items[*index])
    }

    /// What follows `prefix` in each name that starts with it.
    pub fn names_from<'s>(&'s self, prefix: &'s str) -> impl Iterator<Item = &'s str> {
        let from = self.indexes.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.map_while(move |(name, _)| name.strip_prefix(prefix))
    }

    /// The module, the one that calls it, and so on up to the root.
    pub fn lineage(&self, module: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(module), |module| Some(self.items[self.modules[*module].call?].module))
    }
}

struct Reader<'r, 'a> {
    outline: &'r mut Outline<'a>,
    sources: &'a Sources,
    report: &'r mut Report,
    module: usize,
    base: Offset,
}

impl<'a> Reader<'_, 'a> {
    fn fault(&mut self, at: Offset, message: impl Into<String>) {
        if !self.report.is_full() {
            self.report.add(self.sources.fault(Path::default(), at, message));
        }
    }

    fn structure(&mut self, structure: &'a Structure, at: Offset) {
        let Structure::Block(block) = structure else {
            return self.fault(at, "an argument must be inside a block; values for variables go in `terraform.tfvars`");
        };
        let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
        if !labels.iter().all(|label| label.len() <= LONGEST_NAME && hcl_edit::Ident::try_new(*label).is_ok()) {
            return self.fault(
                at,
                format!(
                    "a name must be at most {LONGEST_NAME} letters, digits, `_` and `-`, and start with a letter or `_`"
                ),
            );
        }
        match (block.ident.as_str(), labels.as_slice()) {
            ("resource", ["var" | "local" | "data" | "module" | "output" | "provider", _]) => {
                self.fault(at, "this is not a resource type");
            }
            ("resource", [kind, name]) => self.add(format!("{kind}.{name}"), Source::Resource(block), at),
            ("data", [kind, name]) => self.add(format!("data.{kind}.{name}"), Source::Data(block), at),
            ("variable", [name]) => self.add(format!("var.{name}"), Source::Variable(block), at),
            ("output", [name]) => self.add(format!("output.{name}"), Source::Output(block), at),
            ("module", [name]) => self.call(name, block, at),
            ("provider", [name]) => {
                let alias = block.body.get_attribute("alias").and_then(|alias| alias.value.as_str());
                let alias = alias.filter(|alias| check_name(alias).is_ok());
                let name = alias.map_or(format!("provider.{name}"), |alias| format!("provider.{name}.{alias}"));
                self.add(name, Source::Provider { block, alias }, at);
            }
            ("locals", []) => {
                for structure in block.body.iter() {
                    let at = start(self.base, structure);
                    match structure {
                        Structure::Attribute(local) => {
                            self.add(format!("local.{}", local.key.as_str()), Source::Local(local), at)
                        }
                        Structure::Block(_) => self.fault(at, "`locals` holds no blocks; write `name = { … }`"),
                    }
                }
            }
            ("moved", []) => self.push("moved".to_owned(), Source::Moved(block), at),
            ("removed", []) => self.push("removed".to_owned(), Source::Removed(block), at),
            ("import", []) if self.module == ROOT => self.push("import".to_owned(), Source::Import(block), at),
            ("import", []) => self.fault(at, "`import` belongs in the root module"),
            ("terraform", []) => {
                for setting in block.body.blocks().filter(|setting| setting.ident.as_str() != "required_providers") {
                    let name = quoted(&setting.ident);
                    self.report.warn(format!("the {name} block is not used: Fleetplane keeps the state itself"));
                }
            }
            ("check", [name]) => self.report.warn(format!("check {} is not run", quoted(name))),
            (kind, _) if BLOCKS.contains(&kind) => {
                self.fault(at, format!("this `{kind}` block has the wrong number of labels"))
            }
            _ if self.report.is_full() => {}
            (kind, _) => {
                self.fault(at, format!("{} blocks are not supported{}", quoted(kind), suggestion(kind, BLOCKS)))
            }
        }
    }

    fn call(&mut self, name: &str, block: &'a Block, at: Offset) {
        let modules = &self.outline.modules;
        let (caller, child) = (&modules[self.module], modules.len());
        let (prefix, folder) = (format!("{}module.{name}.", caller.prefix), called_folder(&caller.folder, block));
        let lineage: Vec<_> = self.outline.lineage(self.module).map(|module| &modules[module].folder).collect();
        let refusal = match &folder {
            None => Some(
                "only local modules among the files sent are supported: `source` must start with `./` or `../`".into(),
            ),
            Some(folder) if lineage.contains(&folder) => Some("the module calls itself".into()),
            Some(_) if lineage.len() > DEEPEST_MODULE => {
                Some(format!("passes the limit of {DEEPEST_MODULE} nested modules"))
            }
            Some(_) if prefix.chars().count() > LONGEST_NAME => {
                Some(format!("passes the limit of {LONGEST_NAME} characters in an address"))
            }
            Some(folder) if !self.sources.modules.contains_key(folder) => {
                Some(format!("no `.tf` file was sent in {}", quoted(folder)))
            }
            Some(_) => None,
        };
        let call = self.outline.items.len();
        let is_repeated = block.body.has_attribute("count") || block.body.has_attribute("for_each");
        self.add(format!("module.{name}"), Source::Call { block, child, is_repeated }, at);
        if self.outline.items.len() > call {
            let folder = folder.unwrap_or_default();
            self.outline.modules.push(Module { prefix, folder, call: Some(call), refused: refusal.is_some() });
        }
        if let Some(refusal) = refusal {
            self.fault(at, format!("module {}: {refusal}", quoted(name)));
        }
    }

    fn add(&mut self, local: String, source: Source<'a>, at: Offset) {
        let name = format!("{}{local}", self.outline.modules[self.module].prefix);
        if self.outline.indexes.contains_key(&name) {
            return self.fault(at, format!("{} is a duplicate: it is declared twice", quoted(&local)));
        }
        self.outline.indexes.insert(name, self.outline.items.len());
        self.push(local, source, at);
    }

    fn push(&mut self, local: String, source: Source<'a>, at: Offset) {
        let name = format!("{}{local}", self.outline.modules[self.module].prefix);
        self.outline.items.push(Item { name, module: self.module, source, base: self.base, at });
    }
}
