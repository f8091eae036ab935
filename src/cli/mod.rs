//! The commands, and the wiring that turns the layers into a running server.

mod client;
pub mod dev;
mod flags;
mod key;
mod sandbox;
mod serve;
pub mod server;
mod telemetry;
mod token;

use std::cell::Cell;
use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Evaluating a document recurses as deep as it nests. Untouched stack costs no memory.
const STACK_BYTES: usize = 16 << 20;

/// A self-hosted control plane for compute fleets.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run everything on this machine: Postgres, a sandbox of the clouds, and the server.
    Dev(dev::Args),
    #[command(flatten)]
    Client(client::Command),
    /// Run a server. Any number may share one database.
    Serve(serve::Args),
    /// Run the sandbox of the clouds alone.
    Sandbox(sandbox::Args),
    /// Create, list or revoke tokens, straight in the database.
    Token(token::Args),
    /// Generate or rotate the root key.
    #[command(subcommand)]
    Key(key::Command),
    /// Print the OpenAPI document.
    Openapi,
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        let outcome = match self {
            Self::Client(command) => return Ok(command.run().await),
            Self::Dev(args) => dev::run(args).await,
            Self::Serve(args) => serve::run(args).await,
            Self::Sandbox(args) => sandbox::run(args).await,
            Self::Token(args) => token::run(args).await,
            Self::Key(command) => key::run(command).await,
            Self::Openapi => print(format_args!("{:#}", crate::api::openapi::document(&crate::clouds::catalogue()))),
        };
        outcome.map(|()| ExitCode::SUCCESS)
    }
}

/// The allocator keeps what a burst made a thread take, until that thread asks it not to. A thread that goes to sleep
/// often is being woken often, and would only take the memory again.
fn give_back_memory() {
    const EVERY: Duration = Duration::from_secs(2);
    const QUIET_SLEEPS: u32 = 500;
    thread_local!(static SLEEPS: Cell<(Instant, u32)> = Cell::new((Instant::now(), 0)));

    let (since, count) = SLEEPS.get();
    if since.elapsed() < EVERY {
        return SLEEPS.set((since, count + 1));
    }
    if count < QUIET_SLEEPS {
        mimalloc::collect(true);
    }
    SLEEPS.set((Instant::now(), 0));
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .on_thread_park(give_back_memory)
        .build();
    let outcome = runtime.context("cannot start the runtime").and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        runtime.shutdown_timeout(Duration::from_millis(500));
        outcome
    });
    match outcome {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Prints a line of a command's result. Unlike `println!`, it lets a reader such as `head` leave early.
fn print(line: impl std::fmt::Display) -> anyhow::Result<()> {
    match writeln!(std::io::stdout().lock(), "{line}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

/// Cancelled by the first SIGINT or SIGTERM.
fn stop_signal() -> anyhow::Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let stop = CancellationToken::new();
    let cancel_on_drop = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        drop(cancel_on_drop);
    });
    Ok(stop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
