//! `azure:servicefabric:ManagedCluster`.

use std::collections::BTreeMap;

use async_trait::async_trait;
use itertools::Itertools;
use serde_json::json;

use super::node_types::{self, NODE_TYPES};
use super::{VERSION, security_rules};
use crate::clouds::azure::arm::{Arm, health};
use crate::clouds::azure::edit::Edit;
use crate::clouds::azure::id;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::{resource_id, segment};
use crate::clouds::wire::{at, items_at, put, take, text_at, under};
use crate::model::schema::*;
use crate::model::{CloudError, Health, Instance, Json, Live, Naming, Purpose, Target, Write};

const LONGEST_NAME: usize = 23;
const FEWEST_STANDARD_NODES: i64 = 5;
/// Each switch, and its entry in `addonFeatures`.
const ADD_ONS: [(&str, &str); 2] =
    [("dnsServiceEnabled", "DnsService"), ("backupServiceEnabled", "BackupRestoreService")];
/// What a read gives and a write cannot carry.
const READ_ONLY: [&str; 6] =
    ["fqdn", "ipv4Address", "ipv6Address", "clusterId", "clusterState", "clusterCertificateThumbprints"];

const IS_ADMIN: Codec = Codec {
    to_wire: |kind| (kind == "AdminClient").into(),
    from_wire: |is_admin| if is_admin == true { "AdminClient" } else { "ReadOnlyClient" }.into(),
};

/// A flat list of settings, which Azure wants in sections.
const SECTIONS: Codec = Codec {
    to_wire: |settings| {
        let mut sections = BTreeMap::<_, Vec<_>>::new();
        for setting in settings.as_array().into_iter().flatten() {
            let parameter = json!({"name": setting["parameter"], "value": setting["value"]});
            sections.entry(setting["section"].as_str()).or_default().push(parameter);
        }
        sections.into_iter().map(|(name, parameters)| json!({"name": name, "parameters": parameters})).collect()
    },
    from_wire: |sections| {
        let settings = sections
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|section| items_at(section, "parameters").iter().map(move |parameter| (section, parameter)));
        settings
            .map(|(section, own)| json!({"section": section["name"], "parameter": own["name"], "value": own["value"]}))
            .collect()
    },
};

pub fn declare() -> ArmType {
    let host_name = |property: Property| {
        property
            .length(4, LONGEST_NAME)
            .pattern("^[a-z0-9]+(-+[a-z0-9]+)*$", "lower-case letters, digits and inner hyphens")
    };
    let port = |name| integer(name).range(1500, 65_535).required();
    let setting = [
        text("section").required().doc("The section of the cluster's manifest."),
        text("parameter").required().doc("The setting's name."),
        text("value").required().doc("Its value."),
    ];
    let cluster =
        ArmType::new("azure:servicefabric:ManagedCluster", "Microsoft.ServiceFabric/managedClusters/{name}", VERSION)
            .terraform(&["azurerm_service_fabric_managed_cluster"])
            .doc("A Service Fabric managed cluster, with its node types.")
            .named(host_name(segment("name")).doc("The cluster's name."), LONGEST_NAME)
            .in_group()
            .with([
                choice("sku", &["Basic", "Standard"])
                    .default("Basic")
                    .replaces()
                    .wire("sku.name")
                    .doc("Basic holds one node type."),
                flag("dnsServiceEnabled").unwired().doc("Whether it runs the DNS service."),
                flag("backupServiceEnabled").unwired().doc("Whether it runs the backup service."),
                authentication(),
                node_types::property(),
            ])
            .properties([
                host_name(text("dnsName")).case_blind().kept().doc("Its host name. By default, its name."),
                port("clientConnectionPort").doc("The port for clients."),
                port("httpGatewayPort").wire("httpGatewayConnectionPort").doc("The port of Service Fabric Explorer."),
                text("username").length(1, 14).kept().wire("adminUserName").doc("The administrator of its machines."),
                text("password")
                    .length(8, 123)
                    .secret()
                    .write_only()
                    .wire("adminPassword")
                    .doc("That administrator's password."),
                choice("upgradeWave", &["Wave0", "Wave1", "Wave2"])
                    .default("Wave0")
                    .wire("clusterUpgradeCadence")
                    .doc("How soon it takes a new runtime."),
                resource_id("subnetId").replaces().doc("A subnet of your own for its machines."),
                blocks("customFabricSettings", setting)
                    .unordered()
                    .count(0, 1000)
                    .wire("fabricSettings")
                    .codec(SECTIONS)
                    .terraform(&["custom_fabric_setting"])
                    .doc("Runtime settings."),
                balancing_rules(),
                text("fqdn").output().volatile().doc("Its public host name."),
            ])
            .rule(NODE_TYPES, "only one can be `primary`", |cluster| {
                cluster.items(NODE_TYPES).filter(|own| own.on("primary")).count() <= 1
            })
            .rule(NODE_TYPES, "each needs a `vmInstanceCount` of at least 5 when `sku` is Standard", |cluster| {
                let mut counts = cluster.items(NODE_TYPES).filter_map(|own| own.integer("vmInstanceCount"));
                !cluster.is("sku", "Standard") || counts.all(|count| count >= FEWEST_STANDARD_NODES)
            })
            .rule("lbRules", "two cannot share a `frontendPort` and a `protocol`", |cluster| {
                cluster.items("lbRules").map(|rule| (rule.integer("frontendPort"), rule.text("protocol"))).all_unique()
            })
            .review(node_types::review)
            .one_write_at_a_time()
            .holding(&[NODE_TYPES])
            .collections(&["applications", "applicationTypes"])
            .timeout_minutes(90)
            .hooks(&Cluster);
    ArmType { naming: cluster.naming.map(|naming| Naming { lower_case: true, ..naming }), ..cluster }
}

