//! Holds a value against a schema: converts what loses nothing, and reports everything else.

use std::collections::HashSet;

use super::schema::{Block, Equality, List, Property, Shape, TextRule};
use super::{Fault, Map, Path, Segment, Value, exact_integer, limits, suggestion};

impl Block {
    /// The value as the schema wants it: names and choices in their own spelling, scalars converted, secret
    /// properties marked, nulls dropped. Defaults are not filled in. A faulty part comes out unknown, so that it
    /// causes no further fault.
    pub fn conform(&self, value: Value, faults: &mut Vec<Fault>) -> Value {
        self.conform_with(value, Walk { at: Path::default(), exists: false, faults })
    }

    /// As [`Self::conform`], for something that exists already, and so need not give what cannot be read back.
    pub fn conform_existing(&self, value: Value, faults: &mut Vec<Fault>) -> Value {
        self.conform_with(value, Walk { at: Path::default(), exists: true, faults })
    }

    fn conform_with(&self, value: Value, mut walk: Walk<'_>) -> Value {
        let value = if value.is_null() { Value::Map(Map::new()) } else { value };
        let (value, secret) = value.into_bare();
        match value {
            Value::Unknown => Value::Unknown,
            Value::Map(members) => walk.block(self, members, secret),
            _ => walk.fault("must be an object"),
        }
    }

    /// A conformed value with the defaults of this block, and of the blocks that it holds, filled in.
    pub fn with_defaults(&self, mut value: Value) -> Value {
        self.fill_defaults(&mut value);
        value
    }

    fn is_write_only(&self, path: &[Segment]) -> bool {
        let Some((Segment::Key(name), rest)) = path.split_first() else { return false };
        self.property(name).is_some_and(|property| {
            property.write_only || property.shape.block().is_some_and(|block| block.is_write_only(rest))
        })
    }

    fn fill_defaults(&self, value: &mut Value) {
        let members = match value {
            Value::Map(members) => members,
            Value::List(items) => return items.iter_mut().for_each(|item| self.fill_defaults(item)),
            _ => return,
        };
        for property in &self.properties {
            if let Some(default) = &property.default
                && !members.contains_key(property.name)
                && property.applies_in(members) == Some(true)
            {
                members.insert(property.name.to_owned(), default.clone());
            }
            match (&property.shape, property.shape.block(), members.get_mut(property.name)) {
                (Shape::Map(_), Some(block), Some(Value::Map(entries))) => {
                    entries.values_mut().for_each(|entry| block.fill_defaults(entry));
                }
                (_, Some(block), Some(member)) => block.fill_defaults(member),
                _ => {}
            }
        }
    }
}

impl Property {
    /// As the key of a list: what tells `item` from its neighbours, if that is given and known.
    pub fn identity_of(&self, item: &Value) -> Option<String> {
        match item.get(self.name).bare() {
            Value::Text(text) if matches!(self.equality, Equality::Exact) => Some(text.clone()),
            Value::Text(text) => Some(text.to_lowercase()),
            Value::Number(number) => Some(number.value.to_string()),
            _ => None,
        }
    }

    /// Forms and Terraform modules send `""` for a field left blank.
    fn takes_empty_text_as_absent(&self) -> bool {
        matches!(self.shape, Shape::Text(_) | Shape::Choice(_))
    }

    /// Whether this variant's property applies beside these siblings; `None` while that is not known.
    pub fn applies_in(&self, siblings: &Map) -> Option<bool> {
        let Some((tag, variants)) = self.only_when else { return Some(true) };
        let variant = siblings.get(tag)?.as_str()?;
        Some(variants.iter().any(|own| own.eq_ignore_ascii_case(variant)))
    }
}

struct Walk<'a> {
    at: Path,
    exists: bool,
    faults: &'a mut Vec<Fault>,
}

