//! The files of a configuration, parsed: the root module, the local modules that it calls, and variables' values.

use std::collections::BTreeMap;

use bytes::Bytes;
use hcl_edit::Span;
use hcl_edit::parser::parse_body;
use hcl_edit::structure::{Block, Body};

use super::syntax::{self, describe, is_limit};
use crate::document::ParseError;
use crate::document::expr::{Expr, Offset, Str};
use crate::document::native::Tree;
use crate::document::text::{Text, offset};
use crate::document::upload::resolve;
use crate::model::{Fault, Path};

/// A parsed file. `base` is what its spans are offset by.
pub struct File {
    pub base: Offset,
    pub body: Body,
}

/// Values for the root module's variables.
pub enum Values {
    Hcl(File),
    Json { members: Vec<(Str, Offset, Expr)>, is_request: bool },
}

#[derive(Default)]
pub struct Sources {
    pub files: BTreeMap<String, Bytes>,
    /// The `.tf` files of each module, by folder.
    pub modules: BTreeMap<String, Vec<File>>,
    /// Later ones win.
    pub values: Vec<Values>,
    /// Of meaning rather than syntax.
    pub faults: Vec<Fault>,
    texts: Vec<(Offset, Text)>,
    syntax: Vec<Fault>,
    limit: Option<Fault>,
}

pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether Terraform reads the file as part of its module. Editors' backups are hidden files.
pub fn is_configuration(name: &str) -> bool {
    !name.starts_with(['.', '#']) && [".tf", ".tf.json", ".tofu", ".tofu.json"].iter().any(|end| name.ends_with(end))
}

/// The files of values that Terraform loads by itself, weakest first.
pub fn value_files<'a>(paths: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let stem = |path: &'a String| path.strip_suffix(".json").unwrap_or(path);
    let is_loaded = |path: &&'a String| stem(path) == "terraform.tfvars" || stem(path).ends_with(".auto.tfvars");
    let mut loaded: Vec<_> = paths.filter(|path| !path.contains('/')).filter(is_loaded).collect();
    loaded.sort_by_key(|path| stem(path) != "terraform.tfvars");
    loaded
}

/// The folder of the module that `block` calls from `folder`, if it is a local one.
pub fn called_folder(folder: &str, block: &Block) -> Option<String> {
    let source = block.body.get_attribute("source")?.value.as_str()?;
    let is_local = ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
    is_local.then(|| resolve(folder, source)).flatten()
}

/// HCL text with one kind of line end, so that heredocs do not depend on where a file was saved.
pub fn decode(name: &str, bytes: &[u8]) -> Result<Text, Fault> {
    Text::decode(Some(name), bytes).map(|text| Text::new(Some(name), text.content.replace("\r\n", "\n").into()))
}

impl Sources {
    pub fn parse(files: BTreeMap<String, Bytes>, variables: Option<Tree>) -> Result<Self, ParseError> {
        let mut sources = Self::default();
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for (path, bytes) in files.iter().filter(|(path, _)| is_configuration(split(path).1)) {
            folders.entry(split(path).0).or_default().push((path, bytes));
        }
        let mut pending = vec![String::new()];
        while let Some(folder) = pending.pop() {
            let Some(found) = folders.remove(folder.as_str()) else { continue };
            let parsed: Vec<_> =
                found.into_iter().filter_map(|(path, bytes)| sources.configuration(path, bytes)).collect();
            let calls = parsed.iter().flat_map(|file| file.body.get_blocks("module"));
            pending.extend(calls.filter_map(|call| called_folder(&folder, call)));
            sources.modules.insert(folder, parsed);
        }
        for path in value_files(files.keys()) {
            let values = match path.ends_with(".json") {
                true => Some(sources.json(Tree::json(Some(path), &files[path])?, false)),
                false => sources.hcl(path, &files[path]).map(Values::Hcl),
            };
            sources.values.extend(values);
        }
        let request = variables.map(|tree| sources.json(tree, true));
        sources.values.extend(request);
        match sources.limit {
            _ if !sources.syntax.is_empty() => Err(ParseError::Syntax(sources.syntax)),
            Some(fault) => Err(ParseError::Limit(fault)),
            None => Ok(Self { files, ..sources }),
        }
    }

    fn configuration(&mut self, path: &str, bytes: &[u8]) -> Option<File> {
        let name = split(path).1;
        let refusal = match name.strip_suffix(".tf") {
            None => "only `.tf` files are read; `.tf.json` and `.tofu` files are not supported",
            Some(stem) if stem == "override" || stem.ends_with("_override") => "override files are not supported",
            Some(_) => return self.hcl(path, bytes),
        };
        self.faults.push(Text::new(Some(path), "".into()).fault(0, refusal));
        None
    }

    fn hcl(&mut self, path: &str, bytes: &[u8]) -> Option<File> {
        let text = decode(path, bytes).map_err(|fault| self.syntax.push(fault)).ok()?;
        match parse_body(&text.content) {
            Ok(body) => return Some(File { base: self.keep(text), body }),
            Err(error) if is_limit(&error) => {
                self.limit = Some(text.fault(error.location().offset(), describe(&error)))
            }
            Err(error) => self.syntax.push(syntax::fault(&text, &error)),
        }
        None
    }

    fn json(&mut self, tree: Tree, is_request: bool) -> Values {
        let members: Option<Vec<_>> = tree.members().map(Iterator::collect);
        self.faults.extend(tree.faults);
        self.faults.extend(members.is_none().then(|| tree.text.fault(0, "must be an object")));
        let base = self.keep(tree.text);
        let members = members.into_iter().flatten().map(|(name, at, value)| (name, base + at, value)).collect();
        Values::Json { members, is_request }
    }

    fn keep(&mut self, text: Text) -> Offset {
        let base = self.texts.last().map_or(0, |(base, last)| base + offset(last.content.len()) + 1);
        self.texts.push((base, text));
        base
    }

    pub fn text_at(&self, at: Offset) -> Option<(&Text, usize)> {
        let (base, text) = self.texts.get(self.texts.partition_point(|(base, _)| *base <= at).checked_sub(1)?)?;
        Some((text, (at - base) as usize))
    }

    pub fn fault(&self, path: Path, at: Offset, message: impl Into<String>) -> Fault {
        let fault = Fault::new(path, message);
        match self.text_at(at) {
            Some((text, at)) => fault.at(text.position(at)),
            None => fault,
        }
    }
}

/// Where `node` starts, in a file at `base`.
pub fn start(base: Offset, node: &impl Span) -> Offset {
    base + node.span().map_or(0, |span| offset(span.start))
}
