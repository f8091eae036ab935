//! Input variables: their types, and the values that files, the request and module calls give them.

use std::collections::HashMap;

use hcl_edit::expr::{Expression, FuncCall};
use hcl_edit::structure::{Block, Structure};

use super::declaration::{Declarer, Kind};
use super::expression::{Compiler, PLACEHOLDER, Scope};
use super::outline::Item;
use super::sources::Values;
use crate::document::expr::{Expr, Form, Members, Offset};
use crate::document::functions::CONVERT;
use crate::document::report::quoted;
use crate::model::{Path, SECRET};

/// By the variable's full name.
pub type Inputs = HashMap<String, Input>;

pub struct Input {
    value: Expr,
    at: Offset,
    /// It came with the request, where a command line has only text to give.
    is_loose: bool,
}

const CALL_ARGUMENTS: [&str; 6] = ["source", "version", "count", "for_each", "providers", "depends_on"];

impl<'a> Declarer<'a, '_> {
    pub fn read_values(&mut self) {
        for values in &self.sources.values {
            let (members, is_request) = match values {
                Values::Json { members, is_request } => (members.clone(), *is_request),
                Values::Hcl(file) => {
                    self.compiler.open(self.sources, file.base);
                    let compiler = &mut self.compiler;
                    for block in file.body.blocks() {
                        compiler.fault(compiler.at(block), "a file of values holds no blocks; write `name = { … }`");
                    }
                    let members = file
                        .body
                        .attributes()
                        .map(|own| (own.key.as_str().into(), compiler.at(own), compiler.expression(&own.value)));
                    (members.collect(), false)
                }
            };
            for (name, at, value) in members {
                let full_name = format!("var.{name}");
                if self.outline.find(&full_name).is_some() {
                    self.inputs.insert(full_name, Input { value, at, is_loose: is_request });
                } else if is_request {
                    let hint = self.compiler.hints.suggest(&name, self.outline.names_from("var."));
                    self.compiler.fault(at, format!("there is no variable {}{hint}", quoted(&name)));
                } else {
                    self.report.warn(format!("a value is given for {}, but there is no such variable", quoted(&name)));
                }
            }
        }
        self.report_faults(|| Path::default().key("var"));
    }

    pub fn pass_arguments(&mut self, call: &Item<'_>, block: &Block, child: usize) {
        let prefix = format!("{}.var.", call.name);
        for structure in block.body.iter().filter(|_| !self.outline.modules[child].refused) {
            let at = self.compiler.at(structure);
            let Structure::Attribute(argument) = structure else {
                self.compiler.fault(at, "a module call holds no blocks");
                continue;
            };
            let name = argument.key.as_str();
            let full_name = format!("{prefix}{name}");
            if CALL_ARGUMENTS.contains(&name) {
                continue;
            }
            if self.outline.find(&full_name).is_some() {
                self.inputs
                    .insert(full_name, Input { value: self.compiler.expression(&argument.value), at, is_loose: false });
            } else {
                let hint = self.compiler.hints.suggest(name, self.outline.names_from(&prefix));
                self.compiler.fault(at, format!("the module has no variable {}{hint}", quoted(name)));
            }
        }
    }

    pub fn variable(&mut self, item: &'a Item<'a>, block: &Block) -> Kind<'a> {
        let body = &block.body;
        let arguments = ["type", "default", "description", "sensitive", "ephemeral", "nullable", "deprecated"];
        self.compiler.allow_only(body, &arguments, &["validation"]);
        self.add_checks(item, body, "validation");
        self.compiler.scope = Scope::Constant;
        let wanted = body.get_attribute("type").map_or("any".into(), |argument| self.compiler.type_of(&argument.value));
        let default = body.get_attribute("default").map(|argument| self.compiler.expression(&argument.value));
        let call = self.outline.modules[item.module].call.map(|call| &self.outline.items[call]);
        let (value, at) = match (self.inputs.remove(&item.name), &default, call) {
            (Some(Input { value, at, .. }), ..) if value == SECRET.into() => (self.compiler.fault(at, PLACEHOLDER), at),
            (Some(Input { value, at, is_loose: true }), ..) if wanted.items().is_ok() => (structured(value), at),
            (Some(Input { value, at, .. }), ..) => (value, at),
            (None, Some(default), _) => (default.clone(), item.at),
            (None, None, Some(call)) => {
                let message = format!("the module needs a value for {}", quoted(block.labels[0].as_str()));
                (self.compiler.fault(call.at, message), call.at)
            }
            (None, None, None) => {
                self.unset.push(item);
                (Expr::Unknown, item.at)
            }
        };
        let value = match self.compiler.switch(body, "nullable") {
            Some(false) => {
                let is_null = self.compiler.call_named("#is", vec![value.clone(), Expr::Null], at);
                let instead = default.unwrap_or_else(|| {
                    self.compiler.call_named("#fail", vec!["the variable cannot be null".into()], at)
                });
                // Wrapped in lists, so that neither converts to the other's type.
                let chosen = Expr::call(Form::If, vec![is_null, Expr::list(vec![instead]), Expr::list(vec![value])]);
                Expr::call(Form::Get, vec![chosen, 0i64.into()])
            }
            _ => value,
        };
        let value = value.secret_if(self.is_sensitive(body));
        let value = if wanted == "any".into() { value } else { Expr::call(&CONVERT, vec![value, wanted]) };
        Kind::Variable { value, at }
    }
}

