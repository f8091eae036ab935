//! Removes old records.
