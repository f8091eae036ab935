//! Clients, clusters and node pools.

use heck::ToLowerCamelCase;
use itertools::Itertools;
use serde_json::{Value, json};
use uuid::Uuid;

use super::schema::{self, Shape};
use super::{AZURE_REGIONS, VERSIONS, canonical_name, not_found, operations, page, parameter};
use crate::sandbox::exchange::{Refusal, Result, refuse};
use crate::sandbox::store::{Cloud, Record, Store, Verb};
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const MAX_NODES: u64 = 50;
const VM_SIZE: &str = "Standard_DS2_v2";
const PLACEHOLDER_CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nc2FuZGJveA==\n-----END CERTIFICATE-----\n";

pub struct Kind {
    pub message: &'static str,
    collection: &'static str,
    shape: Shape,
    /// What `updateMask` may name. A type with nothing to update has no etag or state either.
    updatable: &'static [&'static str],
    /// Applies the service's rules and defaults.
    admit: fn(&mut Value) -> Result<()>,
}

static KINDS: [Kind; 3] = [
    Kind {
        message: "AzureClient",
        collection: "azureClients",
        shape: schema::CLIENT,
        updatable: &[],
        admit: admit_client,
    },
    Kind {
        message: "AzureCluster",
        collection: "azureClusters",
        shape: schema::CLUSTER,
        updatable: &[
            "description",
            "azureClient",
            "annotations",
            "authorization.adminUsers",
            "authorization.adminGroups",
            "azureServicesAuthentication",
            "azureServicesAuthentication.tenantId",
            "azureServicesAuthentication.applicationId",
            "controlPlane.version",
            "controlPlane.vmSize",
            "controlPlane.rootVolume.sizeGib",
            "controlPlane.sshConfig.authorizedKey",
            "controlPlane.proxyConfig",
            "controlPlane.proxyConfig.resourceGroupId",
            "controlPlane.proxyConfig.secretId",
            "loggingConfig.componentConfig.enableComponents",
            "monitoringConfig.managedPrometheusConfig.enabled",
        ],
        admit: admit_cluster,
    },
    Kind {
        message: "AzureNodePool",
        collection: "azureNodePools",
        shape: schema::NODE_POOL,
        updatable: &[
            "annotations",
            "version",
            "autoscaling.minNodeCount",
            "autoscaling.maxNodeCount",
            "config.sshConfig.authorizedKey",
            "management",
            "management.autoRepair",
        ],
        admit: admit_node_pool,
    },
];

