//! Whether a connection's settings are sound, and which account they are for.

use url::Url;

use super::{alicloud, azure, gcp, http};
use crate::model::connection::Settings;
use crate::model::{CloudError, Fault, Path};

/// Names the cloud account. Only Alibaba Cloud has to be asked, and each of its regions counts as one. The port is left
/// out, so that a sandbox is the same account after a restart.
pub async fn account_of(settings: &Settings) -> Result<String, CloudError> {
    let (endpoint, home) = match settings {
        Settings::Azure(azure) => (Some(azure::resource_manager(azure)), azure.subscription_id.to_ascii_lowercase()),
        Settings::Gcp(gcp) => (gcp.endpoints.as_ref().map(|own| own.gke_multicloud.as_str()), gcp.project.clone()),
        Settings::Alicloud(alicloud) => (
            alicloud.endpoints.as_ref().map(|own| own.ecs.as_str()),
            format!("{}/{}", alicloud.region, alicloud::account_id(alicloud).await?),
        ),
    };
    let endpoint = endpoint.and_then(|endpoint| Url::parse(endpoint).ok());
    Ok(format!("{}/{}/{home}", settings.cloud(), endpoint.as_ref().and_then(Url::host_str).unwrap_or_default()))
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

/// The faults among checks that are each a field, whether it passes, and what to say if it does not.
pub fn failed<const N: usize>(checks: [(&str, bool, &str); N]) -> Vec<Fault> {
    let failed = checks.into_iter().filter(|(_, passes, _)| !passes);
    failed.map(|(field, _, message)| Fault::new(Path::default().key(field), message)).collect()
}
