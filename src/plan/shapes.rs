//! Ways to combine values that share a schema.

use std::collections::HashMap;

use crate::model::schema::{Block, List, Property, Shape};
use crate::model::{Map, Path, Segment, Value};

/// Past this many items, an unordered list with no key is matched by position, which keeps the cost linear.
const LONGEST_SEARCHED: usize = 256;

/// For each of `items`, which of `others` is its counterpart: by key, then by likeness, then by position.
pub fn pair(
    list: &List,
    items: &[Value],
    others: &[Value],
    mut alike: impl FnMut(&Value, &Value) -> bool,
) -> Vec<Option<usize>> {
    let key = list.key_property();
    let identity = |item| key?.identity_of(item);
    let mut by_identity: HashMap<_, _> =
        others.iter().enumerate().filter_map(|(index, other)| Some((identity(other)?, index))).collect();
    let mut partners: Vec<_> = items.iter().map(|item| by_identity.remove(&identity(item)?)).collect();
    let mut taken = vec![false; others.len()];
    partners.iter().flatten().for_each(|&index| taken[index] = true);

    let keyless: Vec<_> =
        (0..items.len()).filter(|&index| partners[index].is_none() && identity(&items[index]).is_none()).collect();
    if list.unordered && (2..=LONGEST_SEARCHED).contains(&others.len().max(items.len())) {
        for &index in &keyless {
            partners[index] = (0..others.len()).find(|&other| !taken[other] && alike(&items[index], &others[other]));
            partners[index].inspect(|&other| taken[other] = true);
        }
    }
    let mut free: Vec<_> = (0..others.len()).rev().filter(|&other| !taken[other]).collect();
    for index in keyless {
        partners[index] = partners[index].or_else(|| free.pop());
    }
    // An item that was declared without its key is still the one that the cloud has since given a key.
    let mut unkeyed = free.into_iter().rev().filter(|&other| identity(&others[other]).is_none());
    for partner in partners.iter_mut().filter(|partner| partner.is_none()) {
        *partner = unkeyed.next();
    }
    partners
}

/// Each item beside its counterpart, or null.
fn paired<'a>(
    list: &List,
    items: &'a [Value],
    others: &'a Value,
) -> impl Iterator<Item = (&'a Value, &'a Value)> + use<'a> {
    let others = others.as_list().unwrap_or_default();
    let partners = pair(list, items, others, agree);
    items.iter().zip(partners).map(move |(item, partner)| (item, partner.map_or(&Value::Null, |found| &others[found])))
}

/// Whether two blocks agree on every scalar that both give.
fn agree(left: &Value, right: &Value) -> bool {
    left.as_map().into_iter().flatten().all(|(key, own)| match (own.bare(), right.get(key).bare()) {
        (Value::Text(own), Value::Text(other)) => own.eq_ignore_ascii_case(other),
        (Value::Map(_) | Value::List(_), _) | (_, Value::Null) => true,
        (own, other) => own == other,
    })
}

fn members(block: &Block, mut member: impl FnMut(&Property) -> Value) -> Value {
    let all = block.properties.iter().map(|property| (property.name, member(property)));
    Value::Map(all.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value)).collect())
}

/// A live value as it would be written back: without outputs, and with what the cloud withholds taken from `applied`.
pub fn inputs_of(shape: &Shape, live: &Value, applied: &Value) -> Value {
    match (shape, live) {
        _ if live.is_unknown() => Value::Null,
        (Shape::Block(block), Value::Map(_)) => block_inputs(block, live, applied),
        (Shape::List(list), Value::List(items)) if list.item.block().is_some() => Value::List(
            paired(list, items, applied).map(|(live, applied)| inputs_of(&list.item, live, applied)).collect(),
        ),
        _ => live.clone(),
    }
}

pub fn block_inputs(block: &Block, live: &Value, applied: &Value) -> Value {
    members(block, |property| {
        let applied = applied.get(property.name);
        match (property.output, property.write_only) {
            (true, _) => Value::Null,
            (_, true) => inputs_of(&property.shape, applied, applied),
            _ => inputs_of(&property.shape, live.get(property.name), applied),
        }
    })
}

