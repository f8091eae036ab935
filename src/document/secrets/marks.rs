//! What tracing has found out about the parts of a variable, and the marking of its value by that.

use std::collections::BTreeMap;

use super::hide_whole;
use crate::document::expr::Expr;
use crate::model::{Path, Segment};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is a secret, perhaps encoded.
    Secret,
    /// It is one of the things that a secret is made of.
    Ingredient,
    /// It goes into a name, or decides which resources there are.
    Name,
}

/// The roles of the parts of one value.
#[derive(Default)]
pub struct Marks {
    roles: [bool; 3],
    /// Whether some part of it is a name.
    name_below: bool,
    /// Whether some part of it is a secret or an ingredient.
    hides_below: bool,
    /// Whether such a part is under one key or index, rather than under `*`.
    hides_in_one: bool,
    children: BTreeMap<Segment, Marks>,
}

impl Marks {
    pub fn secret_at(paths: impl IntoIterator<Item = Path>) -> Self {
        let mut marks = Self::default();
        for path in paths {
            marks.insert(&path, Role::Secret);
        }
        marks
    }

    /// Says whether the mark is new.
    pub fn insert(&mut self, path: &[Segment], role: Role) -> bool {
        let part = path.iter().fold(self, |part, segment| {
            part.name_below |= role == Role::Name;
            part.hides_below |= role != Role::Name;
            part.hides_in_one |= role != Role::Name && *segment != Segment::Any;
            part.children.entry(segment.clone()).or_default()
        });
        !std::mem::replace(&mut part.roles[role as usize], true)
    }

    /// The paths that have `role`.
    pub fn paths(&self, role: Role) -> Vec<Path> {
        let below = self.children.iter().flat_map(|(segment, child)| {
            child.paths(role).into_iter().map(|path| Path(vec![segment.clone()]).join(&path))
        });
        self.has(role).then(Path::default).into_iter().chain(below).collect()
    }

    pub fn apply(&self, value: &Expr) -> Expr {
        mark(value, &[self], Above::default())
    }

    fn has(&self, role: Role) -> bool {
        self.roles[role as usize]
    }
}

/// What holds for the value that a part is in.
#[derive(Clone, Copy, Default)]
struct Above {
    secret: bool,
    name: bool,
}

/// `marks` are all those that apply to `value`: by its own key, and by `*`.
fn mark(value: &Expr, marks: &[&Marks], above: Above) -> Expr {
    let has = |role: Role| marks.iter().any(|marks| marks.has(role));
    let name = above.name || has(Role::Name);
    let secret = has(Role::Secret) || ((above.secret || has(Role::Ingredient)) && !name);
    let looks_inside = marks.iter().any(|marks| if secret { marks.name_below } else { !marks.children.is_empty() });
    let inner = |value: &Expr, segment: Segment| {
        let children = marks.iter().flat_map(|marks| [&segment, &Segment::Any].map(|key| marks.children.get(key)));
        mark(value, &children.flatten().collect::<Vec<_>>(), Above { secret, name })
    };
    match value {
        _ if !looks_inside => value.clone().secret_if(secret),
        Expr::List(items) => items.iter().enumerate().map(|(at, item)| inner(item, Segment::Index(at))).collect(),
        Expr::Map(members) => {
            members.iter().map(|(key, member)| (key.clone(), inner(member, Segment::Key(key.to_string())))).collect()
        }
        _ if secret || name || !marks.iter().any(|marks| marks.hides_below) => value.clone().secret_if(secret),
        // The secret is somewhere in a residual. If it is in every item, it can be marked where they are made.
        _ if !marks.iter().any(|marks| marks.hides_in_one) => {
            value.map_items(&|item| inner(item, Segment::Any), hide_whole)
        }
        _ => hide_whole(value),
    }
}
