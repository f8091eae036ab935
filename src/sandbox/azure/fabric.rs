//! Microsoft.ServiceFabric: managed clusters, their node types, and the applications that run on them.

use serde_json::{Value, json};
use uuid::Uuid;

use super::address::{Address, last_segment};
use super::kinds::{Draft, GENERIC, Kind, Progress};
use super::{network, records};
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::store::{Record, Store};
use crate::sandbox::tree;

const PASSWORD: &str = "properties.adminPassword";
const IS_PRIMARY: &str = "properties.isPrimary";

const FABRIC_TYPE: Kind = Kind {
    create: Progress::BothUrls,
    update: Progress::BothUrls,
    delete: Progress::BothUrls,
    patchable: &["tags"],
    decorate: lower_case_id,
    ..GENERIC
};

pub const CLUSTER: Kind = Kind {
    name: "Microsoft.ServiceFabric/managedClusters",
    required: &["location", "sku.name", "properties.dnsName", "properties.adminUserName"],
    fixed: &["sku.name", "properties.subnetId"],
    kept: &[PASSWORD],
    computed: &["properties.clusterId", "properties.clusterState", "properties.ipv4Address"],
    withheld: &[PASSWORD],
    has_etag: true,
    admit: admit_cluster,
    ..FABRIC_TYPE
};

pub const NODE_TYPE: Kind = Kind {
    name: "Microsoft.ServiceFabric/managedClusters/nodeTypes",
    patchable: &["tags", "sku"],
    required: &[IS_PRIMARY, "properties.vmInstanceCount"],
    fixed: &[IS_PRIMARY, "properties.isStateless", "properties.vmSize"],
    withheld: &["properties.vmExtensions.properties.protectedSettings"],
    admit: admit_node_type,
    admit_delete: keep_a_primary,
    ..FABRIC_TYPE
};

pub const APPLICATION_TYPE: Kind = Kind {
    name: "Microsoft.ServiceFabric/managedClusters/applicationTypes",
    create: Progress::Immediate,
    update: Progress::Immediate,
    delete: Progress::ResultUrl,
    ..FABRIC_TYPE
};

pub const APPLICATION_TYPE_VERSION: Kind = Kind {
    name: "Microsoft.ServiceFabric/managedClusters/applicationTypes/versions",
    required: &["properties.appPackageUrl"],
    in_use: Some("ApplicationTypeInUse"),
    ..FABRIC_TYPE
};

pub const APPLICATION: Kind = Kind { name: "Microsoft.ServiceFabric/managedClusters/applications", ..FABRIC_TYPE };

pub const SERVICE: Kind = Kind {
    name: "Microsoft.ServiceFabric/managedClusters/applications/services",
    update: Progress::State,
    required: &[
        "properties.serviceKind",
        "properties.serviceTypeName",
        "properties.partitionDescription.partitionScheme",
    ],
    fixed: &["properties.serviceKind", "properties.serviceTypeName", "properties.partitionDescription.partitionScheme"],
    admit: admit_service,
    ..FABRIC_TYPE
};

fn admit_cluster(Draft { body, .. }: &mut Draft) -> Result<()> {
    let rules = tree::items(body, "properties.networkSecurityRules");
    network::check_priorities(rules.iter().map(|rule| (tree::text(rule, "name"), rule)))?;
    tree::set(body, "properties.fqdn", network::host_name(tree::text(body, "properties.dnsName"), body));
    let defaults = json!({
        "tags": { "SFRP.DisableDefaultOutboundAccess": "true" },
        "properties": {
            "clusterId": Uuid::new_v4(),
            "clusterState": "WaitingForNodes",
            "ipv4Address": network::public_address(false),
            "clientConnectionPort": 19000,
            "httpGatewayConnectionPort": 19080,
            "clusterCodeVersion": "10.1.2448.9590",
            "clusterUpgradeMode": "Automatic",
            "clusterUpgradeCadence": "Wave0",
            "zonalResiliency": false,
        },
    });
    tree::fill(body, defaults);
    Ok(())
}

