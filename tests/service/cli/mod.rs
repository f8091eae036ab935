//! The client commands, as real processes against a real server.

mod apply;
mod folders;
mod reading;
mod trouble;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::commands::fleetplane;
use crate::support::App;

/// Someone with a folder of files and a token.
struct User {
    app: App,
    home: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl User {
    async fn start() -> Self {
        Self::of(App::start().await)
    }

    fn of(app: App) -> Self {
        Self { app, home: TempDir::new().unwrap() }
    }

    fn write(&self, path: &str, content: impl ToString) -> PathBuf {
        let path = self.home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content.to_string()).unwrap();
        path
    }

    fn command(&self, line: &str) -> Command {
        let mut command = fleetplane(&line.split(' ').collect::<Vec<_>>());
        command.current_dir(&self.home).stdin(Stdio::null());
        command.env("FLEETPLANE_URL", &self.app.url).env("FLEETPLANE_TOKEN", self.app.token.as_ref().unwrap());
        command
    }

    async fn run(&self, line: &str) -> Ran {
        run(self.command(line)).await
    }

    /// The names of the cloud's resources, sorted.
    async fn in_the_cloud(&self) -> Vec<String> {
        let resources = self.app.cloud.resources().await;
        let mut names: Vec<_> =
            resources.iter().map(|each| each["body"]["name"].as_str().unwrap().to_owned()).collect();
        names.sort();
        names
    }
}

pub async fn run(command: Command) -> Ran {
    let output = tokio::process::Command::from(command).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

impl Ran {
    /// Asserts the exit code, and returns standard output.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &str {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        &self.out
    }

    /// Asserts the exit code, and that either stream holds each of the pieces.
    #[track_caller]
    fn says(&self, code: i32, pieces: &[&str]) {
        let all = format!("{}{}", self.exits(code), self.err);
        assert!(pieces.iter().all(|piece| all.contains(piece)), "{pieces:?} in {all}");
    }

    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        serde_json::from_str(self.exits(code)).unwrap()
    }
}

/// A document of resource groups.
fn groups(names: &[&str]) -> Value {
    let group =
        |name| json!({"type": "azure:core:ResourceGroup", "properties": {"name": name, "location": "westeurope"}});
    json!({"resources": Value::from_iter(names.iter().map(|name| (*name, group(name))))})
}
