//! How the simulated clouds behave. Settings return to their defaults at each start.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::exchange::{Refusal, Result, refuse};

const LONGEST_OPERATION_SECONDS: f64 = 86_400.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Settings {
    operation_seconds: f64,
    pub retry_after_seconds: u32,
    pub throttle: bool,
    pub token_seconds: u32,
    pub chaos: Chaos,
}

/// The chance of each random fault, for every API call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Chaos {
    pub seed: u64,
    pub drop_reply: f64,
    pub throttle: f64,
    pub server_error: f64,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            operation_seconds: 1.0,
            retry_after_seconds: 1,
            throttle: true,
            token_seconds: 3600,
            chaos: Chaos::default(),
        }
    }
}

impl Settings {
    pub fn operation_time(&self) -> TimeDelta {
        TimeDelta::milliseconds((self.operation_seconds * 1000.0) as i64)
    }

    /// These settings after a JSON merge patch, in which null restores a default.
    pub fn patched(&self, patch: &Value) -> Result<Settings> {
        let mut merged = json!(self);
        json_patch::merge(&mut merged, patch);
        let settings: Settings =
            serde_json::from_value(merged).map_err(|error| Refusal::new(400, "InvalidSettings", error.to_string()))?;
        if !(0.0..=LONGEST_OPERATION_SECONDS).contains(&settings.operation_seconds) {
            refuse!(400, "InvalidSettings", "operationSeconds must be between 0 and {LONGEST_OPERATION_SECONDS}");
        }
        let chances = [settings.chaos.drop_reply, settings.chaos.throttle, settings.chaos.server_error];
        if chances.iter().any(|chance| *chance < 0.0) || chances.iter().sum::<f64>() > 1.0 {
            refuse!(400, "InvalidSettings", "chaos probabilities cannot be negative or add up to more than 1");
        }
        Ok(settings)
    }
}
