//! Which of a folder's files a configuration needs, so that a client sends no others.

use std::collections::BTreeSet;

use bytes::Bytes;
use hcl_edit::expr::{Expression, FuncCall};
use hcl_edit::parser::parse_body;
use hcl_edit::template::Element;
use hcl_edit::visit::{Visit, visit_expr, visit_func_call};
use regex::Regex;

use super::fileset::FileSet;
use super::references::dotted;
use super::sources::{called_folder, decode, is_configuration, split, value_files};
use crate::document::upload::resolve;

/// Of `paths`, which are relative to a root module: its `.tf` and values files, those of the local modules that it
/// calls, and the files that they name or list with `fileset`. State, and what is under `.terraform` or `.git`, is never among them.
///
/// A path that is partly computed, such as `"${path.module}/scripts/${var.role}.sh"`, brings every file that it could
/// match. One that is wholly computed brings the files that any text in the configuration names.
pub fn files_needed(paths: &BTreeSet<String>, read: &mut dyn FnMut(&str) -> Option<Bytes>) -> BTreeSet<String> {
    let candidates = || paths.iter().filter(|path| !is_private(path));
    let mut needed: BTreeSet<_> = value_files(candidates()).into_iter().cloned().collect();
    let mut finder = Finder::default();
    let mut scan = |path: &str, finder: &mut Finder| {
        let body = parse_body(&decode(path, &read(path)?).ok()?.content).ok()?;
        finder.folder = split(path).0.to_owned();
        finder.visit_body(&body);
        Some(body)
    };
    for path in &needed {
        scan(path, &mut finder);
    }
    let (mut pending, mut seen) = (vec![String::new()], BTreeSet::new());
    while let Some(folder) = pending.pop() {
        if !seen.insert(folder.clone()) {
            continue;
        }
        for path in candidates().filter(|path| split(path).0 == folder && is_configuration(split(path).1)) {
            needed.insert(path.clone());
            // The server reports a file that does not parse.
            let body = scan(path, &mut finder).unwrap_or_default();
            pending.extend(body.get_blocks("module").filter_map(|call| called_folder(&folder, call)));
        }
    }
    needed.extend(candidates().filter(|path| finder.sets.iter().any(|set| set.name_of(path).is_some())).cloned());
    let patterns = finder.read.iter().chain(finder.mentioned.iter().filter(|_| finder.is_vague));
    for pattern in patterns {
        if !pattern.contains(ANY) {
            needed.extend(paths.get(pattern).filter(|path| !is_private(path)).cloned());
        } else if let Ok(pattern) = Regex::new(&format!("^{}$", regex::escape(pattern).replace(ANY, ".*"))) {
            needed.extend(candidates().filter(|path| pattern.is_match(path)).cloned());
        }
    }
    needed
}

fn is_private(path: &str) -> bool {
    path.contains(".tfstate") || path.split('/').any(|part| matches!(part, ".terraform" | ".git"))
}

/// Stands for the computed part of a path.
const ANY: char = '\u{fffd}';

/// The text that `source` has in the module in `folder`, with [`ANY`] for each computed part.
fn sketch(source: &Expression, folder: &str) -> String {
    let part = |element: &Element| match element {
        Element::Literal(text) => text.value().clone(),
        Element::Interpolation(inner) => sketch(&inner.expr, folder),
        Element::Directive(_) => ANY.to_string(),
    };
    match (source, dotted(source).as_deref()) {
        (Expression::String(text), _) => text.value().clone(),
        (Expression::StringTemplate(template), _) => template.iter().map(part).collect(),
        (_, Some("path.module")) => format!("./{folder}"),
        (_, Some("path.root" | "path.cwd")) => ".".to_owned(),
        _ => ANY.to_string(),
    }
}

/// Whether a client can tell its text without evaluating anything.
pub fn is_written_out(source: &Expression) -> bool {
    !sketch(source, "").contains(ANY)
}

#[derive(Default)]
struct Finder {
    folder: String,
    /// The paths that file functions are given.
    read: BTreeSet<String>,
    /// Every text that could be a path.
    mentioned: BTreeSet<String>,
    /// Whether a file function is given a path of which too little is written out.
    is_vague: bool,
    sets: Vec<FileSet>,
}

impl Finder {
    /// `None` unless some of the file's own name is written out, or a folder below the module.
    fn pattern(&self, source: &Expression) -> Option<String> {
        let path = resolve("", &sketch(source, &self.folder))?;
        path.strip_prefix(&self.folder).unwrap_or(&path).contains(char::is_alphanumeric).then_some(path)
    }
}

impl Visit for Finder {
    fn visit_expr(&mut self, source: &Expression) {
        if let Some(path) = self.pattern(source).filter(|path| !path.contains(ANY) || path.contains('/')) {
            self.mentioned.extend(resolve(&self.folder, &path));
            self.mentioned.insert(path);
        }
        visit_expr(self, source);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let name = call.name.name.as_str();
        if name == "fileset" {
            let args: Vec<_> = call.args.iter().map(|arg| sketch(arg, &self.folder)).collect();
            if let [folder, pattern] = &args[..] {
                self.sets.extend(FileSet::new(folder, pattern));
            }
        } else if let Some(path) = call.args.get(0).filter(|_| name.starts_with("file") || name == "templatefile") {
            let pattern = self.pattern(path);
            self.is_vague |= pattern.is_none();
            self.read.extend(pattern);
        }
        visit_func_call(self, call);
    }
}
