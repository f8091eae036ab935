//! Turns HCL expressions into [`Expr`]s.

use hcl_edit::Span;
use hcl_edit::expr::{BinaryOp, BinaryOperator, Expression, ForExpr, FuncCall, Object, ObjectKey, UnaryOperator};

use super::needed::is_written_out;
use super::outline::Outline;
use super::sources::{Sources, start};
use super::whitespace::Layout;
use crate::document::expr::{Expr, Form, Function, Level, Offset};
use crate::document::functions::{self, OBJECT};
use crate::document::report::{Hints, quoted, too_deep};
use crate::model::SECRET;

/// Calls, operators and traversals each add to the levels that the source may nest.
const DEEPEST: u16 = 200;
/// `count.index` or `each.key`, and `each.value`. In a template file, the second holds its variables.
pub const INSTANCE: Level = 0;

pub const PLACEHOLDER: &str = "`[secret]` stands for nothing in Terraform files; send the value itself";

const FORMS: [(&str, Form, usize); 7] = [
    ("can", Form::Can, 1),
    ("file", Form::File, 1),
    ("filebase64", Form::FileBase64, 1),
    ("fileexists", Form::FileExists, 1),
    ("fileset", Form::FileSet, 2),
    ("templatefile", Form::TemplateFile, 2),
    ("templatestring", Form::TemplateString, 2),
];
const FILE_HASHES: [&str; 6] =
    ["filemd5", "filesha1", "filesha256", "filesha512", "filebase64sha256", "filebase64sha512"];
const CHANGING: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];

/// The names that an expression can use, beside loop variables.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Module {
        outline: &'a Outline<'a>,
        module: usize,
    },
    /// A template file, which has the variables that it is given.
    Template,
    /// A file of values, or a default.
    Constant,
}

/// What a name in a loop stands for.
#[derive(Clone, Copy)]
pub enum Bound {
    Local(Level),
    /// `each`, or the iterator of a `dynamic` block: a key and a value.
    Entry(Level),
    Count,
}

pub struct Compiler<'a> {
    pub scope: Scope<'a>,
    /// Of the file that is being read; `None` if it has no place among the sources.
    pub base: Option<Offset>,
    /// The text that spans are of.
    pub source: &'a str,
    pub bound: Vec<(String, Bound)>,
    level: Level,
    pub faults: Vec<(Offset, String)>,
    pub hints: Hints,
}

impl<'a> Compiler<'a> {
    pub fn new(scope: Scope<'a>, source: &'a str) -> Self {
        Self {
            scope,
            base: None,
            source,
            bound: Vec::new(),
            level: INSTANCE + 2,
            faults: Vec::new(),
            hints: Hints::default(),
        }
    }

    /// Turns to the file at `base`.
    pub fn open(&mut self, sources: &'a Sources, base: Offset) {
        (self.base, self.source) = (Some(base), sources.text_at(base).map_or("", |(text, _)| &text.content));
    }

    pub fn at(&self, node: &impl Span) -> Offset {
        start(self.base.unwrap_or_default(), node)
    }

    pub fn fault(&mut self, at: Offset, message: impl Into<String>) -> Expr {
        self.faults.push((at, message.into()));
        Expr::Unknown
    }

    pub fn call(&mut self, function: impl Into<Function>, args: Vec<Expr>, at: Offset) -> Expr {
        let call = Expr::call_at(function, args, self.base.map(|_| at));
        if call.measure().depth > DEEPEST { self.fault(at, too_deep()) } else { call }
    }

    pub fn call_named(&mut self, name: &str, args: Vec<Expr>, at: Offset) -> Expr {
        match functions::named(name) {
            Some(builtin) => self.call(builtin, args, at),
            None => self.fault(at, format!("{} is not a function", quoted(name))),
        }
    }

    /// A loop over `collection`. `turn` binds its names to the level that it is given, and makes the condition and item.
    pub fn repeat(
        &mut self,
        collection: Expr,
        at: Offset,
        turn: impl FnOnce(&mut Self, Level) -> (Expr, Expr),
    ) -> Expr {
        let (level, outer) = (self.level, self.bound.len());
        self.level += 2;
        let (condition, item) = turn(self, level);
        self.level = level;
        self.bound.truncate(outer);
        self.call(Form::For, vec![Expr::Local(level), collection, condition, item], at)
    }

