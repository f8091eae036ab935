//! Azure Resource Manager, with the sign-in endpoint of Microsoft Entra.

mod address;
mod auth;
mod compute;
mod fabric;
mod kinds;
mod load_balancer;
mod machines;
mod network;
mod operations;
mod quotas;
mod read;
mod records;
mod write;

use serde_json::{Value, json};

use super::exchange::{Refusal, Reply, Result, refuse};
use super::world::Call;
use address::Address;
pub use auth::{connection, is_sign_in, sign_in};
pub use operations::finish;
pub use quotas::Quotas;
pub use records::plant;

const NAMESPACES: [&str; 5] =
    ["Microsoft.Compute", "Microsoft.Insights", "Microsoft.Network", "Microsoft.Resources", "Microsoft.ServiceFabric"];

pub fn handle(call: &mut Call, quotas: &mut Quotas) -> Result<Reply> {
    auth::authenticate(call)?;
    if call.request.parameter("api-version").is_none_or(str::is_empty) {
        refuse!(400, "MissingApiVersionParameter", "The api-version query parameter is required for all requests.");
    }
    let address = Address::parse(call.request.path())?;
    let allowance = match call.settings.throttle.then(|| quotas.spend(call, &address)).transpose() {
        Ok(allowance) => allowance.unwrap_or_default(),
        Err(throttled) => return Ok(throttled),
    };
    let reply = route(call, &address).unwrap_or_else(|refusal| error(&refusal, call.settings.retry_after_seconds));
    Ok(allowance.report(reply))
}

fn route(call: &mut Call, address: &Address) -> Result<Reply> {
    match (call.request.method.as_str(), address.is_collection()) {
        ("GET", _) if address.is_operation() => operations::poll(call, address),
        ("GET", _) if address.is_subscription() => Ok(Reply::json(200, &subscription(address))),
        ("GET", true) if address.kind.eq_ignore_ascii_case("providers") => {
            Ok(Reply::json(200, &json!({ "value": NAMESPACES.map(registration) })))
        }
        ("GET", true) if address.is_namespace() => Ok(Reply::json(200, &registration(&address.kind))),
        ("POST", true) if address.kind.ends_with("/register") => {
            Ok(Reply::json(200, &registration(address.namespace())))
        }
        ("GET", true) => read::list(call, address),
        ("GET", false) => read::get(call, address),
        ("HEAD", false) => Ok(Reply::empty(if call.store.get(&address.id).is_some() { 204 } else { 404 })),
        ("PUT", false) => write::put(call, address),
        ("PATCH", false) => write::patch(call, address),
        ("DELETE", false) => write::delete(call, address),
        _ => Err(unsupported(call)),
    }
}

fn subscription(address: &Address) -> Value {
    json!({
        "id": address.id,
        "subscriptionId": address.subscription,
        "tenantId": auth::TENANT,
        "displayName": "Sandbox",
        "state": "Enabled",
    })
}

fn registration(namespace: &str) -> Value {
    json!({ "namespace": namespace, "registrationState": "Registered" })
}

fn unsupported(call: &Call) -> Refusal {
    let (method, path) = (&call.request.method, call.request.path());
    Refusal::new(405, "MethodNotAllowed", format!("The method {method} is not supported for '{path}'."))
}

fn envelope(refusal: &Refusal) -> Value {
    json!({ "error": { "code": refusal.code, "message": refusal.message } })
}

pub fn error(refusal: &Refusal, retry_after_seconds: u32) -> Reply {
    let reply = Reply::json(refusal.status, &envelope(refusal));
    if refusal.status == 429 { reply.header("retry-after", retry_after_seconds) } else { reply }
}
