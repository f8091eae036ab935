//! Every property of the scale set.

use serde_json::{Value, json};

use super::{elsewhere, group, machines};
use crate::support::fixtures::{PASSWORD, SCALE_SET};
use crate::support::table::{Table, body_of};

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMadeUpMadeUpMadeUpMadeUpMadeUpMadeUpMadeUp ops";

/// The body, with short names for its deep parts.
fn view(resources: &[Value], id: &str) -> Value {
    let mut body = body_of(resources, id);
    let machine = body["properties"]["virtualMachineProfile"].clone();
    let interface = &machine["networkProfile"]["networkInterfaceConfigurations"][0]["properties"];
    body["nic"] = interface.clone();
    body["ip"] = interface["ipConfigurations"][0]["properties"].clone();
    body["os"] = machine["osProfile"].clone();
    body["storage"] = machine["storageProfile"].clone();
    body["extension"] = machine["extensionProfile"]["extensions"][1]["properties"].clone();
    body["machine"] = machine;
    body
}

/// An edit below one path.
fn under(prefix: &str, edit: Value) -> Value {
    edit.as_object().unwrap().iter().map(|(path, value)| (format!("{prefix}.{path}"), value.clone())).collect()
}

#[tokio::test]
async fn every_property_of_a_scale_set_updates_or_replaces() {
    let table = Table::new(SCALE_SET, json!({"group": group()}), machines(json!({"zones": ["1"]}))).seen_by(view);
    [envelope, storage, network, extensions, linux, spot_mix, windows]
        .into_iter()
        .fold(table, |table, rows| rows(table))
        .run()
        .await;
}

fn envelope(table: Table) -> Table {
    let identity = |name: &str| elsewhere(&format!("ManagedIdentity/userAssignedIdentities/{name}"));
    table
        .replaces(json!({"name": "other"}))
        .replaces(json!({"resourceGroupName": "other"}))
        .replaces(json!({"location": "northeurope"}))
        .replaces(json!({"platformFaultDomainCount": 2}))
        .replaces(json!({"zoneBalance": true}))
        .replaces(json!({"zones": ["2"]}))
        .replaces(json!({"plan": {"name": "a", "product": "b", "publisher": "c"}}))
        .replaces(json!({"proximityPlacementGroupId": elsewhere("Compute/proximityPlacementGroups/near")}))
        .replaces(json!({"capacityReservationGroupId": elsewhere("Compute/capacityReservationGroups/held")}))
        .replaces(json!({"additionalCapabilities": {"ultraSsdEnabled": true}}))
        .replaces(json!({"extensionOperationsEnabled": false}))
        .replaces(json!({"upgradeMode": "Automatic"}))
        .replaces(json!({"priority": "Spot", "evictionPolicy": "Delete"}))
        .updates(json!({"tags": {"team": "a"}}), json!({"tags.team": "a"}))
        .updates(json!({"instances": 4}), json!({"sku.capacity": 4}))
        .updates(json!({"skuName": "Standard_D4s_v5"}), json!({"sku": {"name": "Standard_D4s_v5", "capacity": 2}}))
        .updates_for_good(json!({"zones": ["1", "2"]}), json!({"zones": ["1", "2"]}))
        .updates(json!({"encryptionAtHostEnabled": true}), json!({"machine.securityProfile.encryptionAtHost": true}))
        .updates(json!({"userDataBase64": "YT1i"}), json!({"machine.userData": "YT1i"}))
        .updates(json!({"osProfile.customData": "YT1i"}), json!({"os.customData": "YT1i"}))
        .updates(json!({"bootDiagnostics": {}}), json!({"machine.diagnosticsProfile.bootDiagnostics.enabled": true}))
        .then(json!({"bootDiagnostics": {}}))
        .updates(
            json!({"bootDiagnostics.storageAccountUri": "https://logs.example.test/"}),
            json!({"machine.diagnosticsProfile.bootDiagnostics.storageUri": "https://logs.example.test/"}),
        )
        .updates(
            json!({"terminationNotification": {"enabled": true, "timeout": "PT10M"}}),
            json!({"machine.scheduledEventsProfile.terminateNotificationProfile": {"enable": true, "notBeforeTimeout": "PT10M"}}),
        )
        .updates(
            json!({"identity": {"type": "UserAssigned", "identityIds": [identity("a")]}}),
            json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": {identity("a"): {}}}}),
        )
        .then(json!({"identity": {"type": "UserAssigned", "identityIds": [identity("a")]}}))
        .updates(json!({"identity.identityIds[1]": identity("b")}), json!({"identity.userAssignedIdentities": {identity("b"): {}}}))
        .then(json!({"name": "single", "singlePlacementGroup": true}))
        .updates_for_good(json!({"singlePlacementGroup": false}), json!({"properties.singlePlacementGroup": false}))
}

