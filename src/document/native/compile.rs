//! Turns nodes into expressions: references, `fn::` calls and lookups.

use super::interpolate::{Piece, pieces};
use super::scalar::{Place, TO_JSON};
use super::tree::{Kind, Node, Step, path_of};
use crate::document::Context;
use crate::document::expr::{Expr, Form, Function, Str};
use crate::document::functions::{
    BASE64_DECODE, BASE64_ENCODE, Builtin, JOIN, JSON_ENCODE, LENGTH, OBJECT, ONE, RESOURCE_NAME, RESOURCE_TYPE, SHA1,
    SPLIT, TEMPLATE,
};
use crate::document::report::{Report, quoted};
use crate::model::{Path, SECRET, limits, nearest, suggestion};

pub const BUILT_IN: &str = "pulumi";

const CALLS: &[(&str, &Builtin)] = &[
    (TO_JSON, &JSON_ENCODE),
    ("fn::toBase64", &BASE64_ENCODE),
    ("fn::fromBase64", &BASE64_DECODE),
    ("fn::sha1", &SHA1),
    ("fn::length", &LENGTH),
    ("fn::singleOrNone", &ONE),
    ("fn::pulumiResourceName", &RESOURCE_NAME),
    ("fn::pulumiResourceType", &RESOURCE_TYPE),
];
const OTHER_FUNCTIONS: &[&str] = &["fn::join", "fn::split", "fn::select", "fn::secret", "fn::unsecret", "fn::invoke"];
const FILE_FUNCTIONS: &[&str] = &[
    "fn::readFile",
    "fn::filebase64",
    "fn::filebase64sha256",
    "fn::stringAsset",
    "fn::fileAsset",
    "fn::remoteAsset",
    "fn::fileArchive",
    "fn::remoteArchive",
    "fn::assetArchive",
];

/// Whether a node is the list or map that it looks like, rather than a call or a map with computed keys.
pub fn is_plain(members: &[(Str, Node)]) -> bool {
    members.iter().all(|(key, _)| !key.starts_with("fn::") && !key.contains("${"))
}

/// The text that a plain map's key stands for.
pub fn unescaped(key: &Str) -> Str {
    if key.contains("$$") { key.replace("$$", "$").into() } else { key.clone() }
}

/// A function's name without its `fn::`.
fn short(name: &str) -> &str {
    name.strip_prefix("fn::").unwrap_or(name)
}

pub struct Compiler<'a> {
    context: &'a Context<'a>,
    is_declared: &'a dyn Fn(&str) -> bool,
    report: &'a mut Report,
    base: &'a dyn Fn() -> Path,
    trail: Vec<Step<&'a str>>,
    /// Names that do not exist, by their paths below the base. They may be part of a secret, so the caller words
    /// the fault once it knows.
    pub dangling: Vec<(Path, Str)>,
}

impl<'a> Compiler<'a> {
    pub fn new(
        context: &'a Context<'a>,
        is_declared: &'a dyn Fn(&str) -> bool,
        report: &'a mut Report,
        base: &'a dyn Fn() -> Path,
    ) -> Self {
        Self { context, is_declared, report, base, trail: Vec::new(), dangling: Vec::new() }
    }

    fn fault(&mut self, message: impl Into<String>) -> Expr {
        if !self.report.is_full() {
            self.report.fault((self.base)().join(&path_of(&self.trail)), message);
        }
        Expr::Unknown
    }

    fn inside(&mut self, step: Step<&'a str>, compile: impl FnOnce(&mut Self) -> Expr) -> Expr {
        self.trail.push(step);
        let expr = compile(self);
        self.trail.pop();
        expr
    }

    fn member(&mut self, key: &'a str, node: &'a Node, place: Place<'_>) -> Expr {
        self.inside(Step::Member(key), |this| this.compile(node, place))
    }

