//! `azure-native:servicefabric:ManagedClusterService`.

use super::child::{child, percentage, provisioning_state, time_span};
use crate::clouds::azure::kind::ArmType;
use crate::clouds::azure::properties::segment;
use crate::model::View;
use crate::model::schema::*;

const MOST: i64 = i32::MAX as i64;
const LEVELS: &[&str] = &["Zero", "Low", "Medium", "High"];

pub fn declare() -> ArmType {
    let properties = block("properties", [common(), stateless(), stateful()].concat())
        .rule("minReplicaSetSize", "must be at most `targetReplicaSetSize`", |service| {
            in_order(service, "minReplicaSetSize", "targetReplicaSetSize")
        })
        .rule("instanceCount", "must be at least 1, or -1 for every node", |service| {
            service.integer("instanceCount") != Some(0)
        });
    child(
        "azure-native:servicefabric:ManagedClusterService",
        "Microsoft.ServiceFabric/managedClusters/{clusterName}/\
             applications/{applicationName}/services/{serviceName}",
    )
    .doc("A stateless or stateful service of a Service Fabric application.")
    .named(segment("serviceName").doc("The service's name."), 64)
    .with([
        segment("applicationName").required().doc("The application that it belongs to."),
        properties.required().doc("The service itself."),
    ])
}

/// Compared as integers, since 64-bit keys do not survive as floats.
fn in_order(block: View<'_>, low: &str, high: &str) -> bool {
    block.integer(low).zip(block.integer(high)).is_none_or(|(low, high)| low <= high)
}

fn common() -> Vec<Property> {
    let correlation = [
        choice("scheme", &["AlignedAffinity", "NonAlignedAffinity"])
            .required()
            .doc("Whether primaries are together too."),
        text("serviceName").case_blind().required().doc("The other service's ID."),
    ];
    let load = |name| integer(name).range(0, MOST);
    let metric = [
        text("name").required().doc("The metric's name."),
        choice("weight", LEVELS).kept().doc("How much it counts in balancing."),
        load("defaultLoad").doc("A stateless instance's load until it reports one."),
        load("primaryDefaultLoad").doc("A primary replica's load until it reports one."),
        load("secondaryDefaultLoad").doc("A secondary replica's load until it reports one."),
    ];
    const WITH_DOMAIN: &[&str] =
        &["InvalidDomain", "RequiredDomain", "PreferredPrimaryDomain", "RequiredDomainDistribution"];
    const POLICIES: &[&str] = &[
        "InvalidDomain",
        "RequiredDomain",
        "PreferredPrimaryDomain",
        "RequiredDomainDistribution",
        "NonPartiallyPlaceService",
    ];
    let placement = [
        choice("type", POLICIES).required().doc("The kind of policy."),
        text("domainName").required().only_when("type", WITH_DOMAIN).doc("The fault domain that it is about."),
    ];
    vec![
        choice("serviceKind", &["Stateless", "Stateful"])
            .required()
            .replaces()
            .doc("Whether it keeps state in the cluster."),
        text("serviceTypeName").required().replaces().doc("The name in the service's manifest."),
        partitions(),
        choice("servicePackageActivationMode", &["SharedProcess", "ExclusiveProcess"])
            .kept()
            .replaces()
            .doc("Whether replicas share a process."),
        text("serviceDnsName").case_blind().doc("Its name in the cluster's DNS service."),
        text("placementConstraints").doc("A condition on nodes, such as `NodeType==front`."),
        choice("defaultMoveCost", LEVELS).kept().doc("How costly it is to move a replica."),
        blocks("correlationScheme", correlation).unordered().doc("The services that it stays close to."),
        blocks("serviceLoadMetrics", metric).keyed_by("name").doc("The load that it puts on nodes."),
        blocks("servicePlacementPolicies", placement).unordered().doc("Where it may run."),
        blocks("scalingPolicies", [mechanism(), trigger()]).doc("How it scales by itself."),
        provisioning_state(),
    ]
}

fn stateless() -> Vec<Property> {
    let properties = [
        integer("instanceCount")
            .range(-1, MOST)
            .required()
            .doc("The number of instances, or -1 for one on every node."),
        integer("minInstanceCount").range(0, MOST).kept().doc("How many must stay up during an upgrade."),
        percentage("minInstancePercentage").doc("The same as a share; the larger counts."),
    ];
    properties.map(|property| property.only_when("serviceKind", &["Stateless"])).into()
}

