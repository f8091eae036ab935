//! Fleetplane: a self-hosted HTTP control plane for compute fleets.

pub mod sandbox;
