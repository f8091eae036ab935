//! Flags that are lengths of time.

use std::time::Duration;

use crate::store::retention::Retention;

/// Far enough back to mean "for ever", and well within what Postgres can subtract from today.
const LONGEST: Duration = Duration::from_hours(100 * 366 * 24);

#[derive(clap::Args)]
pub struct Keep {
    /// How long events are kept
    #[arg(long = "keep-events", env = "FLEETPLANE_KEEP_EVENTS", value_name = "TIME", value_parser = period)]
    #[arg(default_value = "30days")]
    events: Duration,
    /// How long finished operations are kept
    #[arg(long = "keep-operations", env = "FLEETPLANE_KEEP_OPERATIONS", value_name = "TIME", value_parser = period)]
    #[arg(default_value = "30days")]
    operations: Duration,
    /// How long finished webhook deliveries are kept, from their event
    #[arg(long = "keep-deliveries", env = "FLEETPLANE_KEEP_DELIVERIES", value_name = "TIME", value_parser = period)]
    #[arg(default_value = "7days")]
    deliveries: Duration,
    /// How long an Idempotency-Key is remembered
    #[arg(long = "keep-idempotency-keys", env = "FLEETPLANE_KEEP_IDEMPOTENCY_KEYS", value_name = "TIME")]
    #[arg(value_parser = period, default_value = "48h")]
    idempotency_keys: Duration,
}

impl From<Keep> for Retention {
    fn from(Keep { events, operations, deliveries, idempotency_keys }: Keep) -> Self {
        Self { events, operations, deliveries, idempotency_keys }
    }
}

/// A positive length of time, bounded so that adding it to a time cannot overflow.
pub fn period(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(period) if period.is_zero() || period > LONGEST => {
            Err("must be more than zero and at most 100 years".into())
        }
        Ok(period) => Ok(period),
        Err(error) => Err(format!("{error}; write it like 48h or 30days")),
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    #[test]
    fn the_flags_default_to_the_defaults() {
        let matches = Keep::augment_args(Command::new("serve")).get_matches_from(["serve"]);
        let parsed = Keep::from_arg_matches(&matches).unwrap();
        assert_eq!(Retention::from(parsed), Retention::default());
    }

    #[test]
    fn a_period_needs_a_unit_and_a_sensible_size() {
        assert_eq!(period("90days"), Ok(Duration::from_hours(90 * 24)));
        assert!(["30", "0s", "101years", "soon"].iter().all(|text| period(text).is_err()));
    }
}
