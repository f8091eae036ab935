//! One resource, from its declaration to its [`Definition`].

use std::collections::BTreeSet;

use super::lower::{Compiled, Lowering};
use super::options::{self, DEPENDS_ON};
use super::readback::Hidden;
use super::scalar::Place;
use super::tree::{Kind, Node};
use crate::document::expr::{Dialect, Expr, Str};
use crate::document::report::quoted;
use crate::document::secrets::conceal;
use crate::document::{Definition, Written};
use crate::model::{Json, Object, Path, ResourceType, Value, suggestion};

const KEYS: [&str; 4] = ["type", "name", "properties", "options"];

pub struct Resource<'a> {
    pub kind: Option<&'a ResourceType>,
    pub properties: Compiled,
    pub options: Compiled,
    name_stem: Option<String>,
}

/// The entries of `dependsOn` that are a resource's bare name rather than a reference to it.
pub fn plain_dependencies(options: &Node) -> impl Iterator<Item = &str> {
    let given = options.get(DEPENDS_ON);
    given.items().iter().chain([given]).filter_map(Node::text).filter(|text| !text.contains("${"))
}

/// The `aliases` that need no evaluation.
pub fn former_names(options: &Node) -> impl Iterator<Item = String> {
    let aliases = options.get("aliases").items().iter();
    aliases.filter_map(|alias| options::alias(&(&Value::from(Place::Free.written(alias))).into()).ok())
}

/// `options`, with references in place of the bare names in `dependsOn`.
fn with_references(options: &Node) -> Node {
    let refer = |node: &Node| match node.text() {
        Some(name) if !name.contains("${") => {
            Node { at: node.at, kind: Kind::Text(format!("${{[\"{}\"]}}", name.replace('"', "\\\"")).into()) }
        }
        _ => node.clone(),
    };
    if plain_dependencies(options).next().is_none() {
        return options.clone();
    }
    let members = options.members().iter().map(|(key, node)| match &node.kind {
        _ if &**key != DEPENDS_ON => (key.clone(), node.clone()),
        Kind::List(items) => (key.clone(), Node { at: node.at, kind: Kind::List(items.iter().map(refer).collect()) }),
        _ => (key.clone(), refer(node)),
    });
    Node { at: options.at, kind: Kind::Map(members.collect()) }
}

fn or_empty(json: Json) -> Json {
    if json.is_null() { Object::new().into() } else { json }
}

impl<'a> Lowering<'a> {
    /// `alone` says that it was sent by itself, perhaps just as it was read.
    pub(super) fn compile_resource(&mut self, name: &Str, node: &Node, alone: bool) -> Resource<'a> {
        let at = |key: &str| Path::of_resource(name).key(key);
        for (key, _) in node.members().iter().filter(|(key, _)| !KEYS.contains(&&**key)) {
            match &**key {
                "status" | "stack" if alone => {}
                "get" => self.report.fault(at(key), "is not supported; adopt a resource with `options.import`"),
                "defaultProvider" => self.report.fault(at(key), "is not supported; name an `options.connection`"),
                _ => self.report.fault(at(key), format!("is not part of a resource{}", suggestion(key, KEYS))),
            }
        }
        let kind = self.resource_type(node.get("type"), &|| at("type"));
        let place = kind.map_or(Place::Free, |kind| Place::Block(&kind.schema));
        let options = node.get("options");
        let resources = self.context.resources;
        let stored = resources.get(&**name).or_else(|| former_names(options).find_map(|name| resources.get(&*name)));
        let properties = match (node.get("properties"), stored) {
            (sent, Some(stored)) => stored.hidden.restore(sent, &stored.written.properties, place, &Path::default()),
            (sent, None) => sent.clone(),
        };
        let name_stem = match node.get("name").text() {
            Some(given) if given == &**name => stored.filter(|_| alone).and_then(|stored| stored.name_stem.clone()),
            Some(given) if !given.contains("${") => Some(given.to_owned()),
            None if node.get("name").is_null() => None,
            _ => {
                self.report.fault(at("name"), "must be plain text");
                None
            }
        };
        let properties = self.compile(properties, place, &|| at("properties"));
        let options = Compiled {
            node: options.clone(),
            ..self.compile(with_references(options), Place::Free, &|| at("options"))
        };
        Resource { kind, properties, options, name_stem }
    }

    fn resource_type(&mut self, node: &Node, at: &dyn Fn() -> Path) -> Option<&'a ResourceType> {
        let catalogue = self.context.catalogue;
        let kind = node.text().and_then(|token| catalogue.resource(token));
        match node.text() {
            _ if kind.is_some() || self.report.is_full() => {}
            None => self.report.fault(at(), "is required: a type token such as `azure:core:ResourceGroup`"),
            Some(token) => {
                let hint = match catalogue.terraform_resource(token) {
                    Some(kind) => format!("; did you mean `{}`?", kind.token),
                    None => suggestion(token, catalogue.types().iter().map(|kind| kind.token)),
                };
                self.report.fault(at(), format!("{} is not a type{hint}", quoted(token)));
            }
        }
        kind
    }

    pub(super) fn define(&mut self, name: &Str, resource: &Resource<'a>) -> Option<Definition> {
        let at = |key: &str| Path::of_resource(name).key(key);
        let properties = self.evaluate(&resource.properties, &|| at("properties"));
        // With no schema there is no telling what is secret.
        let properties = match resource.kind {
            Some(kind) => conceal(&kind.schema, &properties),
            None => properties.into_secret(),
        };
        self.report_dangling(&resource.properties, &properties, &|| at("properties"));
        let options = self.evaluate(&resource.options, &|| at("options"));
        self.report_dangling(&resource.options, &options, &|| at("options"));

        let kind = resource.kind?;
        let (mut references, mut hidden) = (BTreeSet::new(), Hidden::default());
        self.machine.spend(options.measure().weight);
        let options = options::read(&options, &mut references, &mut self.report, &|| at("options"));
        let place = Place::Block(&kind.schema);
        let written = Written {
            properties: or_empty(hidden.mask(&resource.properties.node, &properties, place, &Path::default())),
            options: or_empty(Place::Free.written(&resource.options.node)),
        };
        let properties = if properties.is_null() { Expr::map([].into()) } else { properties };
        let properties = self.machine.close(properties, &mut references);
        self.report_failures(&|| at("properties"));
        self.machine.names.insert(name.clone(), Expr::resource(name, kind.token, Dialect::Native));
        let name_stem = resource.name_stem.clone();
        Some(Definition { kind: kind.token.to_owned(), properties, options, references, name_stem, written, hidden })
    }
}
