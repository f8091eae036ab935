//! Signing in to Google.

use google_cloud_auth::credentials::service_account::{self, AccessSpecifier};
use google_cloud_auth::credentials::{AccessTokenCredentials, Builder};
use parking_lot::Mutex;

use crate::clouds::http::{describe, invalid_connection};
use crate::clouds::wire::text_at;
use crate::model::connection::{Credential, GcpSettings};
use crate::model::{CloudError, ErrorClass, Json};

const SCOPES: [&str; 1] = ["https://www.googleapis.com/auth/cloud-platform"];

pub const NOT_A_KEY: &str = "must be the text of a service account's JSON key file";

/// Only a service account's key will do: it signs its own tokens. Other kinds of credentials file can name files to
/// read, programs to run and hosts to call.
pub fn service_account_key(text: &Credential) -> Option<Json> {
    let key: Json = serde_json::from_str(text.0.trim_start_matches('\u{feff}')).ok()?;
    let is_whole = ["client_email", "private_key_id", "private_key", "project_id"]
        .iter()
        .all(|name| text_at(&key, name).is_some());
    (key["type"] == "service_account" && is_whole).then_some(key)
}

pub struct SignIn {
    /// `None` for the server's own identity.
    key: Option<Json>,
    /// Built at first use, since it starts a task that keeps its token fresh.
    credentials: Mutex<Option<AccessTokenCredentials>>,
}

impl SignIn {
    pub fn new(settings: &GcpSettings) -> Result<Self, CloudError> {
        let key = settings.credentials.as_ref().and_then(service_account_key);
        if key.is_none() && !settings.server_identity {
            return Err(invalid_connection(format!("credentials {NOT_A_KEY}")));
        }
        Ok(Self { key, credentials: Mutex::default() })
    }

    pub async fn token(&self) -> Result<String, CloudError> {
        let token = self.credentials()?.access_token().await.map_err(|error| {
            self.forget();
            let class = if error.is_transient() { ErrorClass::Declined } else { ErrorClass::Permanent };
            CloudError::new(class, "SignInFailed", describe(&error))
        })?;
        Ok(token.token)
    }

    /// Makes the next call sign in afresh.
    pub fn forget(&self) {
        self.credentials.lock().take();
    }

    fn credentials(&self) -> Result<AccessTokenCredentials, CloudError> {
        let mut held = self.credentials.lock();
        if let Some(credentials) = &*held {
            return Ok(credentials.clone());
        }
        let built = match &self.key {
            Some(key) => service_account::Builder::new(key.clone())
                .with_access_specifier(AccessSpecifier::from_scopes(SCOPES))
                .build_access_token_credentials(),
            None => Builder::default().with_scopes(SCOPES).build_access_token_credentials(),
        };
        Ok(held.insert(built.map_err(|error| invalid_connection(describe(&error)))?).clone())
    }
}
