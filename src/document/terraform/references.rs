//! Names, and the attributes, indexes and splats that follow them.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator};

use super::expression::{Bound, Compiler, INSTANCE, Scope};
use super::outline::{Outline, RESOURCES, ROOT, Source};
use crate::document::expr::{Expr, Form, Offset, Str};
use crate::document::report::{quoted, too_deep};
use crate::model::limits;

pub type Steps = [Decorated<TraversalOperator>];

pub fn attribute(step: &Decorated<TraversalOperator>) -> Option<&str> {
    if let TraversalOperator::GetAttr(name) = step.value() { Some(name.as_str()) } else { None }
}

/// The name that an expression starts with and the steps after it, if that is all it is.
pub fn reference(source: &Expression) -> Option<(&str, &Steps)> {
    match source {
        Expression::Variable(name) => Some((name.as_str(), &[])),
        Expression::Traversal(traversal) => Some((traversal.expr.as_variable()?.as_str(), &traversal.operators)),
        _ => None,
    }
}

/// `a.b.c` as text, if that is all the expression is. Older files quote it.
pub fn dotted(source: &Expression) -> Option<String> {
    let Some((root, steps)) = reference(source) else { return source.as_str().map(str::to_owned) };
    steps.iter().try_fold(root.to_owned(), |name, step| Some(format!("{name}.{}", attribute(step)?)))
}

