//! The sandbox, over real HTTPS.