fn storage(table: Table) -> Table {
    let disk = json!({"lun": 1, "caching": "None", "storageAccountType": "PremiumV2_LRS", "diskSizeGb": 64});
    let keys = elsewhere("Compute/diskEncryptionSets/keys");
    let first = |edit| under("dataDisks[0]", edit);
    table
        .replaces(json!({"sourceImageReference.publisher": "Debian"}))
        .replaces(json!({"sourceImageReference.offer": "debian-12"}))
        .updates(json!({"sourceImageReference.sku": "minimal"}), json!({"storage.imageReference.sku": "minimal"}))
        .updates(json!({"sourceImageReference.version": "1.2.3"}), json!({"storage.imageReference.version": "1.2.3"}))
        .replaces(json!({"osDisk.storageAccountType": "Standard_LRS"}))
        .replaces(json!({"osDisk.diskEncryptionSetId": keys}))
        .replaces(json!({"osDisk.caching": "ReadOnly", "osDisk.diffDiskSettings": {"option": "Local", "placement": "ResourceDisk"}}))
        .updates(json!({"osDisk.caching": "None"}), json!({"storage.osDisk.caching": "None"}))
        .updates(json!({"osDisk.writeAcceleratorEnabled": true}), json!({"storage.osDisk.writeAcceleratorEnabled": true}))
        .updates_for_good(json!({"osDisk.diskSizeGb": 100}), json!({"storage.osDisk.diskSizeGB": 100}))
        .updates(json!({"dataDisks": [disk]}), json!({"storage.dataDisks": [{"lun": 1, "createOption": "Empty"}]}))
        .then(json!({"dataDisks": [disk]}))
        .replaces(first(json!({"diskEncryptionSetId": keys})))
        .updates(first(json!({"caching": "ReadOnly"})), json!({"storage.dataDisks[0].caching": "ReadOnly"}))
        .updates(first(json!({"createOption": "FromImage"})), json!({"storage.dataDisks[0].createOption": "FromImage"}))
        .updates(first(json!({"writeAcceleratorEnabled": true})), json!({"storage.dataDisks[0].writeAcceleratorEnabled": true}))
        .updates(
            first(json!({"storageAccountType": "Premium_LRS"})),
            json!({"storage.dataDisks[0].managedDisk.storageAccountType": "Premium_LRS"}),
        )
        .updates_for_good(first(json!({"diskSizeGb": 128})), json!({"storage.dataDisks[0].diskSizeGB": 128}))
        .updates_for_good(first(json!({"ultraSsdDiskIopsReadWrite": 4000})), json!({"storage.dataDisks[0].diskIOPSReadWrite": 4000}))
        .updates_for_good(first(json!({"ultraSsdDiskMbpsReadWrite": 200})), json!({"storage.dataDisks[0].diskMBpsReadWrite": 200}))
        .then(json!({"sourceImageReference": null, "sourceImageId": elsewhere("Compute/images/golden")}))
        .updates(
            json!({"sourceImageId": "/SharedGalleries/ours/Images/golden"}),
            json!({"storage.imageReference.sharedGalleryImageId": "/SharedGalleries/ours/Images/golden"}),
        )
}