impl Compiler<'_> {
    /// The attribute's name or the index that a step takes; `None` for a splat.
    pub fn key(&mut self, step: &Decorated<TraversalOperator>) -> Option<Expr> {
        match step.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str().into()),
            TraversalOperator::Index(key) => Some(self.expression(key)),
            TraversalOperator::LegacyIndex(index) => Some(Expr::Number((*index.value()).into(), None)),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => None,
        }
    }

    pub fn traversal(&mut self, start: &Expression, steps: &Steps, at: Offset) -> Expr {
        if steps.len() > limits::NESTING {
            return self.fault(at, too_deep());
        }
        let (base, used) = match start {
            Expression::Variable(root) => self.root(root, steps, at),
            other => (self.expression(other), 0),
        };
        self.steps(base, &steps[used.min(steps.len())..], at)
    }

    fn steps(&mut self, mut base: Expr, mut steps: &Steps, at: Offset) -> Expr {
        while let [step, rest @ ..] = steps {
            if let Some(key) = self.key(step) {
                (base, steps) = (self.call(Form::Get, vec![base, key], at), rest);
                continue;
            }
            // `.*` takes in the attributes that follow it, and `[*]` everything.
            let is_inside = |next: &&Decorated<TraversalOperator>| {
                matches!(step.value(), TraversalOperator::FullSplat(_))
                    || matches!(next.value(), TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_))
            };
            let (inside, after) = rest.split_at(rest.iter().take_while(is_inside).count());
            let items = self.call_named("#splat", vec![base], at);
            base = self.repeat(items, at, |this, level| (true.into(), this.steps(Expr::Local(level + 1), inside, at)));
            steps = after;
        }
        base
    }

    /// What a name stands for, and how many of the steps after it are part of it.
    fn root(&mut self, root: &str, steps: &Steps, at: Offset) -> (Expr, usize) {
        let first = steps.first().and_then(attribute);
        let bound = self.bound.iter().rfind(|(name, _)| name == root).map(|(_, bound)| *bound);
        let message = match (bound, first, self.scope) {
            (Some(Bound::Local(level)), ..) => return (Expr::Local(level), 0),
            (Some(Bound::Entry(level)), Some("key"), _) => return (Expr::Local(level), 1),
            (Some(Bound::Entry(level)), Some("value"), _) => return (Expr::Local(level + 1), 1),
            (Some(Bound::Entry(level)), None, _) => {
                let entry =
                    [("key", level), ("value", level + 1)].map(|(key, level)| (Str::from(key), Expr::Local(level)));
                return (entry.into_iter().collect(), 0);
            }
            (Some(Bound::Count), Some("index"), _) => return (Expr::Local(INSTANCE), 1),
            (Some(Bound::Entry(_)), ..) => format!("{} has only `key` and `value`", quoted(root)),
            (Some(Bound::Count), ..) => "`count` has only `index`".to_owned(),
            (None, _, Scope::Template) => {
                return (self.call(Form::Get, vec![Expr::Local(INSTANCE + 1), root.into()], at), 0);
            }
            (None, _, Scope::Constant) => "a value here cannot refer to anything; put text in quotes".to_owned(),
            (None, _, Scope::Module { outline, module }) => match (root, first) {
                ("path", Some("module")) if module != ROOT => {
                    return (outline.modules[module].folder.as_str().into(), 1);
                }
                ("path", Some("module" | "root" | "cwd")) => return (".".into(), 1),
                ("terraform" | "tofu", Some("workspace")) => return ("default".into(), 1),
                ("count", _) => "`count.index` needs a `count` in this block".to_owned(),
                ("each", _) => "`each` needs a `for_each` in this block".to_owned(),
                ("self", _) => "`self` is not supported".to_owned(),
                _ => match self.declaration(outline, module, root, steps, at) {
                    Some((name, used)) => return (self.narrowed(outline, name, &steps[used..], at), used),
                    None => return (Expr::Unknown, steps.len()),
                },
            },
        };
        (self.fault(at, message), steps.len())
    }

    /// For a module call, the one output that `steps` go on to read, which lets two modules read each other.
    fn narrowed(&mut self, outline: &Outline<'_>, name: String, steps: &Steps, at: Offset) -> Expr {
        let Some(Source::Call { child, is_repeated, .. }) = outline.find(&name).map(|item| item.source) else {
            return Expr::Name(name.into());
        };
        let Some(output) = steps.get(usize::from(is_repeated)).and_then(attribute) else {
            return Expr::Name(name.into());
        };
        let prefix = format!("{name}.output.");
        let name = format!("{prefix}{output}");
        if outline.find(&name).is_none() && !outline.modules[child].refused {
            let hint = self.hints.suggest(output, outline.names_from(&prefix));
            self.fault(at, format!("the module has no output {}{hint}", quoted(output)));
        }
        Expr::Name(name.into())
    }

    /// The full name of the declaration that a reference starts with, and how many steps that takes.
    fn declaration(
        &mut self,
        outline: &Outline<'_>,
        module: usize,
        root: &str,
        steps: &Steps,
        at: Offset,
    ) -> Option<(String, usize)> {
        let used = if root == "data" { 2 } else { 1 };
        let local =
            steps.iter().take(used).map_while(attribute).fold(root.to_owned(), |name, part| format!("{name}.{part}"));
        let prefix = &outline.modules[module].prefix;
        let name = format!("{prefix}{local}");
        if outline.find(&name).is_some() && !matches!(root, "output" | "provider") {
            return Some((name, used));
        }
        let message = match local.contains('.') {
            true => {
                format!("{} is not declared{}", quoted(&local), self.hints.suggest(&local, outline.names_from(prefix)))
            }
            false => "this is not a reference; put text in quotes, and write `$${` for a plain `${`".to_owned(),
        };
        self.fault(at, message);
        None
    }

    /// A list that reads all of each resource or module in `depends_on`.
    pub fn dependencies(&mut self, source: &Expression) -> Expr {
        let (Scope::Module { outline, module }, Some(items)) = (self.scope, source.as_array()) else {
            return self.fault(self.at(source), "`depends_on` must be a list of resources and modules");
        };
        let dependency = |item: &Expression| {
            let at = self.at(item);
            let quoted = item.as_str().and_then(|text| text.parse().ok());
            let Some((root, steps)) = reference(quoted.as_ref().unwrap_or(item)) else {
                return self.fault(at, "`depends_on` takes only references to resources and modules");
            };
            match self.declaration(outline, module, root, steps, at) {
                Some((name, _)) if root == "module" => Expr::Name(format!("{name}{RESOURCES}").into()),
                Some((name, _)) => Expr::Name(name.into()),
                None => Expr::Unknown,
            }
        };
        items.iter().map(dependency).collect()
    }
}
