//! The Azure half of Google's GKE Multi-Cloud API, in its REST form.

mod auth;
mod operations;
mod resources;
mod schema;

use serde_json::{Value, json};

use super::exchange::{Refusal, Reply, Request, Result, refuse};
use super::world::Call;
pub use auth::{connection, sign_in};
pub use operations::finish;
pub use resources::plant;

const PROJECT: &str = "demo-project";
const PROJECT_NUMBER: &str = "123456789012";
const VERSIONS: [&str; 2] = ["1.30.5-gke.100", "1.29.8-gke.200"];
const AZURE_REGIONS: [&str; 2] = ["westus2", "eastus2"];
const DEFAULT_PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 100;

pub fn handle(call: &mut Call) -> Result<Reply> {
    auth::authenticate(call)?;
    let name = canonical_name(call.request.path().trim_start_matches("/v1/"));
    let segments: Vec<_> = name.split('/').collect();
    let ["projects", _, "locations", _, within @ ..] = &segments[..] else { return Err(not_found(&name)) };
    let answer = match (call.request.method.as_str(), within) {
        ("GET", ["azureServerConfig"]) => server_config(&name),
        ("GET", ["operations"]) => operations::list(call, &name),
        ("GET", ["operations", _]) => operations::get(call.store, &name)?,
        (method, ["azureClients" | "azureClusters"] | ["azureClusters", _, "azureNodePools"]) => match method {
            "GET" => resources::list(call, &name)?,
            "POST" => resources::create(call, &name)?,
            _ => return Err(not_found(&name)),
        },
        (method, ["azureClients" | "azureClusters", _] | ["azureClusters", _, "azureNodePools", _]) => match method {
            "GET" => call.store.body(&name).ok_or_else(|| not_found(&name))?,
            "PATCH" => resources::update(call, &name)?,
            "DELETE" => resources::delete(call, &name)?,
            _ => return Err(not_found(&name)),
        },
        _ => refuse!(404, "NOT_FOUND", "The method {} /v1/{name} was not found.", call.request.method),
    };
    Ok(Reply::json(200, &answer))
}

/// A resource name as the service spells it: with the project's number in place of its ID.
pub fn canonical_name(name: &str) -> String {
    let Some(rest) = name.strip_prefix("projects/") else { return name.to_owned() };
    let (project, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if project == PROJECT {
        format!("projects/{PROJECT_NUMBER}{rest}")
    } else if project.bytes().all(|byte| byte.is_ascii_digit()) {
        name.to_owned()
    } else {
        let digest = project.bytes().fold(0, |sum, byte| (sum * 257 + u64::from(byte)) % 99_999_999_977);
        format!("projects/9{digest:011}{rest}")
    }
}

fn server_config(name: &str) -> Value {
    let versions = VERSIONS.map(|version| json!({ "version": version, "enabled": true }));
    json!({ "name": name, "validVersions": versions, "supportedAzureRegions": AZURE_REGIONS })
}

/// A query parameter under its JSON name or its protocol-buffer name.
fn parameter<'a>(request: &'a Request, name: &str) -> &'a str {
    let found = request.parameter(name).or_else(|| request.parameter(&heck::AsSnakeCase(name).to_string()));
    found.unwrap_or_default()
}

/// One page of `found` under the key `field`. A page token is the name of the last item.
fn page(request: &Request, field: &str, mut found: impl Iterator<Item = Value>) -> Value {
    let asked = parameter(request, "pageSize").parse().ok().filter(|size| *size > 0);
    let items: Vec<_> = found.by_ref().take(asked.unwrap_or(DEFAULT_PAGE_SIZE).min(MAX_PAGE_SIZE)).collect();
    let mut page = json!({});
    if let Some(last) = items.last() {
        if found.next().is_some() {
            page["nextPageToken"] = last["name"].clone();
        }
        page[field] = items.into();
    }
    page
}

fn not_found(name: &str) -> Refusal {
    Refusal::new(404, "NOT_FOUND", format!("Resource \"{name}\" was not found."))
}

pub fn error(refusal: &Refusal) -> Reply {
    let error = json!({ "code": refusal.status, "message": refusal.message, "status": refusal.code });
    Reply::json(refusal.status, &json!({ "error": error }))
}
