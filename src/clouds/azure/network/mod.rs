//! `Microsoft.Network`: what a fleet needs around it.

use super::kind::ArmType;

pub const VERSION: &str = "2025-01-01";

pub fn types() -> Vec<ArmType> {
    Vec::new()
}
