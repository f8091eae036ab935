//! A cluster's node types: one list in the document, and a resource each in Azure.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::json;

use super::VERSION;
use crate::clouds::azure::arm::{Arm, Call, health};
use crate::clouds::azure::edit::{Edit, writable};
use crate::clouds::azure::properties::{plain_name, resource_id};
use crate::clouds::azure::scale_set;
use crate::clouds::wire::{at, from_wire, items_at, overlay, take, text_at, under};
use crate::model::schema::*;
use crate::model::{
    Capacity, CloudError, Health, Instance, Json, Live, Path, Purpose, Review, Transition, Value, View, Write,
};

/// The property, and where a cluster's body holds them once they are read.
pub const NODE_TYPES: &str = "nodeTypes";

const FEWEST_EPHEMERAL_PORTS: u16 = 255;
/// What Azure cannot change. Replacing the node type for it would lose its data, so that is left to the user.
const FIXED: [&str; 3] = ["vmSize", "primary", "stateless"];
const PRIMARY_STAYS: &str = "is the primary node type, which goes only with its cluster";

const PORT_RANGE: Codec = Codec {
    to_wire: |range| {
        range.as_str().and_then(ports).map(|(start, end)| json!({"startPort": start, "endPort": end})).into()
    },
    from_wire: |range| {
        range["startPort"].as_u64().zip(range["endPort"].as_u64()).map(|(start, end)| format!("{start}-{end}")).into()
    },
};

fn ports(range: &str) -> Option<(u16, u16)> {
    let (start, end) = range.split_once('-')?;
    Some((start.trim().parse().ok()?, end.trim().parse().ok()?)).filter(|(start, end)| 0 < *start && start <= end)
}

static NODE_TYPE: LazyLock<Block> = LazyLock::new(|| {
    let port_range = |name, wire| {
        let range = text(name).check(|range| ports(range).is_some(), "two ports in order, such as 10000-20000");
        range.equal_by(|left, right| ports(left) == ports(right)).required().wire(wire).codec(PORT_RANGE)
    };
    let image = |name| text(name).case_blind().required();
    let certificate = [
        text("store").required().wire("certificateStore").doc("The Windows store to put it in."),
        text("url").required().wire("certificateUrl").doc("Its URL as a Key Vault secret."),
    ];
    let secret = [
        resource_id("vaultId").required().wire("sourceVault.id").doc("The key vault."),
        blocks("certificates", certificate)
            .count(1, usize::MAX)
            .required()
            .wire("vaultCertificates")
            .doc("Its certificates."),
    ];
    let properties = [
        flag("primary").default(false).wire("isPrimary").doc("Whether it runs the system services. It cannot change."),
        flag("stateless")
            .default(false)
            .wire("isStateless")
            .doc("Whether it takes only stateless work. It cannot change."),
        text("vmSize").case_blind().required().doc("The size of its machines. It cannot change."),
        integer("vmInstanceCount").range(3, 100).required().capacity().doc("The number of machines."),
        image("vmImagePublisher").doc("The image's publisher."),
        image("vmImageOffer").doc("The image's offer."),
        image("vmImageSku").doc("The image's SKU."),
        image("vmImageVersion").doc("The image's version, or `latest`."),
        integer("dataDiskSizeGb").range(1, 32_767).required().wire("dataDiskSizeGB").doc("The size of each data disk."),
        choice("dataDiskType", &["Standard_LRS", "StandardSSD_LRS", "Premium_LRS"])
            .default("Standard_LRS")
            .doc("Its kind."),
        port_range("applicationPortRange", "applicationPorts").doc("The ports for applications."),
        port_range("ephemeralPortRange", "ephemeralPorts")
            .doc("The ports for the operating system: at least 255 others."),
        flag("multiplePlacementGroupsEnabled")
            .default(false)
            .wire("multiplePlacementGroups")
            .doc("Whether it may span placement groups."),
        text("capacities").map().doc("How much of each metric a node can take."),
        text("placementProperties").map().doc("Tags for placement constraints."),
        blocks("vmSecrets", secret).doc("Certificates to install."),
    ];
    let identity = [plain_name("name").required().doc("The node type's name."), text("id").output().doc("Its ID.")];
    Block::new(identity.into_iter().chain(under("properties", properties)))
});

