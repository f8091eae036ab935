//! The lookup of who a connection signs in as.

use jsonwebtoken::dangerous::insecure_decode_claims;

use super::arm::Arm;
use crate::clouds::wire::text_at;
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{CloudError, Json, LookupType, Object};

pub const TOKEN: &str = "azure:core:getClientConfig";

pub fn declare() -> LookupType {
    LookupType {
        token: TOKEN,
        terraform: "azurerm_client_config",
        cloud: Cloud::Azure,
        doc: "The identity that the connection signs in as.",
        schema: Block::new([
            text("id").output().doc("The other four values, joined."),
            text("clientId").output().doc("The application's client ID."),
            text("objectId").output().doc("The principal's object ID, which role assignments name."),
            text("subscriptionId").output().doc("The subscription's ID."),
            text("tenantId").output().doc("The tenant's ID."),
        ]),
    }
}

pub async fn answer(arm: &Arm) -> Result<Object, CloudError> {
    let settings = arm.sign_in().settings();
    // Unverified: the token came straight from its issuer.
    let claims: Json = insecure_decode_claims(arm.sign_in().token().await?.secret()).unwrap_or_default();
    let client = settings.client_id.as_deref().or_else(|| text_at(&claims, "appid")).unwrap_or_default();
    let values = [
        ("clientId", client),
        ("objectId", text_at(&claims, "oid").unwrap_or_default()),
        ("subscriptionId", &settings.subscription_id),
        ("tenantId", &settings.tenant_id),
    ];
    let id = values.map(|(name, value)| format!("{name}={value}")).join(";");
    Ok(values.into_iter().chain([("id", id.as_str())]).map(|(name, value)| (name.to_owned(), value.into())).collect())
}
