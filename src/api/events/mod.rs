//! A project's events, as pages or as a stream.

mod stream;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::{AppState, Authorized, Code, Paging, Problem, Query, Viewer};
use crate::model::event::{Event, EventId, EventKind};
use crate::model::word::word_enum;
use crate::store::Store;
use crate::store::events::{Filter, Range, Reading};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_events))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Selection {
    /// Only these types. `operation.*` stands for a group.
    #[serde(rename = "type", default)]
    #[param(required = false)]
    kinds: Vec<String>,
    /// Only the events of this stack, its operations and its resources.
    stack: Option<String>,
    /// Only the events of this operation and its steps.
    operation: Option<Uuid>,
    /// Oldest first unless `desc`, which a stream does not take.
    #[param(inline)]
    order: Option<Order>,
}

word_enum!(Order { Asc, Desc });

impl Selection {
    fn into_filter(self) -> Result<Filter, Problem> {
        let kinds: Result<Vec<_>, _> = self.kinds.iter().map(|pattern| EventKind::matching(pattern)).collect();
        let kinds = kinds.map_err(|reason| Problem::new(Code::InvalidRequest, reason))?.concat();
        Ok(Filter { kinds, stack: self.stack, operation: self.operation })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct EventPage {
    items: Vec<Event>,
    /// Send as `cursor` for the next page. Null on the last one.
    #[schema(value_type = Option<String>, required)]
    next_cursor: Option<EventId>,
    /// Send as `cursor`, oldest first, at any later time, for the events that follow this page.
    #[schema(value_type = String)]
    resume_cursor: EventId,
}

/// List or stream events
///
/// With `Accept: text/event-stream` the reply is a stream of server-sent events that stays open for new ones. `cursor`
/// is an event's `id`, or `now`; without it, reading starts at the oldest event that is kept. A reader that follows
/// the cursor misses nothing.
#[utoipa::path(get, path = "/v1/projects/{project}/events", tag = "events",
    params(Paging, Selection,
        ("Last-Event-ID" = Option<String>, Header, nullable = false, description = "Resumes a stream, in place of `cursor`.")),
    responses(
        (status = 200, description = "A page, or a stream with an event in each `data` line",
            content((EventPage = "application/json"), (String = "text/event-stream"))),
        (status = 410, description = "`CursorExpired`: events after the cursor are no longer kept", body = Problem)))]
async fn list_events(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    paging: Paging,
    Query(selection): Query<Selection>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let newest_first = selection.order == Some(Order::Desc);
    let filter = selection.into_filter()?;

    if wants_stream(&headers) {
        if newest_first {
            return Err(Problem::new(Code::InvalidRequest, "a stream runs oldest first; leave `order` out"));
        }
        let resumed = headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| id.to_str().unwrap_or("?"));
        let cursor = cursor(&state.store, resumed.or(paging.cursor.as_deref())).await?;
        return stream::respond(state, headers, access.project, filter, cursor).await;
    }

    let range = match cursor(&state.store, paging.cursor.as_deref()).await? {
        cursor if !newest_first => Range::After(cursor),
        _ if paging.cursor.as_deref() == Some(NOW) => Range::Before(None),
        cursor => Range::Before(cursor),
    };
    let (mut items, reached) = read(&state.store, &access.project, &filter, range, paging.fetch()).await?;
    let more = items.len() > paging.limit();
    items.truncate(paging.limit());
    let next_cursor = items.last().filter(|_| more).map(|last| last.id);
    let resume_cursor = if newest_first { items.first().map(|newest| newest.id) } else { next_cursor };
    Ok(Json(EventPage { items, next_cursor, resume_cursor: resume_cursor.unwrap_or(reached) }).into_response())
}

const NOW: &str = "now";

fn wants_stream(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(header::ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
    accepted.any(|value| value.to_ascii_lowercase().contains("text/event-stream"))
}

async fn cursor(store: &Store, given: Option<&str>) -> Result<Option<EventId>, Problem> {
    let invalid = |_| Problem::new(Code::InvalidRequest, "a cursor is an event's `id`, or `now`");
    match given {
        None | Some("0") => Ok(None),
        Some(NOW) => Ok(Some(store.end_of_events().await?)),
        Some(id) => id.parse().map(Some).map_err(invalid),
    }
}

/// The events, and the cursor that follows them.
async fn read(
    store: &Store,
    project: &str,
    filter: &Filter,
    range: Range,
    most: i64,
) -> Result<(Vec<Event>, EventId), Problem> {
    match store.events(project, filter, range, most).await? {
        Reading::Events { events, reached } => Ok((events, reached)),
        Reading::Expired => Err(Problem::new(
            Code::CursorExpired,
            "events after this cursor are no longer kept; take a new one with `cursor=now`, then read the current state",
        )),
    }
}
