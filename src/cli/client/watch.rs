//! `fleetplane watch` and `fleetplane cancel`

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use reqwest::{Method, header};
use sse_stream::SseByteStream;
use uuid::Uuid;

use super::api::Api;
use super::follow::{self, Manner};
use super::stop::{Exit, Stop};
use super::{Session, show, target};
use crate::api::{Code, Page};
use crate::model::event::Event;
use crate::model::operation::Operation;

const PAUSE_BEFORE_RECONNECTING: Duration = Duration::from_millis(500);
/// The server sends something at least every 15 seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);

#[derive(clap::Args)]
pub struct Args {
    /// An operation's ID, or a stack, whose running or last operation is meant. Without either, stream events.
    #[arg(value_name = "OPERATION|STACK")]
    subject: Option<String>,
    /// Stream the events of that stack or operation until interrupted.
    #[arg(long)]
    events: bool,
}

#[derive(clap::Args)]
pub struct CancelArgs {
    /// An operation's ID, or a stack, all of whose running operations are meant.
    #[arg(value_name = "OPERATION|STACK")]
    subject: String,
}

enum Subject {
    Operation(Uuid),
    Stack(String),
}

impl Subject {
    async fn named_by(api: &Api, argument: &str) -> Result<Self, Stop> {
        match argument.parse() {
            Ok(id) => Ok(Self::Operation(id)),
            Err(_) => target::named_by(api, argument.as_ref()).await.map(Self::Stack),
        }
    }
}

pub async fn run(session: &Session, Args { subject, events }: Args) -> Result<Exit, Stop> {
    let Some(subject) = subject else { return stream_events(session, &[]).await };
    match Subject::named_by(&session.api, &subject).await? {
        Subject::Operation(id) if events => stream_events(session, &[("operation", &id.to_string())]).await,
        Subject::Stack(stack) if events => stream_events(session, &[("stack", &stack)]).await,
        Subject::Operation(id) => follow_operation(session, id).await,
        Subject::Stack(stack) => follow_stack(session, &stack).await,
    }
}

pub async fn cancel(session: &Session, CancelArgs { subject }: CancelArgs) -> Result<Exit, Stop> {
    let api = &session.api;
    let request = |id: Uuid| api.request(Method::POST, &["operations", &id.to_string(), "cancel"]);
    let cancelled = match Subject::named_by(api, &subject).await? {
        Subject::Operation(id) => vec![api.start(|| request(id)).await?.id],
        Subject::Stack(stack) => {
            let running = running_on(api, &stack).await?;
            if running.is_empty() {
                return Err(Stop::new(Exit::Failed, format!("no operation is running on stack `{stack}`")));
            }
            // Newest first, so that none starts the steps that were waiting for an older one.
            for id in running.iter().rev() {
                match api.start(|| request(*id)).await {
                    Err(stop) if stop.code() != Some(Code::NotCancellable) => return Err(stop),
                    _ => {}
                }
            }
            running
        }
    };
    for id in cancelled {
        follow_operation(session, id).await?;
    }
    // It is the cancelling that has succeeded, however the operations end.
    Ok(Exit::Done)
}

/// Oldest first.
async fn running_on(api: &Api, stack: &str) -> Result<Vec<Uuid>, Stop> {
    let operations: Vec<Operation> = api.list(&["operations"], &[("stack", stack), ("active", "true")]).await?;
    Ok(operations.iter().rev().map(|operation| operation.id).collect())
}

async fn follow_operation(session: &Session, id: Uuid) -> Result<Exit, Stop> {
    let operation: Operation = session.api.get(&["operations", &id.to_string()], &[]).await?;
    let title = format!("Operation {id}, to {}", operation.kind);
    session.terminal.say(&[show::heading(&title, &operation.stack, &session.api), String::new()]);
    follow::to_the_end(session, operation, &Manner::default(), HashSet::new()).await
}

/// Follows those that are running, oldest first, or else shows the last.
async fn follow_stack(session: &Session, stack: &str) -> Result<Exit, Stop> {
    let api = &session.api;
    let mut operations = running_on(api, stack).await?;
    if operations.is_empty() {
        let newest: Page<Operation> = api.get(&["operations"], &[("stack", stack), ("limit", "1")]).await?;
        let none = || Stop::new(Exit::Failed, format!("there is no operation on stack `{stack}`"));
        operations.push(newest.items.first().ok_or_else(none)?.id);
    }
    let mut exit = Exit::Done;
    for id in operations {
        if follow_operation(session, id).await? != Exit::Done {
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

/// When a stream breaks, the next one resumes after the last event seen.
async fn stream_events(Session { api, terminal }: &Session, filter: &[(&str, &str)]) -> Result<Exit, Stop> {
    let mut cursor = None::<String>;
    loop {
        let request = || {
            let request = api.request(Method::GET, &["events"]).header(header::ACCEPT, "text/event-stream");
            request.query(filter).query(&[("cursor", cursor.as_deref().unwrap_or("now"))])
        };
        let mut messages = SseByteStream::new(api.open(request).await?.bytes_stream());
        if cursor.is_none() {
            terminal.complain(&[format!("Watching the events of project {}. Ctrl-C stops it.", api.project)]);
        }
        while let Ok(Some(Ok(message))) = tokio::time::timeout(LONGEST_SILENCE, messages.next()).await {
            cursor = message.id.or(cursor);
            if let Some(event) = message.data.and_then(|data| serde_json::from_str::<Event>(&data).ok()) {
                terminal.answer(&event, || vec![show::event(&event)]);
            }
            if terminal.is_unheard() {
                return Ok(Exit::Done);
            }
        }
        tokio::time::sleep(PAUSE_BEFORE_RECONNECTING).await;
    }
}
