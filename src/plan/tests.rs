//! Plans, on a small catalogue.
