use serde_json::{Value, json};

use super::table;
use crate::clouds::fixtures::{azure_id, cluster_id, fabric_services};
use crate::support::fixtures::GUID;
use crate::support::table::Table;

/// The rows that every child of a cluster has.
fn child(kind: &'static str, subject: &str, around: &[&str]) -> Table {
    let mut fixture = fabric_services();
    fixture["resources"][subject]["properties"]["location"] = json!("West Europe");
    table(kind, fixture, subject, &[&["group", "cluster"], around].concat())
        .copies([("tags.team", json!("shop"), "tags.team")])
        .fixes(json!({"resourceGroupName": "other", "clusterName": "other", "location": "East US"}))
}

#[tokio::test]
async fn application_type() {
    child("azure-native:servicefabric:ManagedClusterApplicationType", "appType", &[])
        .fixes(json!({"applicationTypeName": "Other"}))
        .run()
        .await;
}

#[tokio::test]
async fn application_type_version() {
    child("azure-native:servicefabric:ManagedClusterApplicationTypeVersion", "first", &["appType"])
        .copies([("appPackageUrl", json!("https://example.test/moved.sfpkg"), "properties.appPackageUrl")])
        .fixes(json!({"applicationTypeName": "Other", "version": "3.0"}))
        .run()
        .await;
}

#[tokio::test]
async fn application() {
    let identity = azure_id("/providers/Microsoft.ManagedIdentity/userAssignedIdentities/shop");
    let health = json!({
        "maxPercentUnhealthyServices": 1, "maxPercentUnhealthyPartitionsPerService": 2,
        "maxPercentUnhealthyReplicasPerPartition": 3,
    });
    let table = child("azure-native:servicefabric:ManagedClusterApplication", "app", &["appType", "first", "second"])
        .updates(
            json!({"version": "${second.id}"}),
            json!({"properties.version": format!("{}/applicationTypes/Shop/versions/2.0", cluster_id())}),
        )
        .copies([
            ("parameters.Colour", json!("blue"), "properties.parameters.Colour"),
            ("managedIdentities", json!([{"name": "shop", "principalId": GUID}]), "properties.managedIdentities"),
        ])
        .updates(
            json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": [identity]}}),
            json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": {identity: {}}}}),
        )
        .fixes(json!({"applicationName": "other"}));
    let policy = json!({
        "upgradeMode": "UnmonitoredAuto", "forceRestart": true, "recreateApplication": true,
        "instanceCloseDelayDuration": 30,
        "upgradeReplicaSetCheckTimeout": 600,
        "applicationHealthPolicy": {
            "considerWarningAsError": true, "maxPercentUnhealthyDeployedApplications": 10,
            "defaultServiceTypeHealthPolicy": health, "serviceTypeHealthPolicyMap": {"Web": health},
        },
        "rollingUpgradeMonitoringPolicy": {
            "failureAction": "Rollback", "healthCheckWaitDuration": "00:01:00", "healthCheckStableDuration": "00:02:00",
            "healthCheckRetryTimeout": "00:03:00", "upgradeDomainTimeout": "00:04:00", "upgradeTimeout": "1.00:00:00",
        },
    });
    table.members("upgradePolicy.", "properties.upgradePolicy.", policy).run().await;
}

#[tokio::test]
async fn service() {
    let scaling = |mechanism: Value, mut trigger: Value| {
        let load = json!({
            "metricName": "load", "lowerLoadThreshold": 0.5, "upperLoadThreshold": 8, "scaleInterval": "00:01:00",
        });
        trigger.as_object_mut().unwrap().extend(load.as_object().unwrap().clone());
        json!([{"scalingMechanism": mechanism, "scalingTrigger": trigger}])
    };
    let by_instances = scaling(
        json!({
            "kind": "ScalePartitionInstanceCount", "minInstanceCount": 3, "maxInstanceCount": -1, "scaleIncrement": 1,
        }),
        json!({"kind": "AveragePartitionLoadTrigger"}),
    );
    let by_partitions = scaling(
        json!({
            "kind": "AddRemoveIncrementalNamedPartition", "minPartitionCount": 1, "maxPartitionCount": 4,
            "scaleIncrement": 2,
        }),
        json!({"kind": "AverageServiceLoadTrigger", "useOnlyPrimaryLoad": true}),
    );
    let domains = ["InvalidDomain", "RequiredDomain", "PreferredPrimaryDomain", "RequiredDomainDistribution"];
    let policies = domains
        .map(|kind| json!({"type": kind, "domainName": "fd:/1"}))
        .into_iter()
        .chain([json!({"type": "NonPartiallyPlaceService"})]);
    let correlations = json!([
        {"scheme": "AlignedAffinity", "serviceName": format!("{}/applications/shop/services/other", cluster_id())},
    ]);
    let store = fabric_services()["resources"]["store"]["properties"]["properties"].take();

    let undone = json!({
        "serviceDnsName": "web.shop", "placementConstraints": "NodeType==a", "instanceCount": -1,
        "minInstancePercentage": 30,
        "correlationScheme": correlations, "servicePlacementPolicies": Value::from_iter(policies),
        "scalingPolicies": by_instances,
        "serviceLoadMetrics": [{"name": "load", "weight": "High", "defaultLoad": 3}],
    });
    let table = child("azure-native:servicefabric:ManagedClusterService", "web", &["appType", "first", "app"]);
    let table = undone.as_object().unwrap().iter().fold(table, |table, (name, value)| {
        let path = format!("properties.{name}");
        table.copies([(&path, value.clone(), &path)])
    });
    let kept = json!({"defaultMoveCost": "High", "minInstanceCount": 2, "scalingPolicies": by_partitions});
    let table = table
        .members("properties.", "properties.", kept)
        .fixes(json!({
            "serviceName": "other", "applicationName": "other", "properties.serviceTypeName": "Other",
            "properties.servicePackageActivationMode": "ExclusiveProcess",
            "properties.partitionDescription.names": ["east"],
            "properties.partitionDescription": {"partitionScheme": "Singleton"},
        }))
        .replaces(json!({"properties": store}))
        .then(json!({"properties": store}));
    let stateful = json!({
        "targetReplicaSetSize": 7, "minReplicaSetSize": 5, "replicaRestartWaitDuration": "00:11:00",
        "quorumLossWaitDuration": "00:12:00",
        "standByReplicaKeepDuration": "00:13:00", "servicePlacementTimeLimit": "00:14:00",
        "serviceLoadMetrics": [{"name": "load", "primaryDefaultLoad": 2, "secondaryDefaultLoad": 1}],
    });
    table
        .members("properties.", "properties.", stateful)
        .fixes(json!({
            "properties.hasPersistedState": false, "properties.partitionDescription.count": 5,
            // One away from the keys in force, which a float cannot tell from them.
            "properties.partitionDescription.lowKey": i64::MIN, "properties.partitionDescription.highKey": i64::MAX,
        }))
        .run()
        .await;
}
