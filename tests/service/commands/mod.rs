//! The commands, as real processes.

mod dev;
pub mod serve;

use std::fs;
use std::process::{Child, Command, ExitStatus};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::support::until_some;

/// The binary, with none of the developer's own settings.
pub fn fleetplane(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fleetplane"));
    command.args(arguments).env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
    command
}

/// What a command that must succeed prints.
pub fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// What a command that must fail says.
pub async fn refusal(command: &mut Command) -> String {
    let mut process = Process::spawn(command);
    assert!(!process.ended().await.success());
    process.log()
}

/// Killed when dropped.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        Self { child: command.stdout(output()).stderr(output()).spawn().unwrap(), log }
    }

    /// Standard output and error, together.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Waits for something that the process will bring about, and fails at once if it ends first.
    pub async fn until<T>(&mut self, what: &str, look: impl Fn(&Self) -> Option<T>) -> T {
        until_some(what, async || {
            assert_eq!(self.child.try_wait().unwrap(), None, "{}", self.log());
            look(self)
        })
        .await
    }

    pub fn send(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().try_into().unwrap()), signal).unwrap();
    }

    /// Sends a signal that ends it.
    pub async fn signal(&mut self, signal: Signal) -> ExitStatus {
        self.send(signal);
        self.ended().await
    }

    pub async fn ended(&mut self) -> ExitStatus {
        until_some("the process to end", async || self.child.try_wait().unwrap()).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
