//! The faults that people meet when they change a running scale set.

use serde_json::{Value, json};

use super::{failure, fleet, id};
use crate::support::edits::{at, edited};
use crate::support::fixtures::PASSWORD;
use crate::support::{App, Body};

const MACHINE: &str = "properties.virtualMachineProfile";

fn set_id() -> String {
    id("Compute/virtualMachineScaleSets/web")
}

async fn stored(app: &App, path: &str) -> Value {
    at(&app.cloud.body(&set_id()).await.unwrap(), path).clone()
}

fn extension(name: &str, edit: Value) -> Value {
    edited(&json!({"name": name, "publisher": "Example", "type": name, "typeHandlerVersion": "1.0"}), &edit)
}

#[tokio::test]
async fn the_order_of_zones_and_extensions_is_not_a_change() {
    let app = App::start().await;
    let (a, b) = (extension("a", json!({"settings": r#"{"x": 1, "y": 2}"#})), extension("b", json!({})));
    app.apply("main", fleet(json!({"zones": ["1", "2"], "extensions": [a, b]}))).await;
    let a = edited(&a, &json!({"settings": r#"{"y":2,"x":1}"#}));
    app.assert_at_rest(&fleet(json!({"zones": ["2", "1"], "extensions": [b, a]}))).await;
}

#[tokio::test]
async fn the_clouds_letter_case_is_not_a_change_but_a_tags_is() {
    let app = App::start().await;
    let document = fleet(json!({"tags": {"team": "a"}}));
    app.apply("main", &document).await;
    let mut interfaces = stored(&app, &format!("{MACHINE}.networkProfile.networkInterfaceConfigurations")).await;
    let subnet = &mut interfaces[0]["properties"]["ipConfigurations"][0]["properties"]["subnet"]["id"];
    *subnet = subnet.as_str().unwrap().to_uppercase().into();
    let machine = json!({"networkProfile": {"networkInterfaceConfigurations": interfaces}, "storageProfile": {"osDisk": {"caching": "READWRITE"}}});
    app.cloud.patch(&set_id(), json!({"properties": {"virtualMachineProfile": machine}})).await;
    app.assert_at_rest(&document).await;

    app.apply("main", fleet(json!({"tags": {"team": "A"}}))).await;
    assert_eq!(stored(&app, "tags.team").await, "A");
}

#[tokio::test]
async fn a_priority_that_the_cloud_leaves_out_is_regular() {
    let app = App::start().await;
    app.apply("main", fleet(json!({}))).await;
    app.cloud.patch(&set_id(), json!({"properties": {"virtualMachineProfile": {"priority": null}}})).await;
    app.assert_at_rest(&fleet(json!({"priority": "Regular"}))).await;
    app.assert_at_rest(&fleet(json!({}))).await;
}

#[tokio::test]
async fn secrets_that_are_never_returned_stay_settled_unseen_and_in_place() {
    let app = App::start().await;
    let document = |version: &str| {
        let secretive = extension("a", json!({"protectedSettings": r#"{"token": "hush-hush"}"#}));
        let neighbour = extension("b", json!({"typeHandlerVersion": version}));
        fleet(json!({"extensions": [secretive, neighbour], "osProfile.customData": "YT1i", "userDataBase64": "Yz1k"}))
    };
    app.apply("main", document("1.0")).await;
    app.assert_at_rest(&document("1.0")).await;

    let shown = [app.plan("main", document("2.0")).await, app.apply("main", document("2.0")).await];
    let shown = format!("{shown:?} {}", app.get("stacks/main/resources/set").await.text);
    assert!(["hush-hush", PASSWORD, "YT1i", "Yz1k"].iter().all(|secret| !shown.contains(secret)), "{shown}");
    let machine = stored(&app, MACHINE).await;
    assert_eq!(at(&machine, "extensionProfile.extensions[0].properties.protectedSettings.token"), "hush-hush");
    assert_eq!(at(&machine, "extensionProfile.extensions[1].properties.typeHandlerVersion"), "2.0");
    assert_eq!(
        [&machine["osProfile"]["adminPassword"], &machine["osProfile"]["customData"], &machine["userData"]],
        [PASSWORD, "YT1i", "Yz1k"]
    );
}

#[tokio::test]
async fn an_autoscalers_count_is_never_sent() {
    let app = App::start().await;
    let ignoring = |edit| edited(&fleet(edit), &json!({"resources.set.options": {"ignoreChanges": ["instances"]}}));
    app.apply("main", ignoring(json!({}))).await;
    app.cloud.patch(&set_id(), json!({"sku": {"capacity": 7}})).await;
    app.cloud.forget_requests().await;

    app.apply("main", ignoring(json!({"tags": {"team": "a"}}))).await;
    app.apply("main", ignoring(json!({"skuName": "Standard_D4s_v5"}))).await;
    app.apply("main", fleet(json!({"instances": null, "osDisk.caching": "None"}))).await;
    assert_eq!(stored(&app, "sku.capacity").await, 7);
    let sent: Vec<_> = app.cloud.writes().await.iter().map(|write| write["body"]["sku"]["capacity"].clone()).collect();
    assert_eq!(sent, [Value::Null, Value::Null, Value::Null]);

    let plan = app.plan("main", fleet(json!({"osDisk.caching": "None"}))).await;
    assert_eq!(
        plan["changes"][0]["diff"],
        json!([{"path": "instances", "before": 7, "after": 2, "forcesReplacement": false}])
    );
}

#[tokio::test]
async fn two_edits_at_once_both_arrive_and_what_is_not_modelled_stays() {
    let app = App::start().await;
    let disks = |size| json!([{"caching": "None", "storageAccountType": "Premium_LRS", "diskSizeGb": size}]);
    app.apply("main", fleet(json!({"dataDisks": disks(64)}))).await;
    let mut stored_disks = stored(&app, &format!("{MACHINE}.storageProfile.dataDisks")).await;
    stored_disks[0]["deleteOption"] = "Detach".into();
    let machine = json!({"storageProfile": {"dataDisks": stored_disks}});
    let theirs = json!({"tags": {"theirs": "1"}, "properties": {"scaleInPolicy": {"rules": ["OldestVM"]}, "virtualMachineProfile": machine}});
    app.cloud.patch(&set_id(), theirs).await;

    app.apply("main", fleet(json!({"dataDisks": disks(128), "sourceImageReference.version": "1.2.3"}))).await;
    let storage = stored(&app, &format!("{MACHINE}.storageProfile")).await;
    assert_eq!(storage["imageReference"]["version"], "1.2.3");
    assert_eq!(
        (&storage["dataDisks"][0]["diskSizeGB"], &storage["dataDisks"][0]["deleteOption"]),
        (&json!(128), &json!("Detach"))
    );
    assert_eq!(stored(&app, "properties.scaleInPolicy.rules[0]").await, "OldestVM");
    assert_eq!(stored(&app, "tags.theirs").await, "1");

    app.put("stacks/main", fleet(json!({"sourceImageReference.version": "1.2.3"})))
        .await
        .refused(409, "DestructiveChange");
}

#[tokio::test]
async fn a_lost_race_is_looked_at_and_tried_again() {
    let app = App::start().await;
    app.apply("main", fleet(json!({}))).await;
    app.cloud
        .fault(json!({"method": "PATCH", "contains": "/web", "effect": "status", "status": 412, "times": 2}))
        .await;
    app.apply("main", fleet(json!({"instances": 3}))).await;
    assert_eq!(stored(&app, "sku.capacity").await, 3);
}

#[tokio::test]
async fn a_failed_create_is_repaired_by_the_same_document() {
    let app = App::start().await;
    app.cloud.fault(json!({"method": "PUT", "contains": "/web", "effect": "failOperation", "times": 1})).await;
    let operation = app.put("stacks/main?wait=60", fleet(json!({}))).await.ended("failed");
    assert_ne!(failure(&operation)["message"], "");
    app.apply("main", fleet(json!({}))).await;
    assert_eq!(stored(&app, "properties.provisioningState").await, "Succeeded");
}

#[tokio::test]
async fn a_set_reports_its_capacity_and_machines() {
    let app = App::start().await;
    app.apply("main", fleet(json!({"instances": 3}))).await;
    let status = &app.get("stacks/main/resources/set").await.expect(200)["status"];
    assert_eq!(status["capacity"], json!({"desired": 3, "actual": 3}));
    let machines = app.list("stacks/main/resources/set/instances").await;
    assert_eq!(machines.iter().map(|machine| &machine["size"]).collect::<Vec<_>>(), ["Standard_D2s_v5"; 3]);
}

#[tokio::test]
async fn a_single_placement_group_cannot_be_turned_on() {
    let app = App::start().await;
    app.apply("main", fleet(json!({"singlePlacementGroup": false}))).await;
    let problem =
        app.put("stacks/main", fleet(json!({"singlePlacementGroup": true}))).await.refused(422, "InvalidDocument");
    assert_eq!(problem["errors"][0]["path"], "resources.set.properties.singlePlacementGroup");
}

#[tokio::test]
async fn both_providers_spellings_mean_the_same() {
    let app = App::start().await;
    let text = |[accelerated, forwarding, iops]: [&str; 3]| {
        format!(
            r#"
            resource "azurerm_resource_group" "group" {{
              name     = "rg"
              location = "westeurope"
            }}
            resource "azurerm_orchestrated_virtual_machine_scale_set" "set" {{
              name                        = "web"
              resource_group_name         = azurerm_resource_group.group.name
              location                    = "westeurope"
              platform_fault_domain_count = 1
              sku_name                    = "Standard_D2s_v5"
              data_disk {{
                caching              = "None"
                storage_account_type = "PremiumV2_LRS"
                disk_size_gb         = 64
                {iops} = 4000
              }}
              network_interface {{
                name = "nic"
                {accelerated} = true
                {forwarding} = true
                ip_configuration {{
                  name = "ip"
                }}
              }}
            }}"#
        )
    };
    let older = text(["enable_accelerated_networking", "enable_ip_forwarding", "ultra_ssd_disk_iops_read_write"]);
    let newer = text(["accelerated_networking_enabled", "ip_forwarding_enabled", "disk_iops_read_write"]);
    app.apply("main", Body::hcl(&older)).await;
    assert_eq!(stored(&app, &format!("{MACHINE}.storageProfile.dataDisks[0].diskIOPSReadWrite")).await, 4000);
    assert_eq!(app.plan("main", Body::hcl(&newer)).await["changes"], json!([]));
}
