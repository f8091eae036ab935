//! How a command ends.

use serde_json::json;

use super::show;
use super::source::Source;
use super::terminal::Terminal;
use super::tone::Tone;
use crate::api::{Code, Problem};

/// The exit codes, which scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Invalid = 3,
    Refused = 4,
    NoAccess = 5,
    Changes = 6,
    Interrupted = 130,
}

impl Exit {
    pub const HELP: &str = "\
Exit codes:
    0  Done
    1  The operation failed or was cancelled, or what was named does not exist
    2  The command line is wrong, or a file cannot be read
    3  The document is not valid
    4  Nothing was changed: no consent, a protected resource, or the stack changed meanwhile
    5  The server cannot be reached, or refuses the token
    6  `plan --exit-code` found changes
  130  Interrupted";
}

/// Why a command cannot go on.
#[derive(Debug)]
pub struct Stop {
    pub exit: Exit,
    message: String,
    /// The server's refusal, if it was one.
    pub problem: Option<Box<Problem>>,
    /// The problem's faults, each with its source line.
    faults: Vec<String>,
    advice: Option<String>,
}

impl Stop {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), problem: None, faults: Vec::new(), advice: None }
    }

    pub fn interrupted(advice: Option<String>) -> Self {
        Self { advice, ..Self::new(Exit::Interrupted, "interrupted") }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Shows the problem's faults at their lines in the source that was sent.
    pub fn in_source(self, source: &Source) -> Self {
        let Some(problem) = self.problem.as_ref().filter(|problem| !problem.errors.is_empty()) else { return self };
        let message = format!("{} has {}", source.path.display(), show::count(problem.errors.len(), "fault"));
        Self { message, faults: show::faults(&problem.errors, source), ..self }
    }

    pub fn code(&self) -> Option<Code> {
        self.problem.as_ref().map(|problem| problem.code)
    }

    pub fn report(self, terminal: &Terminal) -> Exit {
        let Self { exit, message, problem, mut faults, advice } = self;
        terminal.json(&problem.map_or_else(|| json!({"detail": message}), |problem| json!(problem)));
        faults.push(match exit {
            Exit::Interrupted => format!("\n{}", Tone::Caution.paint("Interrupted.")),
            _ => format!("{} {}", Tone::Bad.bold("error:"), Tone::Plain.paint(&message)),
        });
        faults.extend(advice.iter().flat_map(|advice| advice.lines()).map(|line| Tone::Plain.paint(line)));
        terminal.complain(&faults);
        exit
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        let exit = match problem.status {
            _ if problem.code == Code::InvalidRequest => Exit::Usage,
            400 | 413 | 415 | 422 => Exit::Invalid,
            409 | 412 => Exit::Refused,
            401 | 403 | 429 | 503 => Exit::NoAccess,
            _ => Exit::Failed,
        };
        let message = match problem.code {
            Code::PreconditionFailed => "the stack changed after it was shown; run the command again".into(),
            _ => problem.detail.clone(),
        };
        Self { problem: Some(Box::new(problem)), ..Self::new(exit, message) }
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::new(Exit::Failed, format!("{error:#}"))
    }
}

impl std::fmt::Display for Stop {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}
