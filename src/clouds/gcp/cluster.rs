//! `gcp:container:AzureCluster`.

use std::sync::LazyLock;

use ipnet::Ipv4Net;

use super::kind::*;
use super::names::{Pattern, is_project_number, last_segment};
use crate::model::Rule;
use crate::model::schema::*;

pub static CLUSTER: Kind = Kind {
    token: "gcp:container:AzureCluster",
    terraform: &["google_container_azure_cluster"],
    doc: with_sunset!("A GKE control plane that runs in Azure."),
    pattern: Pattern(&[("azureClusters", "name")]),
    id_parameter: "azureClusterId",
    schema: LazyLock::new(schema),
    updatable: &[
        ("annotations", None),
        ("description", None),
        ("client", Some("azureClient")),
        ("azureServicesAuthentication", None),
        ("authorization.adminUsers", None),
        ("authorization.adminGroups", None),
        ("controlPlane.version", None),
        ("controlPlane.vmSize", None),
        ("controlPlane.rootVolume.sizeGib", None),
        ("controlPlane.sshConfig.authorizedKey", None),
        ("controlPlane.proxyConfig", None),
        ("loggingConfig.componentConfig.enableComponents", None),
    ],
    children: Some("azureNodePools"),
};

const PROJECT_NAME: Codec = Codec {
    to_wire: |project| format!("projects/{}", last_segment(project.as_str().unwrap_or_default())).into(),
    from_wire: |name| name.as_str().map(last_segment).into(),
};
const ONLY_ITEM: Codec = Codec { to_wire: |list| list, from_wire: |item| vec![item].into() };

/// Google answers with a project's number, and only another API can say which ID that stands for.
fn may_be_one_project(left: &str, right: &str) -> bool {
    let (left, right) = (last_segment(left), last_segment(right));
    left == right || is_project_number(left) != is_project_number(right)
}

fn schema() -> Block {
    let admins = [
        blocks("adminUsers", [text("username").required().doc("A Google account.")])
            .unordered()
            .count(0, 10)
            .doc("People."),
        blocks("adminGroups", [text("group").required().doc("A Google group.")])
            .unordered()
            .count(0, 10)
            .doc("Groups."),
    ];
    let fleet = [
        text("project")
            .codec(PROJECT_NAME)
            .equal_by(may_be_one_project)
            .kept()
            .replaces()
            .doc("The number of the fleet's project. By default, the cluster's project."),
        text("membership").output().doc("The cluster's name in the fleet."),
    ];
    let components =
        choice("enableComponents", &["SYSTEM_COMPONENTS", "WORKLOADS"]).set().kept().doc("What is logged.");
    let identity = [
        text("issuerUri").doc("The cluster's OIDC issuer."),
        text("workloadPool").doc("Its workload identity pool."),
        text("identityProvider").doc("That pool's provider."),
    ];
    let own = vec![
        text("description").length(1, 255).doc("What the cluster is for."),
        text("azureRegion").case_blind().required().replaces().doc("The Azure region that it runs in."),
        azure_id("resourceGroupId").required().replaces().doc("The Azure resource group of its machines."),
        text("client")
            .pattern(
                "^projects/[^/]+/locations/[^/]+/azureClients/[^/]+$",
                "projects/PROJECT/locations/LOCATION/azureClients/NAME",
            )
            // A client is always in its cluster's project and location.
            .equal_by(|left, right| last_segment(left) == last_segment(right))
            .wire("azureClient")
            .doc("The client with which Google signs in to Azure."),
        block("azureServicesAuthentication", application())
            .doc("Signs in to Azure by federation, in place of `client`."),
        block("authorization", admins)
            .rule("adminUsers", "give at least one user or group", |admins| {
                admins.has("adminUsers") || admins.has("adminGroups")
            })
            .required()
            .doc("The cluster's administrators."),
        control_plane(),
        networking(),
        block("fleet", fleet).required().doc("The Google fleet that it joins."),
        block("loggingConfig", [block("componentConfig", [components]).kept().doc("The components.")])
            .kept()
            .doc("Cloud Logging."),
        text("endpoint").output().doc("The address of the Kubernetes API."),
        blocks("workloadIdentityConfigs", identity)
            .wire("workloadIdentityConfig")
            .codec(ONLY_ITEM)
            .terraform(&["workload_identity_config"])
            .output()
            .doc("How workloads sign in to Google."),
    ];
    let rules = vec![Rule {
        at: "client",
        message: "give exactly one of `client` and `azureServicesAuthentication`",
        holds: |cluster| cluster.has("client") != cluster.has("azureServicesAuthentication"),
    }];
    Block { properties: [basics(), own, lifecycle()].concat(), rules }
}

fn control_plane() -> Property {
    let placement = [
        text("azureAvailabilityZone").required().doc("The replica's zone."),
        azure_id("subnetId").required().doc("The replica's subnet."),
    ];
    let members = [
        text("version").required().doc("The Kubernetes version, such as 1.30.5-gke.100."),
        azure_id("subnetId").required().replaces().doc("The subnet of its machines."),
        vm_size(),
        ssh_config(),
        volume("rootVolume").doc("Each replica's boot disk. Google's default is 32 GiB."),
        volume("mainVolume").replaces().doc("Each replica's etcd disk. Google's default is 8 GiB."),
        block("databaseEncryption", [azure_id("keyId").required().doc("A Key Vault key.")])
            .replaces()
            .doc("Encrypts Kubernetes secrets."),
        proxy_config(),
        blocks("replicaPlacements", placement)
            .count(0, 3)
            .kept()
            .replaces()
            .doc("Where the three replicas go, in turn."),
        text("tags").map().replaces().doc("Azure tags for its machines."),
    ];
    block("controlPlane", members).required().doc("The control plane's machines.")
}

fn networking() -> Property {
    let range = |name| {
        let ranges = text(name).check(|range| range.parse::<Ipv4Net>().is_ok(), "an IPv4 range").list();
        ranges.count(1, 1).required()
    };
    let members = [
        azure_id("virtualNetworkId").required().doc("The virtual network of the whole cluster."),
        range("podAddressCidrBlocks").doc("The pods' range."),
        range("serviceAddressCidrBlocks").doc("The services' range."),
    ];
    block("networking", members).required().replaces().doc("The cluster's addresses.")
}
