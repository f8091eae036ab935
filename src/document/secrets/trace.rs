//! Follows a secret, or a name, back to the parts of the variables that it comes from.

use std::collections::HashMap;

use super::{Marks, Role};
use crate::document::budget::NODE_WEIGHT;
use crate::document::eval::Machine;
use crate::document::expr::{Expr, Form, Function, Level, Str};
use crate::document::functions::{self, Flow, TEMPLATE};
use crate::model::schema::{Block, Property, Shape};
use crate::model::{Path, ResourceType, Segment};

/// A longer path stands for all that is below its start.
const LONGEST_PATH: usize = 12;
/// Loops can chain their variables without nesting.
const DEEPEST_TRACE: usize = 400;
/// How many levels of lists `flatten` is taken to remove.
const DEEPEST_FLATTENED: usize = 4;

/// The paths in a type's properties that are secrets or names.
fn roles_in(kind: &ResourceType) -> Vec<(Path, Role)> {
    fn walk(block: &Block, at: &Path, key: Option<&str>, found: &mut Vec<(Path, Role)>) {
        for property in block.inputs() {
            let is_name = key == Some(property.name) || (at.is_empty() && says_where(property));
            for name in [&property.name].into_iter().chain(property.aliases) {
                let path = at.clone().key(*name);
                match (&property.shape, property.shape.block()) {
                    _ if property.secret => found.push((path, Role::Secret)),
                    (Shape::Block(inner), _) => walk(inner, &path, None, found),
                    (Shape::List(list), Some(inner)) => walk(inner, &path.join(&[Segment::Any]), list.key, found),
                    (_, Some(inner)) => walk(inner, &path.join(&[Segment::Any]), None, found),
                    _ if is_name => found.push((path, Role::Name)),
                    _ => {}
                }
            }
        }
    }
    let mut found = Vec::from_iter(kind.naming.map(|naming| (Path::default().key(naming.property), Role::Name)));
    walk(&kind.schema, &Path::default(), None, &mut found);
    found
}

/// Whether a top-level property goes into the resource's ID, or holds another's.
fn says_where(property: &Property) -> bool {
    matches!(property.name, "name" | "location" | "project" | "region")
        || property.wire.skip
        || property.name.ends_with("Name")
        || property.name.ends_with("Id")
}

/// An expression as it is in the source, with the `for_each` whose values it finds at [`Expr::Local`] 1.
#[derive(Clone, Copy)]
pub struct Traced<'a> {
    pub expr: &'a Expr,
    pub each: Option<&'a Expr>,
}

impl<'a> From<&'a Expr> for Traced<'a> {
    fn from(expr: &'a Expr) -> Self {
        Self { expr, each: None }
    }
}

/// Follows values back to the variables that they come from.
pub struct Tracer<'a, 'm> {
    machine: &'a mut Machine<'m>,
    marks: HashMap<Str, Marks>,
    pending: Vec<(Str, Vec<Segment>, Role)>,
    roles: HashMap<&'static str, Vec<(Path, Role)>>,
    depth: usize,
}

impl<'a, 'm> Tracer<'a, 'm> {
    pub fn new(machine: &'a mut Machine<'m>) -> Self {
        Self { machine, marks: HashMap::new(), pending: Vec::new(), roles: HashMap::new(), depth: 0 }
    }

    pub fn properties(&mut self, kind: &ResourceType, properties: Traced<'_>) {
        let roles = self.roles.remove(kind.token).unwrap_or_else(|| roles_in(kind));
        roles.iter().for_each(|(path, role)| self.trace(properties, path, *role));
        self.roles.insert(kind.token, roles);
    }

    /// Traces whatever the source itself marks as secret inside `expr`.
    pub fn marked(&mut self, expr: &Expr) {
        expr.each_residual(&mut |part| {
            if let Expr::Secret(inner) = part {
                self.follow(inner, &[], Role::Secret, &[]);
            }
        });
    }

    pub fn trace(&mut self, Traced { expr, each }: Traced<'_>, path: &[Segment], role: Role) {
        self.follow(expr, path, role, each.map(|each| (0, each)).as_slice());
    }