fn network(table: Table) -> Table {
    let nic = |edit| under("networkInterfaces[0]", edit);
    let ip = |edit| nic(under("ipConfigurations[0]", edit));
    let public = |edit| ip(under("publicIpAddresses[0]", edit));
    let other = |path: &str| elsewhere(&format!("Network/{path}"));
    let (subnet, firewall) = (other("virtualNetworks/net/subnets/b"), other("networkSecurityGroups/a"));
    let (pool, gateway) =
        (other("loadBalancers/a/backendAddressPools/a"), other("applicationGateways/a/backendAddressPools/a"));
    let role = other("applicationSecurityGroups/a");
    table
        .replaces(nic(json!({"name": "other"})))
        .updates(nic(json!({"primary": false})), json!({"nic.primary": false}))
        .updates(nic(json!({"enableAcceleratedNetworking": true})), json!({"nic.enableAcceleratedNetworking": true}))
        .updates(nic(json!({"enableIpForwarding": true})), json!({"nic.enableIPForwarding": true}))
        .updates(nic(json!({"dnsServers": ["10.0.0.4"]})), json!({"nic.dnsSettings.dnsServers": ["10.0.0.4"]}))
        .updates(nic(json!({"networkSecurityGroupId": firewall})), json!({"nic.networkSecurityGroup.id": firewall}))
        .updates(
            json!({"networkApiVersion": "2022-11-01"}),
            json!({"machine.networkProfile.networkApiVersion": "2022-11-01"}),
        )
        .then(json!({"networkApiVersion": "2022-11-01"}))
        .updates(
            nic(json!({"auxiliaryMode": "Floating", "auxiliarySku": "A2"})),
            json!({"nic.auxiliaryMode": "Floating", "nic.auxiliarySku": "A2"}),
        )
        .updates(ip(json!({"name": "other"})), json!({"nic.ipConfigurations": [{"name": "other"}]}))
        .updates(ip(json!({"primary": false})), json!({"ip.primary": false}))
        .updates(ip(json!({"primary": false, "version": "IPv6"})), json!({"ip.privateIPAddressVersion": "IPv6"}))
        .updates(ip(json!({"subnetId": subnet})), json!({"ip.subnet.id": subnet}))
        .updates(
            ip(json!({"loadBalancerBackendAddressPoolIds": [pool]})),
            json!({"ip.loadBalancerBackendAddressPools": [{"id": pool}]}),
        )
        .updates(
            ip(json!({"applicationGatewayBackendAddressPoolIds": [gateway]})),
            json!({"ip.applicationGatewayBackendAddressPools": [{"id": gateway}]}),
        )
        .updates(
            ip(json!({"applicationSecurityGroupIds": [role]})),
            json!({"ip.applicationSecurityGroups": [{"id": role}]}),
        )
        .updates(
            ip(json!({"publicIpAddresses": [{"name": "out"}]})),
            json!({"ip.publicIPAddressConfiguration.name": "out"}),
        )
        .then(ip(json!({"publicIpAddresses": [{"name": "out"}]})))
        .replaces(public(json!({"skuName": "Standard_Global"})))
        .replaces(public(json!({"version": "IPv6"})))
        .replaces(public(json!({"publicIpPrefixId": other("publicIPPrefixes/a")})))
        .replaces(public(json!({"ipTags": [{"type": "RoutingPreference", "tag": "Internet"}]})))
        .updates(
            public(json!({"domainNameLabel": "web"})),
            json!({"ip.publicIPAddressConfiguration.properties.dnsSettings.domainNameLabel": "web"}),
        )
        .updates_for_good(
            public(json!({"idleTimeoutInMinutes": 20})),
            json!({"ip.publicIPAddressConfiguration.properties.idleTimeoutInMinutes": 20}),
        )
}

