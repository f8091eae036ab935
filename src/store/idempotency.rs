//! The answers to writes that came with an `Idempotency-Key`, stored in the write's own transaction.

use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgTransaction};

use super::events::{self, NewEvent};
use super::{Store, StoreError};
use crate::model::Json;
use crate::queue::postgres::Columns;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub project: String,
    /// A digest of the header and of who sent it, so that nobody is given another's answer.
    pub key: [u8; 32],
    /// A keyed digest of the request.
    pub fingerprint: [u8; 32],
}

/// It may hold a secret, so it is stored sealed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    /// Null for no body.
    pub body: Json,
}

pub enum Replay {
    Fresh,
    Answered(Answer),
    /// The key was used for another request.
    Mismatch,
}

impl Store {
    pub async fn replay(&self, key: &Key) -> Result<Replay, StoreError> {
        let query = sqlx::query_as("select fingerprint, answer from idempotency_keys where project = $1 and key = $2");
        let row: Option<([u8; 32], Vec<u8>)> =
            query.bind(&key.project).bind(key.key).fetch_optional(self.pool()).await?;
        Ok(match row {
            None => Replay::Fresh,
            Some((fingerprint, answer)) if fingerprint == key.fingerprint => Replay::Answered(self.open(&answer)?),
            Some(_) => Replay::Mismatch,
        })
    }

    /// Commits one request's change together with its event and, under its key, its answer.
    pub async fn commit_change(
        &self,
        mut tx: PgTransaction<'_>,
        event: Option<NewEvent>,
        key: Option<Key>,
        status: u16,
        body: &impl Serialize,
    ) -> Result<(), StoreError> {
        if let Some(key) = key
            && !record(self, &mut tx, &[(key, Answer { status, body: serde_json::json!(body) })]).await?
        {
            return Err(StoreError::KeyTaken);
        }
        events::append(&mut tx, event.as_slice()).await?;
        tx.commit().await?;
        if let Some(event) = event {
            self.announce(&event.project);
        }
        Ok(())
    }
}

/// Stores answers in the caller's transaction. On `false` a key was taken, by a concurrent request or twice in
/// `answers`: roll back, and [`Store::replay`] has the answer.
pub async fn record(store: &Store, connection: &mut PgConnection, answers: &[(Key, Answer)]) -> sqlx::Result<bool> {
    if answers.is_empty() {
        return Ok(true);
    }
    // In one order, so that two batches with the same keys do not deadlock.
    let inserted = sqlx::query(
        "insert into idempotency_keys (project, key, fingerprint, answer)
         select * from unnest($1::text[], $2::bytea[], $3::bytea[], $4::bytea[]) order by 1, 2
         on conflict do nothing",
    )
    .column(answers, |(key, _)| key.project.as_str())
    .column(answers, |(key, _)| key.key)
    .column(answers, |(key, _)| key.fingerprint)
    .column(answers, |(_, answer)| store.seal(answer))
    .execute(connection)
    .await?;
    Ok(inserted.rows_affected() == answers.len() as u64)
}
