//! An operation as it runs: a line for each step that ends, above a few that are redrawn.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use chrono::{DateTime, Utc};
use console::{Term, truncate_str};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use itertools::Itertools;

use super::{failure, padded, width};
use crate::cli::client::terminal::Terminal;
use crate::cli::client::tone::Tone;
use crate::model::operation::{Action, Counts, Failure, Operation, OperationKind, OperationState, Step, StepState};

/// The running steps that are listed on a screen.
const MOST_RUNNING: usize = 8;
/// With more changes than this, a screen shows only the failures and a count, so that those stay in sight.
const MOST_LISTED: usize = 50;
const FRAMES_A_SECOND: u8 = 12;

pub struct Progress<'a> {
    terminal: &'a Terminal,
    screen: Option<(Term, ProgressBar)>,
    /// The resources that are forgotten, not deleted.
    spared: HashSet<&'a str>,
    /// What has been said of each step.
    told: HashMap<String, (StepState, Option<Failure>)>,
}

impl<'a> Progress<'a> {
    pub fn new(terminal: &'a Terminal, spared: HashSet<&'a str>) -> Self {
        let screen = terminal.screen().map(|term| {
            let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::term(term.clone(), FRAMES_A_SECOND));
            let style = ProgressStyle::with_template("{msg}  {spinner} {bar:24.cyan/dim} {pos}/{len}  {elapsed:.dim}");
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━╸─"));
            bar.enable_steady_tick(Duration::from_secs(1) / u32::from(FRAMES_A_SECOND));
            (term, bar)
        });
        Self { terminal, screen, spared, told: HashMap::new() }
    }

    pub fn show(&mut self, operation: &Operation) {
        let steps = notable_steps(operation).collect_vec();
        let names = steps.iter().map(|step| Tone::Plain.paint(&step.resource)).collect_vec();
        let name_width = width(names.iter());
        let news = self.news(&steps, name_width);

        let Some((term, bar)) = &self.screen else { return self.terminal.say(&news) };
        let columns = usize::from(term.size().1);
        let under_way = self.under_way(&steps, name_width);
        let live: String = under_way.iter().map(|line| format!("{}\n", truncate_str(line, columns, "…"))).collect();
        let Counts { total, pending, running, .. } = operation.counts;
        bar.set_length(total.into());
        bar.set_position(total.saturating_sub(pending + running).into());
        bar.set_message(self.terminal.as_said(&live).into_owned());
        if !news.is_empty() {
            bar.suspend(|| self.terminal.say(&news));
        }
    }

    /// The lines that stay, for the steps that have changed since the last look.
    fn news(&mut self, steps: &[&Step], name_width: usize) -> Vec<String> {
        let mut news = Vec::new();
        for step in steps.iter().sorted_by_key(|step| step.finished_at.unwrap_or(DateTime::<Utc>::MAX_UTC)) {
            let now = (step.state, step.error.clone());
            let is_new = self.told.insert(step.resource.clone(), now.clone()) != Some(now);
            let is_told = match step.state {
                StepState::Pending => false,
                StepState::Failed => true,
                StepState::Running => self.screen.is_none(),
                _ => self.screen.is_none() || steps.len() <= MOST_LISTED,
            };
            if is_new && is_told {
                news.extend(lines(step, name_width, &self.spared));
            }
        }
        news
    }

    /// The lines that are redrawn.
    fn under_way(&self, steps: &[&Step], name_width: usize) -> Vec<String> {
        let running = steps.iter().filter(|step| step.state == StepState::Running).collect_vec();
        // A step's own line, and the first of the error that it is retrying after.
        let each =
            running.iter().take(MOST_RUNNING).map(|step| lines(step, name_width, &self.spared).into_iter().take(2));
        let mut shown = each.flatten().collect_vec();
        if running.len() > MOST_RUNNING {
            shown.push(Tone::Faint.paint(format_args!("    … {} under way in all", running.len())));
        }
        shown
    }

    pub fn finish(self, operation: &Operation) {
        let (terminal, spares_all) = (self.terminal, self.spared.len() == operation.counts.total as usize);
        drop(self);
        terminal.say(&ending(operation, spares_all));
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if let Some((_, bar)) = &self.screen {
            bar.finish_and_clear();
        }
    }
}