fn stateful() -> Vec<Property> {
    let properties = [
        flag("hasPersistedState").replaces().doc("Whether its state is on disk, and not only in memory."),
        integer("targetReplicaSetSize").range(1, MOST).doc("The replicas that each partition should have."),
        integer("minReplicaSetSize").range(1, MOST).doc("The fewest that it can work with."),
        time_span("replicaRestartWaitDuration").doc("How long a replica may be down before another is built."),
        time_span("quorumLossWaitDuration").doc("How long a partition may lack a quorum."),
        time_span("standByReplicaKeepDuration").doc("How long a standby replica is kept."),
        time_span("servicePlacementTimeLimit").doc("How long a replica may build before that is reported."),
    ];
    properties.map(|property| property.kept().only_when("serviceKind", &["Stateful"])).into()
}

fn partitions() -> Property {
    let ranged =
        |property: Property| property.required().replaces().only_when("partitionScheme", &["UniformInt64Range"]);
    let members = [
        choice("partitionScheme", &["Singleton", "UniformInt64Range", "Named"])
            .required()
            .replaces()
            .doc("How it is divided."),
        ranged(integer("count").range(1, MOST)).doc("The number of partitions."),
        ranged(integer("lowKey")).doc("The lowest key."),
        ranged(integer("highKey")).doc("The highest key."),
        text("names")
            .set()
            .count(1, usize::MAX)
            .required()
            .replaces()
            .only_when("partitionScheme", &["Named"])
            .doc("The partitions' names."),
    ];
    block("partitionDescription", members)
        .rule("highKey", "must be at least `lowKey`", |partitions| in_order(partitions, "lowKey", "highKey"))
        .required()
        .doc("Its partitions.")
}

fn mechanism() -> Property {
    const INSTANCES: &str = "ScalePartitionInstanceCount";
    const PARTITIONS: &str = "AddRemoveIncrementalNamedPartition";
    let bound = |name, kind| integer(name).range(-1, MOST).required().only_when("kind", kind);
    let members = [
        choice("kind", &[INSTANCES, PARTITIONS]).required().doc("What is added and removed."),
        integer("scaleIncrement").range(1, MOST).required().doc("How many at a time."),
        bound("minInstanceCount", &[INSTANCES]).doc("The fewest instances of a partition."),
        bound("maxInstanceCount", &[INSTANCES]).doc("The most, or -1 for no limit."),
        bound("minPartitionCount", &[PARTITIONS]).doc("The fewest partitions."),
        bound("maxPartitionCount", &[PARTITIONS]).doc("The most, or -1 for no limit."),
    ];
    fn bounds(mechanism: View<'_>, least: &str, most: &str) -> bool {
        mechanism.integer(most) == Some(-1) || in_order(mechanism, least, most)
    }
    block("scalingMechanism", members)
        .rule("maxInstanceCount", "must be at least `minInstanceCount`", |own| {
            bounds(own, "minInstanceCount", "maxInstanceCount")
        })
        .rule("maxPartitionCount", "must be at least `minPartitionCount`", |own| {
            bounds(own, "minPartitionCount", "maxPartitionCount")
        })
        .required()
        .doc("How to scale.")
}

fn trigger() -> Property {
    let members = [
        choice("kind", &["AveragePartitionLoadTrigger", "AverageServiceLoadTrigger"])
            .required()
            .doc("What the load is averaged over."),
        text("metricName").required().doc("The metric to watch."),
        number("lowerLoadThreshold").required().doc("Below this, it scales in."),
        number("upperLoadThreshold").required().doc("Above this, it scales out."),
        time_span("scaleInterval").required().doc("How often to decide."),
        flag("useOnlyPrimaryLoad")
            .required()
            .only_when("kind", &["AverageServiceLoadTrigger"])
            .doc("Whether secondary replicas are left out."),
    ];
    block("scalingTrigger", members)
        .rule("upperLoadThreshold", "must be at least `lowerLoadThreshold`", |trigger| {
            trigger.number("lowerLoadThreshold") <= trigger.number("upperLoadThreshold")
        })
        .required()
        .doc("When to scale.")
}