fn authentication() -> Property {
    let guid = |name| text(name).case_blind().required();
    let directory = [
        guid("tenantId").doc("The tenant."),
        guid("clusterApplicationId").wire("clusterApplication").doc("The application that stands for the cluster."),
        guid("clientApplicationId").wire("clientApplication").doc("The application that stands for its clients."),
    ];
    let certificate = [
        choice("type", &["AdminClient", "ReadOnlyClient"])
            .required()
            .wire("isAdmin")
            .codec(IS_ADMIN)
            .doc("What it may do."),
        text("thumbprint").case_blind().required().doc("Its thumbprint."),
        text("commonName").doc("Its common name."),
    ];
    let members = [
        block("activeDirectory", directory).wire("azureActiveDirectory").doc("Sign-in through Entra ID."),
        blocks("certificates", certificate)
            .keyed_by("thumbprint")
            .wire("clients")
            .terraform(&["certificate"])
            .doc("Client certificates."),
    ];
    block("authentication", under("properties", members)).wire("").doc("Who may connect.")
}

fn balancing_rules() -> Property {
    let port = |name| integer(name).range(1, 65_534).required();
    let members = [
        port("frontendPort").doc("The public port, which is opened to every source."),
        port("backendPort").doc("The port on the machines."),
        choice("protocol", &["tcp", "udp"]).required().doc("The traffic's protocol."),
        choice("probeProtocol", &["tcp", "http", "https"]).required().doc("The health probe's protocol."),
        text("probeRequestPath").doc("The path that an HTTP probe asks for."),
    ];
    blocks("lbRules", members)
        .unordered()
        .count(1, 1000)
        .required()
        .wire("loadBalancingRules")
        .terraform(&["lb_rule"])
        .rule("probeRequestPath", "is required for an http or https probe", |rule| {
            rule.is("probeProtocol", "tcp") || rule.has("probeRequestPath")
        })
        .doc("The ports of its load balancer.")
}

struct Cluster;

#[async_trait]
impl Hooks for Cluster {
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        take(body, NODE_TYPES);
        let (before, own) = (at(edit.before(), "properties"), &mut body["properties"]);
        for path in READ_ONLY {
            take(own, path);
        }
        // Naming the version that was read would hold back an automatic upgrade.
        if text_at(own, "clusterUpgradeMode") != Some("Manual") {
            take(own, "clusterCodeVersion");
        }
        for (required, default) in [("dnsName", id::name(edit.id)), ("adminUserName", "")] {
            if at(own, required).is_null() {
                put(own, required, default);
            }
        }

        let others = items_at(before, "addonFeatures").iter().filter_map(Json::as_str);
        let others = others.filter(|feature| !ADD_ONS.iter().any(|(_, own)| own.eq_ignore_ascii_case(feature)));
        let switched_on = ADD_ONS.iter().filter(|(switch, _)| edit.input(switch) == true).map(|(_, feature)| *feature);
        put(own, "addonFeatures", switched_on.chain(others).collect_vec());

        if edit.live.is_none() || edit.changes.touch("lbRules") {
            let rules =
                security_rules::derive(items_at(own, "loadBalancingRules"), items_at(before, "networkSecurityRules"));
            put(own, "networkSecurityRules", rules);
        } else {
            // As they were read, they keep what the document cannot say, such as a probe's port.
            put(own, "loadBalancingRules", items_at(before, "loadBalancingRules"));
        }
    }

    async fn complete(&self, arm: &Arm, id: &str, purpose: Purpose, body: &mut Json) -> Result<(), CloudError> {
        put(body, NODE_TYPES, node_types::list(arm, id, purpose).await?);
        Ok(())
    }

    fn read(&self, _target: &Target, live: &mut Live) {
        let features = items_at(&live.raw, "properties.addonFeatures").iter().filter_map(Json::as_str);
        for (switch, feature) in ADD_ONS {
            live.properties
                .insert(switch.to_owned(), features.clone().any(|own| own.eq_ignore_ascii_case(feature)).into());
        }
        node_types::summarise(live);
    }

    fn update(&self, edit: &Edit<'_>) -> Result<Vec<Write>, CloudError> {
        let changes_settings = !edit.changes.are_within(&["tags", NODE_TYPES]);
        let is_untagged = edit.live.is_some_and(|live| live.owner.as_ref() != Some(&edit.target.owner));
        let own = if changes_settings || health(edit.before()) != Health::Ready {
            Some(edit.put())
        } else {
            (is_untagged || edit.changes.touch("tags")).then(|| edit.patch(json!({"tags": edit.tags()})))
        };
        Ok(own.into_iter().chain(node_types::writes(edit)?).collect())
    }

    async fn instances(&self, arm: &Arm, id: &str) -> Result<Option<Vec<Instance>>, CloudError> {
        node_types::instances(arm, id).await.map(Some)
    }
}
