//! The manual's commands and the examples, run as a reader would run them against `fleetplane dev`.

mod page;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use fleetplane::cli::dev::Info;
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::page::Page;
use crate::cli::run;
use crate::commands::{Process, fleetplane};
use crate::support::{App, Client};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// `dev` is running already, and what builds or tests the project is not run again. A refusal fails `curl`, unless the
/// page asks for the status with `-i`.
const SHELL: &str = r#"
set -euo pipefail
export no_proxy=127.0.0.1
fleetplane() { [ "$1" = dev ] || "$BINARY" "$@"; }
cargo() { if [ "$1" = run ]; then while [ "$1" != -- ]; do shift; done; fleetplane "${@:2}"; fi; }
curl() { if [[ " $* " == *" -i "* ]]; then command curl -sS "$@"; else command curl -sS --fail-with-body "$@"; fi; }
"#;

/// A `dev` in a folder that looks like a checkout.
struct Checkout {
    dev: Process,
    info: Info,
    folder: TempDir,
}

impl Checkout {
    async fn start(arguments: &[&str]) -> Self {
        let folder = tempfile::Builder::new().prefix("a reader's ").tempdir().unwrap();
        symlink(Path::new(ROOT).join("examples"), folder.path().join("examples")).unwrap();
        let mut dev =
            Process::spawn(fleetplane(arguments).env("FLEETPLANE_LISTEN", "127.0.0.1:0").current_dir(&folder));
        let last_words = if arguments.contains(&"--apply") { "Still serving" } else { "is ready" };
        dev.until("dev to be ready", |dev| dev.log().contains(last_words).then_some(())).await;
        let info: Info =
            serde_json::from_slice(&fs::read(folder.path().join(".fleetplane/dev.json")).unwrap()).unwrap();

        let sandbox =
            Client::trusting(&info.sandbox_url, "/_sandbox/", Some(&fs::read_to_string(&info.ca_file).unwrap()));
        assert!(
            sandbox.patch("settings", json!({"operationSeconds": 0.01, "retryAfterSeconds": 0})).await.status < 300
        );
        Self { dev, info, folder }
    }

    async fn shell(&self, script: &str) -> String {
        let script = script.replace("localhost:8080", "127.0.0.1:8080");
        let script = script.replace("127.0.0.1:8080", self.info.url.trim_start_matches("http://"));
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("{SHELL}exec 2>&1\n{script}")])
            .current_dir(&self.folder)
            .stdin(std::process::Stdio::null());
        bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("BINARY", env!("CARGO_BIN_EXE_fleetplane"));
        run(bash).await.exits(0).to_owned()
    }

    async fn stop(mut self) {
        assert!(self.dev.signal(Signal::SIGINT).await.success(), "{}", self.dev.log());
    }
}

async fn follow(path: &str) {
    let page = Page::read(&Path::new(ROOT).join(path));
    if page.script().contains("jq ") && Command::new("jq").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "the commands of {path} need jq");
        return eprintln!("skipped: the commands of {path} need jq");
    }
    let checkout = Checkout::start(&page.dev_arguments()).await;
    assert!(!checkout.dev.log().contains("error:"), "{}", checkout.dev.log());
    page.check(&(checkout.shell(&page.script()).await), &checkout.dev.log());
    checkout.stop().await;
}

#[tokio::test]
async fn the_readmes_commands_work() {
    follow("README.md").await;
}

#[tokio::test]
async fn the_api_guides_commands_print_what_it_shows() {
    follow("docs/api.md").await;
}

#[tokio::test]
async fn the_command_line_guides_commands_print_what_it_shows() {
    follow("docs/command-line.md").await;
}

#[tokio::test]
async fn the_lines_that_dev_prints_work_when_pasted() {
    let checkout = Checkout::start(&["dev", "--apply", "examples/scale-set.yaml"]).await;
    let log = checkout.dev.log();
    let lines: Vec<_> = log.lines().filter(|line| line.starts_with("  curl ")).collect();
    assert_eq!(lines.len(), 4, "{log}");
    for line in lines {
        checkout.shell(line).await;
    }
    let (url, token) = log.lines().find_map(|line| line.split_once("/#token=")).unwrap();
    assert_eq!(Client::new(url, token).list("stacks/scale-set/resources/machines/instances").await.len(), 5);
    checkout.stop().await;
}

#[tokio::test]
async fn every_example_applies_settles_and_is_destroyed() {
    let app = App::start().await;
    let examples: Vec<_> =
        fs::read_dir(Path::new(ROOT).join("examples")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!examples.is_empty());
    let command = async |words: &[&str], example: &Path| {
        let mut command = fleetplane(words);
        command.arg(example).env("FLEETPLANE_URL", &app.url).env("FLEETPLANE_TOKEN", app.token.as_ref().unwrap());
        run(command).await.exits(0);
    };

    // Side by side, as they end up for a reader who tries them all.
    futures::future::join_all(examples.iter().map(|example| command(&["apply"], example))).await;
    app.cloud.forget_requests().await;
    for example in &examples {
        command(&["plan", "--exit-code"], example).await;
        command(&["apply"], example).await;
        assert_eq!(app.cloud.writes().await, Vec::<Value>::new(), "{}", example.display());
    }
    futures::future::join_all(examples.iter().map(|example| command(&["destroy", "--yes"], example))).await;
    assert_eq!(app.cloud.resources().await, Vec::<Value>::new());
}
