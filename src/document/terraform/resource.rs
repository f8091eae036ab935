//! `resource` and `data` blocks, with their meta-arguments.

use std::sync::Arc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};

use super::declaration::{Check, Declarer, Repeat};
use super::outline::Item;
use super::providers::Provider;
use super::references::reference;
use super::spot::Spot;
use crate::document::expr::{Dialect, Expr, Str};
use crate::document::report::quoted;
use crate::model::schema::{self, Shape};
use crate::model::{LookupType, Options, Path, ResourceType};

const META: [&str; 8] =
    ["count", "for_each", "provider", "depends_on", "lifecycle", "timeouts", "provisioner", "connection"];
const META_BLOCKS: [&str; 4] = ["lifecycle", "timeouts", "provisioner", "connection"];

pub struct Resource<'a> {
    pub kind: &'a ResourceType,
    pub repeat: Repeat,
    pub provider: Provider,
    pub properties: Expr,
    pub depends_on: Expr,
    pub timeouts: Expr,
    pub checks: Vec<Check>,
    /// Those that need no evaluation.
    pub options: Options,
    pub spot: Arc<Spot>,
}

pub struct Data<'a> {
    pub kind: &'a LookupType,
    pub repeat: Repeat,
    pub provider: Provider,
    pub arguments: Expr,
    pub checks: Vec<Check>,
}

