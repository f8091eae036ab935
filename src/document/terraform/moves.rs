//! Addresses, and the former ones that `moved` blocks give a resource.

use std::collections::{HashMap, HashSet};

use hcl_edit::structure::Block;

use super::expression::Compiler;
use super::references::{attribute, reference};
use crate::document::expr::{Expr, Outcome};
use crate::document::report::check_name;
use crate::model::Json;

/// Moves can multiply: each may apply to every address that the others give.
const MOST_FORMER: usize = 256;

/// A list of names, and of instance keys each in a list of its own.
pub struct Address(pub Expr);

impl Compiler<'_> {
    pub fn address(&mut self, block: &Block, argument: &str) -> Address {
        let Some((root, steps)) = block.body.get_attribute(argument).and_then(|argument| reference(&argument.value))
        else {
            return Address(
                self.fault(self.at(block), format!("`{argument}` must be an address, such as `azurerm_subnet.web[0]`")),
            );
        };
        let parts = steps.iter().map(|step| match (attribute(step), self.key(step).unwrap_or_default()) {
            (Some(_), name) => name,
            (None, key) => Expr::list(vec![key]),
        });
        Address([root.into()].into_iter().chain(parts).collect())
    }
}

/// An evaluated [`Address`] as text.
pub fn spell(address: &Expr) -> Outcome<String> {
    address.items()?.iter().try_fold(String::new(), |text, part| match part.items() {
        Ok([key]) => Ok(text + &subscript(key)?),
        _ if text.is_empty() => Ok(part.text()?.to_string()),
        _ => Ok(format!("{text}.{}", part.text()?)),
    })
}

/// `[0]` or `["key"]`; nothing for null.
pub fn subscript(key: &Expr) -> Outcome<String> {
    match key {
        Expr::Null => Ok(String::new()),
        Expr::Text(key) => Ok(format!("[{}]", Json::from(&**key))),
        index => Ok(format!("[{}]", index.natural()?)),
    }
}

#[derive(Default)]
pub struct Moves {
    /// By where they lead.
    sources: HashMap<String, Vec<String>>,
    vacated: HashSet<String>,
}

impl Moves {
    pub fn add(&mut self, from: String, to: String) {
        // No resource was ever there.
        if check_name(&from).is_ok() {
            self.vacated.insert(from.clone());
            self.sources.entry(to).or_default().push(from);
        }
    }

    /// The addresses that the resource had before, latest first.
    pub fn former(&self, address: &str) -> Vec<String> {
        let mut found = vec![address.to_owned()];
        let mut next = 0;
        while let Some(address) = found.get(next).filter(|_| !self.sources.is_empty()).cloned() {
            for end in address.match_indices(['.', '[']).map(|(at, _)| at).chain([address.len()]) {
                let (start, rest) = address.split_at(end);
                for from in self.sources.get(start).into_iter().flatten().take(MOST_FORMER) {
                    let before = format!("{from}{rest}");
                    // A move from one instance does not lead to every instance.
                    let applies = !(rest.starts_with('[') && from.ends_with(']'));
                    if applies && found.len() <= MOST_FORMER && check_name(&before).is_ok() && !found.contains(&before)
                    {
                        found.push(before);
                    }
                }
            }
            next += 1;
        }
        found.split_off(1)
    }

    /// Adding or removing `count` moves between `x` and `x[0]`, unless a `moved` block says otherwise.
    pub fn implied(&self, address: &str) -> Option<String> {
        let other = match address.strip_suffix("[0]") {
            Some(single) => single.to_owned(),
            None if address.ends_with(']') => return None,
            None => format!("{address}[0]"),
        };
        (!self.vacated.contains(&other)).then_some(other)
    }
}
