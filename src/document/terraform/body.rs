//! The arguments and blocks of a resource, as its properties under their native names.

use std::collections::BTreeMap;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Attribute, Block, Body, Structure};

use super::expression::{Bound, Compiler};
use super::references::dotted;
use crate::document::expr::{Dialect, Expr, Members, Offset, Str};
use crate::document::functions::ONE;
use crate::document::report::quoted;
use crate::model::schema::{self, Property, Shape};
use crate::model::{Path, Segment};

/// Where a block's parts are in the source, and how they are spelled there.
#[derive(Default)]
pub struct Spot {
    pub at: Offset,
    /// Empty for a block, as opposed to the property that it belongs to.
    pub spelling: String,
    /// By native name.
    pub members: BTreeMap<&'static str, Spot>,
    /// A property's blocks, up to the first `dynamic` one, which stands for the rest.
    items: Vec<Spot>,
    is_open: bool,
}

impl Spot {
    pub fn new(at: Offset, spelling: &str) -> Self {
        Self { at, spelling: spelling.to_owned(), ..Self::default() }
    }

    /// The nearest place for a native path, and the path in Terraform's spelling.
    pub fn find(&self, path: &[Segment]) -> (Offset, Path) {
        let (mut spot, mut at, mut spelled) = (Some(self), self.at, Path::default());
        for segment in path {
            match segment {
                Segment::Key(key) => {
                    // A single block is the first of its property's blocks.
                    let holder = spot.map(|spot| spot.items.first().unwrap_or(spot));
                    spot = holder.and_then(|holder| holder.members.get(key.as_str()));
                    // What a block lacks is a property; what is inside an argument is the user's own key.
                    let is_property = holder.is_some_and(|holder| holder.spelling.is_empty());
                    let usual = || if is_property { Dialect::Terraform.respell(key) } else { key.clone() };
                    spelled = spelled.key(spot.map_or_else(usual, |spot| spot.spelling.clone()));
                }
                other => {
                    let index = if let Segment::Index(index) = other { *index } else { 0 };
                    spot = spot.and_then(|spot| spot.items.get(index).or(spot.items.last()));
                    spelled.0.push(other.clone());
                }
            }
            at = spot.map_or(at, |spot| spot.at);
        }
        (at, spelled)
    }
}

/// What a body gives for one property.
enum Given {
    Argument(Expr),
    /// Lists of blocks, and whether any is `dynamic`.
    Blocks(Vec<Expr>, bool),
}