/// A step with no action only looks at the cloud, which is worth a line only if it goes wrong.
fn notable_steps(operation: &Operation) -> impl Iterator<Item = &Step> {
    operation.steps.iter().flatten().filter(|step| step.action != Action::None || step.error.is_some())
}

fn lines(step: &Step, name_width: usize, spared: &HashSet<&str>) -> Vec<String> {
    let (doing, done) = match step.action {
        Action::Create => ("creating", "created"),
        Action::Update => ("updating", "updated"),
        Action::Replace => ("replacing", "replaced"),
        Action::Delete if spared.contains(&*step.resource) => ("forgetting", "forgotten"),
        Action::Delete => ("deleting", "deleted"),
        Action::Import => ("importing", "imported"),
        Action::None => ("checking", "checked"),
    };
    let (mark, word, tone) = match step.state {
        StepState::Pending | StepState::Running => ('•', doing, Tone::Accent),
        StepState::Succeeded => ('✓', done, Tone::Good),
        StepState::Failed => ('✗', "failed", Tone::Bad),
        StepState::Skipped | StepState::Cancelled | StepState::Superseded => ('–', step.state.as_str(), Tone::Caution),
    };
    let name = padded(&Tone::Plain.paint(&step.resource), name_width);
    let mut line = format!("  {} {name}  {}", tone.paint(mark), tone.paint(word));
    if let Some(started) = step.started_at {
        line += &Tone::Faint.paint(format_args!("  {}", span(started, step.finished_at)));
    }
    let tone = if step.state == StepState::Failed { Tone::Bad } else { Tone::Faint };
    [line].into_iter().chain(step.error.iter().flat_map(|error| failure("      ", error, tone))).collect()
}

fn span(start: DateTime<Utc>, end: Option<DateTime<Utc>>) -> String {
    match (end.unwrap_or_else(Utc::now) - start).to_std().unwrap_or_default() {
        span if span.as_secs() < 10 => format!("{:.1}s", span.as_secs_f32()),
        span => humantime::format_duration(Duration::from_secs(span.as_secs())).to_string(),
    }
}

/// How an operation ended.
fn ending(operation: &Operation, spares_all: bool) -> Vec<String> {
    let Operation { kind, state, stack, revision, counts, .. } = operation;
    let time = span(operation.created_at, operation.finished_at);
    let stack = Tone::Plain.paint(stack);
    let tallies = [
        (counts.succeeded, "succeeded"),
        (counts.failed, "failed"),
        (counts.skipped, "skipped"),
        (counts.cancelled, "cancelled"),
        (counts.superseded, "left to a newer operation"),
    ];
    let tallies =
        tallies.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")).join(", ");
    let summary = match (state, kind) {
        (OperationState::Cancelled, _) => format!("{} after {time}: {tallies}.", Tone::Caution.bold("Cancelled")),
        (OperationState::Failed, _) => {
            format!("{} after {time}: {tallies}. Running it again retries.", Tone::Bad.bold("Failed"))
        }
        _ if counts.superseded > 0 => format!("{} in {time}: {tallies}.", Tone::Caution.bold("Overtaken")),
        (_, OperationKind::Apply) => {
            format!("{} revision {revision} of {stack} in {time}.", Tone::Good.bold("Applied"))
        }
        (_, OperationKind::Destroy) if spares_all => format!("{} {stack} in {time}.", Tone::Good.bold("Forgot")),
        (_, OperationKind::Destroy) => format!("{} {stack} in {time}.", Tone::Good.bold("Destroyed")),
        (_, OperationKind::Refresh) => format!("{} {stack} for drift in {time}.", Tone::Good.bold("Checked")),
    };
    if notable_steps(operation).next().is_some() { vec![String::new(), summary] } else { vec![summary] }
}