fn other_node_types<'a>(store: &'a Store, address: &'a Address) -> impl Iterator<Item = &'a Record> {
    records::children(store, NODE_TYPE.name, &address.parent)
        .filter(|other| !other.id.eq_ignore_ascii_case(&address.id))
}

fn admit_node_type(Draft { store, address, old, body }: &mut Draft) -> Result<()> {
    let cluster = store.body(&address.parent).unwrap_or_default();
    let basic = tree::text(&cluster, "sku.name").eq_ignore_ascii_case("Basic");
    if basic && old.is_null() && other_node_types(store, address).next().is_some() {
        refuse!(400, "InvalidParameter", "A cluster with the Basic SKU allows only one node type.");
    }
    let fewest = match (*tree::get(body, IS_PRIMARY) == true, basic) {
        (true, true) => 3,
        (true, false) => 5,
        // -1 hands the count to an autoscaler.
        (false, _) => -1,
    };
    if tree::get(body, "properties.vmInstanceCount").as_i64().is_none_or(|count| count < fewest && count != -1) {
        refuse!(400, "InvalidParameter", "Node type '{}' needs a vmInstanceCount of {fewest} or more.", address.name());
    }
    let defaults = json!({
        "dataDiskType": "StandardSSD_LRS",
        "dataDiskLetter": "S",
        "isStateless": false,
        "multiplePlacementGroups": false,
        "enableEncryptionAtHost": false,
        "placementProperties": {},
        "capacities": {},
    });
    tree::fill(tree::slot(body, "properties"), defaults);
    Ok(())
}

fn keep_a_primary(store: &Store, address: &Address) -> Result<()> {
    let is_primary = |node_type: &Record| *tree::get(&node_type.body(), IS_PRIMARY) == true;
    if store.get(&address.id).is_some_and(is_primary) && !other_node_types(store, address).any(is_primary) {
        refuse!(400, "InvalidOperation", "The last primary node type is deleted only with its cluster.");
    }
    Ok(())
}

/// A cluster is ready once it has nodes.
pub fn note_nodes(store: &mut Store, cluster: &str) {
    let state =
        if records::children(store, NODE_TYPE.name, cluster).next().is_some() { "Ready" } else { "WaitingForNodes" };
    records::edit(store, cluster, |body| tree::set(body, "properties.clusterState", state));
}

/// The scale set behind a node type, if `id` names one. It lies in the group `SFC_{clusterId}`, and is not stored.
pub fn backing_scale_set(store: &Store, id: &str) -> Option<Value> {
    let cluster = store.labelled(&records::managed_group_label(id.split('/').nth(4)?)).next()?;
    let node_type = store.body(&format!("{}/nodeTypes/{}", cluster.id, last_segment(id)))?;
    let properties = &node_type["properties"];
    Some(json!({
        "id": id,
        "name": node_type["name"],
        "location": cluster.body()["location"],
        "zones": properties["zones"],
        "sku": { "name": properties["vmSize"], "capacity": properties["vmInstanceCount"] },
        "properties": { "orchestrationMode": "Uniform", "provisioningState": properties["provisioningState"] },
    }))
}

fn admit_service(Draft { body, .. }: &mut Draft) -> Result<()> {
    let properties = tree::slot(body, "properties");
    if tree::text(properties, "serviceKind") == "Stateless" && properties["instanceCount"].is_null() {
        refuse!(400, "InvalidParameter", "Required parameter 'properties.instanceCount' is missing (null).");
    }
    let lists = json!({ "correlationScheme": [], "serviceLoadMetrics": [], "servicePlacementPolicies": [], "scalingPolicies": [] });
    tree::fill(properties, lists);
    Ok(())
}

fn lower_case_id(_: &Store, body: &mut Value) {
    tree::set(body, "id", tree::text(body, "id").replacen("/resourceGroups/", "/resourcegroups/", 1));
}
