//! `fleetplane watch` and `fleetplane cancel`

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use reqwest::{Method, header};
use sse_stream::SseByteStream;
use uuid::Uuid;

use super::follow::{self, Manner};
use super::stop::{Exit, Stop};
use super::{Session, server, show};
use crate::api::Page;
use crate::model::event::Event;
use crate::model::operation::Operation;

const PAUSE_BEFORE_RECONNECTING: Duration = Duration::from_millis(500);
/// The server sends something at least every 15 seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);

#[derive(clap::Args)]
pub struct Args {
    /// An operation's ID, or a stack, whose running or last operation is meant. Without either, stream events.
    #[arg(value_name = "OPERATION|STACK", value_parser = server::name)]
    subject: Option<String>,
    /// Stream the events of that stack or operation until interrupted.
    #[arg(long)]
    events: bool,
}

#[derive(clap::Args)]
pub struct CancelArgs {
    /// The operation's ID, as `apply` and `watch` show it.
    operation: Uuid,
}

pub async fn run(session: &Session, Args { subject, events }: Args) -> Result<Exit, Stop> {
    let Some(subject) = subject else { return stream_events(session, &[]).await };
    match (subject.parse::<Uuid>(), events) {
        (Ok(_), true) => stream_events(session, &[("operation", &subject)]).await,
        (Err(_), true) => stream_events(session, &[("stack", &subject)]).await,
        (Ok(id), false) => follow_operation(session, id).await,
        (Err(_), false) => follow_stack(session, &subject).await,
    }
}

pub async fn cancel(session: &Session, CancelArgs { operation }: CancelArgs) -> Result<Exit, Stop> {
    let request = || session.api.request(Method::POST, &["operations", &operation.to_string(), "cancel"]);
    session.api.start(request).await?;
    // It is the cancelling that has succeeded, however the operation ends.
    follow_operation(session, operation).await.map(|_| Exit::Done)
}

async fn follow_operation(session: &Session, id: Uuid) -> Result<Exit, Stop> {
    let operation: Operation = session.api.get(&["operations", &id.to_string()], &[]).await?;
    let title = format!("Operation {id}: {}", operation.kind);
    session.terminal.say(&[show::heading(&title, &operation.stack, &session.api), String::new()]);
    follow::to_the_end(session, operation, &Manner::default(), HashSet::new()).await
}

/// Follows those that are running, oldest first, or else shows the last.
async fn follow_stack(session: &Session, stack: &str) -> Result<Exit, Stop> {
    let api = &session.api;
    let mut operations: Vec<Operation> = api.list(&["operations"], &[("stack", stack), ("active", "true")]).await?;
    if operations.is_empty() {
        operations = api.get::<Page<_>>(&["operations"], &[("stack", stack), ("limit", "1")]).await?.items;
    }
    if operations.is_empty() {
        return Err(Stop::new(Exit::Failed, format!("there is no operation on a stack `{stack}`")));
    }
    let mut exit = Exit::Done;
    for operation in operations.iter().rev() {
        if follow_operation(session, operation.id).await? != Exit::Done {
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
