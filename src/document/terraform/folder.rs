//! The files that were sent, as functions see them: by their paths from the root module.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use hcl_edit::parser::parse_template;

use super::expression::{Compiler, Scope};
use super::fileset::FileSet;
use super::syntax::describe;
use super::whitespace::Layout;
use crate::document::budget::Budget;
use crate::document::eval::Files;
use crate::document::expr::{Expr, Outcome};
use crate::document::text::Text;
use crate::document::upload::resolve;
use crate::model::Position;

/// What parsing one byte of a template counts for.
const PARSING_WEIGHT: usize = 16;
/// What compiling a glob counts for.
const GLOB_WEIGHT: usize = 64 << 10;

pub struct Folder<'a> {
    files: &'a BTreeMap<String, Bytes>,
    /// Compiled, by their source.
    templates: RefCell<HashMap<Vec<u8>, Result<Expr, String>>>,
}

impl<'a> Folder<'a> {
    pub fn new(files: &'a BTreeMap<String, Bytes>) -> Self {
        Self { files, templates: RefCell::default() }
    }
}

impl Files for Folder<'_> {
    fn bytes(&self, path: &str) -> Option<&[u8]> {
        self.files.get(&resolve("", path)?).map(AsRef::as_ref)
    }

    fn matching(&self, folder: &str, pattern: &str, budget: &mut Budget) -> Outcome {
        let listing: usize = self.files.keys().map(String::len).sum();
        budget.charge(GLOB_WEIGHT + listing.saturating_mul(pattern.len() + 1))?;
        let set = FileSet::new(folder, pattern).map_err(|reason| format!("`fileset`: {reason}"))?;
        Ok(Expr::set(self.files.keys().filter_map(|path| set.name_of(path)).map(Expr::from).collect()))
    }

    fn template(&self, source: &[u8], budget: &mut Budget) -> Outcome {
        if let Some(compiled) = self.templates.borrow().get(source) {
            return Ok(compiled.clone()?);
        }
        budget.charge(source.len().saturating_mul(PARSING_WEIGHT))?;
        let compiled = compile(source);
        self.templates.borrow_mut().insert(source.to_vec(), compiled.clone());
        Ok(compiled?)
    }
}

fn compile(bytes: &[u8]) -> Result<Expr, String> {
    let text = Text::decode(None, bytes).or(Err("the template is not UTF-8 text"))?;
    let fault = |at: usize, message: &str| {
        let Position { line, column, .. } = text.position(at);
        format!("the template, at line {line}, column {column}: {message}")
    };
    let template =
        parse_template(&text.content).map_err(|error| fault(error.location().offset(), &describe(&error)))?;
    let mut compiler = Compiler::new(Scope::Template, &text.content);
    let expr = compiler.template(template.iter(), Layout::Lines, 0);
    compiler.faults.first().map_or(Ok(expr), |(at, message)| Err(fault(*at as usize, message)))
}
