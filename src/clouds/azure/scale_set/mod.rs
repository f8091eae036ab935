//! Virtual machine scale sets in Flexible orchestration mode.

pub const VERSION: &str = "2024-11-01";