fn extensions(table: Table) -> Table {
    let health = json!({"name": "health", "publisher": "Microsoft.ManagedServices", "type": "ApplicationHealthLinux", "typeHandlerVersion": "1.0"});
    let script = json!({"name": "script", "publisher": "Microsoft.Azure.Extensions", "type": "CustomScript", "typeHandlerVersion": "2.1"});
    let second = |edit| under("extensions[1]", edit);
    let (vault, secret) = (elsewhere("KeyVault/vaults/a"), "https://a.example.test/secrets/a");
    table
        .updates(json!({"extensionsTimeBudget": "PT20M"}), json!({"machine.extensionProfile.extensionsTimeBudget": "PT20M"}))
        .then(json!({"extensions": []}))
        .updates(json!({"extensions": [health]}), json!({"machine.extensionProfile.extensions": [{"name": "health"}]}))
        .then(json!({"extensions": [health, script]}))
        .updates(second(json!({"publisher": "Other"})), json!({"extension.publisher": "Other"}))
        .updates(second(json!({"type": "Other"})), json!({"extension.type": "Other"}))
        .updates(second(json!({"typeHandlerVersion": "2.2"})), json!({"extension.typeHandlerVersion": "2.2"}))
        .updates(second(json!({"autoUpgradeMinorVersionEnabled": false})), json!({"extension.autoUpgradeMinorVersion": false}))
        .updates(second(json!({"failureSuppressionEnabled": true})), json!({"extension.suppressFailures": true}))
        .updates(second(json!({"forceExtensionExecutionOnChange": "again"})), json!({"extension.forceUpdateTag": "again"}))
        .updates(
            second(json!({"extensionsToProvisionAfterVmCreations": ["health"]})),
            json!({"extension.provisionAfterExtensions": ["health"]}),
        )
        .updates(second(json!({"settings": r#"{ "a": 1 }"#})), json!({"extension.settings.a": 1}))
        .updates(second(json!({"protectedSettings": r#"{"b": 2}"#})), json!({"extension.protectedSettings.b": 2}))
        .updates(
            second(json!({"protectedSettingsFromKeyVault": {"secretUrl": secret, "sourceVaultId": vault}})),
            json!({"extension.protectedSettingsFromKeyVault": {"secretUrl": secret, "sourceVault": {"id": vault}}}),
        )
        .updates(
            json!({"automaticInstanceRepair": {"enabled": true, "action": "Restart", "gracePeriod": "PT20M"}}),
            json!({"properties.automaticRepairsPolicy": {"enabled": true, "repairAction": "Restart", "gracePeriod": "PT20M"}}),
        )
}

/// The rows that both operating systems have.
fn system(table: Table, name: &str, certificate: Value, on_wire: Value) -> Table {
    let own = |edit| under(&format!("osProfile.{name}"), edit);
    let patching = |setting: &str| json!({format!("os.{name}.patchSettings.{setting}"): "AutomaticByPlatform"});
    let vault = elsewhere("KeyVault/vaults/a");
    let mut agentless = own(json!({"provisionVmAgent": false}));
    agentless["extensionOperationsEnabled"] = false.into();
    table
        .replaces(own(json!({"adminUsername": "other"})))
        .replaces(own(json!({"adminPassword": "An0ther-password"})))
        .replaces(own(json!({"computerNamePrefix": "other"})))
        .replaces(agentless)
        .updates(own(json!({"patchMode": "AutomaticByPlatform"})), patching("patchMode"))
        .updates(own(json!({"patchAssessmentMode": "AutomaticByPlatform"})), patching("assessmentMode"))
        .updates(
            own(json!({"secrets": [{"keyVaultId": vault, "certificates": [certificate]}]})),
            json!({"os.secrets": [{"sourceVault": {"id": vault}, "vaultCertificates": [on_wire]}]}),
        )
}

fn linux(table: Table) -> Table {
    let own = |edit| under("osProfile.linuxConfiguration", edit);
    let keys = own(json!({"adminSshKeys": [{"username": "ops", "publicKey": KEY}]}));
    let url = "https://a.example.test/secrets/tls";
    system(table, "linuxConfiguration", json!({"url": url}), json!({"certificateUrl": url}))
        .updates(keys.clone(), json!({"os.linuxConfiguration.ssh.publicKeys": [{"path": "/home/ops/.ssh/authorized_keys", "keyData": KEY}]}))
        .then(keys)
        .updates(own(json!({"disablePasswordAuthentication": true})), json!({"os.linuxConfiguration.disablePasswordAuthentication": true}))
}

fn spot_mix(table: Table) -> Table {
    let (small, large) = ("Standard_D2s_v5", "Standard_D4s_v5");
    let profile = json!({"allocationStrategy": "LowestPrice", "vmSizes": [small]});
    let ranked = json!({"allocationStrategy": "Prioritized", "virtualMachineSizes": [{"name": large, "rank": 1}]});
    table
        .then(json!({"name": "spot", "priority": "Spot", "evictionPolicy": "Delete", "skuName": "Mix", "skuProfile": profile}))
        .replaces(json!({"evictionPolicy": "Deallocate"}))
        .replaces(json!({"skuName": small, "skuProfile": null}))
        .updates(json!({"maxBidPrice": 0.25}), json!({"machine.billingProfile.maxPrice": 0.25}))
        .updates(json!({"skuProfile.vmSizes[1]": large}), json!({"properties.skuProfile.vmSizes": [{"name": small}, {"name": large}]}))
        .updates(
            json!({"skuProfile": ranked}),
            json!({"properties.skuProfile": {"allocationStrategy": "Prioritized", "vmSizes": [{"name": large, "rank": 0}]}}),
        )
        .updates(
            json!({"priorityMix": {"baseRegularCount": 1, "regularPercentageAboveBase": 25}}),
            json!({"properties.priorityMixPolicy": {"baseRegularPriorityCount": 1, "regularPriorityPercentageAboveBase": 25}}),
        )
}

fn windows(table: Table) -> Table {
    let own = |edit| under("osProfile.windowsConfiguration", edit);
    let url = "https://a.example.test/secrets/tls";
    let policy = json!({
        "maxBatchInstancePercent": 20, "maxUnhealthyInstancePercent": 20, "maxUnhealthyUpgradedInstancePercent": 20,
        "pauseTimeBetweenBatches": "PT30S",
    });
    let unattended = json!([{"setting": "AutoLogon", "content": "<AutoLogon/>"}]);
    let account = json!({"adminUsername": "ops", "adminPassword": PASSWORD, "additionalUnattendContents": unattended});
    let table = table.then(json!({
        "name": "windows", "osProfile": {"windowsConfiguration": account}, "upgradeMode": "Rolling", "rollingUpgradePolicy": policy,
    }));
    let paces = [
        ("maxBatchInstancePercent", "maxBatchInstancePercent", json!(30)),
        ("maxUnhealthyInstancePercent", "maxUnhealthyInstancePercent", json!(30)),
        ("maxUnhealthyUpgradedInstancePercent", "maxUnhealthyUpgradedInstancePercent", json!(30)),
        ("pauseTimeBetweenBatches", "pauseTimeBetweenBatches", json!("PT2M")),
        ("crossZoneUpgradesEnabled", "enableCrossZoneUpgrade", json!(true)),
        ("maximumSurgeInstancesEnabled", "maxSurge", json!(true)),
        ("prioritizeUnhealthyInstancesEnabled", "prioritizeUnhealthyInstances", json!(true)),
    ];
    let table = paces.into_iter().fold(table, |table, (property, wire, value)| {
        table.updates(
            under("rollingUpgradePolicy", json!({property: value})),
            under("properties.upgradePolicy.rollingUpgradePolicy", json!({wire: value})),
        )
    });
    system(
        table,
        "windowsConfiguration",
        json!({"url": url, "store": "My"}),
        json!({"certificateUrl": url, "certificateStore": "My"}),
    )
    .replaces(own(json!({"winrmListeners": [{"protocol": "Https", "certificateUrl": url}]})))
    .replaces(own(json!({"additionalUnattendContents[0].content": "<AutoLogon></AutoLogon>"})))
    .replaces(own(json!({"additionalUnattendContents[0].setting": "FirstLogonCommands"})))
    .updates(json!({"licenseType": "Windows_Server"}), json!({"machine.licenseType": "Windows_Server"}))
    .updates(own(json!({"timezone": "UTC"})), json!({"os.windowsConfiguration.timeZone": "UTC"}))
    .updates(
        own(json!({"enableAutomaticUpdates": false})),
        json!({"os.windowsConfiguration.enableAutomaticUpdates": false}),
    )
    .updates(
        own(json!({"hotpatchingEnabled": true, "patchMode": "AutomaticByPlatform"})),
        json!({"os.windowsConfiguration.patchSettings.enableHotpatching": true}),
    )
}
