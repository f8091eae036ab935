//! The `webhooks` layer.
