//! The user's terminal, or the pipes that stand in for it.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use console::Term;
use parking_lot::Mutex;
use serde::Serialize;

use super::stop::{Exit, Stop};
use super::tone::{Tone, disarmed};
use crate::model::Json;

#[derive(Clone)]
pub struct Terminal {
    /// Whether standard output is kept for JSON.
    json: bool,
    parting_advice: Arc<Mutex<Option<String>>>,
    /// A write that fails does not stop the work, yet the command must not end as if its output were whole.
    failed_write: Arc<Mutex<Option<io::Error>>>,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { json, parting_advice: Arc::default(), failed_write: Arc::default() }
    }

    /// Where text for people goes, if that is a screen which can be redrawn.
    pub fn screen(&self) -> Option<Term> {
        let term = if self.json { Term::buffered_stderr() } else { Term::buffered_stdout() };
        (term.is_term() && std::env::var_os("TERM").is_some_and(|name| name != "dumb")).then_some(term)
    }

    /// Tells of the work in hand.
    pub fn say(&self, lines: &[String]) {
        if self.json { self.complain(lines) } else { self.write(io::stdout(), console::colors_enabled(), lines) }
    }

    /// Painted text as [`Self::say`] would write it.
    pub fn as_said<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let is_coloured = if self.json { console::colors_enabled_stderr() } else { console::colors_enabled() };
        if is_coloured { text.into() } else { console::strip_ansi_codes(text) }
    }

    pub fn complain(&self, lines: &[String]) {
        self.write(io::stderr(), console::colors_enabled_stderr(), lines);
    }

    /// Prints a command's result, in the one form or the other.
    pub fn answer(&self, value: &impl Serialize, lines: impl FnOnce() -> Vec<String>) {
        if self.json { self.json(value) } else { self.say(&lines()) }
    }

    /// Prints one line of JSON, if JSON was asked for.
    pub fn json(&self, value: &impl Serialize) {
        if self.json {
            self.write(io::stdout(), true, &[disarmed(&serde_json::json!(value).to_string()).into_owned()]);
        }
    }

    /// Prints a value for a script to use. Text has no quotes, and is exact unless a terminal would act on it.
    pub fn bare(&self, value: &Json) {
        match value.as_str() {
            _ if self.json => self.json(value),
            None => self.say(&[Tone::Plain.paint(value)]),
            Some(text) if io::stdout().is_terminal() => {
                self.say(&text.lines().map(|line| Tone::Plain.paint(line)).collect::<Vec<_>>());
            }
            Some(text) => self.write(io::stdout(), true, &[text.to_owned()]),
        }
    }

    fn write(&self, mut stream: impl Write, keeps_colour: bool, lines: &[String]) {
        let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        let text = if keeps_colour { Cow::from(&text) } else { console::strip_ansi_codes(&text) };
        if let Err(error) = stream.write_all(text.as_bytes()) {
            *self.failed_write.lock() = Some(error);
        }
    }

    /// Whether the reader has left, as `head` does, or the disk is full.
    pub fn is_unheard(&self) -> bool {
        self.failed_write.lock().is_some()
    }

    pub fn check(&self) -> Result<(), Stop> {
        match self.failed_write.lock().take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            Some(error) => Err(Stop::new(Exit::Failed, format!("cannot write the output: {error}"))),
            None => Ok(()),
        }
    }

    /// Goes on only if the user agrees to `deed`. With nobody to ask, it refuses.
    pub async fn ask(&self, deed: &str) -> Result<(), Stop> {
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            let refusal = Stop::new(Exit::Refused, format!("this would {deed}, and there is no terminal to ask on"));
            return Err(refusal.advise("Nothing was changed. Pass --yes to go ahead."));
        }
        let _ = write!(io::stderr(), "This will {}. Go ahead? [y/N] ", disarmed(deed));
        let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()?.ok()).await.ok().flatten();
        match answer.unwrap_or_default().trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Stop::new(Exit::Refused, "not confirmed, so nothing was changed")),
        }
    }

    /// Sets what to tell a user who presses Ctrl-C from here on.
    pub fn advise_on_parting(&self, advice: Option<String>) {
        *self.parting_advice.lock() = advice;
    }

    pub fn parting_advice(&self) -> Option<String> {
        self.parting_advice.lock().clone()
    }
}