    pub fn compile(&mut self, node: &'a Node, place: Place<'_>) -> Expr {
        match &node.kind {
            // Each further fault would cost a hint that nobody sees.
            _ if self.report.is_full() => Expr::Unknown,
            Kind::Null => Expr::Null,
            Kind::Bare(spelling) => place.bare(spelling),
            Kind::Text(text) if &**text == SECRET => {
                self.fault("is `[secret]`, but no secret is stored in this place; send the value itself")
            }
            Kind::Text(text) => place.flag(text).map_or_else(|| self.interpolate(text), Expr::Bool),
            Kind::List(items) => {
                let item = |(index, item)| self.inside(Step::Item(index), |this| this.compile(item, place.item()));
                items.iter().enumerate().map(item).collect()
            }
            Kind::Map(members) if is_plain(members) => {
                members.iter().map(|(key, node)| (unescaped(key), self.member(key, node, place.member(key)))).collect()
            }
            Kind::Map(members) => match members.iter().find(|(key, _)| key.starts_with("fn::")) {
                Some((name, _)) if members.len() > 1 => {
                    self.fault(format!("{} must be its map's only key", quoted(name)))
                }
                Some((name, argument)) => {
                    self.inside(Step::Member(name), |this| this.call(name, argument, place.member(name)))
                }
                None => {
                    let pair = |(key, node): &'a (Str, Node)| {
                        let computed = self.inside(Step::Member(key), |this| this.interpolate(key));
                        Expr::list(vec![computed, self.member(key, node, place.member(key))])
                    };
                    Expr::call(&OBJECT, vec![members.iter().map(pair).collect()])
                }
            },
            Kind::Restored(restored) => {
                let (source, marks) = &**restored;
                let marks = marks.iter().map(|path| path.to_string().into());
                Expr::call(Form::Conceal, [self.compile(source, place)].into_iter().chain(marks).collect())
            }
        }
    }

    fn interpolate(&mut self, text: &Str) -> Expr {
        if !text.contains('$') {
            return text.clone().into();
        }
        let pieces = match pieces(text) {
            Ok(pieces) => pieces,
            Err(message) => return self.fault(message),
        };
        let parts = pieces.into_iter().map(|piece| match piece {
            Piece::Text(text) => text.into(),
            Piece::Reference(root, keys) => self.reference(root, keys),
        });
        <[Expr; 1]>::try_from(parts.collect::<Vec<_>>())
            .map_or_else(|parts| Expr::call(&TEMPLATE, parts), |[only]| only)
    }

    fn reference(&mut self, root: Str, keys: Vec<Expr>) -> Expr {
        if &*root == BUILT_IN {
            return match keys.as_slice() {
                [Expr::Text(key)] if &**key == "project" => self.context.project.into(),
                [Expr::Text(key)] if &**key == "stack" => self.context.stack.into(),
                _ => self.fault("of `pulumi`, only `${pulumi.project}` and `${pulumi.stack}` are supported"),
            };
        }
        if !(self.is_declared)(&root) {
            if self.dangling.len() < limits::FAULTS {
                self.dangling.push((path_of(&self.trail), root));
            }
            return Expr::Unknown;
        }
        keys.into_iter().fold(Expr::Name(root), |base, key| Expr::call(Form::Get, vec![base, key]))
    }

    fn call(&mut self, name: &str, argument: &'a Node, place: Place<'_>) -> Expr {
        if let Some((_, builtin)) = CALLS.iter().find(|(own, _)| *own == name) {
            return Expr::call(*builtin, vec![self.compile(argument, place)]);
        }
        match name {
            "fn::join" => self.call_with_two(&JOIN, argument, "a separator and a list"),
            "fn::split" => self.call_with_two(&SPLIT, argument, "a separator and text"),
            "fn::select" => self.call_with_two(Form::Get, argument, "an index and a list"),
            "fn::secret" => self.compile(argument, place).into_secret(),
            "fn::unsecret" => {
                self.report.warn("`fn::unsecret` has no effect: a secret stays secret");
                self.compile(argument, place)
            }
            "fn::invoke" => self.invoke(argument),
            "fn::stackReference" => self.fault("is not supported: a document cannot read another stack"),
            _ if FILE_FUNCTIONS.contains(&name) => {
                self.fault("is not supported: a document cannot read files or URLs; put the content in the document")
            }
            _ if short(name).contains(':') => {
                let arguments = self.compile(argument, place);
                self.lookup(short(name), Expr::Null, arguments)
            }
            _ => {
                let known = CALLS.iter().map(|(name, _)| name).chain(OTHER_FUNCTIONS).map(|name| short(name));
                match nearest(short(name), known) {
                    Some(meant) => self.fault(format!("is not a function; did you mean `fn::{meant}`?")),
                    None => self.fault("is not a function"),
                }
            }
        }
    }

    fn call_with_two(&mut self, function: impl Into<Function>, arguments: &'a Node, meaning: &str) -> Expr {
        let function = function.into();
        match self.compile(arguments, Place::Free).items() {
            Ok([index, list]) if function == Form::Get.into() => {
                Expr::call(function, vec![list.clone(), index.clone()])
            }
            Ok(both @ [_, _]) => Expr::call(function, both.to_vec()),
            _ => self.fault(format!("takes a list of two: {meaning}")),
        }
    }

    fn invoke(&mut self, node: &'a Node) -> Expr {
        const KEYS: [&str; 4] = ["function", "arguments", "return", "options"];
        for (key, _) in node.members().iter().filter(|(key, _)| !KEYS.contains(&&**key)) {
            self.inside(Step::Member(key), |this| {
                this.fault(format!("is not part of `fn::invoke`{}", suggestion(key, KEYS)))
            });
        }
        let options = node.get("options");
        let connection = self.inside(Step::Member("options"), |this| {
            for (key, _) in options.members().iter().filter(|(key, _)| &**key != "connection") {
                this.inside(Step::Member(key), |this| {
                    this.fault("is not supported: a lookup's only option is `connection`")
                });
            }
            if !options.is_null() && !options.is_map() {
                this.fault("must be a map");
            }
            this.member("connection", options.get("connection"), Place::Free)
        });
        let arguments = self.member("arguments", node.get("arguments"), Place::Free);
        let result = self.inside(Step::Member("function"), |this| match node.get("function").text() {
            Some(token) => this.lookup(token, connection, arguments),
            None => this.fault("is required: the token of a lookup"),
        });
        match self.member("return", node.get("return"), Place::Free) {
            Expr::Null => result,
            member => Expr::call(Form::Get, vec![result, member]),
        }
    }

    fn lookup(&mut self, token: &str, connection: Expr, arguments: Expr) -> Expr {
        let catalogue = self.context.catalogue;
        match catalogue.lookup(token) {
            Some(kind) => Expr::call(Form::Invoke, vec![kind.token.into(), connection, arguments, false.into()]),
            None => {
                let hint = suggestion(token, catalogue.lookups().iter().map(|kind| kind.token));
                self.fault(format!("{} is not a lookup{hint}", quoted(token)))
            }
        }
    }
}
