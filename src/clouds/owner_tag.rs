//! The tag that marks an object as ours, which no document may set.

use crate::model::{OWNER_TAG, View};

pub const RESERVED: &str = "cannot hold `fleetplane-id`, which marks ownership";

/// In any letter case, as Azure's tags are matched.
pub fn is_it(key: &str) -> bool {
    key.eq_ignore_ascii_case(OWNER_TAG)
}

/// Whether the map at `path` leaves the tag to us.
pub fn is_free(resource: View<'_>, path: &str) -> bool {
    !resource.keys(path).any(is_it)
}
