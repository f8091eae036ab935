//! `alicloud:vpc:Network`.

use std::sync::LazyLock;

use async_trait::async_trait;
use itertools::Itertools;
use serde_json::json;

use super::client::{Listing, Paging, Product};
use super::declare::*;
use super::kind::{Api, Edit, Kind, Subject};
use crate::clouds::wire::take;
use crate::model::schema::*;
use crate::model::{CloudError, Json, Object, Receipt, ResourceType, Write};

pub const TOKEN: &str = "alicloud:vpc:Network";

const COMMA_JOINED: Codec = Codec {
    to_wire: |ranges| ranges.as_array().into_iter().flatten().filter_map(Json::as_str).join(",").into(),
    from_wire: |ranges| ranges,
};
const FIRST: Codec = Codec { to_wire: |id| id, from_wire: |ids| ids[0].clone() };
const ENABLED: Codec = Codec { to_wire: |status| (status == "ENABLED").into(), from_wire: |status| status };

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    Block::new([
        region(),
        label("vpcName", 1, 128).aliases(&["name"]).doc("The name shown in the console."),
        label("description", 1, 256).doc("What the VPC is for."),
        ipv4_range("cidrBlock").kept().doc("The primary IPv4 range. It can change while every vSwitch still fits."),
        text("ipv4IpamPoolId").write_only().replaces().doc("The IPAM pool to take the range from."),
        integer("ipv4CidrMask").range(8, 28).write_only().replaces().doc("The prefix length to take from the pool."),
        flag("enableIpv6").doc("Whether the VPC has an IPv6 range."),
        text("ipv6CidrBlock")
            .kept()
            .replaces_when(|before, after| !before.is_null() && !after.is_null())
            .volatile()
            .doc("The IPv6 range."),
        choice("ipv6Isp", &["BGP", "ChinaMobile", "ChinaUnicom", "ChinaTelecom"])
            .write_only()
            .doc("The carrier of a new IPv6 range."),
        choice("dnsHostnameStatus", &["ENABLED", "DISABLED"])
            .kept()
            .wire("EnableDnsHostname")
            .codec(ENABLED)
            .doc("Whether instances get DNS host names."),
        ipv4_range("userCidrs")
            .set()
            .count(0, 3)
            .replaces()
            .wire("UserCidr")
            .codec(COMMA_JOINED)
            .doc("Public ranges that are routed inside the VPC."),
        text("resourceGroupId").kept().doc("The resource group. A change is refused."),
        flag("forceDelete")
            .write_only()
            .unwired()
            .doc("Whether a delete also takes the VPC's route tables and gateways."),
        tags("tags", "Tag").doc("The VPC's tags."),
        text("status").output().doc("`Pending` or `Available`."),
        text("regionId").output().doc("The region."),
        flag("isDefault").output().doc("Whether it is the region's default VPC."),
        text("routerId").wire("VRouterId").output().doc("The ID of its router."),
        text("routeTableId")
            .wire("RouterTableIds.RouterTableIds")
            .codec(FIRST)
            .output()
            .doc("The ID of the system route table."),
        text("routerTableId")
            .wire("RouterTableIds.RouterTableIds")
            .codec(FIRST)
            .output()
            .doc("The older name of `routeTableId`."),
        text("secondaryCidrBlocks")
            .list()
            .wire("SecondaryCidrBlocks.SecondaryCidrBlock")
            .output()
            .doc("Its other IPv4 ranges."),
        blocks("ipv6CidrBlocks", [text("ipv6CidrBlock").doc("The range."), text("ipv6Isp").doc("Its carrier.")])
            .wire("Ipv6CidrBlocks.Ipv6CidrBlock")
            .output()
            .volatile()
            .doc("Its IPv6 ranges."),
        create_time(),
    ])
});

pub fn declaration() -> ResourceType {
    let addressing = PickedId { lane: |id, _| id.map(str::to_owned), ..PickedId::starting(&["vpc-"]) };
    ResourceType {
        terraform: &["alicloud_vpc"],
        doc: "A private network in one region.",
        naming: named_by("vpcName"),
        review: Some(keep_resource_group),
        ..resource_type(TOKEN, &SCHEMA, addressing)
    }
}

pub struct Vpc;

#[async_trait]
impl Kind for Vpc {
    fn api(&self) -> &'static Api {
        &Api {
            noun: "Vpc",
            listing: Listing {
                product: Product::Vpc,
                action: "DescribeVpcs",
                items: "Vpcs.Vpc",
                paging: Paging::Numbered(50),
            },
            by_id: |id| json!({"VpcId": id}),
            tags: ("tags", "Tag"),
            tag_type: Some("VPC"),
            takes_client_token: true,
            moved: &[
                ("EnabledIpv6", "EnableIpv6"),
                ("DnsHostnameStatus", "EnableDnsHostname"),
                ("UserCidrs.UserCidr", "UserCidr"),
            ],
        }
    }

    fn schema(&self) -> &'static Block {
        &SCHEMA
    }

    fn modify(&self, edit: &Edit<'_>) -> Vec<Write> {
        let changing = ["vpcName", "description", "cidrBlock", "dnsHostnameStatus", "enableIpv6", "ipv6CidrBlock"];
        let Some(mut request) = edit.request(&changing) else { return Vec::new() };
        // This one action spells it with a capital P.
        request["EnableIPv6"] = take(&mut request, "EnableIpv6");
        if request["EnableIPv6"] == true {
            request["Ipv6Isp"] = json!(edit.inputs.get("ipv6Isp"));
        }
        vec![edit.subject.write("ModifyVpcAttribute", request)]
    }

    async fn remove(&self, subject: Subject, inputs: Object) -> Result<Receipt, CloudError> {
        subject.delete(json!({"ForceDelete": inputs.get("forceDelete")})).await
    }
}
