//! The declarations as a whole.

use serde_json::json;

use super::mock::{GROUP, GUID};
use crate::clouds::azure::{scale_set, types};
use crate::clouds::{catalogue, wire};
use crate::model::schema::Block;
use crate::model::{Json, Scope};

fn undocumented(block: &Block, at: &str, found: &mut Vec<String>) {
    for property in &block.properties {
        let path = format!("{at}.{}", property.name);
        property.shape.block().inspect(|inner| undocumented(inner, &path, found));
        found.extend(property.doc.is_empty().then_some(path));
    }
}

#[test]
fn every_property_is_documented() {
    let mut found = Vec::new();
    types().iter().for_each(|kind| undocumented(&kind.schema, kind.token, &mut found));
    assert_eq!(found, [""; 0]);
}

/// The paths of the faults in a valid scale set, once these dotted paths are given these values.
fn faults(schema: &Block, edit: &Json) -> Vec<String> {
    let mut set = json!({
        "name": "web", "resourceGroupName": "rg", "location": "westeurope", "platformFaultDomainCount": 1,
        "skuName": "Standard_D2s_v5", "osProfile": {"linuxConfiguration": {"adminUsername": "ops"}},
    });
    edit.as_object().unwrap().iter().for_each(|(path, value)| wire::put(&mut set, path, value.clone()));
    let mut faults = Vec::new();
    schema.conform(set.into(), &mut faults);
    faults.iter().map(|fault| fault.path.to_string()).collect()
}

#[test]
fn each_broken_rule_of_a_scale_set_is_one_fault_in_the_right_place() {
    let linux = |member: &str| format!("osProfile.linuxConfiguration.{member}");
    let windows = json!({"windowsConfiguration": {"adminUsername": "ops", "adminPassword": "Made-up-Passw0rd"}});
    let rolling = json!({
        "maxBatchInstancePercent": 20, "maxUnhealthyInstancePercent": 20, "maxUnhealthyUpgradedInstancePercent": 20,
        "pauseTimeBetweenBatches": "PT1M",
    });
    let hotpatch =
        json!({"publisher": "a", "offer": "b", "sku": "2022-datacenter-azure-edition-core", "version": "latest"});
    let disk = json!({"caching": "None", "storageAccountType": "Premium_LRS", "diskSizeGb": 1});
    let addresses = json!([{"name": "ip"}]);
    let cases = json!([
        [{"name": "a/../b", linux("computerNamePrefix"): "a"}, "name"],
        [{"resourceGroupName": ".."}, "resourceGroupName"],
        [{"tags": {"fleetplane-id": "mine"}}, "tags"],
        [{"tags": {"Fleetplane-ID": "mine"}}, "tags"],
        [{"skuName": null}, "skuName"],
        [{"skuName": "Mix"}, "skuProfile"],
        [{"skuProfile": {"allocationStrategy": "LowestPrice", "vmSizes": ["Standard_A1"]}}, "skuName"],
        [
            {"skuName": "Mix", "skuProfile": {"allocationStrategy": "LowestPrice", "virtualMachineSizes": [{"name": "Standard_A1", "rank": 1}]}},
            "skuProfile.allocationStrategy",
        ],
        [{"priority": "Spot"}, "evictionPolicy"],
        [{"evictionPolicy": "Delete"}, "evictionPolicy"],
        [{"maxBidPrice": 0.5}, "maxBidPrice"],
        [{"priorityMix": {}}, "priorityMix"],
        [{"rollingUpgradePolicy": rolling}, "rollingUpgradePolicy"],
        [{"upgradeMode": "Rolling", "rollingUpgradePolicy": rolling}, "upgradeMode"],
        [{"automaticInstanceRepair": {"enabled": true}}, "automaticInstanceRepair"],
        [{"zoneBalance": true}, "zoneBalance"],
        [{"capacityReservationGroupId": GROUP, "singlePlacementGroup": true}, "capacityReservationGroupId"],
        [{"extensionsTimeBudget": "PT2H1M"}, "extensionsTimeBudget"],
        [{"extensionsTimeBudget": "90 minutes"}, "extensionsTimeBudget"],
        [{"userDataBase64": "#!/bin/sh"}, "userDataBase64"],
        [{"name": "under_score"}, linux("computerNamePrefix")],
        [{linux("patchMode"): "AutomaticByPlatform"}, linux("patchMode")],
        [{linux("provisionVmAgent"): false}, "extensionOperationsEnabled"],
        [{linux("adminUsername"): "Root"}, linux("adminUsername")],
        [{linux("adminPassword"): "only_lower1"}, linux("adminPassword")],
        [{linux("disablePasswordAuthentication"): false}, linux("adminPassword")],
        [{"osProfile": windows, "name": "ten-letter"}, "osProfile.windowsConfiguration.computerNamePrefix"],
        [{"osProfile": windows, "sourceImageReference": hotpatch}, "osProfile.windowsConfiguration.hotpatchingEnabled"],
        [{"dataDisks": [disk, disk]}, "dataDisks"],
        [
            {"networkInterfaces": [{"name": "a", "ipConfigurations": addresses, "auxiliaryMode": "Floating", "auxiliarySku": "A1"}]},
            "networkApiVersion",
        ],
        [{"networkInterfaces": [{"name": "a", "ipConfigurations": addresses}, {"name": "b", "ipConfigurations": addresses}]}, "networkInterfaces"],
    ]);
    let schema = scale_set::declare().schema;
    assert_eq!(faults(&schema, &json!({})), [""; 0]);
    for case in cases.as_array().unwrap() {
        assert_eq!(faults(&schema, &case[0]), [case[1].as_str().unwrap()], "{}", case[0]);
    }
}

#[test]
fn a_part_has_its_own_id_under_its_parent_and_shares_its_lane() {
    let (catalogue, scope) = (catalogue(), Scope { home: GUID.into() });
    let network = format!("{GROUP}/providers/Microsoft.Network/virtualNetworks/Net");
    let addressing = &catalogue.resource("azure:network:SubnetNatGatewayAssociation").unwrap().addressing;
    let inputs = json!({"subnetId": format!("{network}/SUBNETS/a")}).into();
    let id = addressing.id(&scope, &inputs).unwrap();
    assert_eq!(id, format!("{network}/subnets/a/associations/natGateway"));
    assert_eq!(addressing.import(&scope, &format!("{network}/subnets/a")), Ok(id.clone()));
    assert_eq!(addressing.import(&scope, &id), Ok(id.clone()));
    assert_eq!(addressing.lane(Some(&id), &inputs), Some(network.to_lowercase()));
}
