//! The resource types as components of the OpenAPI document, shaped for client generators.
//!
//! Every block is a named schema, so that it becomes a named class. Defaults appear in descriptions only: generators
//! would make such a property required, or send its default as if the user had chosen it.

use heck::ToUpperCamelCase;
use serde_json::json;

use super::{json_schema, notes};
use crate::api::openapi::{location, reference};
use crate::model::schema::{Block, Shape};
use crate::model::{Catalogue, Json, Object, ResourceType, limits};

/// Adds a schema for each type, their union `ResourceIn`, and `StackDocument`.
pub fn extend_openapi(document: &mut Json, catalogue: &Catalogue) {
    let mut components = Components(shared_schemas());
    let mapping: Object =
        catalogue.types().iter().map(|kind| (kind.token.into(), components.add_type(kind).into())).collect();
    let variants: Vec<_> = mapping.values().map(|target| json!({"$ref": target})).collect();
    let union = json!({
        "description": "A resource as it is declared. Its `type` decides its `properties`.",
        "oneOf": variants,
        "discriminator": {"propertyName": "type", "mapping": mapping},
    });
    components.add("ResourceIn", union);
    for (name, schema) in components.0 {
        document["components"]["schemas"][name] = schema;
    }
}

struct Components(Object);

impl Components {
    /// Returns a reference to the schema.
    fn add(&mut self, name: &str, schema: Json) -> Json {
        let clash = self.0.insert(name.to_owned(), schema);
        debug_assert!(clash.is_none(), "two schemas are named {name}");
        reference(name)
    }

    /// Returns where its schema is.
    fn add_type(&mut self, kind: &ResourceType) -> String {
        let name = schema_name(kind.token);
        let properties = self.block(&name, &kind.schema);
        let needs_properties = properties.get("required").is_some();
        let schema = json!({
            "type": "object",
            "description": kind.doc,
            "properties": {
                "type": {"type": "string", "const": kind.token, "default": kind.token},
                "properties": self.add(&format!("{name}Inputs"), properties),
                "options": reference("ResourceOptions"),
            },
            "required": if needs_properties { &["type", "properties"][..] } else { &["type"] },
        });
        self.add(&name, schema);
        location(&name)
    }

    fn block(&mut self, name: &str, block: &Block) -> Json {
        let members = block.inputs().map(|property| {
            let mut schema = self.value(&format!("{name}{}", property.name.to_upper_camel_case()), &property.shape);
            let description = notes::describe(property);
            if !description.is_empty() {
                schema["description"] = description.into();
            }
            (property, schema)
        });
        json_schema::object(block, members)
    }

    /// The shape, or an expression in its place.
    fn value(&mut self, name: &str, shape: &Shape) -> Json {
        or_expression(match shape {
            Shape::Any => return json!({}),
            // Limits on text do not bind a `${…}` that is written in it.
            Shape::Text(_) => return text(),
            Shape::Choice(_) => self.add(name, json_schema::of_scalar(shape)),
            Shape::Integer { .. } | Shape::Number { .. } | Shape::Flag => json_schema::of_scalar(shape),
            Shape::List(list) => json_schema::array(list, self.value(name, &list.item)),
            Shape::Map(item) if matches!(**item, Shape::Text(_)) => reference("TextMap"),
            Shape::Map(item) => {
                let values = self.value(&format!("{name}Value"), item);
                self.add(name, json!({"type": "object", "additionalProperties": values}))
            }
            Shape::Block(block) => {
                let schema = self.block(name, block);
                self.add(name, schema)
            }
        })
    }
}

/// `azure:network:Subnet` is `AzureNetworkSubnet`. What the name already says is not said twice.
fn schema_name(token: &str) -> String {
    let (prefix, name) = token.rsplit_once(':').unwrap_or(("", token));
    let words = prefix.split(':').filter(|word| *word != "index").map(|word| word.to_upper_camel_case());
    words.filter(|word| !name.starts_with(word)).chain([name.to_owned()]).collect()
}

fn shared_schemas() -> Object {
    let about = |mut schema: Json, description: &str| {
        schema["description"] = description.into();
        schema
    };
    let flag = |description| about(or_expression(json!({"type": "boolean"})), description);
    let texts = |description| about(or_expression(json!({"type": "array", "items": text()})), description);
    let section = |description| json!({"type": "object", "additionalProperties": true, "description": description});
    let schemas = [
        (
            "Interpolation",
            json!({
                "type": "string", "pattern": r"\$\{", "examples": ["${group.name}"],
                "description": "Text that refers to a resource, variable or configuration value.",
            }),
        ),
        (
            "FunctionCall",
            json!({
                "type": "object", "additionalProperties": true, "propertyNames": {"pattern": "^fn::"},
                "minProperties": 1, "maxProperties": 1, "examples": [{"fn::join": ["-", ["web", "${group.name}"]]}],
                "description": "A built-in function, with its arguments.",
            }),
        ),
        ("TextMap", json!({"type": "object", "additionalProperties": text()})),
        (
            "CustomTimeouts",
            json!({
                "type": "object", "additionalProperties": false,
                "properties": {"create": text(), "update": text(), "delete": text()},
                "description": "How long a step may take, such as `45m`.",
            }),
        ),
        (
            "ResourceOptions",
            json!({
                "type": "object", "additionalProperties": false,
                "description": "How Fleetplane treats a resource.",
                "properties": {
                    "dependsOn": texts("Resources, each as `${name}`, to wait for besides those that it refers to."),
                    "protect": flag("Refuse to delete or replace it."),
                    "retainOnDelete": flag("When it is deleted, leave it in the cloud."),
                    "deleteBeforeReplace": flag("Delete the old object before creating its replacement."),
                    "ignoreChanges": texts("Dotted properties that keep their value in the cloud."),
                    "replaceOnChanges": texts("Dotted properties whose change replaces it."),
                    "aliases": texts("Names that it had before in this stack."),
                    "import": about(text(), "The ID of a cloud resource to adopt."),
                    "connection": about(text(), "Defaults to the connection that is named after its cloud."),
                    "customTimeouts": reference("CustomTimeouts"),
                },
            }),
        ),
        (
            "StackDocument",
            json!({
                "type": "object",
                "description": "A whole stack, as a Pulumi YAML program.",
                "properties": {
                    "name": {"type": "string"},
                    "description": {"type": "string"},
                    "config": section("Values by name, each plain or as `{type, default, secret}`."),
                    "variables": section("Expressions by name."),
                    "resources": {
                        "type": "object", "additionalProperties": reference("ResourceIn"),
                        "maxProperties": limits::RESOURCES_PER_STACK,
                    },
                    "outputs": section("Expressions by name, which the stack's `outputs` give the values of."),
                },
                "examples": [{"resources": {"group": {"type": "azure:core:ResourceGroup", "properties": {"location": "West Europe"}}}}],
            }),
        ),
    ];
    schemas.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect()
}

fn text() -> Json {
    json!({"anyOf": [{"type": "string"}, reference("FunctionCall")]})
}

fn or_expression(schema: Json) -> Json {
    json!({"anyOf": [schema, reference("Interpolation"), reference("FunctionCall")]})
}
