//! Shared subtrees, and what each knows of itself.

use std::ops::Deref;
use std::sync::Arc;

use super::{Expr, Level};
use crate::document::budget::NODE_WEIGHT;

/// What is known of a tree without walking it.
#[derive(Clone, Copy, PartialEq)]
pub struct Measure {
    /// Roughly its size in bytes, were nothing shared.
    pub weight: usize,
    pub depth: u16,
    /// The outermost loop variable that it reads and does not bind.
    pub(super) free_local: Level,
    /// Whether it holds anything that is still to be evaluated.
    pub residual: bool,
    /// Whether it holds a call, which could yet fail.
    pub calls: bool,
    /// Whether it holds an [`Expr::Unknown`].
    pub unknown: bool,
    /// Whether it holds a secret mark.
    pub secret: bool,
}

impl Measure {
    const LEAF: Self = Self {
        weight: NODE_WEIGHT,
        depth: 0,
        free_local: Level::MAX,
        residual: false,
        calls: false,
        unknown: false,
        secret: false,
    };

    pub fn around<'a>(children: impl IntoIterator<Item = &'a Expr>) -> Self {
        children.into_iter().map(Expr::measure).fold(Self::LEAF, |whole, child| Self {
            weight: whole.weight.saturating_add(child.weight),
            depth: whole.depth.max(child.depth.saturating_add(1)),
            free_local: whole.free_local.min(child.free_local),
            residual: whole.residual || child.residual,
            calls: whole.calls || child.calls,
            unknown: whole.unknown || child.unknown,
            secret: whole.secret || child.secret,
        })
    }

    pub fn is_known(self) -> bool {
        !self.residual && !self.unknown
    }

    pub fn reads_locals(self) -> bool {
        self.free_local != Level::MAX
    }
}

#[derive(PartialEq)]
pub struct Shared<T>(Arc<Measured<T>>);

#[derive(PartialEq)]
struct Measured<T> {
    measure: Measure,
    inner: T,
}

impl<T> Shared<T> {
    pub(super) fn new(measure: Measure, inner: T) -> Self {
        Self(Arc::new(Measured { measure, inner }))
    }

    /// Tells this tree from any other that is alive.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.inner
    }
}

impl Expr {
    pub fn measure(&self) -> Measure {
        let leaf = Measure::LEAF;
        match self {
            Self::Null | Self::Bool(_) | Self::Number(_, None) => leaf,
            Self::Unknown => Measure { unknown: true, ..leaf },
            Self::Text(text) | Self::Number(_, Some(text)) => Measure { weight: NODE_WEIGHT + text.len(), ..leaf },
            Self::Name(name) => Measure { weight: NODE_WEIGHT + name.len(), residual: true, ..leaf },
            Self::Read(read) => Measure { weight: 2 * NODE_WEIGHT + read.resource.len(), residual: true, ..leaf },
            Self::Local(level) => Measure { residual: true, free_local: *level, ..leaf },
            Self::List(items) | Self::Set(items) => items.0.measure,
            Self::Map(members) => members.0.measure,
            Self::Secret(inner) => inner.0.measure,
            Self::Call(call) => call.0.measure,
        }
    }
}
