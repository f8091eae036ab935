//! `fleetplane dev --apply`: a newcomer's first document, and what to try after it.

use std::path::{Path, PathBuf};

use anyhow::anyhow;

use super::api::Api;
use super::apply::{Proposal, Review};
use super::follow::Manner;
use super::source::Variables;
use super::stop::Stop;
use super::terminal::Terminal;
use super::tone::Tone;
use super::{Session, server};
use crate::cli::dev::{Info, seed};
use crate::model::stack::{Resource, Stack};

pub struct Tour(Proposal);

impl Tour {
    /// Reads the document, so that a wrong path is refused before anything has been started.
    pub fn prepare(path: PathBuf) -> anyhow::Result<Self> {
        let proposal = Proposal::read(path, None, Variables::default(), Review::default());
        proposal.map(Self).map_err(|stop| anyhow!("{stop}"))
    }

    /// Whatever goes wrong is reported and no more, since the server is still of use. `header_file` holds the token as
    /// an HTTP header.
    pub async fn run(self, info: &Info, header_file: &Path) {
        let terminal = Terminal::new(false);
        let tour = async {
            let api = Api::new(server::parse_url(&info.url)?, &info.token, seed::PROJECT.into())?;
            let session = Session { api, terminal: terminal.clone() };
            self.0.apply(&session, None, &Manner::default()).await?;
            terminal.say(&suggestions(&session.api, &self.0.target.stack, header_file).await?);
            Ok::<_, Stop>(())
        };
        if let Err(stop) = tour.await {
            stop.report(&terminal);
        }
        let console = Tone::Accent.paint(format_args!("{}/#token={}", info.url, info.token));
        let heading = Tone::Plain.bold("Open the console, signed in:");
        terminal.say(&[String::new(), heading, console, String::new(), "Still serving. Ctrl-C stops it.".into()]);
    }
}

/// Each line stands alone, so any one of them can be pasted.
async fn suggestions(api: &Api, name: &str, header_file: &Path) -> Result<Vec<String>, Stop> {
    let stack: Stack = api.get(&["stacks", name], &[]).await?;
    let resources: Vec<Resource> = api.list(&["stacks", name, "resources"], &[]).await?;
    let header = shell_word(&format!("@{}", std::path::absolute(header_file).unwrap_or_default().display()));
    let mut lines = vec![String::new(), Tone::Plain.bold("Try the API, in another terminal:")];
    let mut suggest = |purpose: &str, path: &[&str], query: &str, flags: &str| {
        let url = shell_word(&format!("{}{query}", api.url(path)));
        lines.push(Tone::Faint.paint(format_args!("  # {purpose}")));
        lines.push(Tone::Plain.paint(format_args!("  curl -H {header} {url}{flags}")));
    };

    suggest("The stack and its outputs", &["stacks", name], "", "");
    if let Some((fleet, capacity)) = resources.iter().find_map(|fleet| Some((fleet, fleet.status.capacity?))) {
        if fleet.status.inputs["instances"].is_number() && !stack.managed_by_source {
            let more = capacity.desired + 2;
            let patch = format!(
                r#" -X PATCH -H 'Content-Type: application/json' -d '{{"properties":{{"instances":{more}}}}}'"#
            );
            suggest(
                &format!("Scale out to {more} machines"),
                &["stacks", name, "resources", &fleet.name],
                "?wait=60",
                &patch,
            );
        }
        suggest("The machines", &["stacks", name, "resources", &fleet.name, "instances"], "", "");
    }
    suggest("What has happened lately", &["events"], "?order=desc&limit=3", "");
    Ok(lines)
}

/// Makes `text` one word for a shell.
fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "@%+=:,./_-".contains(letter)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_word_back_as_it_was() {
        for text in ["plain/path", "", "it's $HOME `id` \"x\" *", "a?b=c&d"] {
            let script = format!("printf %s {}", shell_word(text));
            assert_eq!(
                std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout,
                text.as_bytes()
            );
        }
    }
}
