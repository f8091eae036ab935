//! `gcp:container:AzureNodePool`.

use std::sync::LazyLock;

use super::kind::*;
use super::names::{Pattern, last_segment};
use crate::model::schema::*;

pub static NODE_POOL: Kind = Kind {
    token: "gcp:container:AzureNodePool",
    terraform: &["google_container_azure_node_pool"],
    doc: with_sunset!("The worker machines of a GKE cluster in Azure."),
    pattern: Pattern(&[("azureClusters", "cluster"), ("azureNodePools", "name")]),
    id_parameter: "azureNodePoolId",
    schema: LazyLock::new(schema),
    updatable: &[
        ("annotations", None),
        ("version", None),
        ("autoscaling.minNodeCount", None),
        ("autoscaling.maxNodeCount", None),
        ("config.sshConfig.authorizedKey", None),
        ("management.autoRepair", None),
    ],
    children: None,
};

fn schema() -> Block {
    let nodes = |name| integer(name).range(1, 50).required();
    let autoscaling =
        [nodes("minNodeCount").doc("The fewest nodes."), nodes("maxNodeCount").capacity().doc("The most nodes.")];
    let config = [
        vm_size().replaces(),
        text("imageType").case_blind().kept().replaces().doc("The operating system. Google's default is `ubuntu`."),
        volume("rootVolume").replaces().doc("Each node's boot disk. Google's default is 32 GiB."),
        ssh_config(),
        proxy_config().replaces(),
        text("labels").map().replaces().doc("Kubernetes labels for the nodes."),
        text("tags").map().replaces().doc("Azure tags for the machines."),
    ];
    let pods = integer("maxPodsPerNode").range(1, i64::MAX).required().doc("The most pods on one node.");
    let own = vec![
        text("cluster")
            .pattern(
                r"^(projects/[a-z0-9][\w.:-]*/locations/[a-z0-9-]+/azureClusters/)?[a-z][a-z0-9-]*$",
                "a cluster's name or ID",
            )
            .equal_by(|left, right| last_segment(left) == last_segment(right))
            .required()
            .replaces()
            .unwired()
            .doc("The cluster's name or ID."),
        text("version").required().doc("The Kubernetes version, such as 1.30.5-gke.100."),
        azure_id("subnetId").required().replaces().doc("A subnet of the cluster's virtual network."),
        text("azureAvailabilityZone").kept().replaces().doc("The Azure zone. Google's default is 1."),
        block("autoscaling", autoscaling)
            .rule("maxNodeCount", "must be at least `minNodeCount`", |nodes| {
                nodes.integer("minNodeCount") <= nodes.integer("maxNodeCount")
            })
            .required()
            .doc("The bounds of the autoscaler."),
        block("config", config).required().doc("The machines."),
        block("maxPodsConstraint", [pods]).required().replaces().doc("A limit on pods."),
        block("management", [flag("autoRepair").kept().doc("Whether unhealthy nodes are replaced.")])
            .kept()
            .doc("What Google does by itself."),
    ];
    Block::new([basics(), own, lifecycle()].concat())
}
