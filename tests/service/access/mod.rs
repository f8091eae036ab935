//! Who may do what, and what every route has in common.

mod connections;
mod http;
mod oidc;
mod openapi;
mod projects;
mod tokens;
mod walk;

fn one_group() -> serde_json::Value {
    let group = serde_json::json!({"type": "azure:core:ResourceGroup", "properties": {"location": "westeurope"}});
    serde_json::json!({"resources": {"group": group}})
}