    /// The marks of every variable that was reached, directly or through the `definition` of another.
    pub fn finish<'e>(mut self, definition: impl Fn(&str) -> Option<Traced<'e>>) -> HashMap<Str, Marks> {
        while let Some((name, path, role)) = self.pending.pop() {
            if let Some(traced) = definition(&name) {
                self.trace(traced, &path, role);
            }
        }
        self.marks
    }

    /// Finds where the part of `expr` at `path` comes from, inside these `loops`.
    fn follow(&mut self, expr: &Expr, path: &[Segment], role: Role, loops: &[(Level, &Expr)]) {
        let cost = if self.depth < DEEPEST_TRACE { NODE_WEIGHT * (1 + path.len()) } else { usize::MAX };
        if !self.machine.spend(cost) || !expr.measure().residual {
            return;
        }
        self.depth += 1;
        let path = &path[..path.len().min(LONGEST_PATH)];
        match (expr, path) {
            (Expr::Name(name), _) => {
                if self.marks.entry(name.clone()).or_default().insert(path, role) {
                    self.machine.spend(16 * cost);
                    self.pending.push((name.clone(), path.to_vec(), role));
                }
            }
            (Expr::Local(local), _) => {
                if let Some(at) = loops.iter().rposition(|(level, _)| level + 1 == *local) {
                    self.follow(loops[at].1, &[&[Segment::Any], path].concat(), role, &loops[..at]);
                }
            }
            (Expr::Map(members), [Segment::Key(key), rest @ ..]) => {
                members.get(key.as_str()).into_iter().for_each(|member| self.follow(member, rest, role, loops));
            }
            (Expr::List(items), [Segment::Index(index), rest @ ..]) => {
                items.get(*index).into_iter().for_each(|item| self.follow(item, rest, role, loops));
            }
            (Expr::List(_), [Segment::Key(_), ..]) => {}
            (Expr::Secret(inner), _) => self.follow(inner, path, role, loops),
            (Expr::Call(call), _) => self.follow_call(call.function, &call.args, path, role, loops),
            _ => expr.children().for_each(|child| self.follow(child, path.get(1..).unwrap_or_default(), role, loops)),
        }
        self.depth -= 1;
    }

    fn follow_call(
        &mut self,
        function: Function,
        args: &[Expr],
        path: &[Segment],
        role: Role,
        loops: &[(Level, &Expr)],
    ) {
        let rest = path.get(1..).unwrap_or_default();
        let as_ingredient = if role == Role::Secret { Role::Ingredient } else { role };
        let flow = match function {
            Function::Builtin(builtin) => builtin.flow,
            Function::Form(Form::Get) => Flow::Indexes,
            Function::Form(Form::If | Form::Try | Form::Conceal) => Flow::Passes,
            Function::Form(_) => Flow::Mixes,
        };
        // What only chooses between values is no part of a secret, though it does decide a name.
        let choose = |tracer: &mut Self, chooser: &Expr, loops: &[(Level, &Expr)]| {
            if role == Role::Name {
                tracer.follow(chooser, &[], role, loops);
            }
        };
        match (function, flow, args) {
            (Function::Form(Form::If), _, [condition, results @ ..]) => {
                choose(self, condition, loops);
                results.iter().for_each(|result| self.follow(result, path, role, loops));
            }
            // Nothing is at a key of a list, or inside text.
            (Function::Form(Form::For), ..) if matches!(path, [Segment::Key(_), ..]) => {}
            _ if function == (&TEMPLATE).into() && !path.is_empty() => {}
            (Function::Form(Form::Spread), _, [Expr::Text(name), first, rest])
                if let Some(builtin) = functions::named(name) =>
            {
                let (first, item) =
                    (first.children().cloned(), Expr::call(Form::Get, vec![rest.clone(), Expr::Unknown]));
                self.follow_call(builtin.into(), &first.chain([item]).collect::<Vec<_>>(), path, role, loops);
            }
            (_, Flow::Flattens, [lists]) => {
                for depth in 1..=DEEPEST_FLATTENED {
                    self.follow(lists, &[&vec![Segment::Any; depth], rest].concat(), role, loops);
                }
            }
            (Function::Form(Form::For), _, [Expr::Local(level), collection, condition, item]) => {
                choose(self, collection, loops);
                let loops = [loops, &[(*level, collection)]].concat();
                choose(self, condition, &loops);
                self.follow(item, rest, role, &loops);
            }
            (Function::Form(Form::TemplateFile), _, [file, variables]) => {
                choose(self, file, loops);
                self.follow(variables, &[], as_ingredient, loops);
            }
            (
                Function::Form(
                    Form::File | Form::FileBase64 | Form::FileExists | Form::FileSet | Form::Can | Form::Invoke,
                ),
                ..,
            ) => {
                args.iter().for_each(|arg| choose(self, arg, loops));
            }
            (_, Flow::Indexes, [collection, key, defaults @ ..]) => {
                let segment = match (key, key.natural()) {
                    (Expr::Text(key), Err(_)) => Segment::Key(key.to_string()),
                    (Expr::Number(..), Ok(index)) if function == Form::Get.into() => Segment::Index(index),
                    _ => Segment::Any,
                };
                choose(self, key, loops);
                self.follow(collection, &[&[segment], path].concat(), role, loops);
                defaults.iter().for_each(|default| self.follow(default, path, role, loops));
            }
            (_, Flow::Pairs, [pairs]) => {
                self.follow(pairs, &[&[Segment::Any, Segment::Index(1)], rest].concat(), role, loops);
                if role == Role::Name {
                    self.follow(pairs, &[Segment::Any, Segment::Index(0)], role, loops);
                }
            }
            _ => {
                let (path, role) = match flow {
                    Flow::Passes => (path.to_vec(), role),
                    Flow::Joins => ([&[Segment::Any], rest].concat(), role),
                    Flow::Picks => ([&[Segment::Any], path].concat(), role),
                    Flow::Encodes => (Vec::new(), role),
                    _ => (Vec::new(), as_ingredient),
                };
                args.iter().for_each(|arg| self.follow(arg, &path, role, loops));
            }
        }
    }
}
