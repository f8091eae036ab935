//! Reads one YAML document. Only `true` and `false` are booleans and only decimals are numbers, so `no`, `0123` and
//! `00:01:00` stay text.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Options, Parser, ScalarStyle, StrInput, Tag};

use super::scalar::{flag, resolve};
use super::tree::{Builder, Kind, Node};
use crate::document::ParseError;
use crate::document::expr::Str;
use crate::document::report::too_deep;
use crate::document::text::offset;
use crate::model::limits;

/// What a node counts for beside its text: about what it takes to write one out.
const NODE_BYTES: usize = 8;

pub fn read(builder: &mut Builder<'_>) -> Result<Node, ParseError> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let parser = Parser::new_from_str_with_options(&builder.text.content, options);
    let mut reader = Reader { parser, builder, anchors: HashMap::new(), size: 0, aliased: 0, deepest: 0 };
    let mut root = Node::default();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (event, at) if event.is_node() => match reader.node(event, at)? {
                empty if empty.is_null() => {}
                node if root.is_null() => root = node,
                _ => return Err(reader.builder.syntax(at, "starts a second YAML document; send only one")),
            },
            _ => {}
        }
    }
}

struct Anchored {
    node: Node,
    size: usize,
    levels: usize,
}

struct Reader<'a, 'b> {
    parser: Parser<'a, StrInput<'a>>,
    builder: &'b mut Builder<'a>,
    anchors: HashMap<usize, Anchored>,
    /// Of all that has been read, with aliases expanded.
    size: usize,
    aliased: usize,
    /// The greatest depth reached inside the node that is being read.
    deepest: usize,
}

fn byte(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or(marker.index())
}

impl<'a> Reader<'a, '_> {
    fn next(&mut self) -> Result<(Event<'a>, usize), ParseError> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, byte(&span.start))),
            Some(Err(error)) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                Err(self.builder.limit(byte(error.marker()), too_deep()))
            }
            Some(Err(error)) => Err(self.syntax_error(byte(error.marker()), &error.info())),
            None => Err(self.builder.syntax(self.builder.text.content.len(), "is not YAML: the text ends too soon")),
        }
    }

    /// Adds the cause of the commonest slips to the parser's words.
    fn syntax_error(&self, at: usize, words: &str) -> ParseError {
        let text = self.builder.text;
        let (before, after) = text.content.split_at_checked(at).unwrap_or_default();
        let is_in_reference = before.ends_with('$') && after.starts_with('{');
        let cause = is_in_reference.then_some("between braces or brackets, text that holds `${…}` must be in quotes");
        // A tab is reported at the value before it, and a no-break space at the key after it.
        let tab = after.find('\t').filter(|_| words.contains("tab")).map(|ahead| at + ahead);
        let space = before.rfind(":\u{a0}").filter(|colon| before[*colon..].lines().nth(2).is_none());
        let at = tab.or(space).unwrap_or(at);
        let cause = cause.or_else(|| text.lookalike_at(at)).map(|cause| format!("; {cause}")).unwrap_or_default();
        self.builder.syntax(at, format!("is not YAML: {words}{cause}"))
    }

    fn node(&mut self, event: Event<'a>, at: usize) -> Result<Node, ParseError> {
        if event.tag().is_some_and(Tag::is_custom) {
            return Err(self
                .builder
                .syntax(at, "has a YAML tag, which is not supported; quote text that starts with `!`"));
        }
        let (anchor, size, depth) = (event.anchor_id(), self.size, self.builder.depth());
        let outer_deepest = std::mem::replace(&mut self.deepest, depth);
        self.size += NODE_BYTES;
        let kind = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.size += value.len();
                let is_plain =
                    tag.map_or(matches!(style, ScalarStyle::Plain { .. }), |tag| !tag.is_yaml_core_schema_tag("str"));
                match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if is_plain => Kind::Null,
                    text if is_plain && (resolve(text).is_some() || flag(text).is_some()) => Kind::Bare(text.into()),
                    text => Kind::Text(text.into()),
                }
            }
            Event::SequenceStart { .. } => self.list(at)?,
            Event::MappingStart { .. } => self.map(at)?.kind,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, at)?,
            _ => return Err(self.builder.syntax(at, "is not YAML: expected a value")),
        };
        let node = Node { at: offset(at), kind };
        if let Some(anchor) = anchor {
            let anchored = Anchored { node: node.clone(), size: self.size - size, levels: self.deepest - depth };
            self.anchors.insert(anchor, anchored);
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(node)
    }

    fn descend(&mut self, at: usize, levels: usize) -> Result<(), ParseError> {
        self.deepest = self.builder.depth() + levels;
        self.builder.check_depth(at, levels)
    }

    fn alias(&mut self, anchor: usize, at: usize) -> Result<Kind, ParseError> {
        let Some(Anchored { node, size, levels }) = self.anchors.get(&anchor) else {
            return Err(self.builder.syntax(at, "is an alias of a node that holds it"));
        };
        let (kind, levels) = (node.kind.clone(), *levels);
        self.size += size;
        self.aliased += size;
        if self.aliased > limits::REQUEST_BYTES {
            let most = limits::REQUEST_BYTES >> 20;
            return Err(self
                .builder
                .limit(at, format!("passes the limit of {most} MiB on what YAML aliases expand to")));
        }
        self.descend(at, levels)?;
        Ok(kind)
    }

    fn list(&mut self, at: usize) -> Result<Kind, ParseError> {
        self.descend(at, 1)?;
        let mut items = Vec::new();
        loop {
            let (event, at) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(Kind::List(items.into()));
            }
            self.builder.enter_item(items.len());
            items.push(self.node(event, at)?);
            self.builder.leave();
        }
    }

    fn map(&mut self, start: usize) -> Result<Node, ParseError> {
        self.descend(start, 1)?;
        let (mut members, mut merged) = (Vec::new(), Vec::new());
        loop {
            let (key, is_merge, at) = match self.next()? {
                (Event::MappingEnd { .. }, _) => return Ok(self.builder.map(start, members, merged)),
                (Event::Scalar { value, style, .. }, at) => {
                    (Str::from(&*value), value == "<<" && matches!(style, ScalarStyle::Plain { .. }), at)
                }
                (_, at) => return Err(self.builder.syntax(at, "is a key, so it must be text")),
            };
            self.size += key.len();
            self.builder.enter_member(at, &key)?;
            let (event, value_at) = self.next()?;
            let node = Node { at: offset(at), ..self.node(event, value_at)? };
            self.builder.leave();
            if !is_merge {
                members.push((key, node));
            } else if node.is_map() || (!node.items().is_empty() && node.items().iter().all(Node::is_map)) {
                merged.extend(node.members().iter().chain(node.items().iter().flat_map(Node::members)).cloned());
            } else {
                return Err(self.builder.syntax(at, "is a merge key, so it takes a map or a list of maps"));
            }
        }
    }
}
