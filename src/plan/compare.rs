//! The three-way comparison of what is wanted, what was last applied, and what the cloud holds.
//!
//! A property counts only if the document declares it now, or did when it was last applied. Everything else is
//! somebody else's business, and is carried into the next write as it is.

use std::collections::HashSet;

use super::likeness::{is_blank, same_items, same_scalar};
use super::shapes::{inputs_of, pair};
use crate::model::schema::{Block, Equality, List, Property, Replaces, Shape};
use crate::model::stack::{Diff, Drift};
use crate::model::{Map, Path, Segment, Value};

#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub desired: &'a Value,
    pub applied: &'a Value,
    pub live: &'a Value,
}

#[derive(Clone, Copy, Default)]
pub struct Leeway<'a> {
    pub ignore: &'a [Path],
    pub replace_on: &'a [Path],
    pub adoption: Adoption,
}

/// An imported object has values that cannot be read and that we never set. The document's word is taken for them.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Adoption {
    #[default]
    Never,
    /// It is being imported: none of them differs.
    Now,
    /// It was imported: none of them forces a replacement.
    Earlier,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub path: Path,
    pub before: Value,
    pub after: Value,
    pub forces_replacement: bool,
    pub drops_data: bool,
    pub lowers_capacity: bool,
}

pub struct Comparison {
    /// The whole state to write: the declared values, and the live ones elsewhere.
    pub target: Value,
    pub differences: Vec<Difference>,
}

impl Comparison {
    pub fn forces_replacement(&self) -> bool {
        self.differences.iter().any(|difference| difference.forces_replacement)
    }
}

impl Difference {
    pub fn as_diff(&self) -> Diff {
        let (before, after) = (self.before.masked(), self.after.masked());
        Diff { path: self.path.to_string(), before, after, forces_replacement: self.forces_replacement }
    }

    pub fn as_scale_in(&self) -> String {
        format!("it scales in: {} goes from {} to {}", self.path, self.before.masked(), self.after.masked())
    }

    pub fn as_drift(&self) -> Drift {
        Drift { path: self.path.to_string(), desired: self.after.masked(), actual: self.before.masked() }
    }
}

pub fn compare(schema: &Block, sides: Sides<'_>, leeway: Leeway<'_>) -> Comparison {
    let mut walk = Walk { leeway, at: Path::default(), differences: Vec::new() };
    let target = schema.with_defaults(walk.block(schema, sides));
    let mut differences = walk.differences;
    for difference in &mut differences {
        let path = &difference.path;
        let watched = leeway.replace_on.iter().any(|watched| watched.covers(path) || path.covers(watched));
        // It is the document's changes that are watched. Drift is repaired in place.
        difference.forces_replacement |=
            watched && sides.desired.at(path).revealed() != sides.applied.at(path).revealed();
    }
    Comparison { target, differences }
}

impl<'a> Sides<'a> {
    fn member(self, key: &str) -> Self {
        // Whatever is inside an unknown value is unknown too.
        let get = |side: &'a Value| if side.is_unknown() { side } else { side.get(key) };
        Self { desired: get(self.desired), applied: get(self.applied), live: get(self.live) }
    }
}

struct Walk<'a> {
    leeway: Leeway<'a>,
    at: Path,
    differences: Vec<Difference>,
}

