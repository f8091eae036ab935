//! The service from outside: real HTTP, real Postgres and the sandbox. One binary, because each costs a link.

mod access;
mod azure;
mod cli;
mod clouds;
mod commands;
mod documents;
mod events;
mod manual;
mod recovery;
mod stacks;
pub mod support;
mod types;
