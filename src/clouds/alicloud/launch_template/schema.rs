//! A launch template's properties: its own, and those of each version.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::clouds::alicloud::declare::*;
use crate::model::Rule;
use crate::model::schema::*;

/// The older, flat spellings of `systemDisk`'s members.
pub const FLAT_SYSTEM_DISK: [&str; 4] =
    ["systemDiskCategory", "systemDiskDescription", "systemDiskName", "systemDiskSize"];

const BASE64: Codec =
    Codec { to_wire: |data| encoded(data.as_str().unwrap_or_default()).into(), from_wire: |data| data };

fn encoded(data: &str) -> Cow<'_, str> {
    if STANDARD.decode(data).is_ok() { data.into() } else { STANDARD.encode(data).into() }
}

pub static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let own = [
        region(),
        label("launchTemplateName", 2, 128).aliases(&["name"]).replaces().doc("Unique in the region."),
        text("templateResourceGroupId").kept().replaces().doc("The template's own resource group."),
        tags("templateTags", "TemplateTag").doc("The template's own tags."),
        integer("defaultVersionNumber")
            .range(1, i64::MAX)
            .kept()
            .volatile()
            .doc("The version used by those who name none."),
        flag("updateDefaultVersionNumber").unwired().doc("Whether the default version follows the latest."),
        integer("latestVersionNumber").output().volatile().doc("The newest version, which the properties describe."),
    ];
    let rules = vec![Rule {
        at: "updateDefaultVersionNumber",
        message: "cannot be true beside `defaultVersionNumber`",
        holds: |template| !(template.on("updateDefaultVersionNumber") && template.has("defaultVersionNumber")),
    }];
    Block { properties: own.into_iter().chain(VERSION.properties.iter().cloned()).collect(), rules }
});

/// A change to any of these adds a version.
pub static VERSION: LazyLock<Block> = LazyLock::new(|| Block::new([machine(), disks(), network(), billing()].concat()));

fn machine() -> Vec<Property> {
    vec![
        label("versionDescription", 2, 256).doc("What is new in this version."),
        text("imageId").doc("The image to boot."),
        choice("imageOwnerAlias", &["system", "self", "others", "marketplace"]).doc("Where the image comes from."),
        block("imageOptions", [flag("loginAsNonRoot").doc("Whether to log in as `ecs-user`.")])
            .doc("Options of the image."),
        text("instanceType").doc("The size of the machines."),
        label("instanceName", 2, 128).doc("The name of the machines."),
        label("description", 2, 256).doc("The description of the machines."),
        text("hostName").doc("Their host name."),
        text("keyPairName").doc("The SSH key pair to install."),
        flag("passwordInherit").doc("Whether to keep the image's password."),
        text("ramRoleName").doc("The role that the machines assume."),
        text("userData")
            .aliases(&["userdata"])
            .codec(BASE64)
            .equal_by(|left, right| encoded(left) == encoded(right))
            .doc("Start-up data, in Base64. Other text is encoded for you."),
        text("deploymentSetId").doc("The deployment set to join."),
        text("resourceGroupId").doc("The resource group of the machines."),
        flag("enableVmOsConfig").doc("Whether the operating system may be configured."),
        choice("ioOptimized", &["none", "optimized"]).doc("Whether the machines are I/O optimised."),
        choice("securityEnhancementStrategy", &["Active", "Deactive"]).doc("Whether to install the security agent."),
        choice("httpEndpoint", &["enabled", "disabled"]).kept().doc("Whether instance metadata can be read."),
        choice("httpTokens", &["optional", "required"]).kept().doc("Whether reading it needs a token."),
        integer("httpPutResponseHopLimit").range(1, 64).kept().doc("How many hops such a token may travel."),
        tags("tags", "Tag").doc("The tags of the machines, their disks and their interfaces."),
    ]
}

