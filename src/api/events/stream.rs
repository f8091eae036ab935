//! The event log as server-sent events. Whatever ends a stream, the client resumes with `Last-Event-ID`.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::sse::{self, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::read;
use crate::api::{AppState, Problem};
use crate::model::event::{Event, EventId};
use crate::queue::signals::Listener;
use crate::store::Store;
use crate::store::events::{Filter, Range};

const EVENTS_AT_ONCE: i64 = 500;
/// The least time between two reads of a stream that has caught up.
const GAP: Duration = Duration::from_millis(25);
/// Finds events whose signal was lost.
const POLL: Duration = Duration::from_secs(3);
/// Proxies close a connection that stays quiet for much longer.
const KEEP_ALIVE: Duration = Duration::from_secs(12);
const CHECK_ACCESS: Duration = Duration::from_millis(500);

/// One event wakes all of its project's streams. They take turns, and leave the rest of the pool to requests.
static TURNS: Semaphore = Semaphore::const_new(4);

pub(super) async fn respond(
    state: AppState,
    headers: HeaderMap,
    project: String,
    filter: Filter,
    cursor: Option<EventId>,
) -> Result<Response, Problem> {
    let announcements = state.store.listen_for_events(Some(&project));
    let mut reader =
        Reader { store: state.store.clone(), project: project.clone(), filter, cursor, announcements, behind: true };
    // Read before the reply begins, so that an expired cursor is a 410.
    let mut first = reader.read().await?;
    if first.is_empty() {
        first.push(reader.checkpoint());
    }

    let rest = stream::unfold(reader, |mut reader| async move { Some((reader.next().await.ok()?, reader)) });
    let ended = async move { state.shutdown.run_until_cancelled(access_ends(&state, &headers, &project)).await };
    let messages = stream::iter([first]).chain(rest).flat_map(stream::iter).take_until(ended);
    // Tells nginx not to hold messages back.
    Ok(([("x-accel-buffering", "no")], Sse::new(messages)).into_response())
}

type Message = Result<sse::Event, axum::Error>;

struct Reader {
    store: Store,
    project: String,
    filter: Filter,
    cursor: Option<EventId>,
    announcements: Listener,
    /// Whether the last read left events unread.
    behind: bool,
}

impl Reader {
    async fn next(&mut self) -> Result<Vec<Message>, Problem> {
        let quiet_since = Instant::now();
        while quiet_since.elapsed() < KEEP_ALIVE {
            if !self.behind {
                sleep(GAP).await;
                let _ = timeout(POLL, self.announcements.changed()).await;
            }
            let _turn = TURNS.acquire().await;
            let messages = self.read().await?;
            if !messages.is_empty() {
                return Ok(messages);
            }
        }
        Ok(vec![self.checkpoint()])
    }

    async fn read(&mut self) -> Result<Vec<Message>, Problem> {
        let range = Range::After(self.cursor);
        let (events, reached) = read(&self.store, &self.project, &self.filter, range, EVENTS_AT_ONCE).await?;
        self.behind = events.len() as i64 == EVENTS_AT_ONCE;
        self.cursor = Some(reached);
        let message =
            |event: &Event| sse::Event::default().id(event.id.to_string()).event(event.kind.as_str()).json_data(event);
        Ok(events.iter().map(message).collect())
    }

    /// A message with no data is not an event, yet clients resume from its ID. So a stream that sees few events does
    /// not fall behind retention.
    fn checkpoint(&self) -> Message {
        Ok(sse::Event::default().id(self.cursor.unwrap_or_default().to_string()))
    }
}

/// Returns once the token has expired or been revoked, or the project is gone.
async fn access_ends(state: &AppState, headers: &HeaderMap, project: &str) {
    loop {
        sleep(CHECK_ACCESS).await;
        let has_role = state.auth.authenticate(headers).await.is_ok_and(|caller| caller.role_in(project).is_some());
        if !has_role || state.auth.check_project(project).await.is_err() {
            return;
        }
    }
}
