//! Stacks from first write to destroy, on Azure's types.

mod accepting;
mod busy;
mod consent;
mod drift;
mod failures;
mod history;
mod importing;
mod lists;
mod query_plans;
mod sequences;
mod single;

use serde_json::Value;

use crate::support::edits::{merged, setting, with};
use crate::support::fixtures::*;
use crate::support::{App, outcomes, summary};
