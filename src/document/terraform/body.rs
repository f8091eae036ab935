//! The arguments and blocks of a resource, as its properties under their native names.

use std::collections::BTreeMap;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Attribute, Block, Body, Structure};

use super::expression::{Bound, Compiler};
use super::references::dotted;
use super::spot::Spot;
use crate::document::expr::{Dialect, Expr, Offset, Str};
use crate::document::functions::{EITHER, ONE};
use crate::document::report::quoted;
use crate::model::limits;
use crate::model::schema::{self, Property, Shape};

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
            if self.faults.len() >= limits::FAULTS {
                break;
            }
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
                // A module that serves two versions of a provider gives both spellings, one of them null.
                (Structure::Attribute(argument), Some((_, Given::Argument(earlier)))) => {
                    let args = vec![earlier.clone(), self.argument(property, argument), given_twice(name, own).into()];
                    *earlier = self.call(&EITHER, args, at);
                }
                _ => drop(self.fault(at, given_twice(name, own))),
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
                let hint = self.hints.suggest(name, Dialect::Terraform.inputs(schema));
                format!("{} is not an argument or block here{hint}", quoted(name))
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
                let hint = self.hints.suggest(name, allowed.iter().copied());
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

fn given_twice(name: &str, earlier: &Spot) -> String {
    format!("{} is given already, as {}", quoted(name), quoted(&earlier.spelling))
}

fn is_dynamic(block: &Block) -> bool {
    block.ident.as_str() == "dynamic" && block.labels.len() == 1
}
