//! All SQL.

pub mod batch;
