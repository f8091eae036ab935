//! The `queue` layer.
