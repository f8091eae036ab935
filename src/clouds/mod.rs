//! The `clouds` layer.
