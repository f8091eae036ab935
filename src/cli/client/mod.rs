//! The client commands. They know the server only through its public API.

mod api;
mod apply;
mod destroy;
mod folder;
mod follow;
mod get;
mod server;
mod show;
mod source;
mod stop;
mod target;
mod terminal;
mod tone;
pub mod tour;
mod watch;

use std::process::ExitCode;

use clap::CommandFactory;

use self::api::Api;
use self::stop::{Exit, Stop};
use self::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what applying a document would change.
    Plan(With<apply::PlanArgs>),
    /// Make a stack match a document: show the plan, ask before destroying anything, and follow the work.
    Apply(With<apply::Args>),
    /// Delete a stack and all its resources.
    Destroy(With<destroy::Args>),
    /// Show the project's stacks, one stack, or one resource.
    Get(With<get::Args>),
    /// Follow an operation, a stack's operations, or the project's events.
    Watch(With<watch::Args>),
    /// Stop an operation, or a stack's. What is under way in the cloud is seen through and recorded.
    Cancel(With<watch::CancelArgs>),
    /// Print a completion script for a shell.
    Completions { shell: clap_complete::Shell },
}

/// A command's own arguments, and those that all of them take.
#[derive(clap::Args)]
#[command(after_help = Exit::HELP)]
pub struct With<Own: clap::Args> {
    #[command(flatten)]
    own: Own,
    /// Print the result as JSON. Everything else then goes to standard error.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: server::Flags,
}

/// What a command works with.
struct Session {
    api: Api,
    terminal: Terminal,
}

impl Command {
    pub async fn run(self) -> ExitCode {
        let exit = match self {
            Self::Plan(command) => command.run(apply::plan).await,
            Self::Apply(command) => command.run(apply::run).await,
            Self::Destroy(command) => command.run(destroy::run).await,
            Self::Get(command) => command.run(get::run).await,
            Self::Watch(command) => command.run(watch::run).await,
            Self::Cancel(command) => command.run(watch::cancel).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut super::Cli::command(), "fleetplane", &mut script);
                super::print(String::from_utf8_lossy(&script)).map_or(Exit::Failed, |()| Exit::Done)
            }
        };
        ExitCode::from(exit as u8)
    }
}

impl<Own: clap::Args> With<Own> {
    async fn run(self, command: impl AsyncFnOnce(&Session, Own) -> Result<Exit, Stop>) -> Exit {
        let terminal = Terminal::new(self.json);
        let outcome = async {
            let stop = super::stop_signal()?;
            let session = Session { api: self.server.connect()?, terminal: terminal.clone() };
            let outcome = stop.run_until_cancelled(command(&session, self.own)).await;
            outcome.unwrap_or_else(|| Err(Stop::interrupted(terminal.parting_advice())))
        };
        outcome.await.and_then(|exit| terminal.check().map(|()| exit)).unwrap_or_else(|stop| stop.report(&terminal))
    }
}
