use serde_json::{Value, json};

use super::table;
use crate::clouds::fixtures::{alibaba, choice};
use crate::support::table::body_of;

/// The body, with its tags as a map under `tags`.
pub fn tagged(resources: &[Value], id: &str) -> Value {
    let mut body = body_of(resources, id);
    let part =
        |tag: &Value, name: &str| tag.get(name).unwrap_or(&tag[format!("Tag{name}")]).as_str().unwrap().to_owned();
    body["tags"] =
        body["Tags"]["Tag"].as_array().unwrap().iter().map(|tag| (part(tag, "Key"), part(tag, "Value"))).collect();
    body
}

#[tokio::test]
async fn vpc() {
    table("alicloud:vpc:Network", alibaba(), "vpc", &[])
        .seen_by(tagged)
        .copies([
            ("vpcName", json!("renamed"), "VpcName"),
            ("description", json!("a b+c & 网络"), "Description"),
            ("cidrBlock", json!("172.16.0.0/12"), "CidrBlock"),
            ("tags.team", json!("shop"), "tags.team"),
            ("enableIpv6", json!(true), "EnabledIpv6"),
        ])
        .keeps([("dnsHostnameStatus", json!("ENABLED"), "DnsHostnameStatus")])
        .updates_for_good(json!({"enableIpv6": true, "ipv6Isp": "ChinaMobile"}), json!({"EnabledIpv6": true}))
        // This one is Fleetplane's own until the delete.
        .updates(json!({"forceDelete": true}), json!({}))
        .refuses(json!({"resourceGroupId": "rg-other"}))
        .fixes(json!({
            "region": "eu-central-1", "ipv4IpamPoolId": "ipam-pool-1", "ipv4CidrMask": 16,
            "ipv6CidrBlock": "2001:db8::/56",
            "userCidrs": ["30.0.0.0/8"],
        }))
        .run()
        .await;
}

#[tokio::test]
async fn vswitch() {
    let mut fixture = alibaba();
    fixture["resources"]["vpc"]["properties"]["enableIpv6"] = json!(true);
    fixture["resources"]["vswitch"]["properties"]["vswitchName"] = json!("first");
    let ipv6 = json!({"enableIpv6": true, "ipv6CidrBlockMask": 7, "vpcIpv6CidrBlock": "${vpc.ipv6CidrBlock}"});
    table("alicloud:vpc:Switch", fixture, "vswitch", &["vpc"])
        .seen_by(tagged)
        .copies([
            ("vswitchName", json!("renamed"), "VSwitchName"),
            ("description", json!("workers"), "Description"),
            ("tags.team", json!("shop"), "tags.team"),
        ])
        .updates_for_good(ipv6, json!({"EnabledIpv6": true}))
        .updates_for_good(json!({"enableIpv6": false}), json!({"EnabledIpv6": false}))
        .fixes(json!({
            "region": "eu-central-1", "vpcId": "vpc-other", "zoneId": "cn-shanghai-g", "cidrBlock": "172.16.1.0/24",
        }))
        .run()
        .await;
}

#[tokio::test]
async fn security_group() {
    table("alicloud:ecs:SecurityGroup", alibaba(), "firewall", &["vpc"])
        .seen_by(tagged)
        .copies([("description", json!("workers"), "Description"), ("tags.team", json!("shop"), "tags.team")])
        .keeps([
            ("securityGroupName", json!("renamed"), "SecurityGroupName"),
            ("innerAccessPolicy", json!("Drop"), "InnerAccessPolicy"),
        ])
        .updates_for_good(
            json!({"innerAccessPolicy": null, "innerAccess": true}),
            json!({"InnerAccessPolicy": "Accept"}),
        )
        .refuses(json!({"resourceGroupId": "rg-other"}))
        .fixes(json!({"region": "eu-central-1", "vpcId": "vpc-other", "securityGroupType": "enterprise"}))
        .run()
        .await;
}

