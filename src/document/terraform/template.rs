//! Compiles templates: quoted text, heredocs and their directives.

use std::ops::Range;

use hcl_edit::parser::parse_template;
use hcl_edit::template::{Directive, Element, HeredocTemplate, Template};

use super::expression::Compiler;
use super::syntax::describe;
use super::whitespace::{Layout, literals};
use crate::document::expr::{Expr, Form, Offset};
use crate::document::functions::{JOIN, TEMPLATE};
use crate::document::text::offset;

type Literals = std::vec::IntoIter<String>;

impl Compiler<'_> {
    pub fn heredoc(&mut self, heredoc: &HeredocTemplate, span: Option<Range<usize>>, at: Offset) -> Expr {
        let Some((span, source)) = span.and_then(|span| Some((span.clone(), self.source.get(span)?))) else {
            return self.fault(at, "this heredoc cannot be read");
        };
        if !source.starts_with("<<-") {
            return self.template(heredoc.template.iter(), Layout::Lines, at);
        }
        // The parser has removed indentation by other rules, so the lines between the delimiters are read again.
        let [start, end] = [source.find('\n'), source.rfind('\n')].map(|at| at.map_or(0, |at| at + 1));
        let template = match parse_template(&source[start..end]) {
            Ok(template) => template,
            Err(error) => return self.fault(at, describe(&error)),
        };
        let outer = (self.base, self.source);
        (self.base, self.source) = (self.base.map(|base| base + offset(span.start + start)), &source[start..end]);
        let expr = self.template(template.iter(), Layout::Indented, at);
        (self.base, self.source) = outer;
        expr
    }

    pub fn template<'e>(&mut self, elements: impl Iterator<Item = &'e Element>, layout: Layout, at: Offset) -> Expr {
        match elements.collect::<Vec<_>>().as_slice() {
            [Element::Interpolation(only)] => self.expression(&only.expr),
            elements => self.text(&mut elements.iter().copied(), &mut literals(elements, layout).into_iter(), at),
        }
    }

    fn text(&mut self, elements: &mut dyn Iterator<Item = &Element>, literals: &mut Literals, at: Offset) -> Expr {
        let part = |element: &Element| match element {
            Element::Literal(_) => literals.next().unwrap_or_default().into(),
            Element::Interpolation(interpolation) => self.expression(&interpolation.expr),
            Element::Directive(directive) => self.directive(directive, literals, at),
        };
        match elements.map(part).collect::<Vec<_>>() {
            parts if matches!(parts[..], [Expr::Text(_)]) => parts[0].clone(),
            parts => self.call(&TEMPLATE, parts, at),
        }
    }

    fn directive(&mut self, directive: &Directive, literals: &mut Literals, at: Offset) -> Expr {
        let mut inner = |this: &mut Self, template: &Template| this.text(&mut template.iter(), literals, at);
        match directive {
            Directive::If(choice) => {
                let condition = self.expression(&choice.if_expr.cond_expr);
                let consequence = inner(self, &choice.if_expr.template);
                let alternative = choice.else_expr.as_ref().map_or("".into(), |other| inner(self, &other.template));
                self.call(Form::If, vec![condition, consequence, alternative], at)
            }
            Directive::For(source) => {
                let head = &source.for_expr;
                let collection = self.expression(&head.collection_expr);
                let turns = self.repeat(collection, at, |this, level| {
                    this.bind(level, head.key_var.as_ref().map(|key| key.as_str()), &head.value_var);
                    (true.into(), inner(this, &head.template))
                });
                self.call(&JOIN, vec!["".into(), turns], at)
            }
        }
    }
}
