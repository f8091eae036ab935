//! What a receiver is sent, as the `webhooks` section of the OpenAPI document.

use heck::ToUpperCamelCase;
use itertools::Itertools;
use serde_json::json;
use strum::VariantArray;

use crate::api::openapi::reference;
use crate::model::Json;
use crate::model::event::EventKind;

/// Adds a webhook and a schema, such as `OperationEvent`, for each subject of events.
pub fn describe(document: &mut Json) {
    let headers = [
        header("webhook-id", "The event's ID. It is the same in every attempt."),
        header("webhook-timestamp", "When this attempt was signed, in seconds since 1970."),
        header("webhook-signature", "`v1,` and the base64 HMAC-SHA256 of `ID.TIMESTAMP.BODY`."),
    ];
    for (subject, kinds) in &EventKind::VARIANTS.iter().chunk_by(|kind| kind.subject()) {
        let name = format!("{}Event", subject.to_upper_camel_case());
        let mut schema = document["components"]["schemas"]["Event"].clone();
        schema["description"] = format!("An `Event` whose type is one of `{subject}.*`.").into();
        schema["properties"]["type"] = json!({"type": "string", "enum": kinds.collect::<Vec<_>>()});
        schema["properties"]["data"] = data(subject);
        document["components"]["schemas"][&name] = schema;
        document["webhooks"][subject] = json!({"post": {
            "operationId": format!("receive_{subject}_event"),
            "summary": format!("Receive a `{subject}.*` event"),
            "tags": ["webhooks"],
            "security": [],
            "parameters": headers,
            "requestBody": {"required": true, "content": {"application/json": {"schema": reference(&name)}}},
            "responses": {"2XX": {"description": "Received. Any other answer, or none in 10 seconds, is retried."}},
        }});
    }
}

fn header(name: &str, description: &str) -> Json {
    json!({"name": name, "in": "header", "required": true, "description": description, "schema": {"type": "string"}})
}

fn data(subject: &str) -> Json {
    let text = json!({"type": "string"});
    let labels = json!({"type": "object", "description": "The stack's labels.", "additionalProperties": text});
    let object =
        |required: &[&str], properties| json!({"type": "object", "required": required, "properties": properties});
    match subject {
        "operation" => json!({"allOf": [reference("Operation"), object(&[], json!({"labels": labels}))]}),
        "resource" => object(
            &["type"],
            json!({
                "stack": text, "name": text, "type": text, "operation": text, "cloudId": text, "labels": labels,
                "connection": text, "retained": {"type": "boolean"},
                "error": reference("Failure"), "drift": {"type": "array", "items": reference("Drift")},
            }),
        ),
        "stack" => object(&["stack"], json!({"stack": text, "labels": labels})),
        "token" => object(&["id", "name", "role"], json!({"id": text, "name": text, "role": reference("Role")})),
        _ => object(&["name"], json!({"name": text})),
    }
}
