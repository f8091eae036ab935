//! `alicloud:vpc:Switch`.

use std::sync::LazyLock;

use async_trait::async_trait;
use ipnet::Ipv4Net;
use serde_json::json;

use super::client::{Listing, Paging, Product};
use super::declare::*;
use super::kind::{Api, Edit, Kind, Subject};
use super::machines;
use crate::clouds::wire::{take, to_wire};
use crate::model::schema::*;
use crate::model::{CloudError, Json, Object, Receipt, ResourceType, Scope, Value, Write};

pub const TOKEN: &str = "alicloud:vpc:Switch";

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let fits = |range: &str| range.parse::<Ipv4Net>().is_ok_and(|range| (16..=29).contains(&range.prefix_len()));
    Block::new([
        region(),
        text("vpcId").required().replaces().doc("The VPC that it is in."),
        text("zoneId").aliases(&["availabilityZone"]).required().replaces().doc("The zone that it is in."),
        text("cidrBlock")
            .check(fits, "an IPv4 range from /16 to /29")
            .required()
            .replaces()
            .doc("Its part of the VPC's range."),
        label("vswitchName", 1, 128).aliases(&["name"]).wire("VSwitchName").doc("The name shown in the console."),
        label("description", 1, 256).doc("What the vSwitch is for."),
        flag("enableIpv6").kept().wire("EnableIPv6").doc("Whether it has an IPv6 range."),
        integer("ipv6CidrBlockMask")
            .range(0, 4095)
            .write_only()
            .wire("Ipv6CidrBlock")
            .doc("The last bits of its IPv6 prefix."),
        text("vpcIpv6CidrBlock").write_only().doc("Which of the VPC's IPv6 ranges to take that prefix from."),
        tags("tags", "Tag").doc("The vSwitch's tags."),
        text("ipv6CidrBlock").output().volatile().doc("Its IPv6 range."),
        flag("isDefault").output().doc("Whether it is the zone's default vSwitch."),
        text("status").output().doc("`Pending` or `Available`."),
        create_time(),
    ])
});

pub fn declaration() -> ResourceType {
    ResourceType {
        terraform: &["alicloud_vswitch"],
        doc: "A subnet of a VPC, in one zone.",
        naming: named_by("vswitchName"),
        ..resource_type(TOKEN, &SCHEMA, PickedId { claim: first_address, ..PickedId::starting(&["vsw-"]).inside_vpc() })
    }
}

/// Ranges that start together overlap, whatever their sizes.
fn first_address(_scope: &Scope, inputs: &Value) -> Option<String> {
    let range: Ipv4Net = inputs.get("cidrBlock").as_str()?.parse().ok()?;
    Some(format!("{}:{}", inputs.get("vpcId").as_str()?, range.network()))
}

pub struct VSwitch;

#[async_trait]
impl Kind for VSwitch {
    fn api(&self) -> &'static Api {
        &Api {
            noun: "VSwitch",
            listing: Listing {
                product: Product::Vpc,
                action: "DescribeVSwitches",
                items: "VSwitches.VSwitch",
                paging: Paging::Numbered(50),
            },
            by_id: |id| json!({"VSwitchId": id}),
            tags: ("tags", "Tag"),
            tag_type: Some("VSWITCH"),
            takes_client_token: true,
            moved: &[("EnabledIpv6", "EnableIPv6")],
        }
    }

    fn schema(&self) -> &'static Block {
        &SCHEMA
    }

    fn creation(&self, inputs: &Object) -> Json {
        let mut request = to_wire(&SCHEMA, inputs);
        // Here the prefix alone turns IPv6 on.
        take(&mut request, "EnableIPv6");
        request
    }

    fn modify(&self, edit: &Edit<'_>) -> Vec<Write> {
        let changing = ["vswitchName", "description", "enableIpv6", "ipv6CidrBlockMask", "vpcIpv6CidrBlock"];
        let Some(mut request) = edit.request(&changing) else { return Vec::new() };
        // Zero is a prefix like any other, so a dropped one is not sent.
        if request["EnableIPv6"] == true || edit.changes.touch("ipv6CidrBlockMask") {
            request["Ipv6CidrBlock"] = json!(edit.inputs.get("ipv6CidrBlockMask"));
        }
        vec![edit.subject.write("ModifyVSwitchAttribute", request)]
    }

    async fn remove(&self, subject: Subject, _inputs: Object) -> Result<Receipt, CloudError> {
        machines::delete_if_unused(&subject).await
    }
}