impl Walk<'_> {
    /// Once it is, the rest of the value is not looked at.
    fn is_full(&self) -> bool {
        self.faults.len() >= limits::FAULTS
    }

    fn fault(&mut self, message: impl Into<String>) -> Value {
        self.faults.push(Fault::new(self.at.clone(), message));
        Value::Unknown
    }

    fn fault_at(&mut self, key: &str, message: impl Into<String>) {
        self.faults.push(Fault::new(self.at.clone().key(key), message));
    }

    fn inside<T>(&mut self, segment: Segment, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.at.0.push(segment);
        let result = walk(self);
        self.at.0.pop();
        result
    }

    /// Secret marks move down from blocks and lists onto what they hold, so that both keep their structure.
    fn value(&mut self, shape: &Shape, value: Value, secret: bool) -> Value {
        let (value, marked) = value.into_bare();
        let secret = secret || marked;
        match (shape, value) {
            _ if self.is_full() => Value::Unknown,
            (_, Value::Unknown) => Value::Unknown.secret_if(secret),
            (Shape::Block(block), Value::Map(members)) => self.block(block, members, secret),
            (Shape::List(list), Value::List(items) | Value::Set(items)) => self.list(list, items, secret),
            (Shape::Map(item), Value::Map(entries)) => {
                let given = entries.into_iter().filter(|(_, entry)| !entry.is_null());
                let conformed = given.map(|(key, entry)| {
                    let entry = self.inside(Segment::Key(key.clone()), |walk| walk.value(item, entry, false));
                    (key, entry)
                });
                // Here the keys are the user's text too, so the mark stays on the whole.
                Value::Map(conformed.collect()).secret_if(secret)
            }
            (Shape::Any, value) => without_sets(value).secret_if(secret),
            (shape, value) => match scalar(shape, value) {
                Ok(converted) => converted.secret_if(secret),
                Err(message) => self.fault(message),
            },
        }
    }

    fn block(&mut self, block: &Block, given: Map, secret: bool) -> Value {
        let mut members = Map::new();
        for (key, value) in given {
            if self.is_full() {
                return Value::Unknown;
            }
            match block.spelled(&key) {
                None if secret => drop(self.fault("holds a property that does not exist")),
                None => {
                    let hint = suggestion(&key, block.inputs().map(|property| property.name));
                    self.fault_at(&key, format!("is not a property{hint}"));
                }
                Some(_) if value.is_null() => {}
                Some(property) if property.output => self.fault_at(&key, "is set by the cloud and cannot be given"),
                Some(property) if members.contains_key(property.name) => {
                    self.fault_at(&key, format!("`{}` is given under two spellings", property.name));
                }
                Some(property) if value.as_str() == Some("") && property.takes_empty_text_as_absent() => {}
                Some(property) => {
                    let secret = secret || property.secret;
                    let value = self.inside(Segment::Key(key), |walk| walk.value(&property.shape, value, secret));
                    members.insert(property.name.to_owned(), value);
                }
            }
        }
        self.check_presence(block, &mut members);
        let value = Value::Map(members);
        if !block.rules.is_empty() {
            let complete = block.with_defaults(value.clone());
            for rule in block.rules.iter().filter(|rule| rule.is_broken_by(&complete)) {
                let at = rule.at.parse::<Path>().unwrap_or_default();
                if !(self.exists && value.at(&at).is_null() && block.is_write_only(&at)) {
                    self.faults.push(Fault::new(at, rule.message).under(&self.at));
                }
            }
        }
        value
    }

    fn check_presence(&mut self, block: &Block, members: &mut Map) {
        for property in block.inputs() {
            match (property.applies_in(members), members.contains_key(property.name), property.only_when) {
                (Some(true), false, _) if property.required && !(self.exists && property.write_only) => {
                    self.fault_at(property.name, "is required, and cannot be empty");
                    members.insert(property.name.to_owned(), Value::Unknown);
                }
                (Some(false), true, Some((tag, variants))) => {
                    self.fault_at(property.name, format!("applies only when `{tag}` is {}", variants.join(" or ")));
                }
                _ => {}
            }
        }
    }

    fn list(&mut self, list: &List, items: Vec<Value>, secret: bool) -> Value {
        if items.len() > list.max {
            return self.fault(format!("must hold at most {} items", list.max));
        }
        if items.len() < list.min {
            return self.fault(format!("must hold at least {} item{}", list.min, if list.min == 1 { "" } else { "s" }));
        }
        let conform = |(index, item)| self.inside(Segment::Index(index), |walk| walk.value(&list.item, item, secret));
        let items: Vec<_> = items.into_iter().enumerate().map(conform).collect();
        if let Some(key) = list.key_property() {
            let mut seen = HashSet::new();
            for (index, item) in items.iter().enumerate() {
                if key.identity_of(item).is_some_and(|identity| !seen.insert(identity)) {
                    self.inside(Segment::Index(index), |walk| walk.fault_at(key.name, "is taken by an earlier item"));
                }
            }
        }
        Value::List(items)
    }
}

