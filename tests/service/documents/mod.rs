//! Documents in each format.
