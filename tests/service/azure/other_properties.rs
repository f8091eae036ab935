//! Every property of the resource group, the autoscale setting and the generic resource.

use serde_json::json;

use super::network_properties::in_group;
use super::{elsewhere, group};
use crate::support::table::Table;

#[tokio::test]
async fn every_property_of_a_resource_group_updates_or_replaces() {
    let manager = elsewhere("Solutions/applications/a");
    Table::new("azure:core:ResourceGroup", json!({}), group()["properties"].take())
        .replaces(json!({"name": "other"}))
        .replaces(json!({"location": "northeurope"}))
        .updates(json!({"tags": {"team": "a"}}), json!({"tags.team": "a"}))
        .updates(json!({"managedBy": manager}), json!({"managedBy": manager}))
        .run()
        .await;
}

#[tokio::test]
async fn every_property_of_an_autoscale_setting_updates_or_replaces() {
    let (set, queue) = (elsewhere("Compute/virtualMachineScaleSets/web"), elsewhere("ServiceBus/namespaces/jobs"));
    let trigger = json!({
        "metricName": "Percentage CPU", "metricResourceId": set, "timeGrain": "PT1M", "statistic": "Average",
        "timeWindow": "PT5M", "timeAggregation": "Average", "operator": "GreaterThan", "threshold": 70,
    });
    let action = json!({"direction": "Increase", "type": "ChangeCount", "value": 1, "cooldown": "PT5M"});
    let capacity = json!({"minimum": 2, "default": 3, "maximum": 8});
    let profile =
        json!({"name": "usual", "capacity": capacity, "rules": [{"metricTrigger": trigger, "scaleAction": action}]});
    let table = in_group(
        "azure:monitoring:AutoscaleSetting",
        json!({}),
        json!({"targetResourceId": set, "profiles": [profile]}),
    );

    let (start, end, hook) = ("2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z", "https://hook.example.test/");
    let email = json!({"customEmails": ["a@example.test"], "sendToSubscriptionAdministrator": true, "sendToSubscriptionCoAdministrator": true});
    let mailed = json!({"customEmails": ["a@example.test"], "sendToSubscriptionAdministrator": true, "sendToSubscriptionCoAdministrators": true});
    let webhooks = json!([{"serviceUri": hook, "properties": {"a": "b"}}]);
    let own = json!([
        ["enabled", false, "enabled"],
        ["notification", {"email": email}, "notifications", [{"operation": "Scale", "email": mailed}]],
        ["notification", {"webhooks": webhooks}, "notifications[0].webhooks", webhooks],
        [
            "predictive", {"scaleMode": "Enabled", "lookAheadTime": "PT5M"},
            "predictiveAutoscalePolicy", {"scaleMode": "Enabled", "scaleLookAheadTime": "PT5M"},
        ],
    ]);
    let of_profile = json!([
        ["name", "other", "name"],
        ["capacity.minimum", 1, "capacity.minimum", "1"],
        ["capacity.default", 4, "capacity.default", "4"],
        ["capacity.maximum", 9, "capacity.maximum", "9"],
        [
            "fixedDate", {"start": start, "end": end, "timezone": "GMT Standard Time"},
            "fixedDate", {"start": start, "end": end, "timeZone": "GMT Standard Time"},
        ],
        [
            "recurrence", {"days": ["Monday"], "hours": 8, "minutes": 0, "timezone": "GMT Standard Time"},
            "recurrence",
            {"frequency": "Week", "schedule": {"days": ["Monday"], "hours": [8], "minutes": [0], "timeZone": "GMT Standard Time"}},
        ],
    ]);
    let of_trigger = json!([
        ["metricName", "Messages", "metricName"],
        ["metricNamespace", "microsoft.servicebus/namespaces", "metricNamespace"],
        ["metricResourceId", queue, "metricResourceUri"],
        ["timeGrain", "PT5M", "timeGrain"],
        ["statistic", "Max", "statistic"],
        ["timeWindow", "PT10M", "timeWindow"],
        ["timeAggregation", "Last", "timeAggregation"],
        ["operator", "LessThan", "operator"],
        ["threshold", 0.5, "threshold"],
        ["divideByInstanceCount", true, "dividePerInstance"],
        [
            "dimensions", [{"name": "Queue", "operator": "Equals", "values": ["a"]}],
            "dimensions", [{"DimensionName": "Queue", "Operator": "Equals", "Values": ["a"]}],
        ],
    ]);
    let of_action = json!([
        ["direction", "Decrease", "direction"],
        ["type", "ExactCount", "type"],
        ["value", 5, "value", "5"],
        ["cooldown", "PT1H", "cooldown"],
    ]);
    let parts = [
        ("", own),
        ("profiles[0].", of_profile),
        ("profiles[0].rules[0].metricTrigger.", of_trigger),
        ("profiles[0].rules[0].scaleAction.", of_action),
    ];
    let table = parts.into_iter().fold(table, |table, (at, rows)| table.each(at, &format!("properties.{at}"), rows));
    table.replaces(json!({"targetResourceId": queue})).run().await;
}

#[tokio::test]
async fn every_property_of_a_generic_resource_updates_or_replaces() {
    let identity = elsewhere("ManagedIdentity/userAssignedIdentities/a");
    let base = json!({
        "type": "Microsoft.Storage/storageAccounts@2024-01-01", "parentId": "${group.id}", "name": "logs",
        "location": "West Europe", "body": {"kind": "StorageV2", "properties": {"accessTier": "Hot"}},
    });
    Table::new("azapi:index:Resource", json!({"group": group()}), base)
        .replaces(json!({"name": "other"}))
        .replaces(json!({"location": "northeurope"}))
        .replaces(json!({"parentId": "${group.id}-other"}))
        .replaces(json!({"type": "Microsoft.KeyVault/vaults@2024-11-01"}))
        .updates(json!({"tags": {"team": "a"}}), json!({"tags.team": "a"}))
        .updates(json!({"body.properties.accessTier": "Cool"}), json!({"properties.accessTier": "Cool"}))
        .updates(json!({"body.properties.isHnsEnabled": true}), json!({"properties.isHnsEnabled": true}))
        .updates(json!({"sensitiveBody": {"properties": {"key": "hush"}}}), json!({"properties.key": "hush"}))
        .updates(
            json!({"identity": {"type": "UserAssigned", "identityIds": [identity]}}),
            json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": {identity.clone(): {}}}}),
        )
        .updates(json!({"responseExportValues": ["kind"], "schemaValidationEnabled": true}), json!({}))
        .run()
        .await;
}
