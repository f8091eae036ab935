//! Quoted templates, heredocs and template files.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use hcl_edit::parser::parse_template;
use hcl_edit::template::{Directive, Element, Strip, Template};

use super::expression::{Compiler, Scope};
use super::sources::describe;
use crate::document::eval::Files;
use crate::document::expr::{Expr, Form, Offset, Outcome};
use crate::document::functions::{JOIN, TEMPLATE};
use crate::document::text::Text;
use crate::document::upload::resolve;
use crate::model::Position;

impl Compiler<'_> {
    /// `by_line` says that the template spans lines of source, where `~` strips no further than the next line end.
    pub fn template<'e>(&mut self, elements: impl Iterator<Item = &'e Element>, by_line: bool, at: Offset) -> Expr {
        match elements.collect::<Vec<_>>().as_slice() {
            [Element::Interpolation(only)] => self.expression(&only.expr),
            elements => self.text(elements, (Strip::None, Strip::None), by_line, at),
        }
    }

    /// `around` has the marks of the directives before and after the elements.
    fn text(&mut self, elements: &[&Element], around: (Strip, Strip), by_line: bool, at: Offset) -> Expr {
        let part = |(index, element): (usize, &&Element)| match element {
            Element::Literal(text) => {
                let before = index.checked_sub(1).map_or(around.0, |index| marks(elements[index]).1);
                let after = elements.get(index + 1).map_or(around.1, |next| marks(next).0);
                stripped(text, before.strip_end(), after.strip_start(), by_line).into()
            }
            Element::Interpolation(interpolation) => self.expression(&interpolation.expr),
            Element::Directive(directive) => self.directive(directive, by_line, at),
        };
        match elements.iter().enumerate().map(part).collect::<Vec<_>>() {
            parts if matches!(parts[..], [Expr::Text(_)]) => parts[0].clone(),
            parts => self.call(&TEMPLATE, parts, at),
        }
    }

    fn directive(&mut self, directive: &Directive, by_line: bool, at: Offset) -> Expr {
        let inner = |this: &mut Self, template: &Template, around| {
            this.text(&Vec::from_iter(template.iter()), around, by_line, at)
        };
        match directive {
            Directive::If(choice) => {
                let (first, other, end) = (&choice.if_expr, choice.else_expr.as_ref(), choice.endif_expr.strip);
                let condition = self.expression(&first.cond_expr);
                let consequence = inner(self, &first.template, (first.strip, other.map_or(end, |other| other.strip)));
                let alternative = other.map_or("".into(), |other| inner(self, &other.template, (other.strip, end)));
                self.call(Form::If, vec![condition, consequence, alternative], at)
            }
            Directive::For(source) => {
                let head = &source.for_expr;
                let collection = self.expression(&head.collection_expr);
                let turns = self.repeat(collection, at, |this, level| {
                    this.bind(level, head.key_var.as_ref().map(|key| key.as_str()), &head.value_var);
                    (true.into(), inner(this, &head.template, (head.strip, source.endfor_expr.strip)))
                });
                self.call(&JOIN, vec!["".into(), turns], at)
            }
        }
    }
}

/// The marks of an element's first and last tags.
fn marks(element: &Element) -> (Strip, Strip) {
    match element {
        Element::Literal(_) => (Strip::None, Strip::None),
        Element::Interpolation(interpolation) => (interpolation.strip, interpolation.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(choice) => (choice.if_expr.strip, choice.endif_expr.strip),
            Directive::For(source) => (source.for_expr.strip, source.endfor_expr.strip),
        },
    }
}

fn stripped(text: &str, start: bool, end: bool, by_line: bool) -> String {
    let mut lines: Vec<_> = if by_line { text.split_inclusive('\n').collect() } else { vec![text] };
    if let Some(first) = lines.first_mut().filter(|_| start) {
        *first = first.trim_start();
    }
    if let Some(last) = lines.last_mut().filter(|_| end) {
        *last = last.trim_end();
    }
    lines.concat()
}

/// The files that were sent, as functions see them: by their paths from the root module.
pub struct Folder<'a> {
    files: &'a BTreeMap<String, Bytes>,
    templates: RefCell<HashMap<String, Result<Expr, String>>>,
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

    fn template(&self, path: &str) -> Outcome {
        let mut templates = self.templates.borrow_mut();
        let entry = templates.entry(resolve("", path).unwrap_or_default());
        Ok(entry.or_insert_with(|| compile(self.bytes(path).unwrap_or_default())).clone()?)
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
    let mut compiler = Compiler::new(Scope::Template, None);
    let expr = compiler.template(template.iter(), true, 0);
    compiler.faults.first().map_or(Ok(expr), |(at, message)| Err(fault(*at as usize, message)))
}
