//! Following an operation from its start to its outputs.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use reqwest::RequestBuilder;
use serde::Serialize;

use super::Session;
use super::show::{self, Progress};
use super::stop::{Exit, Stop};
use crate::api::Code;
use crate::model::Object;
use crate::model::operation::{Operation, OperationKind, OperationState};
use crate::model::stack::Stack;

/// What the commands that start an operation have in common.
#[derive(clap::Args, Default)]
pub struct Manner {
    /// Do not ask before destroying anything.
    #[arg(long, short)]
    pub yes: bool,
    /// Return as soon as the server has accepted the change.
    #[arg(long)]
    no_wait: bool,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    operation: Operation,
    outputs: Object,
}

/// Sends a write. Until it is answered, nobody here can know whether it was accepted.
pub async fn start(session: &Session, stack: &str, request: impl Fn() -> RequestBuilder) -> Result<Operation, Stop> {
    let watch = session.api.command(format_args!("watch {stack}"));
    let doubt = format!("The server may have accepted the change. To find out: {watch}");
    session.terminal.advise_on_parting(Some(doubt.clone()));
    let started = session.api.start(request).await;
    session.terminal.advise_on_parting(None);
    // A server that fails, or loses its database, may have committed first.
    let is_refusal = |stop: &Stop| stop.problem.as_ref().is_some_and(|problem| problem.status < 500);
    started.map_err(|stop| if is_refusal(&stop) { stop } else { stop.advise(doubt) })
}

/// From here on, Ctrl-C tells how to come back to the operation.
pub fn advise(Session { api, terminal }: &Session, Operation { id, .. }: &Operation) -> String {
    let (watch, cancel) = (api.command(format_args!("watch {id}")), api.command(format_args!("cancel {id}")));
    let advice = format!("The operation goes on in the server.\n  To follow it:  {watch}\n  To stop it:    {cancel}");
    terminal.advise_on_parting(Some(advice.clone()));
    advice
}

/// `spared` names the resources whose deletion leaves the cloud alone.
pub async fn to_the_end(
    session: &Session,
    mut operation: Operation,
    manner: &Manner,
    spared: HashSet<&str>,
) -> Result<Exit, Stop> {
    let Session { api, terminal } = session;
    let advice = advise(session, &operation);
    if manner.no_wait {
        terminal.answer(&operation, || advice.lines().map(str::to_owned).collect());
        return Ok(Exit::Done);
    }

    let (id, since) = (operation.id.to_string(), Instant::now());
    let mut progress = Progress::new(terminal, spared);
    progress.show(&operation);
    while !operation.state.has_ended() {
        let wait = interval(operation.counts.total, since.elapsed()).as_secs_f32().to_string();
        operation = api.get(&["operations", &id], &[("wait", &wait)]).await.map_err(|stop| stop.advise(&advice))?;
        progress.show(&operation);
    }
    progress.finish(&operation);
    terminal.advise_on_parting(None);

    let succeeded = operation.state == OperationState::Succeeded;
    let outputs = if succeeded { outputs(session, &operation).await? } else { Object::new() };
    let outcome = Outcome { operation, outputs };
    terminal.answer(&outcome, || show::section("Outputs", &outcome.outputs));
    Ok(if succeeded { Exit::Done } else { Exit::Failed })
}

/// The time between two looks. Each carries every step, so a large or slow operation is looked at less often. The
/// server answers at once when the operation ends.
fn interval(steps: u32, elapsed: Duration) -> Duration {
    let for_size = Duration::from_micros(500) * steps;
    for_size.max((elapsed / 20).clamp(Duration::from_millis(200), Duration::from_secs(1)))
}

async fn outputs(session: &Session, operation: &Operation) -> Result<Object, Stop> {
    if operation.kind != OperationKind::Apply {
        return Ok(Object::new());
    }
    match session.api.get::<Stack>(&["stacks", &operation.stack], &[]).await {
        Err(stop) if stop.code() == Some(Code::NotFound) => Ok(Object::new()),
        stack => Ok(stack?.outputs),
    }
}
