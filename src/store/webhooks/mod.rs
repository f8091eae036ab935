//! Webhooks: where a project's events are sent.

pub mod deliveries;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::events::NewEvent;
use super::idempotency::Key;
use super::{Store, StoreError};
use crate::model::access::{Actor, Preconditions};
use crate::model::event::EventKind;

/// Each event is copied for every webhook that wants it, so their number is bounded.
pub const MOST_PER_PROJECT: i64 = 50;

/// A receiver of a project's events.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub name: String,
    #[schema(value_type = String, format = "uri")]
    pub url: Url,
    /// The types of event that it is sent.
    pub events: Vec<String>,
    /// Verifies deliveries. Only the request that creates the webhook returns it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub secret: Option<String>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

impl Webhook {
    pub fn etag(&self) -> String {
        etag(self.updated_at)
    }
}

fn etag(updated_at: DateTime<Utc>) -> String {
    format!("\"{}\"", updated_at.timestamp_micros())
}

/// Stored sealed, URL and all: many receivers put a token in theirs.
#[derive(Serialize, Deserialize)]
pub struct Receiver {
    pub url: Url,
    pub secret: String,
}

/// A request to change the webhook of this name.
pub struct Change {
    pub project: String,
    pub name: String,
    pub actor: Actor,
    pub preconditions: Preconditions,
    pub key: Option<Key>,
}

impl Change {
    fn event(&self, kind: EventKind) -> Option<NewEvent> {
        let data = json!({"name": self.name});
        Some(NewEvent { project: self.project.clone(), kind, actor: self.actor.clone(), data })
    }
}

pub enum Refusal {
    Missing,
    PreconditionFailed,
    TooMany,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: Uuid,
    name: String,
    events: Vec<String>,
    sealed_receiver: Vec<u8>,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

impl Row {
    async fn find(database: impl sqlx::PgExecutor<'_>, project: &str, name: &str) -> sqlx::Result<Option<Self>> {
        let query = sqlx::query_as("select * from webhooks where project = $1 and name = $2");
        query.bind(project).bind(name).fetch_optional(database).await
    }

    fn open(self, store: &Store) -> Result<Webhook, StoreError> {
        let Self { name, events, created_at, updated_at, .. } = self;
        let Receiver { url, .. } = store.open(&self.sealed_receiver)?;
        Ok(Webhook { name, url, events, secret: None, created_at, updated_at })
    }
}

impl Store {
    pub async fn webhook(&self, project: &str, name: &str) -> Result<Option<Webhook>, StoreError> {
        Row::find(self.pool(), project, name).await?.map(|row| row.open(self)).transpose()
    }

    /// What its deliveries are filed under. A webhook made anew under an old name has a new ID.
    pub async fn webhook_id(&self, project: &str, name: &str) -> Result<Option<Uuid>, StoreError> {
        Ok(Row::find(self.pool(), project, name).await?.map(|row| row.id))
    }

    /// By name.
    pub async fn webhooks(&self, project: &str, after: Option<String>, most: i64) -> Result<Vec<Webhook>, StoreError> {
        let query = sqlx::query_as("select * from webhooks where project = $1 and name > $2 order by name limit $3");
        let rows: Vec<Row> =
            query.bind(project).bind(after.unwrap_or_default()).bind(most).fetch_all(self.pool()).await?;
        rows.into_iter().map(|row| row.open(self)).collect()
    }

    /// A webhook that exists keeps its secret. One that is created takes the receiver's, and returns it.
    pub async fn put_webhook(
        &self,
        change: Change,
        mut receiver: Receiver,
        events: Vec<String>,
    ) -> Result<Result<Webhook, Refusal>, StoreError> {
        // Earlier events are matched against the webhook as it was when they happened.
        self.publish_events().await?;
        let Some(mut tx) = self.lock_project(&change.project).await? else { return Ok(Err(Refusal::Missing)) };
        let current = Row::find(&mut *tx, &change.project, &change.name).await?;
        if !change.preconditions.allow(current.as_ref().map(|row| etag(row.updated_at)).as_deref()) {
            return Ok(Err(Refusal::PreconditionFailed));
        }

        let (webhook, event, status) = if let Some(current) = current {
            let Receiver { url, secret } = self.open(&current.sealed_receiver)?;
            receiver.secret = secret;
            if url == receiver.url && events == current.events {
                (current.open(self)?, None, 200)
            } else {
                let update = sqlx::query_as(
                    "update webhooks set events = $2, sealed_receiver = $3, updated_at = clock_timestamp()
                     where id = $1 returning *",
                );
                let row: Row =
                    update.bind(current.id).bind(events).bind(self.seal(&receiver)).fetch_one(&mut *tx).await?;
                (row.open(self)?, change.event(EventKind::WebhookUpdated), 200)
            }
        } else {
            let insert = sqlx::query_as::<_, Row>(
                "insert into webhooks (id, project, name, events, sealed_receiver)
                 select $1, $2, $3, $4, $5 where (select count(*) from webhooks where project = $2) < $6
                 returning *",
            );
            let insert = insert.bind(Uuid::now_v7()).bind(&change.project).bind(&change.name).bind(events);
            let Some(row) = insert.bind(self.seal(&receiver)).bind(MOST_PER_PROJECT).fetch_optional(&mut *tx).await?
            else {
                return Ok(Err(Refusal::TooMany));
            };
            let webhook = Webhook { secret: Some(receiver.secret), ..row.open(self)? };
            (webhook, change.event(EventKind::WebhookCreated), 201)
        };
        self.commit_change(tx, event, change.key, status, &webhook).await?;
        Ok(Ok(webhook))
    }

    /// Its deliveries go with it, sent or not.
    pub async fn delete_webhook(&self, change: Change) -> Result<Result<(), Refusal>, StoreError> {
        let Some(mut tx) = self.lock_project(&change.project).await? else { return Ok(Err(Refusal::Missing)) };
        let Some(current) = Row::find(&mut *tx, &change.project, &change.name).await? else {
            return Ok(Err(Refusal::Missing));
        };
        if !change.preconditions.allow(Some(&etag(current.updated_at))) {
            return Ok(Err(Refusal::PreconditionFailed));
        }
        sqlx::query("delete from webhooks where id = $1").bind(current.id).execute(&mut *tx).await?;
        self.commit_change(tx, change.event(EventKind::WebhookDeleted), change.key, 204, &()).await.map(Ok)
    }
}
