//! Events, webhooks and idempotency.