/// What the document declares, filled out with what the cloud last reported. Where the cloud has not reported yet,
/// what it will choose is unknown.
pub fn overlay(block: &Block, declared: &Value, live: &Value) -> Value {
    members(block, |property| {
        let (declared, reported) = (declared.get(property.name), live.get(property.name));
        match (&property.shape, declared) {
            (_, Value::Null) if live.is_null() && (property.output || property.kept) => Value::Unknown,
            (_, Value::Null) => reported.clone(),
            (Shape::Block(block), Value::Map(_)) => {
                // A cloud leaves out a block whose members are all blank.
                let reported = if reported.is_null() && !live.is_null() { &Value::Map(Map::new()) } else { reported };
                overlay(block, declared, reported)
            }
            (Shape::List(list), Value::List(items)) => match list.item.as_ref() {
                Shape::Block(block) => Value::List(
                    paired(list, items, reported)
                        .map(|(item, live)| if item.is_unknown() { item.clone() } else { overlay(block, item, live) })
                        .collect(),
                ),
                _ => declared.clone(),
            },
            _ => declared.clone(),
        }
    })
}

/// What may have been applied, after a write of `attempted` whose outcome is not known: all that either declares,
/// with any unreadable value on which they disagree unknown.
pub fn hedge(block: &Block, applied: &Value, attempted: &Value) -> Value {
    members(block, |property| match (&property.shape, applied.get(property.name), attempted.get(property.name)) {
        // No update changes a fixed value.
        (_, applied, _) if property.write_only && property.may_replace() => applied.clone(),
        (_, applied, attempted) if property.write_only && applied != attempted => {
            Value::Unknown.secret_if(property.secret)
        }
        (Shape::Block(block), applied, attempted) if !applied.is_null() || !attempted.is_null() => {
            hedge(block, applied, attempted)
        }
        (Shape::Map(_), Value::Map(applied), Value::Map(attempted)) => {
            Value::Map(attempted.iter().chain(applied).map(|(key, entry)| (key.clone(), entry.clone())).collect())
        }
        (Shape::List(list), applied, Value::List(items)) => match list.item.as_ref() {
            Shape::Block(block) if !items.is_empty() => {
                let both = paired(list, items, applied).map(|(attempted, applied)| hedge(block, applied, attempted));
                let earlier = paired(list, applied.as_list().unwrap_or_default(), attempted.get(property.name));
                let dropped = earlier.filter(|(_, attempted)| attempted.is_null()).map(|(applied, _)| applied.clone());
                Value::List(both.chain(dropped).collect())
            }
            _ if applied.is_null() => Value::List(items.clone()),
            _ => applied.clone(),
        },
        (_, Value::Null, attempted) => attempted.clone(),
        (_, applied, _) => applied.clone(),
    })
}

/// `desired`, except that each ignored path keeps the value that was applied.
pub fn hold_ignored(mut desired: Value, applied: &Value, ignored: &[Path]) -> Value {
    ignored.iter().for_each(|path| hold(&mut desired, applied, path));
    desired
}

fn hold(desired: &mut Value, applied: &Value, path: &[Segment]) {
    let Some((first, rest)) = path.split_first() else {
        if !applied.is_null() {
            *desired = applied.clone();
        }
        return;
    };
    match (desired, first) {
        (Value::Map(members), Segment::Any) => {
            members.iter_mut().for_each(|(key, member)| hold(member, applied.get(key), rest));
        }
        (Value::List(items), Segment::Any) => {
            for (index, item) in items.iter_mut().enumerate() {
                hold(item, applied.at(&[Segment::Index(index)]), rest);
            }
        }
        (Value::Map(members), Segment::Key(key)) => {
            if let Some(member) = members.get_mut(key) {
                hold(member, applied.get(key), rest);
            }
        }
        (Value::List(items), Segment::Index(index)) if *index < items.len() => {
            hold(&mut items[*index], applied.at(&path[..1]), rest);
        }
        _ => {}
    }
}
