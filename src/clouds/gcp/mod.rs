//! Google Cloud: GKE on Azure.

mod auth;
mod azure_client;
mod client;
mod cluster;
mod driver;
mod kind;
mod names;
mod node_pool;
mod versions;

use std::sync::Arc;

use async_trait::async_trait;

use self::client::Client;
use self::driver::GkeDriver;
use self::kind::Kind;
use super::budget::Budget;
use crate::model::connection::GcpSettings;
use crate::model::{Account, CloudError, Driver, Fault, LookupType, Object, Path, ResourceType, Scope};

static KINDS: [&Kind; 3] = [&azure_client::AZURE_CLIENT, &cluster::CLUSTER, &node_pool::NODE_POOL];

pub fn types() -> Vec<ResourceType> {
    KINDS.iter().map(|kind| kind.declaration()).collect()
}

pub fn lookups() -> Vec<LookupType> {
    vec![versions::declaration()]
}

pub fn check(settings: &GcpSettings) -> Vec<Fault> {
    let fault = |name: &str, message: &str| Fault::new(Path::default().key(name), message);
    let project = (!names::is_segment(&settings.project)).then(|| fault("project", "must be a project's ID or number"));
    let credentials = match (&settings.credentials, settings.server_identity) {
        (None, false) | (Some(_), true) => Some("give exactly one of `credentials` and `serverIdentity`"),
        (Some(text), false) if auth::service_account_key(text).is_none() => Some(auth::NOT_A_KEY),
        _ => None,
    };
    project.into_iter().chain(credentials.map(|message| fault("credentials", message))).collect()
}

pub fn connect(settings: &GcpSettings, budget: Arc<Budget>) -> Result<Arc<dyn Account>, CloudError> {
    Ok(Arc::new(Gcp {
        client: Arc::new(Client::new(settings, budget)?),
        scope: Scope { home: settings.project.clone() },
    }))
}

struct Gcp {
    client: Arc<Client>,
    scope: Scope,
}

#[async_trait]
impl Account for Gcp {
    fn driver(&self, token: &str) -> Option<Arc<dyn Driver>> {
        let kind = KINDS.iter().find(|kind| kind.token == token)?;
        Some(Arc::new(GkeDriver { client: self.client.clone(), scope: self.scope.clone(), kind }))
    }

    async fn lookup(&self, token: &str, arguments: &Object) -> Result<Object, CloudError> {
        match token {
            versions::TOKEN => versions::look_up(&self.client, &self.scope.home, arguments).await,
            _ => Err(CloudError::permanent("UnknownLookup", format!("{token} is not a lookup"))),
        }
    }
}
