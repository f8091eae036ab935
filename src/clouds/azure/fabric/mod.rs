//! Service Fabric managed clusters, and the applications and services on them.

use super::kind::ArmType;

pub fn types() -> Vec<ArmType> {
    Vec::new()
}
