use serde_json::{Value, json};

use super::alicloud::tagged;
use crate::support::table::Table;

/// The latest version's data, with the template under `template`.
fn latest(resources: &[Value], id: &str) -> Value {
    let template = tagged(resources, id);
    let version = template["Versions"].as_array().unwrap().last().unwrap();
    let mut data = version["LaunchTemplateData"].clone();
    data["VersionDescription"] = version["VersionDescription"].clone();
    data["template"] = template;
    data
}

#[tokio::test]
async fn launch_template() {
    let interface = |name: &str| format!("NetworkInterfaces.NetworkInterface[0].{name}");
    let table = Table::new("alicloud:ecs:EcsLaunchTemplate", json!({}), json!({"launchTemplateName": "worker"}))
        .seen_by(latest)
        .copies([("templateTags.team", json!("shop"), "template.tags.team"), ("hostName", json!("worker"), "HostName")])
        .keeps([("defaultVersionNumber", json!(2), "template.DefaultVersionNumber")])
        .updates_for_good(
            json!({"defaultVersionNumber": null, "updateDefaultVersionNumber": true}),
            json!({"template.DefaultVersionNumber": 3}),
        )
        .then(json!({"updateDefaultVersionNumber": null}))
        .updates(json!({"userData": "#!/bin/sh"}), json!({"UserData": "IyEvYmluL3No"}))
        .updates(json!({"tags.role": "worker"}), json!({"Tags.InstanceTag": [{"Key": "role", "Value": "worker"}]}))
        .copies([
            ("securityGroupId", json!("sg-one"), "SecurityGroupId"),
            ("securityGroupIds", json!(["sg-one", "sg-two"]), "SecurityGroupIds.SecurityGroupId"),
            ("imageOptions.loginAsNonRoot", json!(true), "ImageOptions.LoginAsNonRoot"),
        ])
        .keeps([
            ("vswitchId", json!("vsw-one"), "VSwitchId"),
            ("networkInterfaces.name", json!("extra"), &interface("NetworkInterfaceName")),
            ("networkInterfaces.description", json!("extra"), &interface("Description")),
            ("networkInterfaces.primaryIp", json!("172.16.0.9"), &interface("PrimaryIpAddress")),
            ("networkInterfaces.securityGroupId", json!("sg-one"), &interface("SecurityGroupId")),
            ("networkInterfaces.vswitchId", json!("vsw-one"), &interface("VSwitchId")),
            ("networkInterfaces.deleteOnRelease", json!(true), &interface("DeleteOnRelease")),
        ]);

    // The cloud spells these as the document does, but for a capital.
    let plain = json!({
        "versionDescription": "second", "imageId": "m-own", "imageOwnerAlias": "self", "instanceType": "ecs.g6.large",
        "instanceName": "worker", "description": "a worker", "keyPairName": "ops", "passwordInherit": true,
        "ramRoleName": "worker",
        "deploymentSetId": "ds-one", "resourceGroupId": "rg-one", "enableVmOsConfig": true, "ioOptimized": "optimized",
        "securityEnhancementStrategy": "Active", "httpEndpoint": "enabled", "httpTokens": "required",
        "httpPutResponseHopLimit": 2,
        "networkType": "vpc", "vpcId": "vpc-one", "zoneId": "cn-shanghai-b", "privateIpAddress": "172.16.0.8",
        "internetChargeType": "PayByTraffic", "internetMaxBandwidthIn": 10, "internetMaxBandwidthOut": 5,
        "instanceChargeType": "PrePaid", "period": 3, "periodUnit": "Week", "autoRenew": true, "autoRenewPeriod": 2,
        "autoReleaseTime": "2098-01-01T00:00:00Z", "spotStrategy": "SpotWithPriceLimit", "spotPriceLimit": 0.125,
        "spotDuration": 1,
    });
    let table = plain.as_object().unwrap().iter().fold(table, |table, (name, value)| {
        table.keeps([(name, value.clone(), &(name[..1].to_uppercase() + &name[1..]))])
    });

    let table = table.then(json!({"systemDisk": {"size": 40}, "dataDisks": [{"size": 40}]}));
    let disks = [("systemDisk", "SystemDisk"), ("dataDisks[0]", "DataDisks.DataDisk[0]")];
    let table = disks.into_iter().fold(table, |table, (own, seen)| {
        let members = [
            ("category", json!("cloud_essd"), "Category"),
            ("size", json!(80), "Size"),
            ("name", json!("disk"), "DiskName"),
            ("description", json!("a disk"), "Description"),
            ("performanceLevel", json!("PL2"), "PerformanceLevel"),
            ("deleteWithInstance", json!(false), "DeleteWithInstance"),
            ("kmsKeyId", json!("key-one"), "KMSKeyId"),
        ];
        let table = table
            .updates_for_good(json!({format!("{own}.encrypted"): true}), json!({format!("{seen}.Encrypted"): "true"}));
        members.into_iter().fold(table, |table, (name, value, wire)| {
            table.keeps([(&format!("{own}.{name}"), value, &format!("{seen}.{wire}"))])
        })
    });
    table
        .keeps([
            ("systemDisk.iops", json!(3000), "SystemDisk.Iops"),
            ("dataDisks[0].snapshotId", json!("s-one"), "DataDisks.DataDisk[0].SnapshotId"),
            ("dataDisks[0].device", json!("/dev/xvdb"), "DataDisks.DataDisk[0].Device"),
        ])
        .then(json!({"systemDisk": null}))
        .keeps([
            ("systemDiskCategory", json!("cloud_ssd"), "SystemDisk.Category"),
            ("systemDiskDescription", json!("older"), "SystemDisk.Description"),
            ("systemDiskName", json!("older"), "SystemDisk.DiskName"),
            ("systemDiskSize", json!(100), "SystemDisk.Size"),
        ])
        .fixes(json!({"region": "eu-central-1", "launchTemplateName": "other", "templateResourceGroupId": "rg-other"}))
        .run()
        .await;
}
