//! The event log.
//!
//! Transactions commit in any order, so a number drawn while writing cannot be a cursor: a reader could pass an event
//! that has yet to commit. Writers therefore append to an outbox, without waiting for each other. Events get their IDs
//! only after they have committed, when they are *published*: moved to the log by one publisher at a time. Every
//! reader publishes before it reads.

use itertools::Itertools;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection, PgPool, Postgres, QueryBuilder, Row};
use uuid::Uuid;

use super::batch::{Batcher, Pace};
use super::{Store, StoreError};
use crate::model::Json;
use crate::model::access::Actor;
use crate::model::event::{Event, EventId, EventKind};
use crate::queue::postgres::Columns;
use crate::queue::signals::Listener;

/// The most events that one transaction publishes.
const PUBLISHED_AT_ONCE: i32 = 2000;
const ANY_PROJECT: &str = "events";

impl FromRow<'_, PgRow> for Event {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: EventId(row.try_get("id")?),
            kind: row.try_get::<&str, _>("kind")?.parse().map_err(sqlx::Error::decode)?,
            timestamp: row.try_get("timestamp")?,
            project: row.try_get("project")?,
            actor: row.try_get("actor")?,
            data: row.try_get("data")?,
        })
    }
}

#[derive(Clone, Debug)]
pub struct NewEvent {
    pub project: String,
    pub kind: EventKind,
    pub actor: Actor,
    /// Viewers and webhooks see it, so it holds no secret. Filters read its `stack` and its `operation`, which for an
    /// operation's own events is `id`.
    pub data: Json,
}

impl NewEvent {
    fn stack(&self) -> Option<&str> {
        self.data["stack"].as_str()
    }

    fn operation(&self) -> Option<&str> {
        self.data[if self.kind.subject() == "operation" { "id" } else { "operation" }].as_str()
    }
}

/// Appends in the caller's transaction. Call [`Store::announce`] after the commit.
pub async fn append(connection: &mut PgConnection, events: &[NewEvent]) -> sqlx::Result<()> {
    if events.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "insert into event_outbox (project, kind, actor, stack, operation, data)
         select project, kind, actor, stack, operation, data::json
         from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
             as new (project, kind, actor, stack, operation, data)",
    )
    .column(events, |event| event.project.as_str())
    .column(events, |event| event.kind.as_str())
    .column(events, |event| event.actor.as_str())
    .column(events, NewEvent::stack)
    .column(events, NewEvent::operation)
    .column(events, |event| event.data.to_string())
    .execute(connection)
    .await?;
    Ok(())
}

pub(super) type Publisher = Batcher<(), Result<(), StoreError>>;

/// However many readers there are, they use one connection to publish.
pub(super) fn publisher(pool: PgPool) -> Publisher {
    Batcher::new(Pace { in_flight: 1, ..Pace::EAGER }, move |callers: Vec<()>| {
        let pool = pool.clone();
        async move { vec![publish(&pool).await; callers.len()] }
    })
}

async fn publish(pool: &PgPool) -> Result<(), StoreError> {
    loop {
        let query = sqlx::query_scalar::<_, i32>("select publish_events($1)").bind(PUBLISHED_AT_ONCE);
        if query.fetch_one(pool).await? < PUBLISHED_AT_ONCE {
            return Ok(());
        }
    }
}

/// Which of a project's events to read. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub kinds: Vec<EventKind>,
    pub stack: Option<String>,
    pub operation: Option<Uuid>,
}

#[derive(Clone, Copy, Debug)]
pub enum Range {
    /// Oldest first. `None` is the start of what is kept.
    After(Option<EventId>),
    /// Newest first. `None` is the end.
    Before(Option<EventId>),
}

#[derive(Debug)]
pub enum Reading {
    Events {
        events: Vec<Event>,
        /// Reading forward, where to go on from. It may be past events that the filter left out.
        reached: EventId,
    },
    /// Retention has removed events that follow the cursor.
    Expired,
}

impl Store {
    /// Wakes the project's streams and the webhook senders, on every server.
    pub fn announce(&self, project: &str) {
        self.signals().send(&topic(project));
        self.signals().send(ANY_PROJECT);
    }

    /// Hears [`Self::announce`] for one project, or for any.
    pub fn listen_for_events(&self, project: Option<&str>) -> Listener {
        self.signals().listen(&project.map_or_else(|| ANY_PROJECT.to_owned(), topic))
    }

    /// Puts every event that has committed into the log, and makes its webhook deliveries.
    pub async fn publish_events(&self) -> Result<(), StoreError> {
        self.0.publisher.call(()).await?
    }

    /// A cursor that follows every event that has committed, and precedes every other.
    pub async fn end_of_events(&self) -> Result<EventId, StoreError> {
        self.publish_events().await?;
        Ok(EventId(sqlx::query_scalar("select last_id from event_clock").fetch_one(self.pool()).await?))
    }

    pub async fn events(&self, project: &str, filter: &Filter, range: Range, most: i64) -> Result<Reading, StoreError> {
        let end = self.end_of_events().await?;
        let mut query = select(project, filter, range, end, most);
        let events: Vec<Event> = query.build_query_as().fetch_all(self.pool()).await?;

        // Asked second, so that events removed during the read are noticed.
        if let Range::After(Some(cursor)) = range {
            let expired =
                sqlx::query_scalar("select exists (select from event_horizons where project = $1 and id > $2)");
            if expired.bind(project).bind(cursor.0).fetch_one(self.pool()).await? {
                return Ok(Reading::Expired);
            }
        }
        let reached = events.last().filter(|_| events.len() as i64 == most).map_or(end, |last| last.id);
        Ok(Reading::Events { events, reached })
    }
}

fn select(project: &str, filter: &Filter, range: Range, end: EventId, most: i64) -> QueryBuilder<Postgres> {
    let (after, last, direction) = match range {
        Range::After(id) => (id.map_or(0, |id| id.0), end.0, "asc"),
        Range::Before(id) => (0, id.map_or(end.0, |id| end.0.min(id.0.saturating_sub(1))), "desc"),
    };
    let kinds: Vec<_> = filter.kinds.iter().map(|kind| kind.as_str()).unique().collect();
    let mut query = QueryBuilder::new("select id, kind, at as timestamp, project, actor, data from ");
    if filter.stack.is_none() && filter.operation.is_none() && !kinds.is_empty() {
        // A page of each kind, so that a rare one costs no more. As a range, which only the kind's index can serve.
        query.push("unnest(").push_bind(kinds).push("::text[]) wanted, lateral (select * from events");
        query.push(" where project = ").push_bind(project);
        query.push(" and (kind, id) > (wanted, ").push_bind(after);
        query.push(") and (kind, id) <= (wanted, ").push_bind(last);
        query.push(format_args!(") order by kind {direction}, id {direction} limit ")).push_bind(most).push(") page");
    } else {
        query.push("events where project = ").push_bind(project);
        query.push(" and id > ").push_bind(after).push(" and id <= ").push_bind(last);
        if !kinds.is_empty() {
            query.push(" and kind = any (").push_bind(kinds).push(")");
        }
        if let Some(stack) = &filter.stack {
            query.push(" and stack = ").push_bind(stack);
        }
        if let Some(operation) = filter.operation {
            query.push(" and operation = ").push_bind(operation.to_string());
        }
    }
    query.push(format_args!(" order by id {direction} limit ")).push_bind(most);
    query
}

fn topic(project: &str) -> String {
    format!("events/{project}")
}
