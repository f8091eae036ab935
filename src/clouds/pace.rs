//! How often to poll a cloud that does not say.

use std::time::Duration;

use chrono::{DateTime, Utc};

const SHORTEST: Duration = Duration::from_millis(200);
const LONGEST: Duration = Duration::from_secs(30);

/// Half as long as the work has taken so far: quick work is seen quickly, and slow work costs few calls.
pub fn next_poll(started: DateTime<Utc>) -> Duration {
    ((Utc::now() - started).to_std().unwrap_or_default() / 2).clamp(SHORTEST, LONGEST)
}
