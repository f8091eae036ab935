//! Application types, their versions, and the applications that run them.

use super::child::{child, percentage, provisioning_state, time_span};
use crate::clouds::azure::kind::ArmType;
use crate::clouds::azure::properties::{AS_KEYS, resource_id, segment};
use crate::model::schema::*;

const LONGEST_NAME: usize = 64;

pub fn declare_type() -> ArmType {
    child(
        "azure-native:servicefabric:ManagedClusterApplicationType",
        "Microsoft.ServiceFabric/managedClusters/{clusterName}/applicationTypes/{applicationTypeName}",
    )
    .collections(&["versions"])
    .doc("A kind of application that a Service Fabric cluster knows.")
    .named(segment("applicationTypeName").doc("The name in the application's manifest."), LONGEST_NAME)
    .properties([provisioning_state()])
}

pub fn declare_version() -> ArmType {
    child(
        "azure-native:servicefabric:ManagedClusterApplicationTypeVersion",
        "Microsoft.ServiceFabric/managedClusters/{clusterName}/\
             applicationTypes/{applicationTypeName}/versions/{version}",
    )
    .doc("One package of an application type.")
    .with([
        segment("applicationTypeName").required().doc("The type that it is a version of."),
        segment("version").required().doc("The version in the application's manifest."),
    ])
    .properties([text("appPackageUrl").required().doc("Where Azure fetches the `.sfpkg` file."), provisioning_state()])
}

pub fn declare() -> ArmType {
    let identity = [
        choice("type", &["None", "SystemAssigned", "UserAssigned", "SystemAssigned, UserAssigned"])
            .doc("Which kinds it has."),
        resource_id("userAssignedIdentities").set().codec(AS_KEYS).doc("The IDs of the user-assigned ones."),
        text("principalId").output().volatile().doc("The principal of the system-assigned one."),
        text("tenantId").output().volatile().doc("That principal's tenant."),
    ];
    let named_identity = [
        text("name").required().doc("The name in the application's manifest."),
        text("principalId").case_blind().required().doc("The principal that it stands for."),
    ];
    child(
        "azure-native:servicefabric:ManagedClusterApplication",
        "Microsoft.ServiceFabric/managedClusters/{clusterName}/applications/{applicationName}",
    )
    .collections(&["services"])
    .doc("An application running on a Service Fabric cluster. A new `version` starts a rolling upgrade.")
    .named(segment("applicationName").doc("The application's name."), LONGEST_NAME)
    .with([block("identity", identity).doc("Its managed identities.")])
    .properties([
        resource_id("version").doc("The ID of the application type version to run."),
        text("parameters").map().doc("Values in place of the manifest's defaults."),
        blocks("managedIdentities", named_identity).keyed_by("name").doc("Names for the user-assigned identities."),
        upgrade_policy(),
        provisioning_state(),
    ])
}

fn upgrade_policy() -> Property {
    let service_health = || {
        [
            percentage("maxPercentUnhealthyServices").required().doc("Of the services of a type."),
            percentage("maxPercentUnhealthyPartitionsPerService").required().doc("Of a service's partitions."),
            percentage("maxPercentUnhealthyReplicasPerPartition").required().doc("Of a partition's replicas."),
        ]
    };
    let health = [
        flag("considerWarningAsError").required().doc("Whether warnings count as errors."),
        percentage("maxPercentUnhealthyDeployedApplications").required().doc("Of the nodes that run it."),
        block("defaultServiceTypeHealthPolicy", service_health()).doc("For service types with no policy of their own."),
        block("serviceTypeHealthPolicyMap", service_health()).map().doc("By service type."),
    ];
    let monitoring = [
        choice("failureAction", &["Rollback", "Manual"]).required().doc("What happens when an upgrade fails."),
        time_span("healthCheckWaitDuration").required().doc("The pause before a domain's health is checked."),
        time_span("healthCheckStableDuration").required().doc("How long it must stay healthy."),
        time_span("healthCheckRetryTimeout").required().doc("How long an unhealthy one is checked again."),
        time_span("upgradeDomainTimeout").required().doc("The time allowed for each upgrade domain."),
        time_span("upgradeTimeout").required().doc("The time allowed for the whole upgrade."),
    ];
    let seconds = |name| integer(name).range(0, u32::MAX.into());
    let members = [
        choice("upgradeMode", &["Monitored", "UnmonitoredAuto"]).kept().doc("Whether health gates each domain."),
        flag("forceRestart").doc("Whether processes restart even if their code is unchanged."),
        flag("recreateApplication").doc("Whether an update deletes and recreates the application, losing its state."),
        seconds("instanceCloseDelayDuration").doc("The seconds for which a stateless instance drains."),
        seconds("upgradeReplicaSetCheckTimeout").kept().doc("The seconds for which a domain waits for replica sets."),
        block("applicationHealthPolicy", health).doc("How much may be unhealthy."),
        block("rollingUpgradeMonitoringPolicy", monitoring).doc("The timing of health checks."),
    ];
    block("upgradePolicy", members).doc("How upgrades are rolled out.")
}
