//! Access tokens from Microsoft Entra ID, by client secret, federated token or managed identity.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::{Secret, TokenCredential};
use azure_core::error::ErrorKind;
use azure_core::http::{AsyncRawResponse, ClientOptions, HttpClient, Request, RetryOptions, Transport};
use azure_identity::{
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use parking_lot::Mutex;

use crate::clouds::http::{describe, invalid_connection};
use crate::clouds::wire::text_at;
use crate::model::connection::{AzureIdentity, AzureSettings};
use crate::model::{CloudError, ErrorClass, Json};

const PUBLIC_LOGIN: &str = "https://login.microsoftonline.com";

pub struct SignIn {
    source: Source,
    scope: String,
    /// It caches its token and refreshes it before it expires.
    credential: Mutex<Arc<dyn TokenCredential>>,
}

struct Source {
    settings: AzureSettings,
    transport: Arc<dyn HttpClient>,
    token_file: Option<PathBuf>,
}

pub struct Token {
    secret: Secret,
    issuer: Arc<dyn TokenCredential>,
}

impl Token {
    pub fn secret(&self) -> &str {
        self.secret.secret()
    }
}

impl SignIn {
    /// `token_file` stands in for `AZURE_FEDERATED_TOKEN_FILE`.
    pub fn new(
        settings: &AzureSettings,
        transport: Arc<dyn HttpClient>,
        token_file: Option<PathBuf>,
    ) -> Result<Self, CloudError> {
        let scope = format!("{}/.default", crate::clouds::azure::resource_manager(settings).trim_end_matches('/'));
        let source = Source { settings: settings.clone(), transport: Arc::new(Classing(transport)), token_file };
        Ok(Self { credential: Mutex::new(source.credential()?), source, scope })
    }

    pub fn settings(&self) -> &AzureSettings {
        &self.source.settings
    }

    pub async fn token(&self) -> Result<Token, CloudError> {
        let issuer = self.credential.lock().clone();
        match issuer.get_token(&[&self.scope], None).await {
            Ok(access) => Ok(Token { secret: access.token, issuer }),
            Err(error) => {
                let mut causes = std::iter::successors(Some(&error as &(dyn Error + 'static)), |&error| error.source());
                let classed = causes.find_map(|cause| cause.downcast_ref::<CloudError>()).cloned();
                Err(classed.unwrap_or_else(|| CloudError::permanent("SignInFailed", error.to_string())))
            }
        }
    }

    /// Forgets a token that ARM refused. Callers that hold the same one share a single new sign-in.
    pub fn renew(&self, refused: &Token) -> Result<(), CloudError> {
        let mut credential = self.credential.lock();
        if Arc::ptr_eq(&credential, &refused.issuer) {
            *credential = self.source.credential()?;
        }
        Ok(())
    }
}

impl Source {
    fn credential(&self) -> Result<Arc<dyn TokenCredential>, CloudError> {
        self.build().map_err(|error| invalid_connection(describe(&error)))
    }

    fn build(&self) -> azure_core::Result<Arc<dyn TokenCredential>> {
        let AzureSettings { tenant_id, client_id, client_secret, identity, endpoints, .. } = self.settings.clone();
        let mut cloud = CustomConfiguration::default();
        cloud.authority_host = endpoints.map_or_else(|| PUBLIC_LOGIN.to_owned(), |own| own.login);
        let client_options = ClientOptions {
            cloud: Some(Arc::new(cloud.into())),
            transport: Some(Transport::new(self.transport.clone())),
            retry: RetryOptions::none(),
            ..ClientOptions::default()
        };
        Ok(match identity {
            None => {
                let secret = Secret::new(client_secret.map(|secret| secret.0).unwrap_or_default());
                let options = ClientSecretCredentialOptions { client_options };
                ClientSecretCredential::new(&tenant_id, client_id.unwrap_or_default(), secret, Some(options))?
            }
            Some(AzureIdentity::Federated) => {
                WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                    credential_options: ClientAssertionCredentialOptions { client_options },
                    client_id,
                    tenant_id: Some(tenant_id),
                    token_file_path: self.token_file.clone(),
                }))?
            }
            Some(AzureIdentity::Managed) => ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                user_assigned_id: client_id.map(UserAssignedId::ClientId),
                client_options,
            }))?,
        })
    }
}

/// Turns a failed exchange into a classed error of a kind that the library does not retry: that is the engine's job.
#[derive(Debug)]
struct Classing(Arc<dyn HttpClient>);

#[async_trait]
impl HttpClient for Classing {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let (class, message) = match self.0.execute_request(request).await {
            Ok(response) if response.status().is_success() => return Ok(response),
            Ok(response) => refusal(request, response).await,
            Err(error) => (ErrorClass::Declined, describe(&error)),
        };
        Err(azure_core::Error::new(ErrorKind::Other, CloudError::new(class, "SignInFailed", message)))
    }
}

async fn refusal(request: &Request, response: AsyncRawResponse) -> (ErrorClass, String) {
    let status = u16::from(response.status());
    let body = response.into_body().collect().await.unwrap_or_default();
    let body: Json = serde_json::from_slice(&body).unwrap_or_default();
    // A machine's own identity service, which is plain HTTP, answers 404 and 410 while it is being updated.
    let passes = matches!((status, request.url().scheme()), (408 | 429 | 500.., _) | (404 | 410, "http"));
    let reason = text_at(&body, "error_description").or_else(|| text_at(&body, "message"));
    let message = reason.map_or_else(|| format!("the sign-in was answered with status {status}"), str::to_owned);
    (if passes { ErrorClass::Declined } else { ErrorClass::Permanent }, message)
}
