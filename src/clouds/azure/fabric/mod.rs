//! Service Fabric managed clusters, and the applications and services on them.

mod application;
mod child;
mod cluster;
mod node_types;
mod security_rules;
mod service;

use super::kind::ArmType;

const VERSION: &str = "2024-04-01";

pub fn types() -> Vec<ArmType> {
    vec![
        cluster::declare(),
        application::declare_type(),
        application::declare_version(),
        application::declare(),
        service::declare(),
    ]
}