fn disk() -> Vec<Property> {
    vec![
        text("category").doc("The kind of disk, such as `cloud_essd`."),
        integer("size").range(1, 65_536).doc("In GiB."),
        label("name", 2, 128).wire("DiskName").doc("The disk's name."),
        label("description", 2, 256).doc("The disk's description."),
        choice("performanceLevel", &["PL0", "PL1", "PL2", "PL3"]).doc("For an ESSD."),
        flag("deleteWithInstance").default(true).doc("Whether it goes when its machine does."),
        flag("encrypted").doc("Whether it is encrypted."),
        text("kmsKeyId").wire("KMSKeyId").doc("The key that encrypts it."),
    ]
}

fn disks() -> Vec<Property> {
    let system = [integer("iops").range(1, i64::MAX).doc("Its I/O operations a second.")];
    let data = [text("snapshotId").doc("The snapshot to fill it from."), text("device").doc("Its mount point.")];
    vec![
        block("systemDisk", disk().into_iter().chain(system)).kept().doc("The boot disk."),
        text("systemDiskCategory").wire("SystemDisk.Category").doc("The older form of `systemDisk.category`."),
        text("systemDiskDescription").wire("SystemDisk.Description").doc("The older form of `systemDisk.description`."),
        text("systemDiskName").wire("SystemDisk.DiskName").doc("The older form of `systemDisk.name`."),
        integer("systemDiskSize").range(1, 65_536).wire("SystemDisk.Size").doc("The older form of `systemDisk.size`."),
        blocks("dataDisks", disk().into_iter().chain(data)).count(0, 16).wire("DataDisk").doc("Further disks."),
    ]
}

fn network() -> Vec<Property> {
    let first = Codec { to_wire: |interface| vec![interface].into(), from_wire: |interfaces| interfaces[0].clone() };
    let interface = [
        text("name").wire("NetworkInterfaceName").doc("The interface's name."),
        text("description").doc("The interface's description."),
        text("primaryIp").wire("PrimaryIpAddress").doc("Its private address."),
        text("securityGroupId").doc("Its security group."),
        text("vswitchId").wire("VSwitchId").doc("Its vSwitch."),
        flag("deleteOnRelease").kept().doc("Whether it goes when its machine does."),
    ];
    vec![
        choice("networkType", &["classic", "vpc"]).doc("The kind of network."),
        text("vpcId").doc("The VPC to start in."),
        text("vswitchId").wire("VSwitchId").doc("The vSwitch to start in."),
        text("zoneId").doc("The zone to start in."),
        text("privateIpAddress").doc("The private address."),
        text("securityGroupId").doc("The security group to join."),
        text("securityGroupIds").set().doc("Several security groups to join, in place of `securityGroupId`."),
        block("networkInterfaces", interface).wire("NetworkInterface").codec(first).doc("A further network interface."),
        choice("internetChargeType", &["PayByTraffic", "PayByBandwidth"]).doc("How public traffic is billed."),
        integer("internetMaxBandwidthIn").range(1, 200).kept().doc("Inbound public bandwidth, in Mbit/s."),
        integer("internetMaxBandwidthOut").range(0, 100).doc("Outbound public bandwidth, in Mbit/s."),
    ]
}

fn billing() -> Vec<Property> {
    vec![
        choice("instanceChargeType", &["PostPaid", "PrePaid"]).doc("Pay as you go, or subscription."),
        integer("period").range(1, 60).doc("The length of a subscription."),
        choice("periodUnit", &["Week", "Month"]).kept().doc("The unit of `period`."),
        flag("autoRenew").kept().doc("Whether a subscription renews itself."),
        integer("autoRenewPeriod").range(1, 60).kept().doc("For how long it does."),
        text("autoReleaseTime").doc("When the machines are released, in UTC."),
        choice("spotStrategy", &["NoSpot", "SpotAsPriceGo", "SpotWithPriceLimit"]).doc("How to bid for spot machines."),
        number("spotPriceLimit").range(0, i64::MAX).doc("The highest bid, an hour."),
        integer("spotDuration").range(0, 6).kept().doc("The hours for which a spot machine is not reclaimed."),
    ]
}
