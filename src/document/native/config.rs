//! A `config` entry: a bare value, or a declaration with a type and a value or default.

use super::lower::Section;
use super::scalar::flag;
use super::tree::{Kind, Node, Tree};
use crate::document::expr::Expr;
use crate::document::functions::CONVERT;
use crate::document::report::Report;
use crate::model::{Fault, Path, suggestion};

const KEYS: [&str; 7] = ["type", "name", "description", "default", "value", "secret", "items"];
pub const VALUE_KEYS: [&str; 2] = ["value", "default"];
const PROVIDERS: [&str; 4] = ["azure", "azure-native", "gcp", "alicloud"];

/// The member of a declaration that gives its value.
pub fn value_key(declaration: &Node) -> Option<&'static str> {
    VALUE_KEYS.into_iter().find(|key| !declaration.get(key).is_null())
}

/// `value`, converted and marked as `entry` declares.
pub fn declare(name: &str, entry: &Node, value: Expr, report: &mut Report, at: &Path) -> Expr {
    if name.split_once(':').is_some_and(|(namespace, _)| PROVIDERS.contains(&namespace)) {
        report.fault(at.clone(), "is a provider's setting, which a connection takes the place of");
    }
    for (key, _) in entry.members().iter().filter(|(key, _)| !KEYS.contains(&&**key)) {
        report.fault(at.clone().key(&**key), format!("is not part of a config entry{}", suggestion(key, KEYS)));
    }
    if entry.is_null() || (entry.is_map() && value_key(entry).is_none()) {
        report.fault(at.clone(), "needs a `value` or a `default`");
        return Expr::Unknown;
    }
    let secret = entry.find("secret").map_or(Some(false), |node| flag(node.text()?)).unwrap_or_else(|| {
        report.fault(at.clone().key("secret"), "must be true or false");
        true
    });
    let value = value.secret_if(secret);
    match entry.find("type").map(|name| type_named(&name.text()?.to_ascii_lowercase(), entry.get("items"))) {
        None => value,
        Some(Some(wanted)) => Expr::call(&CONVERT, vec![value, wanted]),
        Some(None) => {
            let message = "must be string, number, integer, boolean, object, or a list of one of them: `List<string>`";
            report.fault(at.clone().key("type"), message);
            value
        }
    }
}

impl Tree {
    /// Gives config entries the values in `given`, whose text is plain.
    pub fn with_config(mut self, given: Self) -> Self {
        self.faults.extend(given.faults.iter().cloned());
        let sections = [Section::Config, Section::Configuration].map(Section::key);
        let declared = || sections.iter().flat_map(|key| self.root.get(key).members()).map(|(name, _)| &**name);
        let is_declared = |name: &str| sections.iter().any(|key| self.root.get(key).find(name).is_some());
        let mut report = Report::default();
        if !given.root.is_map() {
            report.add(given.text.fault(0, "must be an object"));
        }
        for (name, node) in given.root.members().iter().filter(|(name, _)| !is_declared(name)) {
            let message = format!("is not in the document's `config`{}", report.hints.suggest(name, declared()));
            report.add(
                Fault::new(Path::default().key(sections[0]).key(&**name), message)
                    .at(given.text.position(node.at as usize)),
            );
        }
        self.faults.extend(report.faults);
        for key in sections {
            let section = self.root.get(key);
            let entries = section.members().iter().map(|(name, entry)| match given.root.find(name) {
                Some(value) => (name.clone(), entry.with("value", Node { at: entry.at, ..value.escaped() })),
                None => (name.clone(), entry.clone()),
            });
            if section.is_map() {
                self.root = self.root.with(key, Node { at: section.at, kind: Kind::Map(entries.collect()) });
            }
        }
        self
    }
}

fn type_named(name: &str, items: &Node) -> Option<Expr> {
    let scalar = |name: &str| match name {
        "string" | "number" | "integer" | "bool" => Some(Expr::from(name)),
        "int" => Some("integer".into()),
        "boolean" => Some("bool".into()),
        "object" => Some("any".into()),
        _ => None,
    };
    let item = match name.strip_prefix("list<").and_then(|rest| rest.strip_suffix('>')) {
        Some(item) => scalar(item)?,
        None if name == "array" => scalar(&items.get("type").text().unwrap_or("object").to_ascii_lowercase())?,
        None => return scalar(name),
    };
    Some(Expr::list(vec!["list".into(), item]))
}
