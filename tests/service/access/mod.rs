//! Who may do what, and what every route has in common.

mod connections;
mod http;
mod oidc;
mod openapi;
mod projects;
mod tokens;
mod walk;
