//! Google's sign-in for service accounts.

use serde_json::{Value, json};

use super::PROJECT;
use crate::sandbox::exchange::{Reply, Result, decode_form, refuse};
use crate::sandbox::keys::Keys;
use crate::sandbox::world::Call;

const ACCOUNT: &str = "fleetplane@demo-project.iam.gserviceaccount.com";
const AUDIENCE: &str = "https://gkemulticloud.googleapis.com/";
const JWT_GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
/// For tools that are given an access token in place of a key.
const FIXED_TOKEN: &str = "not-a-token";

pub fn connection(url: &str, keys: &Keys) -> Value {
    let key_file = json!({
        "type": "service_account",
        "project_id": PROJECT,
        "private_key_id": "sandbox",
        "private_key": keys.service_account_pem,
        "client_email": ACCOUNT,
        "client_id": "100000000000000000001",
        "token_uri": format!("{url}/token"),
    });
    json!({ "project": PROJECT, "credentials": key_file.to_string(), "endpoints": { "gkeMulticloud": url } })
}

pub fn sign_in(call: &Call) -> Result<Reply> {
    let form = decode_form(&call.request.body);
    if form.get("grant_type").is_none_or(|grant| grant != JWT_GRANT) {
        refuse!(400, "unsupported_grant_type", "Invalid grant_type.");
    }
    if !form.get("assertion").is_some_and(|assertion| is_self_signed(call.keys, assertion)) {
        refuse!(400, "invalid_grant", "Invalid JWT: its signature, issuer, scope or expiry is wrong.");
    }
    let seconds = call.settings.token_seconds;
    let token = call.keys.issue(AUDIENCE, seconds, json!({ "sub": ACCOUNT }))?;
    Ok(Reply::json(200, &json!({ "access_token": token, "token_type": "Bearer", "expires_in": seconds })))
}

pub fn authenticate(call: &Call) -> Result<()> {
    let token = call.request.bearer().unwrap_or_default();
    if token == FIXED_TOKEN || call.keys.check(AUDIENCE, token).is_ok() || is_self_signed(call.keys, token) {
        return Ok(());
    }
    refuse!(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
}

fn is_self_signed(keys: &Keys, token: &str) -> bool {
    keys.check_service_account(token)
        .is_ok_and(|claims| claims["iss"] == ACCOUNT && (claims["scope"].is_string() || claims["aud"].is_string()))
}
