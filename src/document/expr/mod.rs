//! The one expression tree that every format lowers to.
//!
//! A value is an expression with nothing left to do. Evaluating with some inputs missing gives a *residual*: lists
//! and maps as far as they are known, with the work that remains at their leaves. Subtrees are shared and know their
//! own size, so a copy costs nothing and a limit is checked without a walk.

mod access;
mod measure;
mod stored;
mod walk;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use access::{Outcome, Stop};
pub use measure::{Measure, Shared};

use super::functions::Builtin;
use crate::model::SECRET;

pub type Str = Arc<str>;
pub type Members = BTreeMap<Str, Expr>;
/// Names a loop variable. A loop at level `n` binds its key to `n` and its value to `n + 1`.
pub type Level = u16;
/// A byte's place in the source files, taken end to end.
pub type Offset = u32;

#[derive(Clone, Default, PartialEq)]
pub enum Expr {
    #[default]
    Null,
    /// Faulty, or not known until the operation runs.
    Unknown,
    Bool(bool),
    /// With its spelling in the source, where that differs from how it prints.
    Number(serde_json::Number, Option<Str>),
    Text(Str),
    List(Shared<Vec<Expr>>),
    /// Sorted, without repeats, and wholly known.
    Set(Shared<Vec<Expr>>),
    Map(Shared<Members>),
    Secret(Shared<Expr>),
    /// In a source, something that it declares. In a residual, something that [`Form::Let`] binds.
    Name(Str),
    Local(Level),
    Read(Arc<Read>),
    Call(Shared<Call>),
}

/// A resource, or one of its properties.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub resource: Str,
    /// The type's short token.
    pub kind: Str,
    /// Under its native name.
    pub property: Option<Str>,
    pub dialect: Dialect,
}

/// How a source spells properties.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Native,
    Terraform,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub function: Function,
    pub args: Vec<Expr>,
    /// For faults. Residuals have none.
    pub at: Option<Offset>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Form(Form),
    Builtin(&'static Builtin),
}

/// An operation that needs more than its arguments' values.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Form {
    /// Collection, key.
    Get,
    /// Condition, consequence, alternative.
    If,
    /// The key's [`Expr::Local`], collection, condition, item. Gives a list.
    For,
    /// Names and their values by turns, then the body.
    Let,
    Try,
    Can,
    /// A function's name, a list of its first arguments, and a list of the rest.
    Spread,
    /// Lookup token, connection, arguments, whether to answer in Terraform's spelling.
    Invoke,
    /// A value, then the paths in it that are secret.
    Conceal,
    /// Path. Gives the file's bytes in base64, or its text.
    FileBase64,
    File,
    FileExists,
    /// Folder, pattern.
    FileSet,
    /// Path, variables.
    TemplateFile,
    /// Template, variables.
    TemplateString,
}

impl Expr {
    pub fn list(items: Vec<Self>) -> Self {
        Self::List(Shared::new(Measure::around(&items), items))
    }

    /// `items` must be wholly known.
    pub fn set(mut items: Vec<Self>) -> Self {
        items.sort_by(Self::compare);
        items.dedup_by(|left, right| left.compare(right).is_eq());
        Self::Set(Shared::new(Measure::around(&items), items))
    }

    pub fn map(members: Members) -> Self {
        let mut measure = Measure::around(members.values());
        measure.weight = members.keys().fold(measure.weight, |weight, key| weight.saturating_add(key.len()));
        Self::Map(Shared::new(measure, members))
    }

    pub fn call(function: impl Into<Function>, args: Vec<Self>) -> Self {
        Self::call_at(function, args, None)
    }

    pub fn call_at(function: impl Into<Function>, args: Vec<Self>, at: Option<Offset>) -> Self {
        let function = function.into();
        let mut measure = Measure { residual: true, calls: true, ..Measure::around(&args) };
        if function == Form::For.into() && args.first() == Some(&Self::Local(measure.free_local)) {
            measure.free_local = Level::MAX;
        }
        Self::Call(Shared::new(measure, Call { function, args, at }))
    }

    pub fn resource(name: &str, kind: &str, dialect: Dialect) -> Self {
        Self::Read(Arc::new(Read { resource: name.into(), kind: kind.into(), property: None, dialect }))
    }

    /// Marks it as secret. An absent value has nothing to hide.
    pub fn into_secret(self) -> Self {
        match self {
            Self::Secret(_) | Self::Null => self,
            open => Self::Secret(Shared::new(Measure { secret: true, ..Measure::around([&open]) }, open)),
        }
    }

    pub fn secret_if(self, secret: bool) -> Self {
        if secret { self.into_secret() } else { self }
    }

    /// What is under any secret mark, and whether there was one.
    pub fn unmarked(&self) -> (&Self, bool) {
        if let Self::Secret(inner) = self { (inner, true) } else { (self, false) }
    }

    /// The arguments, if this is a call of `function`.
    pub fn args_of(&self, function: impl Into<Function>) -> Option<&[Self]> {
        match self {
            Self::Call(call) if call.function == function.into() => Some(&call.args),
            _ => None,
        }
    }
}

impl FromIterator<Expr> for Expr {
    fn from_iter<I: IntoIterator<Item = Expr>>(items: I) -> Self {
        Self::list(items.into_iter().collect())
    }
}

impl FromIterator<(Str, Expr)> for Expr {
    fn from_iter<I: IntoIterator<Item = (Str, Expr)>>(members: I) -> Self {
        Self::map(members.into_iter().collect())
    }
}

impl From<Form> for Function {
    fn from(form: Form) -> Self {
        Self::Form(form)
    }
}

impl From<&'static Builtin> for Function {
    fn from(builtin: &'static Builtin) -> Self {
        Self::Builtin(builtin)
    }
}

impl Function {
    pub fn name(self) -> &'static str {
        match self {
            Self::Form(form) => form.into(),
            Self::Builtin(builtin) => builtin.name,
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Secret(_) => out.write_str(SECRET),
            Self::List(items) | Self::Set(items) => items.fmt(out),
            Self::Map(members) => members.fmt(out),
            Self::Name(name) => out.write_str(name),
            Self::Local(level) => write!(out, "%{level}"),
            Self::Read(read) => read.fmt(out),
            Self::Call(call) => write!(out, "{}{:?}", call.function.name(), call.args),
            scalar => scalar.to_value().fmt(out),
        }
    }
}
