//! Webhooks: where a project's events are sent.

pub mod deliveries;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::PgTransaction;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Receipt, Store, StoreError};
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

#[derive(Clone, sqlx::FromRow)]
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

    fn open(&self, store: &Store) -> Result<Webhook, StoreError> {
        let Self { name, events, created_at, updated_at, .. } = self.clone();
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
        rows.iter().map(|row| row.open(self)).collect()
    }

    /// `None` when the project is gone.
    pub async fn change_webhook<'a>(
        &'a self,
        project: &'a str,
        name: &'a str,
    ) -> Result<Option<Change<'a>>, StoreError> {
        // Earlier events are matched against the webhook as it was when they happened.
        self.publish_events().await?;
        let Some(mut tx) = self.lock_project(project).await? else { return Ok(None) };
        let before = Row::find(&mut *tx, project, name).await?;
        Ok(Some(Change { store: self, tx, project, name, before, event: None }))
    }
}

/// One write to the webhook of one name, which nobody else can change meanwhile. Dropping it changes nothing.
pub struct Change<'a> {
    store: &'a Store,
    tx: PgTransaction<'static>,
    project: &'a str,
    name: &'a str,
    before: Option<Row>,
    event: Option<EventKind>,
}

impl Change<'_> {
    /// `None` when there is no such webhook yet.
    pub fn etag_before(&self) -> Option<String> {
        self.before.as_ref().map(|row| etag(row.updated_at))
    }

    /// A webhook that exists keeps its secret. One that is created takes the receiver's, and returns it. `None` when
    /// the project has no room for another.
    pub async fn put(&mut self, receiver: Receiver, events: Vec<String>) -> Result<Option<Webhook>, StoreError> {
        let Some(before) = &self.before else { return self.create(receiver, events).await };
        let stored: Receiver = self.store.open(&before.sealed_receiver)?;
        if stored.url == receiver.url && before.events == events {
            return before.open(self.store).map(Some);
        }
        let sealed = self.store.seal(&Receiver { secret: stored.secret, ..receiver });
        let update = sqlx::query_as(
            "update webhooks set events = $2, sealed_receiver = $3, updated_at = clock_timestamp()
             where id = $1 returning *",
        );
        let row: Row = update.bind(before.id).bind(events).bind(sealed).fetch_one(&mut *self.tx).await?;
        self.event = Some(EventKind::WebhookUpdated);
        row.open(self.store).map(Some)
    }

    async fn create(&mut self, receiver: Receiver, events: Vec<String>) -> Result<Option<Webhook>, StoreError> {
        let inserted = sqlx::query_as::<_, Row>(
            "insert into webhooks (id, project, name, events, sealed_receiver)
             select $1, $2, $3, $4, $5 where (select count(*) from webhooks where project = $2) < $6
             returning *",
        )
        .bind(Uuid::now_v7())
        .bind(self.project)
        .bind(self.name)
        .bind(events)
        .bind(self.store.seal(&receiver))
        .bind(MOST_PER_PROJECT)
        .fetch_optional(&mut *self.tx)
        .await?;
        let Some(row) = inserted else { return Ok(None) };
        self.event = Some(EventKind::WebhookCreated);
        Ok(Some(Webhook { secret: Some(receiver.secret), ..row.open(self.store)? }))
    }

    /// Its deliveries go with it, sent or not.
    pub async fn delete(&mut self) -> Result<(), StoreError> {
        let Some(before) = &self.before else { return Ok(()) };
        sqlx::query("delete from webhooks where id = $1").bind(before.id).execute(&mut *self.tx).await?;
        self.event = Some(EventKind::WebhookDeleted);
        Ok(())
    }

    pub async fn commit(self, receipt: Receipt) -> Result<(), StoreError> {
        let event = self.event.map(|kind| (kind, json!({"name": self.name})));
        self.store.commit_with_receipt(self.tx, self.project, event, receipt).await
    }
}
