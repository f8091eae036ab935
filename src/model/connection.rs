//! Credentials for one cloud account.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::word::word_enum;
use super::{Json, Scope};

word_enum!(Cloud { Azure, Gcp, Alicloud });

/// Text that stays out of logs. It reads back as `[secret]`, and that text, sent back, keeps the stored value.
#[derive(Clone, PartialEq, Serialize, ToSchema)]
#[serde(transparent)]
pub struct Credential(pub String);

impl<'de> Deserialize<'de> for Credential {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde's own error would quote a value of the wrong type.
        String::deserialize(deserializer).map(Self).map_err(|_| de::Error::custom("a credential must be a string"))
    }
}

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

word_enum!(AzureIdentity {
    /// The token in the server's `AZURE_FEDERATED_TOKEN_FILE`.
    Federated,
    Managed,
});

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

    /// Every credential that is set, by the name of its field.
    pub fn credentials_mut(&mut self) -> Vec<(&'static str, &mut Credential)> {
        let fields = match self {
            Self::Azure(azure) => vec![("clientSecret", azure.client_secret.as_mut())],
            Self::Gcp(gcp) => vec![("credentials", gcp.credentials.as_mut())],
            Self::Alicloud(alicloud) => vec![
                ("accessKeySecret", Some(&mut alicloud.access_key_secret)),
                ("securityToken", alicloud.security_token.as_mut()),
            ],
        };
        fields.into_iter().filter_map(|(name, credential)| Some((name, credential?))).collect()
    }

    /// Whether credentials go to the same hosts under both settings.
    pub fn has_same_endpoints(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Azure(own), Self::Azure(other)) => own.endpoints == other.endpoints,
            (Self::Gcp(own), Self::Gcp(other)) => own.endpoints == other.endpoints,
            (Self::Alicloud(own), Self::Alicloud(other)) => own.endpoints == other.endpoints,
            _ => false,
        }
    }

    /// The first field that would lend out the server's own identity, or make it call a host of the author's choice.
    /// Only the server admin may set one.
    pub fn privileged_field(&self) -> Option<&'static str> {
        match self {
            Self::Azure(AzureSettings { identity: Some(_), .. }) => Some("identity"),
            Self::Gcp(GcpSettings { server_identity: true, .. }) => Some("serverIdentity"),
            Self::Azure(AzureSettings { endpoints: Some(_), .. })
            | Self::Gcp(GcpSettings { endpoints: Some(_), .. })
            | Self::Alicloud(AlicloudSettings { endpoints: Some(_), .. }) => Some("endpoints"),
            Self::Gcp(GcpSettings { credentials: Some(key), .. }) => privileged_field_of_google_key(key),
            _ => None,
        }
    }
}

/// Other kinds of key name files to read and URLs to call.
fn privileged_field_of_google_key(key: &Credential) -> Option<&'static str> {
    const TOKEN_URIS: [&str; 2] = ["https://oauth2.googleapis.com/token", "https://accounts.google.com/o/oauth2/token"];

    let Ok(key) = serde_json::from_str::<Json>(key.0.trim_start_matches('\u{feff}')) else {
        return Some("credentials");
    };
    let is_other = |field, usual: &[&str]| key.get(field).is_some_and(|value| !usual.iter().any(|text| value == text));
    [
        (is_other("type", &["service_account"]), "credentials.type"),
        (is_other("token_uri", &TOKEN_URIS), "credentials.token_uri"),
        (is_other("universe_domain", &["googleapis.com"]), "credentials.universe_domain"),
    ]
    .into_iter()
    .find_map(|(other, field)| other.then_some(field))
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
