//! What deleting a resource would take with it, less what its own document gives.

use std::collections::HashSet;

use super::DECLARED;
use super::arm::{Arm, Call};
use super::kind::ArmType;
use crate::clouds::wire::{items_at, text_at};
use crate::model::{CloudError, Json, Purpose};

/// A resource that is about to be deleted.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub id: &'a str,
    /// As the cloud has it.
    pub body: &'a Json,
    /// The body that its document alone would give.
    pub declared: &'a Json,
}

impl Container<'_> {
    /// The IDs of everything in it, if it is of this type.
    pub async fn contents(self, arm: &Arm, kind: &ArmType) -> Result<Vec<String>, CloudError> {
        let mut ids = kind.hooks.contents(arm, self).await?;
        for collection in kind.collections {
            let listed =
                arm.list(&Call::get(&format!("{}/{collection}", self.id), kind.version), Purpose::Step).await?;
            ids.extend(listed.iter().filter_map(|child| text_at(child, "id")).map(str::to_owned));
        }
        ids.extend(kind.children.iter().flat_map(|list| self.undeclared_in(list)));
        ids.extend(self.associations());
        Ok(ids)
    }

    fn undeclared_in(self, list: &str) -> Vec<String> {
        let names = |body| items_at(body, list).iter().filter_map(|item| text_at(item, "name"));
        let inline: HashSet<_> = names(self.declared).map(str::to_lowercase).collect();
        let others = names(self.body).filter(|name| !inline.contains(&name.to_lowercase()));
        others.map(|name| format!("{}/{}/{name}", self.id, list.trim_start_matches("properties."))).collect()
    }

    /// The references in its body that could be resources of their own, and that its document does not give.
    pub fn associations(self) -> Vec<String> {
        let mut ids = Vec::new();
        for (place, part) in DECLARED.iter().filter_map(|kind| Some((&kind.place, kind.part?))) {
            if place.parent().respell(self.id).is_some() {
                let held = part.associations(place, self.id, self.body).into_iter();
                ids.extend(held.filter(|id| part.find(self.declared, id).is_none()));
            }
        }
        ids
    }
}