#[tokio::test]
async fn security_group_rule() {
    table("alicloud:ecs:SecurityGroupRule", alibaba(), "rule", &["vpc", "firewall"])
        .seen_by(|resources, id| {
            body_of(resources, id.split(':').next().unwrap())["Permissions"]["Permission"][0].clone()
        })
        .copies([("description", json!("administrators"), "Description")])
        .fixes(json!({
            "region": "eu-central-1", "securityGroupId": "sg-other", "type": "egress", "ipProtocol": "udp",
            "portRange": "22/23",
            "policy": "drop", "priority": 2, "nicType": "internet", "cidrIp": "10.1.0.0/16",
            "sourceGroupOwnerId": "1234",
            "sourceGroupOwnerAccount": "ops@example.test",
        }))
        .replaces(json!({"cidrIp": null, "ipv6CidrIp": "2001:db8::/32"}))
        .replaces(json!({"cidrIp": null, "sourceSecurityGroupId": "sg-other"}))
        .replaces(json!({"cidrIp": null, "prefixListId": "pl-other"}))
        .then(json!({"cidrIp": null, "ipv6CidrIp": "2001:DB8::/32"}))
        .then(json!({"ipv6CidrIp": null, "sourceSecurityGroupId": "${firewall.id}", "type": "egress"}))
        .run()
        .await;
}

#[tokio::test]
async fn provisioning_group() {
    let mut fixture = alibaba();
    let images = json!({
        "function": "alicloud:ecs:getImages", "arguments": {"owners": "system", "mostRecent": true}, "return": "ids",
    });
    fixture["resources"]["template"]["properties"]["imageId"] = json!({"fn::select": [0, {"fn::invoke": images}]});
    fixture["resources"]["other"] = fixture["resources"]["vswitch"].clone();
    fixture["resources"]["other"]["properties"]["cidrBlock"] = json!("172.16.1.0/24");
    let capacity = |name: &str| format!("TargetCapacitySpecification.{name}");
    let config = |name: &str| format!("LaunchTemplateConfigs.LaunchTemplateConfig[0].{name}");

    table("alicloud:ecs:AutoProvisioningGroup", fixture, "group", &["vpc", "vswitch", "other", "firewall", "template"])
        .seen_by(|resources, id| {
            let mut group = body_of(resources, id);
            let vswitch = group["LaunchTemplateConfigs"]["LaunchTemplateConfig"][0]["VSwitchId"].as_str().unwrap();
            group["range"] = body_of(resources, vswitch)["CidrBlock"].take();
            group
        })
        .keeps([
            ("excessCapacityTerminationPolicy", json!("termination"), "ExcessCapacityTerminationPolicy"),
            ("autoProvisioningGroupName", json!("renamed"), "AutoProvisioningGroupName"),
            ("maxSpotPrice", json!(1.5), "MaxSpotPrice"),
            ("launchTemplateConfigs[0].priority", json!(3), &config("Priority")),
        ])
        .copies([
            ("totalTargetCapacity", json!(6), &capacity("TotalTargetCapacity")),
            ("payAsYouGoTargetCapacity", json!(1), &capacity("PayAsYouGoTargetCapacity")),
            ("spotTargetCapacity", json!(2), &capacity("SpotTargetCapacity")),
            ("defaultTargetCapacityType", json!("PayAsYouGo"), &capacity("DefaultTargetCapacityType")),
            ("terminateInstancesWithExpiration", json!(true), "TerminateInstancesWithExpiration"),
            ("launchTemplateConfigs[0].instanceType", json!("ecs.g6.large"), &config("InstanceType")),
            ("launchTemplateConfigs[0].weightedCapacity", json!(2), &config("WeightedCapacity")),
            ("launchTemplateConfigs[0].maxPrice", json!(0.75), &config("MaxPrice")),
        ])
        .updates(json!({"launchTemplateConfigs[0].vswitchId": "${other.id}"}), json!({"range": "172.16.1.0/24"}))
        .updates(
            json!({"launchTemplateConfigs[1]": choice("ecs.n1.tiny", "1")}),
            json!({"LaunchTemplateConfigs.LaunchTemplateConfig[1].InstanceType": "ecs.n1.tiny"}),
        )
        // This one is Fleetplane's own until the delete.
        .updates(json!({"terminateInstances": false}), json!({}))
        .fixes(json!({
            "region": "eu-central-1", "description": "workers", "autoProvisioningGroupType": "request",
            "launchTemplateId": "lt-other",
            "launchTemplateVersion": "2", "payAsYouGoAllocationStrategy": "prioritized",
            "spotAllocationStrategy": "diversified",
            "spotInstanceInterruptionBehavior": "terminate", "spotInstancePoolsToUseCount": 2,
            "validFrom": "2098-01-01T00:00:00Z", "validUntil": "2098-01-01T00:00:00Z",
        }))
        .run()
        .await;
}