    pub fn bind(&mut self, level: Level, key: Option<&str>, value: &str) {
        self.bound.extend(key.map(|key| (key.to_owned(), Bound::Local(level))));
        self.bound.push((value.to_owned(), Bound::Local(level + 1)));
    }

    pub fn expression(&mut self, source: &Expression) -> Expr {
        let at = self.at(source);
        match source {
            Expression::Null(_) => Expr::Null,
            Expression::Bool(flag) => (*flag.value()).into(),
            Expression::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(integer), _) if !number.is_f64() => integer.into(),
                (_, Some(integer)) if !number.is_f64() => Expr::Number(integer.into(), None),
                _ => number.as_f64().and_then(|float| Expr::float(float).ok()).unwrap_or_default(),
            },
            Expression::String(text) if text.as_str() == SECRET => self.fault(at, PLACEHOLDER),
            Expression::String(text) => text.as_str().into(),
            Expression::Array(items) => items.iter().map(|item| self.expression(item)).collect(),
            Expression::Object(object) => self.object(object, at),
            Expression::StringTemplate(template) => self.template(template.iter(), Layout::Quoted, at),
            Expression::HeredocTemplate(heredoc) => self.heredoc(heredoc, source.span(), at),
            Expression::Parenthesis(inner) => self.expression(inner.inner()),
            Expression::Variable(_) => self.traversal(source, &[], at),
            Expression::Traversal(traversal) => self.traversal(&traversal.expr, &traversal.operators, at),
            Expression::Conditional(choice) => {
                let args = [&choice.cond_expr, &choice.true_expr, &choice.false_expr].map(|arg| self.expression(arg));
                self.call(Form::If, args.into(), at)
            }
            Expression::FuncCall(call) => self.function_call(call, at),
            Expression::UnaryOp(operation) => match (operation.operator.value(), self.expression(&operation.expr)) {
                (UnaryOperator::Neg, operand) => self.call_named("-", vec![0i64.into(), operand], at),
                (UnaryOperator::Not, operand) => self.call_named("!", vec![operand], at),
            },
            Expression::BinaryOp(operation) => self.binary(operation),
            Expression::ForExpr(source) => self.for_expression(source, at),
        }
    }

    fn object(&mut self, object: &Object, at: Offset) -> Expr {
        let pairs = object.iter().map(|(key, value)| {
            let key = match key {
                ObjectKey::Ident(name) => name.as_str().into(),
                ObjectKey::Expression(Expression::Null(_)) => "null".into(),
                ObjectKey::Expression(key) => self.expression(key),
            };
            [key, self.expression(value.expr())]
        });
        let pairs: Vec<_> = pairs.collect();
        let plain: Option<Expr> = pairs.iter().map(|[key, value]| Some((key.text().ok()?, value.clone()))).collect();
        plain.unwrap_or_else(|| {
            self.call(&OBJECT, vec![pairs.into_iter().map(|pair| Expr::list(pair.into())).collect()], at)
        })
    }

    fn binary(&mut self, operation: &BinaryOp) -> Expr {
        let (left, right) = (self.expression(&operation.lhs_expr), self.expression(&operation.rhs_expr));
        let at = self.at(&operation.operator);
        match operation.operator.value() {
            operator @ (BinaryOperator::And | BinaryOperator::Or) => {
                let right = self.call(Form::If, vec![right, true.into(), false.into()], at);
                let [yes, no] =
                    if *operator == BinaryOperator::And { [right, false.into()] } else { [true.into(), right] };
                self.call(Form::If, vec![left, yes, no], at)
            }
            operator @ (BinaryOperator::Eq | BinaryOperator::NotEq) => {
                let is_blank = |operand: &Expr| operand.is_null() || *operand == "".into();
                let equal = match (is_blank(&left), is_blank(&right)) {
                    (_, true) => self.call_named("#is", vec![left, right], at),
                    (true, _) => self.call_named("#is", vec![right, left], at),
                    _ => self.call_named("==", vec![left, right], at),
                };
                if *operator == BinaryOperator::Eq { equal } else { self.call_named("!", vec![equal], at) }
            }
            operator => self.call_named(operator.as_str(), vec![left, right], at),
        }
    }

    fn for_expression(&mut self, source: &ForExpr, at: Offset) -> Expr {
        let collection = self.expression(&source.intro.collection_expr);
        let items = self.repeat(collection, at, |this, level| {
            this.bind(level, source.intro.key_var.as_ref().map(|key| key.as_str()), &source.intro.value_var);
            let condition = source.cond.as_ref().map_or(true.into(), |condition| this.expression(&condition.expr));
            let value = this.expression(&source.value_expr);
            match &source.key_expr {
                Some(key) => (condition, Expr::list(vec![this.expression(key), value])),
                None => (condition, value),
            }
        });
        match source.key_expr {
            Some(_) => self.call_named(if source.grouping { "#group" } else { "#unique" }, vec![items], at),
            None => items,
        }
    }

    fn function_call(&mut self, call: &FuncCall, at: Offset) -> Expr {
        let args: Vec<_> = call.args.iter().map(|arg| self.expression(arg)).collect();
        let name = call.name.name.as_str();
        if !call.name.namespace.iter().all(|part| part.as_str() == "core") {
            return self.fault(at, format!("{} is a provider's function, and those are not supported", quoted(name)));
        }
        if name == "fileset" && !call.args.iter().all(is_written_out) {
            let message = "the arguments of `fileset` must be quoted text with nothing in it but `path.module` or \
                           `path.root`, so that a client can tell which files to send";
            return self.fault(at, message);
        }
        match (functions::named(name), args.split_last()) {
            (Some(builtin), Some((last, first))) if call.args.expand_final() && name != "nonsensitive" => {
                self.call(Form::Spread, vec![builtin.name.into(), Expr::list(first.to_vec()), last.clone()], at)
            }
            _ if call.args.expand_final() => self.fault(at, format!("{} cannot take `...`", quoted(name))),
            (Some(builtin), _) => match builtin.check_arity(args.len()) {
                Ok(()) => self.call(builtin, args, at),
                Err(message) => self.fault(at, format!("`{name}` {message}")),
            },
            (None, _) => self.special_call(name, args, at),
        }
    }

    fn special_call(&mut self, name: &str, args: Vec<Expr>, at: Offset) -> Expr {
        let form = FORMS.iter().find(|(own, ..)| *own == name);
        match (name, args.as_slice(), form) {
            ("templatefile" | "templatestring" | "fileset", ..) if matches!(self.scope, Scope::Template) => {
                self.fault(at, format!("a template cannot call `{name}`"))
            }
            ("try", [_, ..], _) => self.call(Form::Try, args, at),
            ("sensitive", [value], _) => value.clone().into_secret(),
            (_, _, Some((_, form, arity))) if args.len() == *arity => self.call(*form, args, at),
            (_, [_], _) if FILE_HASHES.contains(&name) => {
                let text = self.call(Form::File, args, at);
                self.call_named(&name["file".len()..], vec![text], at)
            }
            _ if special_names().any(|own| own == name) => {
                self.fault(at, format!("`{name}` has the wrong number of arguments"))
            }
            _ if CHANGING.contains(&name) => self
                .fault(at, format!("`{name}` is not supported: it changes each time, so no plan would ever be empty")),
            _ => {
                let hint = self.hints.suggest(name, function_names());
                self.fault(at, format!("{} is not a supported function{hint}", quoted(name)))
            }
        }
    }
}

fn special_names() -> impl Iterator<Item = &'static str> {
    FORMS.iter().map(|(name, ..)| *name).chain(FILE_HASHES).chain(["try", "sensitive"])
}

/// Every function that a Terraform file can call.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    let is_callable = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric());
    functions::all().map(|builtin| builtin.name).filter(is_callable).chain(special_names())
}
