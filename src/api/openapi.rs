//! The OpenAPI document: what the handlers declare, plus what they all have in common.

use axum::http::StatusCode;
use itertools::Itertools;
use serde_json::json;
use strum::VariantArray;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use super::name::NAME_PATTERN;
use super::{Code, Problem, problem, types, webhooks};
use crate::model::{Catalogue, Json};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Fleetplane",
        description = "Send a desired-state document, and Fleetplane drives the cloud until it matches. Every error is \
                       an RFC 9457 problem with a stable `code`.",
    ),
    tags(
        (name = "stacks", description = "Named documents of resources, with their plans and revisions."),
        (name = "resources", description = "One resource at a time, and the inventory of them all."),
        (name = "operations", description = "Accepted changes at work."),
        (name = "events", description = "What has happened in a project, as pages or as a stream."),
        (name = "webhooks", description = "Events, posted to a URL."),
        (name = "types", description = "The types of resource, as JSON Schemas for forms."),
        (name = "connections", description = "Credentials for cloud accounts."),
        (name = "tokens", description = "Bearer tokens, each with a role in one project."),
        (name = "projects", description = "Tenants. Everything else belongs to one."),
        (name = "health", description = "Probes, which need no token."),
    ),
    components(schemas(Problem))
)]
struct Base;

const METHODS: [&str; 5] = ["get", "put", "post", "patch", "delete"];

pub fn document(catalogue: &Catalogue) -> Json {
    let document = OpenApiRouter::with_openapi(Base::openapi()).merge(super::router::routes()).into_openapi();
    let mut document = json!(document);
    types::extend_openapi(&mut document, catalogue);
    webhooks::payloads::describe(&mut document);

    name_page_items(&mut document["components"]["schemas"]);
    let bearer = json!({"type": "http", "scheme": "bearer", "bearerFormat": "JWT"});
    document["components"]["securitySchemes"] = json!({"bearer": bearer});
    for status in Code::VARIANTS.iter().map(|code| code.status()).unique() {
        document["components"]["responses"][response_name(status)] = problem_response(status);
    }
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for method in METHODS {
            if let Some(operation) = item.get_mut(method) {
                complete(path, operation);
            }
        }
    }
    document
}

/// A reference to the schema of this name.
pub(super) fn reference(name: &str) -> Json {
    json!({"$ref": location(name)})
}

pub(super) fn location(name: &str) -> String {
    format!("#/components/schemas/{name}")
}

/// utoipa copies `T` into `Page<T>`, which would give a generated client a second class for the same thing.
fn name_page_items(schemas: &mut Json) {
    let names = schemas.as_object().into_iter().flatten().filter_map(|(name, _)| name.strip_prefix("Page_"));
    for name in names.map(str::to_owned).collect_vec() {
        let slot = &mut schemas[format!("Page_{name}")]["properties"]["items"]["items"];
        let item = std::mem::replace(slot, reference(&name));
        if schemas[&name].is_null() {
            schemas[&name] = item;
        }
    }
}

/// Each operation's path, method and description.
pub fn operations(document: &Json) -> impl Iterator<Item = (&str, &'static str, &Json)> {
    let paths = document["paths"].as_object().into_iter().flatten();
    paths.flat_map(|(path, item)| {
        METHODS.into_iter().filter_map(move |method| Some((&**path, method, item.get(method)?)))
    })
}

/// The names of an operation's parameters in one place, such as `query`.
pub fn parameters<'a>(operation: &'a Json, place: &'a str) -> impl Iterator<Item = &'a str> {
    let all = operation["parameters"].as_array().into_iter().flatten();
    all.filter(move |parameter| parameter["in"] == place).filter_map(|parameter| parameter["name"].as_str())
}

fn response_name(status: StatusCode) -> String {
    status.canonical_reason().unwrap_or_default().replace(' ', "")
}

fn problem_content() -> Json {
    json!({problem::MEDIA_TYPE: {"schema": reference("Problem")}})
}

fn problem_response(status: StatusCode) -> Json {
    let codes = Code::VARIANTS.iter().filter(|code| code.status() == status).map(|code| format!("`{code}`")).join(", ");
    let mut response = json!({"description": codes, "content": problem_content()});
    if [Code::RateLimited.status(), Code::Unavailable.status()].contains(&status) {
        let header = json!({"description": "Seconds to wait.", "schema": {"type": "integer"}});
        response["headers"] = json!({"Retry-After": header});
    }
    response
}

fn complete(path: &str, operation: &mut Json) {
    for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        if status.starts_with(['4', '5']) {
            response["content"] = problem_content();
        }
    }
    if !path.starts_with("/v1/") {
        operation["security"] = json!([]);
        return;
    }
    operation["security"] = json!([{"bearer": []}]);
    complete_path_parameters(path, operation);

    let takes = |header| parameters(operation, "header").any(|name| name.eq_ignore_ascii_case(header));
    let has_body = operation.get("requestBody").is_some();
    let refusals = [
        (true, &[Code::InvalidRequest, Code::Unauthenticated, Code::RateLimited, Code::Unavailable][..]),
        (path.contains('{'), &[Code::NotFound]),
        (path.contains("{project}"), &[Code::Forbidden]),
        (has_body, &[Code::RequestTimeout, Code::TooLarge, Code::UnsupportedMediaType, Code::InvalidDocument]),
        (takes("If-Match"), &[Code::PreconditionFailed]),
        (takes("Idempotency-Key"), &[Code::IdempotencyKeyReused]),
    ];
    for code in refusals.into_iter().filter(|(applies, _)| *applies).flat_map(|(_, codes)| codes) {
        let response = &mut operation["responses"][code.status().as_str()];
        if response.is_null() {
            *response = json!({"$ref": format!("#/components/responses/{}", response_name(code.status()))});
        }
    }
}

/// Declares every parameter in the path, in the path's order and before the others.
fn complete_path_parameters(path: &str, operation: &mut Json) {
    let declared = operation["parameters"].as_array().cloned().unwrap_or_default();
    let (in_path, others): (Vec<_>, Vec<_>) = declared.into_iter().partition(|parameter| parameter["in"] == "path");
    let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let completed = names.map(|name| {
        let plain = |schema| json!({"name": name, "in": "path", "required": true, "schema": schema});
        match in_path.iter().find(|parameter| parameter["name"] == name) {
            _ if name == "project" => {
                plain(json!({"type": "string", "pattern": NAME_PATTERN, "examples": ["default"]}))
            }
            Some(declared) => declared.clone(),
            None => plain(json!({"type": "string"})),
        }
    });
    operation["parameters"] = completed.chain(others).collect();
}
