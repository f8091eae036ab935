//! Leads from a path in a resource's properties back to its place in the files.

use std::collections::BTreeMap;

use crate::document::expr::{Dialect, Offset};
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
    pub items: Vec<Spot>,
    /// Whether the last of `items` is such a block.
    pub is_open: bool,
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