impl Kind {
    fn of_collection(path: &str) -> Result<&'static Kind> {
        KINDS.iter().find(|kind| path.rsplit('/').next() == Some(kind.collection)).ok_or_else(|| not_found(path))
    }

    pub fn of(name: &str) -> Result<&'static Kind> {
        Kind::of_collection(parent(name))
    }

    fn has_state(&self) -> bool {
        !self.updatable.is_empty()
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The cluster that a node pool, or the collection of them, is in.
fn cluster_of(path: &str) -> Option<&str> {
    path.split_once("/azureNodePools").map(|(cluster, _)| cluster)
}

fn client_label(client: &str) -> String {
    format!("gke uses {client}")
}

pub fn save(store: &mut Store, name: &str, mut body: Value) -> Result<()> {
    let kind = Kind::of(name)?;
    tree::set(&mut body, "name", name);
    tree::set(&mut body, "updateTime", json!(chrono::Utc::now()));
    if kind.has_state() {
        tree::set(&mut body, "etag", Uuid::new_v4().simple().to_string());
    } else {
        tree::remove(&mut body, "state");
        tree::remove(&mut body, "errors");
    }
    let labels = [kind.message.to_owned()].into_iter().chain(body["azureClient"].as_str().map(client_label));
    store.put(Record::new(Cloud::Gcp, kind.message, name, &body, labels.collect()));
    Ok(())
}

pub fn plant(store: &mut Store, name: &str, mut body: Value) -> Result<()> {
    tree::fill(&mut body, json!({ "state": "RUNNING" }));
    save(store, name, body)
}

pub fn list(call: &Call, path: &str) -> Result<Value> {
    let kind = Kind::of_collection(path)?;
    ensure_cluster(call.store, path)?;
    let found = call.store.scan(kind.message, &format!("{path}/"), parameter(call.request, "pageToken"));
    Ok(page(call.request, kind.collection, found.map(Record::body)))
}

pub fn create(call: &mut Call, path: &str) -> Result<Value> {
    let kind = Kind::of_collection(path)?;
    let id_parameter = format!("{}Id", kind.message.to_lower_camel_case());
    let id = parameter(call.request, &id_parameter);
    let allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    if id.len() > 63 || !id.starts_with(char::is_alphabetic) || id.ends_with('-') || !id.chars().all(allowed) {
        refuse!(400, "INVALID_ARGUMENT", "{id_parameter} must match [a-z]([-a-z0-9]*[a-z0-9])? in 63 characters.");
    }
    let name = format!("{path}/{id}");
    let mut body = kind.shape.read(&call.request.object("INVALID_ARGUMENT")?, kind.message)?;
    kind.shape.ensure_complete(&body, kind.message)?;
    ensure_cluster(call.store, path)?;
    if call.store.get(&name).is_some() {
        refuse!(409, "ALREADY_EXISTS", "Resource \"{name}\" already exists.");
    }
    tree::fill(&mut body, json!({ "name": name, "uid": Uuid::new_v4(), "createTime": call.now }));
    (kind.admit)(&mut body)?;
    begin(call, &name, Verb::Create, body)
}

pub fn update(call: &mut Call, name: &str) -> Result<Value> {
    let kind = Kind::of(name)?;
    let mut body = call.store.body(name).ok_or_else(|| not_found(name))?;
    let given = kind.shape.read(&call.request.object("INVALID_ARGUMENT")?, kind.message)?;
    check_etag(&body, tree::text(&given, "etag"))?;
    for path in parameter(call.request, "updateMask").split(',') {
        let path = path.split('.').map(ToLowerCamelCase::to_lower_camel_case).join(".");
        if !kind.updatable.contains(&path.as_str()) {
            refuse!(400, "INVALID_ARGUMENT", "The update mask names \"{path}\", which cannot be updated.");
        }
        tree::copy(&given, &mut body, &path);
    }
    kind.shape.ensure_complete(&body, kind.message)?;
    (kind.admit)(&mut body)?;
    begin(call, name, Verb::Update, body)
}

pub fn delete(call: &mut Call, name: &str) -> Result<Value> {
    let body = match call.store.body(name) {
        Some(body) => body,
        None if parameter(call.request, "allowMissing") == "true" => return Ok(operations::nothing_to_do(call, name)),
        None => return Err(not_found(name)),
    };
    check_etag(&body, parameter(call.request, "etag"))?;
    if let Some(user) = call.store.below(name).chain(call.store.labelled(&client_label(name))).next() {
        refuse!(400, "FAILED_PRECONDITION", "\"{name}\" cannot be deleted while \"{}\" depends on it.", user.id);
    }
    begin(call, name, Verb::Delete, body)
}

fn ensure_cluster(store: &Store, path: &str) -> Result<()> {
    cluster_of(path).filter(|cluster| store.get(cluster).is_none()).map_or(Ok(()), |cluster| Err(not_found(cluster)))
}

fn check_etag(stored: &Value, given: &str) -> Result<()> {
    if !given.is_empty() && stored["etag"] != given {
        refuse!(409, "ABORTED", "The etag \"{given}\" is out of date.");
    }
    Ok(())
}

/// A cluster and its node pools take one write at a time.
fn begin(call: &mut Call, name: &str, verb: Verb, mut body: Value) -> Result<Value> {
    let held = cluster_of(name).unwrap_or(name);
    if let Some(running) = call.store.holder(held) {
        refuse!(409, "ABORTED", "Operation \"{}\" on \"{}\" is still running.", running.id, running.target);
    }
    if parameter(call.request, "validateOnly") == "true" {
        return Ok(operations::nothing_to_do(call, name));
    }
    let state = match verb {
        Verb::Create => "PROVISIONING",
        Verb::Update => "RECONCILING",
        Verb::Delete => "STOPPING",
    };
    tree::set(&mut body, "state", state);
    tree::set(&mut body, "reconciling", true);
    save(call.store, name, body)?;
    Ok(operations::begin(call, verb, name, held))
}

fn one_of(body: &Value, path: &str, offered: &[&str]) -> Result<()> {
    let given = tree::text(body, path);
    let refusal = || Refusal::new(400, "INVALID_ARGUMENT", format!("{path} \"{given}\" is not one of {offered:?}."));
    offered.contains(&given).then_some(()).ok_or_else(refusal)
}

fn admit_client(body: &mut Value) -> Result<()> {
    tree::set(body, "pemCertificate", PLACEHOLDER_CERTIFICATE);
    Ok(())
}

fn admit_cluster(body: &mut Value) -> Result<()> {
    one_of(body, "controlPlane.version", &VERSIONS)?;
    one_of(body, "azureRegion", &AZURE_REGIONS)?;
    if body["azureClient"].is_null() == body["azureServicesAuthentication"].is_null() {
        refuse!(400, "INVALID_ARGUMENT", "Exactly one of azure_client and azure_services_authentication must be set.");
    }
    if !tree::text(body, "fleet.project").starts_with("projects/") {
        refuse!(400, "INVALID_ARGUMENT", "fleet.project must have the form projects/<project-number>.");
    }
    for path in ["azureClient", "fleet.project"] {
        tree::each(body, path, &mut |name| *name = canonical_name(name.as_str().unwrap_or_default()).into());
    }
    let (name, group) = (tree::text(body, "name"), tree::text(body, "resourceGroupId"));
    let (id, network) = (name.rsplit('/').next().unwrap_or_default(), format!("{group}/providers/Microsoft.Network"));
    let membership = format!("{}/locations/global/memberships/{id}", tree::text(body, "fleet.project"));
    let pool = format!("{}.svc.id.goog", name.split('/').nth(1).unwrap_or_default());
    let defaults = json!({
        "controlPlane": { "vmSize": VM_SIZE, "rootVolume": { "sizeGib": 32 }, "mainVolume": { "sizeGib": 8 } },
        "endpoint": "10.0.0.4",
        "clusterCaCertificate": PLACEHOLDER_CERTIFICATE,
        "workloadIdentityConfig": {
            "issuerUri": format!("https://gkemulticloud.googleapis.com/v1/{name}"),
            "workloadPool": pool,
            "identityProvider": format!("https://gkehub.googleapis.com/{membership}"),
        },
        "fleet": { "membership": membership },
        "managedResources": {
            "networkSecurityGroupId": format!("{network}/networkSecurityGroups/{id}"),
            "controlPlaneApplicationSecurityGroupId": format!("{network}/applicationSecurityGroups/{id}"),
        },
    });
    tree::fill(body, defaults);
    Ok(())
}

fn admit_node_pool(body: &mut Value) -> Result<()> {
    one_of(body, "version", &VERSIONS)?;
    let [min, max] = ["minNodeCount", "maxNodeCount"].map(|bound| body["autoscaling"][bound].as_u64().unwrap_or(0));
    if min < 1 || min > max || max > MAX_NODES {
        refuse!(400, "INVALID_ARGUMENT", "autoscaling must have 1 <= min_node_count <= max_node_count <= {MAX_NODES}.");
    }
    let config = json!({ "vmSize": VM_SIZE, "rootVolume": { "sizeGib": 32 }, "imageType": "ubuntu" });
    tree::fill(body, json!({ "config": config, "azureAvailabilityZone": "1" }));
    Ok(())
}
