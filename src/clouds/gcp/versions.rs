//! `gcp:container:getAzureVersions`.

use super::client::Client;
use super::kind::{location, project, with_sunset};
use crate::clouds::wire::items_at;
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{CloudError, Json, LookupType, Object, Purpose};

pub const TOKEN: &str = "gcp:container:getAzureVersions";

pub fn declaration() -> LookupType {
    LookupType {
        token: TOKEN,
        terraform: "google_container_azure_versions",
        cloud: Cloud::Gcp,
        doc: with_sunset!("The Kubernetes versions and Azure regions that a Google region offers."),
        schema: Block::new([
            project(),
            location().required(),
            text("validVersions").list().output().doc("The versions that can be used, in Google's order."),
            text("supportedRegions").list().output().doc("The Azure regions."),
        ]),
    }
}

pub async fn look_up(client: &Client, home: &str, arguments: &Object) -> Result<Object, CloudError> {
    let argument = |name| arguments.get(name).and_then(Json::as_str);
    let (project, location) = (argument("project").unwrap_or(home), argument("location").unwrap_or_default());
    let config =
        client.get(&format!("projects/{project}/locations/{location}/azureServerConfig"), Purpose::Request).await?;
    // Google also lists the versions that it has withdrawn.
    let enabled = items_at(&config, "validVersions").iter().filter(|version| version["enabled"] == true);
    Ok(Object::from_iter([
        ("project".to_owned(), project.into()),
        ("validVersions".to_owned(), enabled.map(|version| version["version"].clone()).collect()),
        ("supportedRegions".to_owned(), items_at(&config, "supportedAzureRegions").into()),
    ]))
}