pub fn property() -> Property {
    fn range(node_type: View<'_>, name: &str) -> Option<(u16, u16)> {
        node_type.text(name).and_then(ports)
    }
    blocks(NODE_TYPES, NODE_TYPE.properties.iter().cloned())
        .keyed_by("name")
        .holds_resources()
        .terraform(&["node_type"])
        .rule("ephemeralPortRange", "must hold at least 255 ports", |node_type| {
            range(node_type, "ephemeralPortRange").is_none_or(|(start, end)| end - start + 1 >= FEWEST_EPHEMERAL_PORTS)
        })
        .rule("ephemeralPortRange", "must not overlap `applicationPortRange`", |node_type| {
            let ranges = range(node_type, "ephemeralPortRange").zip(range(node_type, "applicationPortRange"));
            ranges.is_none_or(|(ephemeral, application)| ephemeral.1 < application.0 || application.1 < ephemeral.0)
        })
        .doc("The cluster's machines, in groups matched by name.")
}

pub fn review(change: Transition<'_>, review: &mut Review) {
    let Some(after) = change.after.map(|after| after.get(NODE_TYPES)) else { return };
    let wanted = after.as_list().unwrap_or_default();
    let name = |node_type: &Value| node_type.get("name").as_str().map(str::to_lowercase);
    let by_name: HashMap<_, _> = wanted.iter().enumerate().map(|(index, item)| (name(item), (index, item))).collect();
    let all_known = !after.is_unknown() && !by_name.contains_key(&None);

    for before in change.before.get(NODE_TYPES).as_list().unwrap_or_default() {
        let shown = before.get("name").masked();
        let Some((index, after)) = by_name.get(&name(before)) else {
            if all_known && before.get("primary").as_bool() == Some(true) {
                review.refuse(NODE_TYPES, format!("{shown} {PRIMARY_STAYS}"));
            }
            continue;
        };
        for fixed in FIXED.iter().filter_map(|fixed| NODE_TYPE.property(fixed)) {
            let (old, new) = (before.get(fixed.name), after.get(fixed.name));
            if !new.is_unknown() && !same(fixed, &old.revealed(), &new.revealed()) {
                let reason = format!("cannot change on node type {shown}; add a node type with a new name");
                review.refusals.push((Path::default().key(NODE_TYPES).index(*index).key(fixed.name), reason));
            }
        }
    }
}

/// Whether two values of a property mean the same. Azure leaves out what is false.
fn same(property: &Property, left: &Json, right: &Json) -> bool {
    match (left, right, property.shape.block()) {
        (Json::String(left), Json::String(right), _) => property.equality.holds(left, right),
        (Json::Array(left), Json::Array(right), Some(block)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same_members(block, left, right))
        }
        (Json::Null, Json::Bool(false), _) | (Json::Bool(false), Json::Null, _) => true,
        _ => left == right,
    }
}

fn same_members(block: &Block, left: &Json, right: &Json) -> bool {
    block.inputs().all(|property| same(property, &left[property.name], &right[property.name]))
}

pub async fn list(arm: &Arm, cluster: &str, purpose: Purpose) -> Result<Vec<Json>, CloudError> {
    arm.list(&Call::get(&format!("{cluster}/{NODE_TYPES}"), VERSION), purpose).await
}

