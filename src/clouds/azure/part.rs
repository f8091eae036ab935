//! Resources that are a part of another's body, such as a probe or an association.
//!
//! Each write reads the parent afresh, changes that one part, and puts the parent back unless its etag has moved.

use std::time::Duration;

use super::arm::{Call, health};
use super::edit::{Edit, writable};
use super::id;
use super::place::{Place, expected, within};
use crate::clouds::wire::{self, at, items_at, text_at};
use crate::model::{Addressing, CloudError, ErrorClass, Health, Json, Purpose, Receipt, Scope, Value, Write};

/// Where a part is in its parent's body. Its own ID is the parent's, plus a type and a name.
#[derive(Clone, Copy)]
pub enum Part {
    /// An item of this list, by its name.
    Named(&'static str),
    /// The reference at this path. Terraform imports it by the parent's ID.
    Reference(&'static str),
    /// One of a list of references, to the resource whose ID is in `property`. It is named `{group}:{name}` after
    /// that resource, and Terraform imports it as `{parent ID}|{that ID}`.
    ReferenceIn { list: &'static str, property: &'static str },
}

impl Part {
    pub fn find<'a>(self, parent: &'a Json, id: &str) -> Option<&'a Json> {
        match self {
            Self::Reference(path) => Some(at(parent, path)).filter(|reference| text_at(reference, "id").is_some()),
            Self::Named(list) | Self::ReferenceIn { list, .. } => {
                items_at(parent, list).iter().find(|item| self.is(item, id))
            }
        }
    }

    fn is(self, item: &Json, id: &str) -> bool {
        let name = match self {
            Self::Named(_) => text_at(item, "name").map(str::to_owned),
            _ => text_at(item, "id").and_then(name_after),
        };
        name.is_some_and(|name| name.eq_ignore_ascii_case(id::name(id)))
    }

    /// The IDs of the references of this kind in a parent's body. `place` is the part's own.
    pub fn associations(self, place: &Place, parent_id: &str, parent: &Json) -> Vec<String> {
        let (collection, own_name) = place.ending();
        let id = |name: &str| format!("{parent_id}/{collection}/{name}");
        match self {
            Self::Named(_) => Vec::new(),
            Self::Reference(_) => self.find(parent, "").map(|_| id(own_name)).into_iter().collect(),
            Self::ReferenceIn { list, .. } => {
                items_at(parent, list).iter().filter_map(|item| Some(id(&name_after(text_at(item, "id")?)?))).collect()
            }
        }
    }

    /// Puts `item` in the part's place, or takes the part out.
    fn set(self, parent: &mut Json, id: &str, item: Option<Json>) {
        match self {
            Self::Reference(path) => wire::put(parent, path, item),
            Self::Named(list) | Self::ReferenceIn { list, .. } => {
                let mut items = wire::take_items(parent, list);
                let place = items.iter().position(|item| self.is(item, id));
                items.splice(place.map_or(items.len()..items.len(), |at| at..at + 1), item);
                wire::put(parent, list, items);
            }
        }
    }

    pub fn write(self, edit: &Edit<'_>) -> Write {
        let mut item = edit.body();
        if let Self::Named(_) = self {
            wire::put(&mut item, "name", text_at(edit.before(), "name").unwrap_or(id::name(edit.id)));
        }
        self.rewrite(if edit.live.is_some() { "update" } else { "create" }, edit, Some(item))
    }

    pub fn remove(self, edit: &Edit<'_>) -> Write {
        self.rewrite("delete", edit, None)
    }

    fn rewrite(self, label: &str, edit: &Edit<'_>, item: Option<Json>) -> Write {
        let (arm, version, id) = (edit.arm.clone(), edit.kind.version, edit.id.to_owned());
        let seen = edit.live.map(|live| writable(live.raw.clone()));
        Write::new(label, async move {
            let parent_id = id::parent(&id);
            let parent = match arm
                .read(&Call::get(parent_id, version), Purpose::Step)
                .await
                .map_err(CloudError::before_sending)?
            {
                Some(parent) => parent,
                None if item.is_none() => return Ok(Receipt::default()),
                None => {
                    return Err(CloudError::permanent("ParentResourceNotFound", format!("{parent_id} does not exist")));
                }
            };
            if health(&parent) == Health::Busy {
                let message = format!("{parent_id} is being changed");
                return Err(CloudError::new(ErrorClass::Declined, "AnotherOperationInProgress", message));
            }
            if self.find(&parent, &id).cloned().map(writable) != seen {
                let error = CloudError::new(ErrorClass::Declined, "Changed", "it changed after it was read");
                return Err(error.retry_after(Duration::ZERO));
            }
            let mut body = writable(parent.clone());
            self.set(&mut body, &id, item);
            arm.send(Call::put(parent_id, version, body).if_unchanged(&parent)).await
        })
    }
}

/// Neither a group's name nor a network resource's can hold a colon.
fn name_after(referenced: &str) -> Option<String> {
    Some(format!("{}:{}", id::group_name(referenced)?, id::name(referenced)))
}

pub struct PartAddressing {
    pub place: Place,
    pub part: Part,
}

impl PartAddressing {
    fn join(&self, scope: &Scope, parent: &str, name: Option<&str>) -> Option<String> {
        self.place.fill(scope, |property| if Some(property) == self.place.parent_id { Some(parent) } else { name })
    }
}

impl Addressing for PartAddressing {
    fn id(&self, scope: &Scope, inputs: &Value) -> Option<String> {
        let Part::ReferenceIn { property, .. } = self.part else { return self.place.id(scope, inputs) };
        let name = name_after(inputs.get(property).as_str()?)?;
        self.join(scope, inputs.get(self.place.parent_id?).as_str()?, Some(&name))
    }

    fn import(&self, scope: &Scope, given: &str) -> Result<String, String> {
        let (given, parent_form) = (given.trim(), self.place.parent().form());
        let joined = match self.part {
            _ if self.place.respell(given).is_some() => return self.place.import(scope, given),
            Part::Named(_) => return self.place.import(scope, given),
            Part::Reference(_) => self.join(scope, given, None).ok_or(parent_form),
            Part::ReferenceIn { property, .. } => given
                .split_once('|')
                .and_then(|(parent, referenced)| self.join(scope, parent, Some(&name_after(referenced)?)))
                .ok_or_else(|| format!("{parent_form}|{{{property}}}")),
        };
        within(scope, joined.map_err(|form| expected(&form))?)
    }

    fn lane(&self, id: Option<&str>, inputs: &Value) -> Option<String> {
        self.place.lane(id, inputs)
    }
}
