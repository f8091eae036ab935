//! Visiting and rebuilding what is inside an expression.

use super::{Expr, Form, Function, Str};
use crate::document::functions::Flow;

impl Expr {
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let (items, members): (&[Self], _) = match self {
            Self::List(items) | Self::Set(items) => (items, None),
            Self::Call(call) => (&call.args, None),
            Self::Secret(inner) => (std::slice::from_ref(inner), None),
            Self::Map(members) => (&[], Some(members.values())),
            _ => (&[], None),
        };
        items.iter().chain(members.into_iter().flatten())
    }

    /// Visits every part that is not a plain value, outermost first.
    pub fn each_residual<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        if self.measure().residual {
            visit(self);
            self.children().for_each(|child| child.each_residual(visit));
        }
    }

    /// Visits every [`Expr::Name`].
    pub fn each_name<'a>(&'a self, mut visit: impl FnMut(&'a Str)) {
        self.each_residual(&mut |part| {
            if let Self::Name(name) = part {
                visit(name);
            }
        });
    }

    /// A list, map or secret with `change` applied to what it holds. Anything else is left as it is.
    pub fn map_children(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::List(items) => items.iter().map(change).collect(),
            Self::Set(items) => Self::set(items.iter().map(change).collect()),
            Self::Map(members) => members.iter().map(|(key, member)| (key.clone(), change(member))).collect(),
            Self::Secret(inner) => change(inner).into_secret(),
            other => other.clone(),
        }
    }

    /// A list that may be a residual, with `change` applied to each expression that becomes one of its items, and
    /// `otherwise` to each part whose items cannot be told yet.
    pub fn map_items(&self, change: &dyn Fn(&Self) -> Self, otherwise: fn(&Self) -> Self) -> Self {
        let call = match self {
            Self::List(_) | Self::Set(_) | Self::Map(_) => return self.map_children(change),
            Self::Call(call) => call,
            _ => return otherwise(self),
        };
        let inside = |list: &Self| list.map_items(change, otherwise);
        let args = match (call.function, call.args.as_slice()) {
            (Function::Form(Form::For), [head @ .., item]) => head.iter().cloned().chain([change(item)]).collect(),
            (Function::Form(Form::If), [condition, yes, no]) => vec![condition.clone(), inside(yes), inside(no)],
            (Function::Builtin(builtin), lists) if builtin.flow == Flow::Joins => lists.iter().map(inside).collect(),
            _ => return otherwise(self),
        };
        Self::call(call.function, args)
    }

    /// The same value with no secret marks in it.
    pub fn exposed(&self) -> Self {
        match self {
            Self::Secret(inner) => inner.exposed(),
            _ if self.measure().secret => self.map_children(Self::exposed),
            _ => self.clone(),
        }
    }
}
