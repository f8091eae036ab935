//! YAML and JSON as one tree, which remembers where things are and how scalars were spelled.

use std::sync::Arc;

use crate::document::ParseError;
use crate::document::expr::{Offset, Str};
use crate::document::report::too_deep;
use crate::document::text::{Text, offset};
use crate::model::{Fault, Json, Path, SECRET, Segment, limits};

const LONGEST_KEY: usize = 1024;

#[derive(Clone, Default)]
pub struct Node {
    /// For a member of a map, where its key is.
    pub at: Offset,
    pub kind: Kind,
}

#[derive(Clone, Default)]
pub enum Kind {
    #[default]
    Null,
    /// A number or a boolean without quotes, as it was spelled. That includes `yes` and `no`, which are text in most places.
    Bare(Str),
    Text(Str),
    List(Arc<[Node]>),
    /// In order of key, without repeats.
    Map(Arc<[(Str, Node)]>),
    /// What `[secret]` stood for, and the paths in its value that were secret.
    Restored(Arc<(Node, Vec<Path>)>),
}

static NULL: Node = Node { at: 0, kind: Kind::Null };

impl Node {
    pub fn members(&self) -> &[(Str, Node)] {
        if let Kind::Map(members) = &self.kind { members } else { &[] }
    }

    pub fn items(&self) -> &[Node] {
        if let Kind::List(items) = &self.kind { items } else { &[] }
    }

    pub fn find(&self, key: &str) -> Option<&Self> {
        let members = self.members();
        members.binary_search_by(|(own, _)| (**own).cmp(key)).ok().map(|index| &members[index].1)
    }

    /// A member of a map, or null.
    pub fn get(&self, key: &str) -> &Self {
        self.find(key).unwrap_or(&NULL)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    pub fn text(&self) -> Option<&str> {
        if let Kind::Text(text) | Kind::Bare(text) = &self.kind { Some(text) } else { None }
    }

    /// A map of its members, if it has any, and `node` at `key`.
    pub fn with(&self, key: &str, node: Self) -> Self {
        let mut members: Vec<_> = self.members().iter().filter(|(own, _)| &**own != key).cloned().collect();
        members.insert(members.partition_point(|(own, _)| &**own < key), (key.into(), node));
        Self { at: self.at, kind: Kind::Map(members.into()) }
    }

    /// The node at `path`, or the nearest above it.
    pub fn nearest(&self, path: &[Segment]) -> &Self {
        let child = match path.first() {
            Some(Segment::Key(key)) => self.find(key),
            Some(Segment::Index(index)) => self.items().get(*index),
            _ => None,
        };
        child.map_or(self, |child| child.nearest(&path[1..]))
    }

    /// Whether any text in it passes `test`, keys included.
    pub fn any_text(&self, test: &mut impl FnMut(&str) -> bool) -> bool {
        self.text().is_some_and(&mut *test)
            || self.items().iter().any(|item| item.any_text(test))
            || self.members().iter().any(|(key, member)| test(key) || member.any_text(test))
    }

    pub fn holds_placeholder(&self) -> bool {
        self.any_text(&mut |text| text == SECRET)
    }

    /// The same tree with every `$` doubled, so that none starts a reference.
    pub fn escaped(&self) -> Self {
        let escape = |text: &Str| if text.contains('$') { text.replace('$', "$$").into() } else { text.clone() };
        let kind = match &self.kind {
            Kind::Text(text) => Kind::Text(escape(text)),
            Kind::List(items) => Kind::List(items.iter().map(Self::escaped).collect()),
            Kind::Map(members) => Kind::Map(members.iter().map(|(key, node)| (escape(key), node.escaped())).collect()),
            other => other.clone(),
        };
        Self { at: self.at, kind }
    }
}

impl From<&Json> for Node {
    fn from(json: &Json) -> Self {
        let kind = match json {
            Json::Null => Kind::Null,
            Json::Bool(_) | Json::Number(_) => Kind::Bare(json.to_string().into()),
            Json::String(text) => Kind::Text(text.as_str().into()),
            Json::Array(items) => Kind::List(items.iter().map(Self::from).collect()),
            Json::Object(object) => {
                let mut members: Vec<_> = object.iter().map(|(key, json)| (Str::from(&**key), json.into())).collect();
                members.sort_by(|left, right| left.0.cmp(&right.0));
                Kind::Map(members.into())
            }
        };
        Self { at: 0, kind }
    }
}

/// One step down from a node. Paths are made of these only when there is a fault.
pub enum Step<K> {
    Member(K),
    Item(usize),
}

pub fn path_of(trail: &[Step<impl AsRef<str>>]) -> Path {
    trail.iter().fold(Path::default(), |path, step| match step {
        Step::Member(key) => path.key(key.as_ref()),
        Step::Item(index) => path.index(*index),
    })
}

/// A parsed file.
pub struct Tree {
    pub text: Text,
    pub root: Node,
    /// Faults of meaning, such as a key given twice, to be reported with those that lowering finds.
    pub faults: Vec<Fault>,
}

/// What the two parsers share: the limits, and the making of maps.
pub struct Builder<'a> {
    pub text: &'a Text,
    /// The keys and indexes above the node that is being read.
    trail: Vec<Step<Str>>,
    pub repeats: Vec<Fault>,
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self { text, trail: Vec::with_capacity(16), repeats: Vec::new() }
    }

    pub fn syntax(&self, at: usize, message: impl Into<String>) -> ParseError {
        ParseError::Syntax(vec![self.text.fault(at, message)])
    }

    pub fn limit(&self, at: usize, message: impl Into<String>) -> ParseError {
        ParseError::Limit(self.text.fault(at, message))
    }

    pub fn depth(&self) -> usize {
        self.trail.len()
    }

    /// Checks that there is room here for a node with this many levels of lists and maps.
    pub fn check_depth(&self, at: usize, levels: usize) -> Result<(), ParseError> {
        if self.depth() + levels > limits::NESTING { Err(self.limit(at, too_deep())) } else { Ok(()) }
    }

    pub fn enter_item(&mut self, index: usize) {
        self.trail.push(Step::Item(index));
    }

    pub fn enter_member(&mut self, at: usize, key: &Str) -> Result<(), ParseError> {
        if key.len() > LONGEST_KEY {
            return Err(self.limit(at, format!("passes the limit of {LONGEST_KEY} bytes in a key")));
        }
        self.trail.push(Step::Member(key.clone()));
        Ok(())
    }

    pub fn leave(&mut self) {
        self.trail.pop();
    }

    /// A map of `members`, and of those of `merged` whose keys it lacks.
    pub fn map(&mut self, at: usize, mut members: Vec<(Str, Node)>, merged: Vec<(Str, Node)>) -> Node {
        members.sort_by(|left, right| left.0.cmp(&right.0));
        members.dedup_by(|(key, repeat), (first, _)| {
            if key == first && self.repeats.len() < limits::FAULTS {
                let fault =
                    Fault::new(path_of(&self.trail).key(&**key), "is a duplicate key: the same map has it already");
                self.repeats.push(fault.at(self.text.position(repeat.at as usize)));
            }
            key == first
        });
        if !merged.is_empty() {
            members.extend(merged);
            members.sort_by(|left, right| left.0.cmp(&right.0));
            members.dedup_by(|left, right| left.0 == right.0);
        }
        Node { at: offset(at), kind: Kind::Map(members.into()) }
    }
}