impl Walk<'_> {
    fn inside<T>(&mut self, segment: Segment, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.at.0.push(segment);
        let result = walk(self);
        self.at.0.pop();
        result
    }

    fn is_ignored(&self) -> bool {
        self.leeway.ignore.iter().any(|ignored| ignored.covers(&self.at))
    }

    /// Records that the value here changes as a whole.
    fn differ(&mut self, shape: &Shape, sides: Sides<'_>) -> Value {
        let secret = sides.desired.is_secret() || sides.applied.is_secret();
        // The cloud's copy has no marks, so it is hidden whenever ours holds a secret anywhere.
        let hidden = sides.live.is_secret() || sides.applied.holds_secret() || sides.desired.holds_secret();
        self.differences.push(Difference {
            path: self.at.clone(),
            before: inputs_of(shape, sides.live, &Value::Null).secret_if(hidden),
            after: sides.desired.clone().secret_if(secret),
            forces_replacement: sets_fixed(shape, sides.desired, true) || sets_fixed(shape, sides.live, false),
            drops_data: drops_data(shape, sides),
            lowers_capacity: false,
        });
        sides.desired.clone()
    }

    fn block(&mut self, block: &Block, sides: Sides<'_>) -> Value {
        let mut target = Map::new();
        for property in block.inputs() {
            let (live, mut sides) = (sides.live, sides.member(property.name));
            let mut other_names = property.synonyms.iter().filter_map(|output| live.get(output).as_str());
            if other_names.any(|name| sides.desired.as_str() == Some(name)) {
                sides.live = sides.desired;
            }
            if sides.desired.is_null() && sides.applied.is_null() && sides.live.is_null() {
                continue;
            }
            let value = self.inside(Segment::Key(property.name.to_owned()), |walk| walk.property(property, sides));
            if !value.is_null() {
                target.insert(property.name.to_owned(), value);
            }
        }
        Value::Map(target)
    }

    fn property<'v>(&mut self, property: &'v Property, mut sides: Sides<'v>) -> Value {
        if property.write_only {
            let trusted = match self.leeway.adoption {
                Adoption::Never => false,
                Adoption::Now => true,
                Adoption::Earlier => property.may_replace(),
            };
            sides.live = if trusted && sides.applied.is_null() { sides.desired } else { sides.applied };
        }
        let undeclared = sides.desired.is_null() && (sides.applied.is_null() || property.kept);
        if undeclared || self.is_ignored() {
            return inputs_of(&property.shape, sides.live, sides.applied);
        }
        if let Some(default) = &property.default {
            sides.desired = if sides.desired.is_null() { default } else { sides.desired };
            sides.live = if sides.live.is_null() { default } else { sides.live };
        }

        let first = self.differences.len();
        let target = self.value(&property.shape, property.equality, sides);
        let found = &mut self.differences[first..];
        let forced = !found.is_empty()
            && match property.replaces {
                Replaces::Never => false,
                Replaces::Always => true,
                Replaces::When(test) => sides.desired.holds_unknown() || test(sides.live, sides.desired),
            };
        let lowered =
            property.capacity && count(sides.desired).zip(count(sides.live)).is_some_and(|(new, old)| new < old);
        for difference in found {
            difference.forces_replacement |= forced;
            difference.lowers_capacity |= lowered;
        }
        target
    }

    fn value(&mut self, shape: &Shape, equality: Equality, sides: Sides<'_>) -> Value {
        if self.is_ignored() {
            return inputs_of(shape, sides.live, sides.applied);
        }
        if sides.desired.is_unknown() || sides.live.is_unknown() {
            return self.differ(shape, sides);
        }
        match shape {
            Shape::Block(block) => {
                let appears = sides.live.is_null() && !sides.desired.is_null() && is_marker(block, sides.desired);
                let vanishes = sides.desired.is_null() && !sides.live.is_null();
                match sides.desired.is_null() {
                    _ if appears || vanishes => self.differ(shape, sides),
                    true => Value::Null,
                    false => self.block(block, sides),
                }
            }
            Shape::Map(item) => self.map(item, equality, sides),
            Shape::List(list) if list.item.block().is_some() => self.blocks(list, equality, sides),
            Shape::List(list) if same_items(list, equality, sides.desired, sides.live) => sides.desired.clone(),
            Shape::List(_) => self.differ(shape, sides),
            Shape::Any => self.any(equality, sides),
            _ if same_scalar(equality, sides.desired, sides.live) => sides.desired.clone(),
            _ => self.differ(shape, sides),
        }
    }

    fn map(&mut self, item: &Shape, equality: Equality, sides: Sides<'_>) -> Value {
        if sides.desired.is_secret() || sides.applied.is_secret() || sides.live.is_secret() {
            // Even the keys are secret, so no path may name one.
            let [desired, applied, live] = [sides.desired, sides.applied, sides.live].map(Value::bare);
            let (target, same) = self.quietly(|walk| walk.map(item, equality, Sides { desired, applied, live }));
            if !same {
                self.differ(&Shape::Any, sides);
            }
            return target;
        }
        let mut target = sides.live.as_map().cloned().unwrap_or_default();
        let declared = sides.desired.as_map().into_iter().flat_map(Map::keys);
        let dropped =
            sides.applied.as_map().into_iter().flat_map(Map::keys).filter(|key| sides.desired.get(key).is_null());
        for key in declared.chain(dropped) {
            let sides = sides.member(key);
            let value = self.inside(Segment::Key(key.clone()), |walk| {
                // An entry that is empty is still an entry.
                let comes_or_goes = sides.desired.is_null() != sides.live.is_null() && !matches!(item, Shape::Any);
                if comes_or_goes && !walk.is_ignored() {
                    walk.differ(item, sides)
                } else {
                    walk.value(item, equality, sides)
                }
            });
            if value.is_null() {
                target.remove(key)
            } else {
                target.insert(key.clone(), value)
            };
        }
        Value::Map(target)
    }

    fn blocks(&mut self, list: &List, equality: Equality, sides: Sides<'_>) -> Value {
        let [desired, applied, live] =
            [sides.desired, sides.applied, sides.live].map(|side| side.as_list().unwrap_or_default());
        let mut partners = |others: &[Value]| {
            pair(list, desired, others, |desired, other| {
                let sides = Sides { desired, applied: desired, live: other };
                self.quietly(|walk| walk.value(&list.item, equality, sides)).1
            })
        };
        let (in_applied, in_live) = (partners(applied), partners(live));

        let mut target = Vec::with_capacity(desired.len());
        for (index, desired) in desired.iter().enumerate() {
            let applied = in_applied[index].map_or(&Value::Null, |found| &applied[found]);
            let sides = Sides { desired, applied, live: in_live[index].map_or(&Value::Null, |found| &live[found]) };
            target.push(self.inside(Segment::Index(index), |walk| {
                let is_new = sides.live.is_null() && !walk.is_ignored();
                if is_new { walk.differ(&list.item, sides) } else { walk.value(&list.item, equality, sides) }
            }));
        }

        let matched: HashSet<_> = in_live.into_iter().flatten().collect();
        let hidden = sides.applied.holds_secret();
        let once_ours: HashSet<_> = pair(list, applied, live, |_, _| false).into_iter().flatten().collect();
        for (index, live) in live.iter().enumerate().filter(|(index, _)| !matched.contains(index)) {
            self.inside(Segment::Index(index), |walk| {
                if walk.is_ignored() || (list.holds_resources && !once_ours.contains(&index)) {
                    return target.push(inputs_of(&list.item, live, &Value::Null));
                }
                walk.differ(&list.item, Sides { desired: &Value::Null, applied: &Value::Null, live });
                if let Some(dropped) = walk.differences.last_mut() {
                    dropped.drops_data |= list.holds_data;
                    dropped.before = std::mem::take(&mut dropped.before).secret_if(hidden);
                }
            });
        }
        target.retain(|item| !item.is_null());
        Value::List(target)
    }

    fn any(&mut self, equality: Equality, mut sides: Sides<'_>) -> Value {
        // With no schema to say which members are never returned, a missing one is taken to be as we left it.
        if sides.live.is_null() {
            sides.live = sides.applied;
        }
        match (sides.desired.bare(), sides.live.bare()) {
            (Value::Map(_), Value::Map(_)) => self.map(&Shape::Any, equality, sides),
            (Value::List(desired), Value::List(live)) if desired.len() == live.len() && !sides.desired.is_secret() => {
                let items = desired.iter().zip(live).enumerate().map(|(index, (desired, live))| {
                    let applied = if sides.applied.is_secret() {
                        sides.applied
                    } else {
                        sides.applied.at(&[Segment::Index(index)])
                    };
                    self.inside(Segment::Index(index), |walk| {
                        walk.value(&Shape::Any, equality, Sides { desired, applied, live })
                    })
                });
                Value::List(items.collect())
            }
            (desired, live) if desired == live => sides.desired.clone(),
            (desired, live) if !desired.is_null() && !live.is_null() && same_scalar(equality, desired, live) => {
                sides.desired.clone()
            }
            _ => self.differ(&Shape::Any, sides),
        }
    }

    /// Runs a comparison without recording it, and says whether it found the sides the same.
    fn quietly(&mut self, compare: impl FnOnce(&mut Self) -> Value) -> (Value, bool) {
        let first = self.differences.len();
        let target = compare(self);
        let same = self.differences.len() == first;
        self.differences.truncate(first);
        (target, same)
    }
}