fn without_sets(value: Value) -> Value {
    match value {
        Value::List(items) | Value::Set(items) => Value::List(items.into_iter().map(without_sets).collect()),
        Value::Map(members) => Value::Map(members.into_iter().map(|(key, item)| (key, without_sets(item))).collect()),
        Value::Secret(inner) => without_sets(*inner).into_secret(),
        Value::Number(number) => number.value.into(),
        other => other,
    }
}

/// Messages say what is wanted and never what was given, which may be a secret.
fn scalar(shape: &Shape, value: Value) -> Result<Value, String> {
    match shape {
        Shape::Text(rules) => {
            let text = as_text(value).ok_or("must be text")?;
            if text.contains('\0') {
                return Err("must not hold a NUL character".to_owned());
            }
            rules.iter().try_for_each(|rule| obeys(rule, &text))?;
            Ok(text.into())
        }
        Shape::Choice(choices) => as_text(value)
            .and_then(|text| choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text)))
            .map(|choice| Value::from(*choice))
            .ok_or_else(|| format!("must be one of {}", choices.join(", "))),
        Shape::Integer { min, max } => as_number(&value)
            .and_then(|number| number.as_i64().or_else(|| exact_integer(number.as_f64()?)))
            .filter(|integer| (min..=max).contains(&integer))
            .map(Value::from)
            .ok_or_else(|| {
                within("a whole number", (*min > i64::MIN).then_some(min), (*max < i64::MAX).then_some(max))
            }),
        Shape::Number { min, max } => as_number(&value)
            .filter(|number| number.as_f64().is_some_and(|number| (*min..=*max).contains(&number)))
            .map(Value::from)
            .ok_or_else(|| {
                let bounded = *max < i64::MAX as f64;
                within("a number", (*min > i64::MIN as f64).then_some(min), bounded.then_some(max))
            }),
        Shape::Flag => value
            .as_bool()
            .or_else(|| value.as_str()?.trim().to_ascii_lowercase().parse().ok())
            .map(Value::from)
            .ok_or_else(|| "must be true or false".to_owned()),
        Shape::List(_) => Err("must be a list".to_owned()),
        Shape::Map(_) | Shape::Block(_) | Shape::Any => Err("must be an object".to_owned()),
    }
}

fn obeys(rule: &TextRule, text: &str) -> Result<(), String> {
    match rule {
        TextRule::Length(min, max) if !(*min..=*max).contains(&text.chars().count()) => {
            Err(format!("must be {min} to {max} characters long"))
        }
        TextRule::Pattern(pattern, meaning) if !pattern.is_match(text) => Err(format!("must be {meaning}")),
        TextRule::Check(test, meaning) if !test(text) => Err(format!("must be {meaning}")),
        _ => Ok(()),
    }
}

fn within<N: std::fmt::Display>(noun: &str, min: Option<N>, max: Option<N>) -> String {
    match (min, max) {
        (Some(min), Some(max)) => format!("must be {noun} from {min} to {max}"),
        (Some(min), None) => format!("must be {noun}, at least {min}"),
        (None, Some(max)) => format!("must be {noun}, at most {max}"),
        (None, None) => format!("must be {noun}"),
    }
}

fn as_text(value: Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

fn as_number(value: &Value) -> Option<serde_json::Number> {
    match value {
        Value::Number(number) => Some(number.value.clone()),
        Value::Text(text) => match text.trim().parse::<i64>() {
            Ok(integer) => Some(integer.into()),
            Err(_) => serde_json::Number::from_f64(text.trim().parse().ok()?),
        },
        _ => None,
    }
}
