//! Microsoft Entra's client-credentials grant, and the cloud metadata through which tools find it.

use serde_json::{Value, json};

use crate::sandbox::exchange::{Reply, Result, decode_form, refuse};
use crate::sandbox::keys::BadToken;
use crate::sandbox::world::Call;

const SUBSCRIPTION: &str = "00000000-0000-4000-8000-000000000001";
pub const TENANT: &str = "11111111-1111-4111-8111-111111111111";
const CLIENT: &str = "22222222-2222-4222-8222-222222222222";
const PRINCIPAL: &str = "33333333-3333-4333-8333-333333333333";
const CLIENT_SECRET: &str = "not-a-secret";
const AUDIENCE: &str = "https://management.azure.com";
const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const METADATA_VERSION: &str = "2022-09-01";
const TOKEN_PATH: &str = "/oauth2/v2.0/token";

pub fn connection(url: &str) -> Value {
    json!({
        "subscriptionId": SUBSCRIPTION,
        "tenantId": TENANT,
        "clientId": CLIENT,
        "clientSecret": CLIENT_SECRET,
        "endpoints": { "resourceManager": url, "login": url },
    })
}

pub fn is_sign_in(path: &str) -> bool {
    path.ends_with(TOKEN_PATH) || path.trim_start_matches('/') == "metadata/endpoints"
}

pub fn sign_in(call: &Call) -> Result<Reply> {
    let Some(tenant) = call.request.path().strip_suffix(TOKEN_PATH) else { return metadata(call) };
    let form = decode_form(&call.request.body);
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    if field("grant_type") != "client_credentials" {
        refuse!(400, "unsupported_grant_type", "AADSTS70003: The app requested an unsupported grant type.");
    }
    if field("client_id").is_empty() {
        refuse!(400, "invalid_request", "AADSTS900144: The request body must contain the parameter 'client_id'.");
    }
    if !field("scope").ends_with("/.default") {
        refuse!(400, "invalid_scope", "AADSTS1002012: The scope of a client credential flow must end in /.default.");
    }
    let federated = field("client_assertion_type") == ASSERTION_TYPE && !field("client_assertion").is_empty();
    if !federated && field("client_secret") != CLIENT_SECRET {
        refuse!(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.");
    }
    let seconds = call.settings.token_seconds;
    let claims = json!({ "oid": PRINCIPAL, "tid": tenant.trim_matches('/'), "appid": field("client_id") });
    let token = call.keys.issue(AUDIENCE, seconds, claims)?;
    let grant =
        json!({ "token_type": "Bearer", "expires_in": seconds, "ext_expires_in": seconds, "access_token": token });
    Ok(Reply::json(200, &grant))
}

fn metadata(call: &Call) -> Result<Reply> {
    if call.request.parameter("api-version") != Some(METADATA_VERSION) {
        refuse!(404, "not_found", "The cloud's metadata is served only in version {METADATA_VERSION}.");
    }
    let origin = call.request.origin();
    let endpoints = json!({
        "name": "Sandbox",
        "resourceManager": origin,
        "microsoftGraphResourceId": origin,
        "authentication": { "loginEndpoint": origin, "audiences": [origin], "tenant": "common", "identityProvider": "AAD" },
        "suffixes": { "storage": "storage.invalid", "keyVaultDns": "vault.invalid" },
    });
    Ok(Reply::json(200, &endpoints))
}

pub fn authenticate(call: &Call) -> Result<()> {
    match call.request.bearer().map(|token| call.keys.check(AUDIENCE, token)) {
        Some(Ok(_)) => Ok(()),
        Some(Err(BadToken::Expired)) => refuse!(401, "ExpiredAuthenticationToken", "The access token has expired."),
        Some(Err(BadToken::Invalid)) => refuse!(401, "InvalidAuthenticationToken", "The access token is invalid."),
        None => refuse!(401, "AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing."),
    }
}
