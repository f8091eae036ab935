//! Fleetplane: a self-hosted HTTP control plane for compute fleets.
//!
//! Imports point one way: `cli`; `api` and `console`; `engine` and `webhooks`; `store` and `queue`; `clouds`; `plan`
//! and `document`; `model` and `outbound`. The `sandbox` stands apart. `docs/architecture.md` is the guided tour.

pub mod api;
pub mod cli;
pub mod clouds;
pub mod console;
pub mod document;
pub mod engine;
pub mod model;
mod outbound;
pub mod plan;
pub mod queue;
pub mod sandbox;
pub mod store;
pub mod webhooks;