/// Text that is given for a list, map or object is HCL, as with Terraform's `-var`.
fn structured(value: Expr) -> Expr {
    let text = value.text().unwrap_or_default();
    let Ok(source) = text.parse::<Expression>() else { return value };
    let mut compiler = Compiler::new(Scope::Constant, &text);
    Some(compiler.expression(&source)).filter(|_| compiler.faults.is_empty()).unwrap_or(value)
}

impl Compiler<'_> {
    /// A type constraint, as the data that [`CONVERT`] takes.
    fn type_of(&mut self, source: &Expression) -> Expr {
        let word = source.as_variable().map(|word| word.as_str()).or(source.as_str());
        let parts = match (word, called(source)) {
            (Some(scalar @ ("string" | "number" | "bool" | "any")), _) => return scalar.into(),
            (Some(collection @ ("list" | "map")), _) => vec![collection.into(), "any".into()],
            (_, Some((collection @ ("list" | "set" | "map"), args))) if let [item] = args[..] => {
                vec![collection.into(), self.type_of(item)]
            }
            (_, Some(("tuple", args))) if let [Expression::Array(items)] = args[..] => {
                vec!["tuple".into(), items.iter().map(|item| self.type_of(item)).collect()]
            }
            (_, Some(("object", args))) if let [Expression::Object(members)] = args[..] => {
                let (mut types, mut defaults) = (Members::new(), Members::new());
                for (key, member) in members.iter() {
                    let name = key.as_ident().map(|name| name.as_str()).or(key.as_expr().and_then(Expression::as_str));
                    let name = name.unwrap_or_default();
                    let wanted = match called(member.expr()) {
                        Some(("optional", args)) if matches!(args.len(), 1 | 2) => {
                            defaults.insert(
                                name.into(),
                                args.get(1).map_or(Expr::Null, |default| self.expression(default)),
                            );
                            args[0]
                        }
                        _ => member.expr(),
                    };
                    types.insert(name.into(), self.type_of(wanted));
                }
                vec!["object".into(), Expr::map(types), Expr::map(defaults)]
            }
            _ => {
                self.fault(self.at(source), "this is not a type, such as `string`, `list(number)` or `object({ … })`");
                return "any".into();
            }
        };
        Expr::list(parts)
    }
}

fn called(source: &Expression) -> Option<(&str, Vec<&Expression>)> {
    source.as_func_call().map(|FuncCall { name, args, .. }| (name.name.as_str(), args.iter().collect()))
}