impl Compiler<'_> {
    /// `reserved` names the arguments and blocks that are not properties.
    pub fn properties(&mut self, schema: &schema::Block, body: &Body, reserved: &[&str], spot: &mut Spot) -> Expr {
        let mut given = BTreeMap::new();
        for structure in body.iter() {
            let at = self.at(structure);
            let name = match structure {
                Structure::Attribute(argument) => argument.key.as_str(),
                Structure::Block(block) if is_dynamic(block) => block.labels[0].as_str(),
                Structure::Block(block) => block.ident.as_str(),
            };
            if reserved.contains(&name) && !structure.as_block().is_some_and(is_dynamic) {
                continue;
            }
            let Some(property) = self.property(schema, name, at) else { continue };
            let own = spot.members.entry(property.name).or_insert_with(|| Spot::new(at, name));
            match (structure, given.get_mut(property.name)) {
                (Structure::Attribute(argument), None) => {
                    given.insert(property.name, (property, Given::Argument(self.argument(property, argument))));
                }
                (Structure::Block(block), None) => {
                    given.insert(
                        property.name,
                        (property, Given::Blocks(vec![self.blocks(property, block, own)], is_dynamic(block))),
                    );
                }
                (Structure::Block(block), Some((_, Given::Blocks(lists, dynamic)))) => {
                    lists.push(self.blocks(property, block, own));
                    *dynamic |= is_dynamic(block);
                }
                _ => drop(self.fault(at, format!("{} is given already, as {}", quoted(name), quoted(&own.spelling)))),
            }
        }
        let members = given.into_iter().map(|(name, (property, given))| {
            (Str::from(name), self.combine(property, given, spot.members.get(name).unwrap_or(spot)))
        });
        members.collect()
    }

    fn property<'s>(&mut self, schema: &'s schema::Block, name: &str, at: Offset) -> Option<&'s Property> {
        let message = match Dialect::Terraform.find(schema, name) {
            Some(property) if !property.output => return Some(property),
            Some(_) => format!("{} is set by the cloud and cannot be given", quoted(name)),
            None => {
                let names: Vec<_> = schema.inputs().map(|property| Dialect::Terraform.spell(property)).collect();
                format!(
                    "{} is not an argument or block here{}",
                    quoted(name),
                    self.hint(name, names.iter().map(AsRef::as_ref))
                )
            }
        };
        self.fault(at, message);
        None
    }

    fn argument(&mut self, property: &Property, argument: &Attribute) -> Expr {
        match (&property.shape, &argument.value) {
            (Shape::Text(_) | Shape::Choice(_), Expression::Number(number))
                if let Some(spelling) = number.as_repr() =>
            {
                (**spelling).into()
            }
            (_, value) => self.expression(value),
        }
    }

    fn combine(&mut self, property: &Property, given: Given, spot: &Spot) -> Expr {
        let is_single = matches!(property.shape, Shape::Block(_));
        match given {
            Given::Argument(value) => value,
            Given::Blocks(lists, true) if is_single => {
                let all = self.call_named("concat", lists, spot.at);
                self.call(&ONE, vec![all], spot.at)
            }
            Given::Blocks(lists, true) => self.call_named("#blocks", lists, spot.at),
            Given::Blocks(lists, false) => match lists.iter().flat_map(Expr::children).cloned().collect::<Vec<_>>() {
                blocks if blocks.is_empty() => Expr::Unknown,
                blocks if !is_single => Expr::list(blocks),
                blocks if blocks.len() == 1 => blocks[0].clone(),
                _ => self.fault(
                    spot.items.get(1).unwrap_or(spot).at,
                    format!("there can be only one {} block", quoted(&spot.spelling)),
                ),
            },
        }
    }

    /// The list of what one block of source stands for.
    fn blocks(&mut self, property: &Property, block: &Block, own: &mut Spot) -> Expr {
        let (at, name) = (self.at(block), quoted(&own.spelling));
        let Some(schema) = property.shape.block().filter(|_| !matches!(property.shape, Shape::Map(_))) else {
            return self.fault(at, format!("{name} is an argument, not a block: it needs `=`"));
        };
        let mut spot = Spot::new(at, "");
        let list = match block.labels.is_empty() {
            true => Expr::list(vec![self.properties(schema, &block.body, &[], &mut spot)]),
            false if is_dynamic(block) => self.dynamic(schema, block, &mut spot),
            false => self.fault(at, format!("a {name} block has no label")),
        };
        if !own.is_open {
            own.items.push(spot);
            own.is_open = is_dynamic(block);
        }
        list
    }

    fn dynamic(&mut self, schema: &schema::Block, block: &Block, spot: &mut Spot) -> Expr {
        let (at, body) = (self.at(block), &block.body);
        self.allow_only(body, &["for_each", "iterator"], &["content"]);
        let contents: Vec<_> = body.get_blocks("content").collect();
        let (Some(collection), [content]) = (body.get_attribute("for_each"), contents.as_slice()) else {
            return self.fault(at, "a `dynamic` block needs `for_each` and one `content` block");
        };
        let iterator = body.get_attribute("iterator").and_then(|iterator| dotted(&iterator.value));
        let collection = self.expression(&collection.value);
        self.repeat(collection, at, |this, level| {
            this.bound.push((iterator.unwrap_or_else(|| block.labels[0].as_str().to_owned()), Bound::Entry(level)));
            (true.into(), this.properties(schema, &content.body, &[], spot))
        })
    }

    /// Refuses every other argument and block by name.
    pub fn allow_only(&mut self, body: &Body, arguments: &[&str], blocks: &[&str]) {
        for structure in body.iter() {
            let (name, allowed) = match structure {
                Structure::Attribute(argument) => (argument.key.as_str(), arguments),
                Structure::Block(block) => (block.ident.as_str(), blocks),
            };
            if !allowed.contains(&name) {
                let hint = self.hint(name, allowed.iter().copied());
                self.fault(self.at(structure), format!("{} is not supported here{hint}", quoted(name)));
            }
        }
    }

    /// An argument of `body`, or null.
    pub fn optional(&mut self, body: &Body, name: &str) -> Expr {
        body.get_attribute(name).map_or(Expr::Null, |argument| self.expression(&argument.value))
    }

    pub fn required(&mut self, block: &Block, name: &str) -> Expr {
        match block.body.get_attribute(name) {
            Some(argument) => self.expression(&argument.value),
            None => self.fault(self.at(block), format!("this block needs `{name}`")),
        }
    }

    /// An argument that must be written as `true` or `false`.
    pub fn switch(&mut self, body: &Body, name: &str) -> Option<bool> {
        let argument = body.get_attribute(name)?;
        self.expression(&argument.value)
            .flag()
            .map_err(|_| self.fault(self.at(argument), format!("`{name}` must be `true` or `false`")))
            .ok()
    }
}

fn is_dynamic(block: &Block) -> bool {
    block.ident.as_str() == "dynamic" && block.labels.len() == 1
}

/// Evaluated properties in the native form: blocks that were written as values get native names, and where Terraform
/// has a list of at most one and Pulumi the item, the list is unwrapped.
pub fn adapt(schema: &schema::Block, properties: &Expr) -> Expr {
    match properties {
        Expr::Map(members) => {
            let member = |(key, value): (&Str, &Expr)| match schema.property(key) {
                Some(property) => (key.clone(), adapt_value(&property.shape, value)),
                None => match Dialect::Terraform.find(schema, key) {
                    Some(property) => (property.name.into(), adapt_value(&property.shape, value)),
                    None => (key.clone(), value.clone()),
                },
            };
            Expr::map(members.iter().map(member).filter(|(_, value)| !value.is_null()).collect::<Members>())
        }
        Expr::Secret(inner) => adapt(schema, inner).into_secret(),
        other => other.clone(),
    }
}

fn adapt_value(shape: &Shape, value: &Expr) -> Expr {
    match (shape, value) {
        (Shape::Any, _) => value.clone(),
        (_, Expr::Secret(inner)) => adapt_value(shape, inner).into_secret(),
        (Shape::List(list), Expr::List(items) | Expr::Set(items)) if list.item.block().is_some() => {
            items.iter().map(|item| adapt_value(&list.item, item)).collect()
        }
        (Shape::List(_) | Shape::Map(_), _) => value.clone(),
        (_, Expr::List(items) | Expr::Set(items)) if items.len() <= 1 => {
            items.first().map_or(Expr::Null, |only| adapt_value(shape, only))
        }
        (Shape::Block(schema), _) => adapt(schema, value),
        _ => value.clone(),
    }
}
