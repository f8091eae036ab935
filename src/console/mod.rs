//! The `console` layer.
