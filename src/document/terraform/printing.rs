//! Prints a residual in Terraform's syntax. It is for people to read: what was known has been folded in, and loop
//! variables have lost their names.

use itertools::Itertools;

use crate::document::eval::SHARED_PART;
use crate::document::expr::{Dialect, Expr, Form, Function};
use crate::document::functions::TEMPLATE;
use crate::model::Json;

/// As the inside of a quoted template.
pub fn interpolated(value: &Expr) -> String {
    match (value.args_of(&TEMPLATE), value.text()) {
        (Some(parts), _) => parts.iter().map(interpolated).collect(),
        (None, Ok(text)) => text.to_string(),
        (None, Err(_)) => format!("${{{}}}", print(value)),
    }
}

fn print(value: &Expr) -> String {
    match value {
        Expr::List(items) | Expr::Set(items) => format!("[{}]", list(items)),
        Expr::Map(members) => {
            let members = members.iter().map(|(key, member)| format!("{} = {}", Json::from(&**key), print(member)));
            format!("{{{}}}", members.format(", "))
        }
        Expr::Name(name) => name.replace(SHARED_PART, ""),
        Expr::Local(level) => format!("{}{}", if level % 2 == 0 { "key" } else { "item" }, level / 2 + 1),
        Expr::Read(read) => match &read.property {
            Some(property) => format!("{}.{}", read.resource, Dialect::Terraform.respell(property)),
            None => read.resource.to_string(),
        },
        Expr::Call(call) => match call.function {
            Function::Form(form) => print_form(form, &call.args),
            Function::Builtin(builtin) => print_call(builtin.name, &call.args),
        },
        scalar => scalar.to_value().masked().to_string(),
    }
}

fn print_form(form: Form, args: &[Expr]) -> String {
    match (form, args) {
        (Form::Get, [base, Expr::Text(key)]) if hcl_edit::Ident::try_new(&**key).is_ok() => {
            format!("{}.{key}", operand(base))
        }
        (Form::Get, [base, key]) => format!("{}[{}]", operand(base), print(key)),
        (Form::If, [condition, yes, no]) => format!("{} ? {} : {}", operand(condition), operand(yes), operand(no)),
        (Form::For, [Expr::Local(level), collection, condition, item]) => {
            let (key, value) = (print(&args[0]), print(&Expr::Local(level + 1)));
            let filter = if *condition == true.into() { String::new() } else { format!(" if {}", print(condition)) };
            format!("[for {key}, {value} in {} : {}{filter}]", print(collection), print(item))
        }
        (Form::Spread, [Expr::Text(name), first, rest]) => {
            format!("{name}({}...)", first.children().chain([rest]).map(print).join(", "))
        }
        (Form::Invoke, [Expr::Text(token), _, arguments, _]) => format!("{token}({})", print(arguments)),
        _ => format!("{}({})", <&str>::from(form), list(args)),
    }
}

fn print_call(name: &str, args: &[Expr]) -> String {
    match (name, args) {
        ("#template", parts) => {
            let part = |part: &Expr| match part.text() {
                Ok(text) => {
                    let quoted = Json::from(&*text).to_string();
                    quoted[1..quoted.len() - 1].to_owned()
                }
                Err(_) => format!("${{{}}}", print(part)),
            };
            format!("\"{}\"", parts.iter().map(part).join(""))
        }
        ("#convert" | "#splat", [value, ..]) => operand(value),
        ("#either", [first, second, _]) => format!("coalesce({}, {})", print(first), print(second)),
        ("#blocks", _) => print_call("concat", args),
        ("#is", _) => print_call("==", args),
        ("#object" | "#unique" | "#group", [pairs]) => format!("tomap({})", print(pairs)),
        ("!", [flag]) => format!("!{}", operand(flag)),
        (_, [left, right]) if is_operator(name) => format!("{} {name} {}", operand(left), operand(right)),
        _ => format!("{}({})", name.trim_start_matches('#'), list(args)),
    }
}

/// In parentheses, if it has an operator of its own.
fn operand(value: &Expr) -> String {
    match value {
        Expr::Call(call) if call.function == Form::If.into() || is_operator(call.function.name()) => {
            format!("({})", print(value))
        }
        _ => print(value),
    }
}

fn is_operator(name: &str) -> bool {
    name == "#is" || !name.contains(char::is_alphabetic)
}

fn list(items: &[Expr]) -> String {
    items.iter().map(print).join(", ")
}
