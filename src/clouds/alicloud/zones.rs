//! `alicloud:index:getZones`.

use std::sync::LazyLock;

use itertools::Itertools;
use serde_json::json;

use super::client::{Product, Region};
use super::declare::region;
use crate::clouds::wire::{at, from_wire, items_at, text_at};
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{CloudError, Json, LookupType, Object};

pub const TOKEN: &str = "alicloud:index:getZones";

/// Each filter, and where a zone lists what it has.
const FILTERS: [(&str, &str); 3] = [
    ("availableDiskCategory", "AvailableDiskCategories.DiskCategories"),
    ("availableInstanceType", "AvailableInstanceTypes.InstanceTypes"),
    ("availableResourceCreation", "AvailableResourceCreation.ResourceTypes"),
];

static ZONE: LazyLock<Block> = LazyLock::new(|| {
    Block::new([
        text("id").wire("ZoneId").doc("The zone's ID."),
        text("localName").doc("Its name."),
        text("availableDiskCategories").list().wire(FILTERS[0].1).doc("The kinds of disk that it has."),
        text("availableInstanceTypes").list().wire(FILTERS[1].1).doc("The sizes of machine that it has."),
        text("availableResourceCreations").list().wire(FILTERS[2].1).doc("What can be created in it."),
    ])
});

pub fn declaration() -> LookupType {
    let schema = Block::new([
        region(),
        text("availableDiskCategory").doc("Only zones with this kind of disk."),
        text("availableInstanceType").doc("Only zones with this size of machine."),
        choice("availableResourceCreation", &["Instance", "Disk", "VSwitch"])
            .doc("Only zones where this can be created."),
        choice("instanceChargeType", &["PostPaid", "PrePaid"])
            .default("PostPaid")
            .doc("How the machines would be billed."),
        choice("spotStrategy", &["NoSpot", "SpotWithPriceLimit", "SpotAsPriceGo"])
            .default("NoSpot")
            .doc("How they would be bid for."),
        choice("networkType", &["Vpc", "Classic"]).doc("Only zones with this kind of network."),
        flag("enableDetails").doc("Whether to give more of each zone than its ID."),
        text("ids").list().output().doc("The zones' IDs, sorted."),
        blocks("zones", ZONE.properties.iter().cloned()).output().doc("The zones, in the same order."),
    ]);
    LookupType {
        token: TOKEN,
        terraform: "alicloud_zones",
        cloud: Cloud::Alicloud,
        doc: "The zones of a region.",
        schema,
    }
}

pub async fn look_up(region: &Region, arguments: &Object) -> Result<Object, CloudError> {
    let request = json!({
        "InstanceChargeType": arguments.get("instanceChargeType"),
        "SpotStrategy": arguments.get("spotStrategy"),
    });
    let answer = region.call(Product::Ecs, "DescribeZones", &request).await?;
    let zones = items_at(&answer, "Zones.Zone").iter().filter(|zone| passes(zone, arguments));
    let zones = zones.sorted_by_key(|zone| text_at(zone, "ZoneId")).collect_vec();

    let detailed = arguments.get("enableDetails").is_some_and(|detailed| detailed == true);
    let describe =
        |zone: &&Json| if detailed { from_wire(&ZONE, zone).into() } else { json!({"id": at(zone, "ZoneId")}) };
    Ok(Object::from_iter([
        ("ids".to_owned(), zones.iter().map(|zone| at(zone, "ZoneId").clone()).collect()),
        ("zones".to_owned(), zones.iter().map(describe).collect()),
    ]))
}

fn passes(zone: &Json, arguments: &Object) -> bool {
    let has = |list: &[Json], argument: &str| {
        let wanted = arguments.get(argument).and_then(Json::as_str);
        wanted.is_none_or(|wanted| list.iter().filter_map(Json::as_str).any(|own| own.eq_ignore_ascii_case(wanted)))
    };
    let offers = items_at(zone, "AvailableResources.ResourcesInfo").iter();
    let networks =
        offers.flat_map(|offer| items_at(offer, "NetworkTypes.supportedNetworkCategory")).cloned().collect_vec();
    FILTERS.iter().all(|(argument, path)| has(items_at(zone, path), argument)) && has(&networks, "networkType")
}
