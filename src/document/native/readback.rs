//! Masks secrets in what reads back, and puts them back when `[secret]` is sent in their place.
//!
//! What is kept is the source and not its value, so a property that was `${password}` still follows the variable.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::compile::{is_plain, unescaped};
use super::scalar::Place;
use super::tree::{Kind, Node};
use crate::document::expr::Expr;
use crate::document::secrets::secret_paths;
use crate::model::schema::Equality;
use crate::model::{Json, Path, SECRET, Segment};

/// What each `[secret]` stands for, by its path in what reads back.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hidden(BTreeMap<Path, Masked>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Masked {
    source: Json,
    /// The paths in its value that are secret.
    marks: Vec<Path>,
}

impl fmt::Debug for Hidden {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.0.keys().map(Path::to_string)).finish()
    }
}

impl Hidden {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How `node`, whose value is `value`, reads back at the path `at`.
    pub fn mask(&mut self, node: &Node, value: &Expr, place: Place<'_>, at: &Path) -> Json {
        match (&node.kind, value) {
            (Kind::Restored(restored), _) if !value.measure().secret => self.hide(node, restored.1.clone(), place, at),
            (Kind::Null, _) => Json::Null,
            (Kind::Map(members), Expr::Map(values)) if is_plain(members) => {
                let member = |(key, node): &(_, Node)| match values.get(&unescaped(key)) {
                    Some(value) if value.measure().secret || holds_marked_source(node) => {
                        (key.to_string(), self.mask(node, value, place.member(key), &at.clone().key(&**key)))
                    }
                    _ => (key.to_string(), place.member(key).written(node)),
                };
                members.iter().map(member).collect()
            }
            (Kind::List(items), Expr::List(values)) if items.len() == values.len() => {
                let mut inside = Self::default();
                let item = |(index, (node, value))| inside.mask(node, value, place.item(), &at.clone().index(index));
                let written: Vec<_> = items.iter().zip(values.iter()).enumerate().map(item).collect();
                let mut seen = HashSet::new();
                // Items that cannot be told apart could only be matched by index, so the list is masked whole.
                if !written.iter().filter(|item| holds_placeholder(item)).all(|item| seen.insert(identity(item, place)))
                {
                    return self.hide(node, secret_paths(value), place, at);
                }
                self.0.extend(inside.0);
                written.into()
            }
            _ if value.measure().secret => self.hide(node, secret_paths(value), place, at),
            // A call can drop a secret that it was given, which is in its source all the same.
            _ if holds_marked_source(node) => self.hide(node, vec![Path::default()], place, at),
            _ => place.written(node),
        }
    }

    fn hide(&mut self, node: &Node, marks: Vec<Path>, place: Place<'_>, at: &Path) -> Json {
        self.0.insert(at.clone(), Masked { source: place.written(node), marks });
        SECRET.into()
    }

    /// `sent`, with the source of each `[secret]` that is where `stored` has one. `at` is the path of `stored`.
    pub fn restore(&self, sent: &Node, stored: &Json, place: Place<'_>, at: &Path) -> Node {
        let kind = match (&sent.kind, stored) {
            _ if !sent.holds_placeholder() => return sent.clone(),
            (Kind::Text(_), _) if let Some(masked) = self.0.get(at) => {
                Kind::Restored(Arc::new(((&masked.source).into(), masked.marks.clone())))
            }
            (Kind::Map(members), Json::Object(before)) => {
                let member = |(key, node): &(Arc<str>, Node)| {
                    let stored = before.get(&**key).unwrap_or(&Json::Null);
                    (key.clone(), self.restore(node, stored, place.member(key), &at.clone().key(&**key)))
                };
                Kind::Map(members.iter().map(member).collect())
            }
            (Kind::List(items), Json::Array(before)) => {
                let masked = before.iter().enumerate().filter(|(_, item)| holds_placeholder(item));
                let mut indexes: HashMap<_, _> = masked.map(|(index, item)| (identity(item, place), index)).collect();
                let item = |node: &Node| match indexes.remove(&identity(&place.item().written(node), place)) {
                    Some(index) => self.restore(node, &before[index], place.item(), &at.clone().index(index)),
                    None => node.clone(),
                };
                Kind::List(items.iter().map(item).collect())
            }
            _ => return sent.clone(),
        };
        Node { at: sent.at, kind }
    }

    /// Forgets what was masked at and below `prefix`.
    pub fn forget(&mut self, prefix: &[Segment]) {
        let start = Path(prefix.to_vec());
        let below = self.0.range(&start..).map(|(path, _)| path).take_while(|path| path.starts_with(prefix));
        for path in below.cloned().collect::<Vec<_>>() {
            self.0.remove(&path);
        }
    }
}

/// Whether any of its source is known to be secret, whatever its value turns out to be.
fn holds_marked_source(node: &Node) -> bool {
    matches!(node.kind, Kind::Restored(_))
        || node.items().iter().any(holds_marked_source)
        || node.members().iter().any(|(key, member)| &**key == "fn::secret" || holds_marked_source(member))
}

fn holds_placeholder(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(holds_placeholder),
        Json::Object(members) => members.values().any(holds_placeholder),
        scalar => scalar == SECRET,
    }
}

/// What an item of the `list` is matched by: its key, or failing that all that can be seen of it.
fn identity(item: &Json, list: Place<'_>) -> String {
    match list.list_key().and_then(|key| Some((key, item.get(key.name)?))) {
        Some((key, value)) if value != SECRET && matches!(key.equality, Equality::Exact) => format!("={value}"),
        Some((_, value)) if value != SECRET => format!("={value}").to_lowercase(),
        _ => item.to_string(),
    }
}
