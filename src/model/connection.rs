//! Credentials for one cloud account.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Scope;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cloud {
    Azure,
    Gcp,
    Alicloud,
}

/// Text that stays out of logs.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Credential(pub String);

impl fmt::Debug for Credential {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(super::SECRET)
    }
}

/// The serialised form holds credentials in the clear.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "cloud", rename_all = "lowercase")]
pub enum Settings {
    Azure(AzureSettings),
    Gcp(GcpSettings),
    Alicloud(AlicloudSettings),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AzureSettings {
    pub subscription_id: String,
    pub tenant_id: String,
    /// Optional only for a system-assigned managed identity.
    pub client_id: Option<String>,
    pub client_secret: Option<Credential>,
    /// Signs in as the server itself, in place of `clientSecret`.
    pub identity: Option<AzureIdentity>,
    pub endpoints: Option<AzureEndpoints>,
    /// PEM, trusted in place of the system's roots.
    pub ca_certificate: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum AzureIdentity {
    /// The token in the server's `AZURE_FEDERATED_TOKEN_FILE`.
    Federated,
    Managed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AzureEndpoints {
    pub resource_manager: String,
    pub login: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GcpSettings {
    /// The project of resources that name none.
    pub project: String,
    /// The text of a service account's key file.
    pub credentials: Option<Credential>,
    /// Signs in with the server's application default credentials, in place of `credentials`.
    #[serde(default)]
    pub server_identity: bool,
    pub endpoints: Option<GcpEndpoints>,
    /// PEM, trusted in place of the system's roots.
    pub ca_certificate: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GcpEndpoints {
    /// In place of every regional host.
    pub gke_multicloud: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AlicloudSettings {
    /// The region of resources that name none.
    pub region: String,
    pub access_key_id: String,
    pub access_key_secret: Credential,
    /// Goes with a temporary key from STS.
    pub security_token: Option<Credential>,
    /// A role to assume with the key.
    pub role_arn: Option<String>,
    pub endpoints: Option<AlicloudEndpoints>,
    /// PEM, trusted in place of the system's roots.
    pub ca_certificate: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AlicloudEndpoints {
    pub ecs: String,
    pub vpc: String,
    pub sts: String,
}

impl Settings {
    pub fn cloud(&self) -> Cloud {
        match self {
            Self::Azure(_) => Cloud::Azure,
            Self::Gcp(_) => Cloud::Gcp,
            Self::Alicloud(_) => Cloud::Alicloud,
        }
    }

    pub fn scope(&self) -> Scope {
        let home = match self {
            Self::Azure(azure) => &azure.subscription_id,
            Self::Gcp(gcp) => &gcp.project,
            Self::Alicloud(alicloud) => &alicloud.region,
        };
        Scope { home: home.clone() }
    }
}

/// A stored connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Connection {
    pub name: String,
    /// Names the cloud account, whatever the credentials: connections that share it see the same objects and
    /// share a quota.
    pub account: String,
    pub settings: Settings,
}
