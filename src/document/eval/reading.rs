//! Reading from collections, resources and lookups, and checking against their schemas what is read.

use std::sync::Arc;

use super::views::{ID, view_property, view_read, view_root};
use super::{Machine, Resources};
use crate::document::Lookup;
use crate::document::budget::NODE_WEIGHT;
use crate::document::expr::{Dialect, Expr, Form, Outcome, Read, Stop};
use crate::document::report::{Hints, quoted};
use crate::model::schema::{Block, Property, Shape};
use crate::model::{LookupType, Value};

/// What the schema says of a value that is not known yet.
#[derive(Clone, Copy)]
enum Layout<'a> {
    Block(&'a Block),
    /// Terraform reads a single block as a list of one.
    ListOfOne(&'a Block),
    Collection(&'a Shape),
    Scalar,
}

impl<'a> Layout<'a> {
    fn of(shape: &'a Shape) -> Option<Self> {
        match shape {
            Shape::Block(block) => Some(Self::Block(block)),
            Shape::List(list) => Some(Self::Collection(&list.item)),
            Shape::Map(item) => Some(Self::Collection(item)),
            Shape::Any => None,
            _ => Some(Self::Scalar),
        }
    }

    fn of_property(property: &'a Property, dialect: Dialect) -> Option<Self> {
        match (&property.shape, dialect) {
            (Shape::Block(block), Dialect::Terraform) => Some(Self::ListOfOne(block)),
            (shape, _) => Self::of(shape),
        }
    }
}

impl<'a> Machine<'a> {
    pub(super) fn get(&mut self, collection: &Expr, key: &Expr) -> Expr {
        let ((collection, secret_collection), (key, secret_key)) = (collection.unmarked(), key.unmarked());
        let secret = secret_collection || secret_key;
        self.spend(key.measure().weight / 8);
        let outcome = match collection {
            Expr::Read(_) | Expr::Call(_) if !secret_key => self.get_deferred(collection, key),
            _ => item(collection, key, secret, &self.budget.hints),
        };
        match outcome {
            Ok(value) => value,
            stopped => self.conclude(stopped, Form::Get, vec![collection.clone(), key.clone()]),
        }
        .secret_if(secret)
    }

    fn get_deferred(&mut self, base: &Expr, key: &Expr) -> Outcome {
        let (layout, dialect) = self.layout(base).ok_or(Stop::Wait)?;
        let block = match (layout, key) {
            (Layout::Block(block), _) => block,
            (Layout::Scalar, _) => return Err("this attribute is not a list or a map".into()),
            (Layout::ListOfOne(_), Expr::Text(_)) if key.natural().is_err() => {
                return Err("a block reads as a list: put `[0]` after its name".into());
            }
            _ => return Err(Stop::Wait),
        };
        // Finding a property respells its neighbours.
        self.budget.charge(4 * NODE_WEIGHT)?;
        let name = key.text()?;
        let property = dialect.find(block, &name);
        let is_root =
            matches!(base, Expr::Read(read) if read.property.is_none()) || base.args_of(Form::Invoke).is_some();
        if property.is_none() && !(is_root && &*name == ID) {
            let names = block.properties.iter().map(|property| dialect.spell(property));
            let hint = self.budget.hints.suggest(&name, names.chain(is_root.then_some(ID.into())));
            return Err(format!("there is no attribute {}{hint}", quoted(&name)).into());
        }
        let value = match base {
            Expr::Read(read) if is_root => {
                let property = Some(property.map_or(ID, |property| property.name).into());
                self.read(&Arc::new(Read { property, ..Read::clone(read) }))
            }
            _ => {
                let key = property.map_or(key.clone(), |property| dialect.spell(property).as_ref().into());
                Expr::call(Form::Get, vec![base.clone(), key])
            }
        };
        Ok(value.secret_if(property.is_some_and(|property| property.secret)))
    }

    fn layout(&self, expr: &Expr) -> Option<(Layout<'a>, Dialect)> {
        if let Expr::Read(read) = expr {
            let schema = &self.catalogue.resource(&read.kind)?.schema;
            let layout = match &read.property {
                None => Layout::Block(schema),
                Some(name) => {
                    schema.property(name).map_or(Some(Layout::Scalar), |own| Layout::of_property(own, read.dialect))?
                }
            };
            return Some((layout, read.dialect));
        }
        if let Some(args) = expr.args_of(Form::Invoke) {
            return self.lookup_of(args).map(|(lookup, dialect)| (Layout::Block(&lookup.schema), dialect));
        }
        let [base, key] = expr.args_of(Form::Get)? else { return None };
        let (layout, dialect) = self.layout(base)?;
        let inner = match layout {
            Layout::Block(block) => Layout::of_property(dialect.find(block, &key.text().ok()?)?, dialect),
            Layout::ListOfOne(block) => Some(Layout::Block(block)),
            Layout::Collection(item) => Layout::of(item),
            Layout::Scalar => None,
        };
        Some((inner?, dialect))
    }

    pub(super) fn read(&mut self, read: &Arc<Read>) -> Expr {
        let value = match self.resources {
            Resources::Deferred | Resources::Declared(0) => None,
            Resources::Declared(steps) => self.declared_value(read, steps),
            Resources::Values(resource) => match resource(&read.resource).zip(self.catalogue.resource(&read.kind)) {
                Some((value, kind)) if !value.is_unknown() => Some(view_read(read, &kind.schema, value)),
                _ => Some(Expr::Unknown),
            },
        };
        let value = value.unwrap_or_else(|| Expr::Read(read.clone()));
        self.spend(value.measure().weight);
        value
    }

    fn declared_value(&mut self, read: &Read, steps: u8) -> Option<Expr> {
        let property = self.catalogue.resource(&read.kind)?.schema.property(read.property.as_ref()?)?;
        let declared = self.declared.get(&read.resource)?.members().ok()?.get(property.name)?.clone();
        self.resources = Resources::Declared(steps - 1);
        let value = self.eval(&declared);
        self.resources = Resources::Declared(steps);
        let is_plain = value.measure().is_known() && !value.is_null();
        is_plain.then(|| view_property(property, &value.to_value(), read.dialect))
    }

    fn lookup_of(&self, args: &[Expr]) -> Option<(&'a LookupType, Dialect)> {
        let [Expr::Text(token), _, _, Expr::Bool(terraform)] = args else { return None };
        Some((self.catalogue.lookup(token)?, if *terraform { Dialect::Terraform } else { Dialect::Native }))
    }

    /// The lookup for the evaluated arguments of [`Form::Invoke`].
    pub fn invoke(&mut self, args: Vec<Expr>) -> Expr {
        let (Some((kind, dialect)), [_, connection, given, _]) = (self.lookup_of(&args), args.as_slice()) else {
            return self.fail("this lookup does not exist");
        };
        let mut faults = Vec::new();
        let arguments = kind.schema.with_defaults(kind.schema.conform(given.to_value(), &mut faults));
        for fault in &faults {
            let name = dialect.respell(&fault.path.to_string());
            let subject =
                if name.is_empty() { "the arguments".to_owned() } else { format!("argument {}", quoted(&name)) };
            self.fail(format!("{subject} {}", fault.message));
        }
        if !self.spend(given.measure().weight) || !faults.is_empty() {
            return Expr::Unknown;
        }
        if !given.measure().is_known() || !connection.measure().is_known() {
            return self.conclude(Err(Stop::Wait), Form::Invoke, args);
        }
        let connection = match connection {
            Expr::Null => None,
            Expr::Text(name) => Some(name.to_string()),
            _ => return self.fail("a connection's name must be text, and not a secret"),
        };
        let lookup = Lookup {
            token: kind.token.to_owned(),
            connection,
            arguments: arguments.revealed().to_string(),
            secret: arguments.holds_secret(),
        };
        let key = lookup.key();
        let Some(result) = self.pins.get(&key) else {
            self.wanted.insert(lookup);
            return Expr::Unknown;
        };
        self.used.insert(key);
        let members = [&arguments, result].into_iter().filter_map(Value::as_map).flatten();
        let whole = Value::Map(members.map(|(name, value)| (name.clone(), value.clone())).collect());
        let value = view_root(&kind.schema, &whole, dialect).secret_if(given.measure().secret);
        self.spend(value.measure().weight);
        value
    }
}

fn item(collection: &Expr, key: &Expr, secret: bool, hints: &Hints) -> Outcome {
    match collection.evident()? {
        Expr::Map(members) => {
            let key = key.text()?;
            members.get(&key).cloned().ok_or_else(|| match secret {
                true => "the map has no such key".into(),
                false => {
                    let hint = hints.suggest(&key, members.keys());
                    format!("there is no attribute or key {}{hint}", quoted(&key)).into()
                }
            })
        }
        Expr::List(_) if key.evident()?.number().is_err() => Err("this is a list, so it needs an index".into()),
        Expr::List(items) => items.get(key.natural()?).cloned().ok_or_else(|| match secret {
            true => "the index is past the end of the list".into(),
            false => format!("the index is past the end of the list, whose length is {}", items.len()).into(),
        }),
        Expr::Set(_) => Err("a set has no order, so it cannot be indexed; use `tolist` or `one`".into()),
        other => other.mismatch("a list or a map"),
    }
}
