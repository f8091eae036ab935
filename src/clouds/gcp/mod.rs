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
use super::settings::failed;
use super::unknown_lookup;
use crate::model::connection::GcpSettings;
use crate::model::{Account, CloudError, Driver, Fault, LookupType, Object, ResourceType, Scope};

static KINDS: [&Kind; 3] = [&azure_client::AZURE_CLIENT, &cluster::CLUSTER, &node_pool::NODE_POOL];

pub fn types() -> Vec<ResourceType> {
    KINDS.iter().map(|kind| kind.declaration()).collect()
}

pub fn lookups() -> Vec<LookupType> {
    vec![versions::declaration()]
}

pub fn check(settings: &GcpSettings) -> Vec<Fault> {
    let GcpSettings { project, credentials, server_identity, .. } = settings;
    let is_key = |text| *server_identity || auth::service_account_key(text).is_some();
    failed([
        ("project", names::is_segment(project), "must be a project's ID or number"),
        (
            "credentials",
            credentials.is_some() != *server_identity,
            "give exactly one of `credentials` and `serverIdentity`",
        ),
        ("credentials", credentials.as_ref().is_none_or(is_key), auth::NOT_A_KEY),
    ])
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
            _ => Err(unknown_lookup(token)),
        }
    }
}
