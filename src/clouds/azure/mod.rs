//! Azure: one Resource Manager client (`arm`), one driver (`driver`), and a declaration per type (see `kind`).

mod arm;
mod autoscale;
mod client_config;
mod contents;
mod driver;
mod edit;
mod fabric;
mod find;
mod generic;
mod id;
mod kind;
mod network;
mod part;
mod place;
mod properties;
mod resource_group;
mod scale_set;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;

use arm::{Arm, SignIn};
use driver::ArmDriver;
use kind::ArmType;

use super::budget::Budget;
use super::http::{self, Http};
use super::settings::failed;
use super::unknown_lookup;
use crate::model::connection::{AzureIdentity, AzureSettings, Cloud};
use crate::model::{Account, CloudError, Driver, Fault, LookupType, Object, ResourceType};

static DECLARED: LazyLock<Vec<ArmType>> = LazyLock::new(|| {
    let own = [resource_group::declare(), scale_set::declare(), autoscale::declare()];
    own.into_iter().chain(network::types()).chain(fabric::types()).collect()
});

/// The declared type of the resource with this ID, which is no part of another.
fn type_at(id: &str) -> Option<&'static ArmType> {
    DECLARED.iter().find(|kind| kind.part.is_none() && kind.place.respell(id).is_some())
}

pub fn types() -> Vec<ResourceType> {
    DECLARED.iter().map(ArmType::resource_type).chain([generic::declare()]).collect()
}

pub fn lookups() -> Vec<LookupType> {
    vec![client_config::declare()]
}

pub fn resource_manager(settings: &AzureSettings) -> &str {
    settings.endpoints.as_ref().map_or("https://management.azure.com", |own| &own.resource_manager)
}

pub fn check(settings: &AzureSettings) -> Vec<Fault> {
    let AzureSettings { subscription_id, tenant_id, client_id, client_secret, identity, .. } = settings;
    let is_guid = |text: &String| text.parse::<uuid::fmt::Hyphenated>().is_ok();
    let is_managed = *identity == Some(AzureIdentity::Managed);
    failed([
        ("subscriptionId", is_guid(subscription_id), "must be a GUID"),
        ("tenantId", is_guid(tenant_id), "must be a GUID"),
        ("clientId", client_id.as_ref().is_none_or(is_guid), "must be a GUID"),
        ("clientId", client_id.is_some() || is_managed, "is required, unless `identity` is `managed`"),
        (
            "clientSecret",
            client_secret.is_some() != identity.is_some(),
            "give exactly one of `clientSecret` and `identity`",
        ),
        ("clientSecret", client_secret.as_ref().is_none_or(|secret| !secret.0.is_empty()), "cannot be empty"),
    ])
}

pub fn connect(settings: &AzureSettings, budget: Arc<Budget>) -> Result<Arc<dyn Account>, CloudError> {
    let http = Http::new(Cloud::Azure, settings.ca_certificate.as_deref())?;
    let sign_in = SignIn::new(settings, Arc::new(http.client().clone()), None)?;
    let endpoint = http::endpoint(resource_manager(settings))?;
    Ok(Arc::new(Arm::new(endpoint, settings.subscription_id.clone(), http, sign_in, budget)))
}

#[async_trait]
impl Account for Arm {
    fn driver(&self, token: &str) -> Option<Arc<dyn Driver>> {
        if token == generic::TOKEN {
            return Some(Arc::new(generic::GenericDriver(self.clone())));
        }
        let kind = DECLARED.iter().find(|kind| kind.token == token)?;
        Some(Arc::new(ArmDriver { arm: self.clone(), kind }))
    }

    async fn lookup(&self, token: &str, _arguments: &Object) -> Result<Object, CloudError> {
        match token {
            client_config::TOKEN => client_config::answer(self).await,
            _ => Err(unknown_lookup(token)),
        }
    }
}