impl<'a> Declarer<'a, '_> {
    pub fn resource(&mut self, item: &Item<'_>, block: &Block) -> Option<Resource<'a>> {
        let (name, body) = (block.labels[0].as_str(), &block.body);
        self.check_meta(body);
        let Some(kind) = self.catalogue.terraform_resource(name) else {
            let known = self.catalogue.types().iter().flat_map(|kind| kind.terraform).copied();
            self.unsupported(item, "resource type", name, known);
            return None;
        };
        let (repeat, provider) = (self.repeat(body), self.provider_of(item, block));
        let mut spot = Spot::new(item.at, "");
        let properties = self.compiler.properties(&kind.schema, body, &META, &mut spot);
        let connection = provider.connection.clone().filter(|_| kind.cloud.is_some());
        let (mut options, mut checks) = (Options { connection, ..Options::default() }, Vec::new());
        for lifecycle in body.get_blocks("lifecycle") {
            let settings = &lifecycle.body;
            self.compiler.allow_only(
                settings,
                &["prevent_destroy", "create_before_destroy", "ignore_changes"],
                &["precondition"],
            );
            // A replacement creates first wherever the cloud allows it.
            self.compiler.switch(settings, "create_before_destroy");
            options.protect |= self.compiler.switch(settings, "prevent_destroy").unwrap_or_default();
            let ignored =
                settings.get_attribute("ignore_changes").map(|argument| self.ignored(&kind.schema, &argument.value));
            options.ignore_changes.extend(ignored.into_iter().flatten());
            checks.extend(self.checks(settings, "precondition"));
        }
        let (depends_on, timeouts) = (self.depends_on(body), self.timeouts(body));
        Some(Resource { kind, repeat, provider, properties, depends_on, timeouts, checks, options, spot: spot.into() })
    }

    pub fn data(&mut self, item: &Item<'_>, block: &Block) -> Option<Data<'a>> {
        let (name, body) = (block.labels[0].as_str(), &block.body);
        self.check_meta(body);
        let Some(kind) = self.catalogue.terraform_lookup(name) else {
            self.unsupported(item, "data source", name, self.catalogue.lookups().iter().map(|kind| kind.terraform));
            return None;
        };
        let (repeat, provider) = (self.repeat(body), self.provider_of(item, block));
        let arguments = self.compiler.properties(&kind.schema, body, &META, &mut Spot::default());
        let mut checks = Vec::new();
        for lifecycle in body.get_blocks("lifecycle") {
            self.compiler.allow_only(&lifecycle.body, &[], &["precondition"]);
            checks.extend(self.checks(&lifecycle.body, "precondition"));
        }
        // No lookup's answer depends on what a stack makes, so there is nothing to wait for.
        self.depends_on(body);
        Some(Data { kind, repeat, provider, arguments, checks })
    }

    fn unsupported<'n>(&mut self, item: &Item<'_>, what: &str, name: &str, known: impl Iterator<Item = &'n str>) {
        // Every name shares its provider's prefix, so only a near miss is worth a hint.
        let is_near = |known: &&str| strsim::levenshtein(known, name) <= 3;
        let hint = self.compiler.hints.suggest(name, known.filter(is_near));
        self.compiler.fault(item.at, format!("{} is not a supported {what}{hint}", quoted(name)));
    }

    fn check_meta(&mut self, body: &Body) {
        for structure in body.iter() {
            let message = match (structure.as_block().map(|block| block.ident.as_str()), structure.as_attribute()) {
                (Some(name @ ("provisioner" | "connection")), _) => {
                    format!("`{name}` blocks are not supported: Fleetplane runs no commands")
                }
                (Some(name), _) if META.contains(&name) && !META_BLOCKS.contains(&name) => {
                    format!("`{name}` needs `=`")
                }
                (_, Some(argument)) if META_BLOCKS.contains(&argument.key.as_str()) => {
                    format!("`{}` is a block, so it has no `=`", argument.key.as_str())
                }
                _ => continue,
            };
            self.compiler.fault(self.compiler.at(structure), message);
        }
    }

    fn timeouts(&mut self, body: &Body) -> Expr {
        const STEPS: [&str; 4] = ["create", "update", "delete", "read"];
        let mut timeouts = Vec::new();
        for block in body.get_blocks("timeouts") {
            self.compiler.allow_only(&block.body, &STEPS, &[]);
            let given = STEPS.into_iter().filter(|step| block.body.has_attribute(step));
            timeouts.extend(given.map(|step| (Str::from(step), self.compiler.optional(&block.body, step))));
        }
        timeouts.into_iter().collect()
    }

    fn ignored(&mut self, schema: &schema::Block, source: &Expression) -> Vec<Path> {
        let Some(items) = source.as_array() else {
            if source.as_variable().is_some_and(|word| word.as_str() == "all") {
                return vec![Path::default()];
            }
            self.compiler.fault(self.compiler.at(source), "`ignore_changes` must be `all` or a list of arguments");
            return Vec::new();
        };
        let path = |item: &Expression| {
            let unquoted = item.as_str().and_then(|text| text.parse().ok());
            let found = self.native_path(schema, unquoted.as_ref().unwrap_or(item));
            found.unwrap_or_else(|hint| {
                self.compiler.fault(self.compiler.at(item), format!("this is not an argument of the resource{hint}"));
                None
            })
        };
        items.iter().filter_map(path).collect()
    }

    /// `None` for what the cloud sets, which is never a change. The error is a hint.
    fn native_path(&mut self, schema: &schema::Block, source: &Expression) -> Result<Option<Path>, String> {
        let (root, steps) = reference(source).ok_or("")?;
        let keys = steps.iter().map(|step| self.compiler.key(step).unwrap_or_default());
        let keys: Vec<_> = [Expr::from(root)].into_iter().chain(keys).collect();
        let (mut path, mut block, mut shape) = (Path::default(), Some(schema), None);
        for key in keys {
            (path, shape) = match (block, shape, &key) {
                // The `[0]` of a single block.
                (Some(_), Some(&Shape::Block(_)), Expr::Number(..)) => continue,
                (Some(block), _, Expr::Text(name)) => match Dialect::Terraform.find(block, name) {
                    Some(property) if property.output => return Ok(None),
                    Some(property) => (path.key(property.name), Some(&property.shape)),
                    None => return Err(self.compiler.hints.suggest(name, Dialect::Terraform.inputs(block))),
                },
                (_, Some(Shape::List(list)), _) if let Ok(index) = key.natural() => {
                    (path.index(index), Some(&*list.item))
                }
                (_, Some(Shape::Map(item)), Expr::Text(name)) => (path.key(&**name), Some(&**item)),
                (_, Some(Shape::Any), Expr::Text(name)) => (path.key(&**name), shape),
                (_, Some(Shape::Any), _) if let Ok(index) = key.natural() => (path.index(index), shape),
                _ => return Err(String::new()),
            };
            block = if let Some(Shape::Block(inner)) = shape { Some(inner) } else { None };
        }
        Ok(Some(path))
    }
}
