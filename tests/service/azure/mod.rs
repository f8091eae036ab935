//! The Azure types.