/// A block such as `bootDiagnostics: {}`, whose presence is all that it says.
fn is_marker(block: &Block, value: &Value) -> bool {
    value.as_map().is_some_and(Map::is_empty) && block.inputs().all(|property| property.default.is_none())
}

/// Whether a block that appears or vanishes whole sets a property that cannot change in place.
fn sets_fixed(shape: &Shape, value: &Value, appears: bool) -> bool {
    let Some(block) = shape.block() else { return false };
    if let Some(items) = value.as_list() {
        let Shape::List(list) = shape else { return false };
        return items.iter().any(|item| sets_fixed(&list.item, item, appears));
    }
    block.inputs().any(|property| {
        let member = if value.is_unknown() { value } else { value.get(property.name) };
        let (before, after) = if appears { (&Value::Null, member) } else { (member, &Value::Null) };
        !is_blank(member)
            && property.default.as_ref() != Some(member)
            && match property.replaces {
                Replaces::Always => true,
                Replaces::When(test) if member.holds_unknown() || test(before, after) => true,
                _ => sets_fixed(&property.shape, member, appears),
            }
    })
}

/// An unknown list may turn out to lack any of its items.
fn drops_data(shape: &Shape, sides: Sides<'_>) -> bool {
    matches!(shape, Shape::List(list) if list.holds_data) && sides.desired.is_unknown() && !is_blank(sides.live)
}

fn count(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}
