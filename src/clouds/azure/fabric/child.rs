//! What application types, versions, applications and services have in common.

use super::VERSION;
use crate::clouds::azure::kind::{ArmType, Hooks};
use crate::clouds::azure::properties::{location, resource_group_name, segment};
use crate::model::schema::*;
use crate::model::{Live, Target};

/// A type that lives on a cluster.
pub fn child(token: &'static str, path: &'static str) -> ArmType {
    let location = Property { required: false, ..location() }.kept().doc("The cluster's region, which is the default.");
    ArmType::new(token, path, VERSION)
        .with([
            resource_group_name(),
            segment("clusterName").required().doc("The cluster that it is on."),
            location,
            text("name").output().doc("The last part of its ID."),
            text("type").output().doc("Its Azure type."),
            text("azureApiVersion").unwired().output().doc("The API version that Fleetplane uses."),
            any("systemData").output().volatile().doc("Who created and last changed it, and when."),
        ])
        .tagged()
        .timeout_minutes(90)
        .hooks(&Child)
}

struct Child;

impl Hooks for Child {
    fn read(&self, target: &Target, live: &mut Live) {
        live.properties.insert("azureApiVersion".to_owned(), VERSION.into());
        // Azure need not repeat the cluster's location, and its silence is no reason to replace anything.
        if !live.properties.contains_key("location") {
            live.properties.extend(target.inputs().remove_entry("location"));
        }
    }
}

pub fn provisioning_state() -> Property {
    text("provisioningState").output().doc("How its last change went.")
}

/// A length of time as Service Fabric writes it.
pub fn time_span(name: &'static str) -> Property {
    text(name).pattern(r"^(\d+\.)?\d\d:\d\d:\d\d(\.\d+)?$", "hh:mm:ss, or days.hh:mm:ss")
}

pub fn percentage(name: &'static str) -> Property {
    integer(name).range(0, 100)
}
