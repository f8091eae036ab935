//! The catalogue of types.
