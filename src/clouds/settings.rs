//! What can be said of a connection's settings without calling its cloud.

use url::Url;

use super::{alicloud, azure, gcp, http};
use crate::model::connection::Settings;
use crate::model::{Fault, Path};

/// Names the cloud account. Alibaba's settings do not say whose they are, so there each key counts as an account. The
/// port is left out, so that a sandbox is the same account after a restart.
pub fn account_of(settings: &Settings) -> String {
    let (endpoint, home) = match settings {
        Settings::Azure(azure) => (Some(azure::resource_manager(azure)), azure.subscription_id.to_ascii_lowercase()),
        Settings::Gcp(gcp) => (gcp.endpoints.as_ref().map(|own| own.gke_multicloud.as_str()), gcp.project.clone()),
        Settings::Alicloud(alicloud) => (
            alicloud.endpoints.as_ref().map(|own| own.ecs.as_str()),
            format!("{}/{}", alicloud.region, alicloud.access_key_id),
        ),
    };
    let endpoint = endpoint.and_then(|endpoint| Url::parse(endpoint).ok());
    format!("{}/{}/{home}", settings.cloud(), endpoint.as_ref().and_then(Url::host_str).unwrap_or_default())
}

/// Everything wrong with the settings. No message quotes them.
pub fn check_settings(settings: &Settings) -> Vec<Fault> {
    let (mut faults, certificate, endpoints) = match settings {
        Settings::Azure(azure) => {
            let endpoints = azure.endpoints.as_ref();
            let endpoints =
                endpoints.map(|own| vec![("resourceManager", &own.resource_manager), ("login", &own.login)]);
            (azure::check(azure), &azure.ca_certificate, endpoints)
        }
        Settings::Gcp(gcp) => {
            let endpoints = gcp.endpoints.as_ref().map(|own| vec![("gkeMulticloud", &own.gke_multicloud)]);
            (gcp::check(gcp), &gcp.ca_certificate, endpoints)
        }
        Settings::Alicloud(alicloud) => {
            let endpoints = alicloud.endpoints.as_ref();
            let endpoints = endpoints.map(|own| vec![("ecs", &own.ecs), ("vpc", &own.vpc), ("sts", &own.sts)]);
            (alicloud::check(alicloud), &alicloud.ca_certificate, endpoints)
        }
    };
    for (name, endpoint) in endpoints.unwrap_or_default() {
        if let Err(error) = http::endpoint(endpoint) {
            faults.push(Fault::new(Path::default().key("endpoints").key(name), error.message));
        }
    }
    if certificate.as_deref().is_some_and(|pem| http::Http::new(settings.cloud(), Some(pem)).is_err()) {
        faults.push(Fault::new(Path::default().key("caCertificate"), "must be one or more certificates in PEM form"));
    }
    faults
}
