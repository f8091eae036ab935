//! `gcp:container:AzureClient`.

use std::sync::LazyLock;

use super::kind::*;
use super::names::Pattern;
use crate::model::schema::*;

pub static AZURE_CLIENT: Kind = Kind {
    token: "gcp:container:AzureClient",
    terraform: &["google_container_azure_client"],
    doc: with_sunset!("The key pair with which Google signs in to Azure."),
    pattern: Pattern(&[("azureClients", "name")]),
    id_parameter: "azureClientId",
    schema: LazyLock::new(|| {
        let certificate =
            text("certificate").wire("pemCertificate").output().doc("To add to the application, in PEM form.");
        Block::new([basics(), application().map(Property::replaces).into(), vec![certificate]].concat())
    }),
    updatable: &[],
    children: None,
};