/// Makes a cluster's health and capacity speak for its node types.
pub fn summarise(cluster: &mut Live) {
    let mut capacity = Capacity { desired: 0, actual: 0 };
    for node_type in items_at(&cluster.raw, NODE_TYPES) {
        // An autoscaled node type has -1 in the first place.
        let counts = ["properties.vmInstanceCount", "sku.capacity"].map(|path| at(node_type, path).as_u64());
        let count = counts.into_iter().flatten().next().unwrap_or_default() as u32;
        capacity.desired += count;
        match health(node_type) {
            Health::Ready => capacity.actual += count,
            Health::Busy => cluster.health = Health::Busy,
            Health::Failed(error) if cluster.health == Health::Ready => {
                let message = format!("node type {}: {}", node_type["name"], error.message);
                cluster.health = Health::Failed(CloudError { message, ..error });
            }
            Health::Failed(_) => {}
        }
    }
    cluster.capacity = Some(capacity);
}

/// A write for each node type that differs or has failed: the primary first, since the others join it, and removals
/// last, so that their work has somewhere to go.
pub fn writes(edit: &Edit<'_>) -> Result<Vec<Write>, CloudError> {
    let name = |node_type: &Json| text_at(node_type, "name").unwrap_or_default().to_owned();
    let label = |name: &str| format!("{NODE_TYPES}/{name}");
    let id = |name: &str| format!("{}/{NODE_TYPES}/{name}", edit.id);
    let mut held: HashMap<_, _> =
        items_at(edit.before(), NODE_TYPES).iter().map(|body| (name(body).to_lowercase(), body)).collect();
    let mut wanted: Vec<_> = edit.input(NODE_TYPES).as_array().into_iter().flatten().collect();
    wanted.sort_by_key(|node_type| node_type["primary"] != true);

    let mut writes = Vec::new();
    for node_type in wanted {
        let (Some(inputs), name) = (node_type.as_object(), name(node_type)) else { continue };
        let before = held.remove(&name.to_lowercase());
        let mut body = writable(before.cloned().unwrap_or_default());
        overlay(&NODE_TYPE, inputs, &mut body);
        let read = |body| Json::from(from_wire(&NODE_TYPE, body));
        let is_settled =
            |before| health(before) == Health::Ready && same_members(&NODE_TYPE, &read(before), &read(&body));
        if !before.is_some_and(is_settled) {
            take(&mut body, "name");
            writes.push(edit.arm.write(label(&name), Call::put(&id(&name), VERSION, body)));
        }
    }
    for dropped in held.into_values().filter(|_| edit.changes.touch(NODE_TYPES)) {
        let name = name(dropped);
        if at(dropped, "properties.isPrimary") == true {
            return Err(CloudError::permanent("PrimaryNodeType", format!("{name} {PRIMARY_STAYS}")));
        }
        writes.push(edit.arm.write(label(&name), Call::delete(&id(&name), VERSION)));
    }
    Ok(writes)
}

/// Azure keeps a cluster's machines in a resource group of its own, in a scale set per node type.
pub async fn instances(arm: &Arm, cluster: &str) -> Result<Vec<Instance>, CloudError> {
    let body = arm.read(&Call::get(cluster, VERSION), Purpose::Request).await?.unwrap_or_default();
    let Some(cluster_id) = text_at(&body, "properties.clusterId") else { return Ok(Vec::new()) };
    let group = format!("/subscriptions/{}/resourceGroups/SFC_{cluster_id}", arm.subscription());

    let mut instances = Vec::new();
    for node_type in list(arm, cluster, Purpose::Request).await? {
        let owned = |body: &Json, path| text_at(body, path).map(str::to_owned);
        let name = owned(&node_type, "name").unwrap_or_default();
        let machines = format!("{group}/providers/Microsoft.Compute/virtualMachineScaleSets/{name}/virtualMachines");
        let machines = arm.list(&Call::get(&machines, scale_set::VERSION), Purpose::Request).await?;
        instances.extend(machines.iter().map(|machine| Instance {
            id: owned(machine, "id").unwrap_or_default(),
            name: owned(machine, "name").unwrap_or_default(),
            state: owned(machine, "properties.provisioningState").unwrap_or_default(),
            size: owned(&node_type, "properties.vmSize"),
            zone: machine["zones"][0].as_str().map(str::to_owned),
            spot: at(&node_type, "properties.isSpotVM").as_bool(),
            node_type: Some(name.clone()),
        }));
    }
    Ok(instances)
}
