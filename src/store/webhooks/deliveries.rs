//! Deliveries: one for each event and each webhook that wants it. Publishing the event makes them.
//!
//! A row is both the log entry and the work to do. A sender claims it by putting its next attempt off, so the
//! deliveries of a sender that dies simply fall due again.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{Postgres, QueryBuilder};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Receiver;
use crate::model::event::{Event, EventId};
use crate::model::word::word_enum;
use crate::queue::postgres::Columns;
use crate::store::idempotency::Key;
use crate::store::{Store, StoreError};

const ATTEMPTS_KEPT: i32 = 20;

word_enum!(DeliveryState {
    Pending,
    Succeeded,
    /// Its retries have run out.
    Failed,
});

/// One event on its way to one webhook.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// The event's ID, which is sent as `webhook-id`.
    #[schema(value_type = String)]
    #[sqlx(try_from = "i64")]
    pub id: EventId,
    #[sqlx(try_from = "String")]
    pub state: DeliveryState,
    /// Null unless it is pending.
    #[schema(required)]
    pub next_attempt_at: Option<DateTime<Utc>>,
    /// The last 20, oldest first.
    #[sqlx(json)]
    pub attempts: Vec<Attempt>,
    #[sqlx(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DeliveryAttempt)]
pub struct Attempt {
    pub at: DateTime<Utc>,
    pub duration_ms: u64,
    /// The receiver's HTTP status, if it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub status: Option<u16>,
    /// Why the attempt failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub error: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = RetriedDeliveries)]
pub struct Retried {
    /// How many deliveries will be sent again.
    pub retried: u64,
}

/// A delivery that one sender has taken.
#[derive(sqlx::FromRow)]
pub struct Claimed {
    #[sqlx(flatten)]
    pub event: Event,
    /// How many attempts have failed in a row.
    pub failures: i32,
    claims: i32,
    sealed_receiver: Vec<u8>,
}

impl Claimed {
    pub fn receiver(&self, store: &Store) -> Result<Receiver, StoreError> {
        store.open(&self.sealed_receiver)
    }
}

pub struct Attempted {
    pub delivery: Claimed,
    pub attempt: Attempt,
    /// `None` after a success, and after the last failure.
    pub retry_in: Option<Duration>,
}

impl Attempted {
    fn state(&self) -> DeliveryState {
        match (&self.attempt.error, self.retry_in) {
            (None, _) => DeliveryState::Succeeded,
            (Some(_), Some(_)) => DeliveryState::Pending,
            (Some(_), None) => DeliveryState::Failed,
        }
    }
}

impl Store {
    /// Newest first.
    pub async fn deliveries(
        &self,
        webhook: Uuid,
        state: Option<DeliveryState>,
        before: Option<EventId>,
        most: i64,
    ) -> Result<Vec<Delivery>, StoreError> {
        self.publish_events().await?;
        let mut query = QueryBuilder::<Postgres>::new(
            "select d.*, d.at as timestamp, w.project from deliveries d join webhooks w on w.id = d.webhook",
        );
        query.push(" where d.webhook = ").push_bind(webhook);
        query.push(" and d.id < ").push_bind(before.map_or(i64::MAX, |id| id.0));
        // Spelled as the partial indexes are.
        query.push(match state {
            None => "",
            Some(DeliveryState::Pending) => " and d.next_attempt_at is not null",
            Some(DeliveryState::Succeeded) => " and d.state = 'succeeded'",
            Some(DeliveryState::Failed) => " and d.state = 'failed'",
        });
        query.push(" order by d.id desc limit ").push_bind(most);
        Ok(query.build_query_as().fetch_all(self.pool()).await?)
    }

    /// Sends one delivery again, or with `None` every failed one, from the start of the retry schedule. The result
    /// is `None` if there is no such delivery.
    pub async fn retry_deliveries(
        &self,
        webhook: Uuid,
        only: Option<EventId>,
        key: Option<Key>,
    ) -> Result<Option<Retried>, StoreError> {
        let mut query = QueryBuilder::<Postgres>::new(
            "update deliveries set state = 'pending', next_attempt_at = now(), failures = 0, claims = claims + 1",
        );
        query.push(" where webhook = ").push_bind(webhook);
        match only {
            Some(id) => query.push(" and id = ").push_bind(id.0),
            None => query.push(" and state = 'failed'"),
        };
        let mut tx = self.pool().begin().await?;
        let retried = Retried { retried: query.build().execute(&mut *tx).await?.rows_affected() };
        if only.is_some() && retried.retried == 0 {
            return Ok(None);
        }
        self.commit_change(tx, None, key, 202, &retried).await?;
        Ok(Some(retried))
    }

    /// Costs one look for each webhook that has anything pending, however much that is.
    pub async fn webhooks_with_due_deliveries(&self) -> Result<Vec<Uuid>, StoreError> {
        let query = sqlx::query_scalar(
            "with recursive heads (webhook, due) as (
                 values ($1, null::timestamptz)
                 union all
                 select next.* from heads, lateral (
                     select webhook, next_attempt_at from deliveries
                     where next_attempt_at is not null and webhook > heads.webhook
                     order by webhook, next_attempt_at limit 1
                 ) next
             )
             select webhook from heads where due <= now() order by due",
        );
        Ok(query.bind(Uuid::nil()).fetch_all(self.pool()).await?)
    }

    /// Takes the webhook's longest-due deliveries, and keeps other senders from them for `lease`.
    pub async fn claim_deliveries(
        &self,
        webhook: Uuid,
        most: i64,
        lease: Duration,
    ) -> Result<Vec<Claimed>, StoreError> {
        let query = sqlx::query_as(
            "update deliveries d set next_attempt_at = now() + make_interval(secs => $3), claims = claims + 1
             from webhooks w
             where w.id = $1 and d.webhook = $1 and d.id = any (array(
                 select id from deliveries where webhook = $1 and next_attempt_at <= now()
                 order by next_attempt_at limit $2 for update skip locked))
             returning d.id, d.kind, d.at as timestamp, w.project, d.actor, d.data, d.failures, d.claims,
                 w.sealed_receiver",
        );
        Ok(query.bind(webhook).bind(most).bind(lease.as_secs_f64()).fetch_all(self.pool()).await?)
    }

    /// Ignores an attempt whose delivery has since been claimed again, or retried by hand.
    pub async fn record_attempts(&self, webhook: Uuid, attempts: &[Attempted]) -> Result<(), StoreError> {
        let states: Vec<_> = attempts.iter().map(|attempted| attempted.state().as_str()).collect();
        let delays: Vec<_> = attempts.iter().map(|done| done.retry_in.map(|delay| delay.as_secs_f64())).collect();
        sqlx::query(
            "update deliveries d
             set state = new.state, next_attempt_at = now() + make_interval(secs => new.delay),
                 failures = failures + (new.state <> 'succeeded')::integer,
                 attempts = case when jsonb_array_length(attempts) < $2 then attempts else attempts - 0 end || new.attempt
             from unnest($3::bigint[], $4::integer[], $5::text[], $6::float8[], $7::jsonb[])
                 as new (id, claims, state, delay, attempt)
             where d.webhook = $1 and d.id = new.id and d.id = any ($3) and d.claims = new.claims",
        )
        .bind(webhook)
        .bind(ATTEMPTS_KEPT)
        .column(attempts, |done| done.delivery.event.id.0)
        .column(attempts, |done| done.delivery.claims)
        .bind(states)
        .bind(delays)
        .column(attempts, |done| Json(&done.attempt))
        .execute(self.pool())
        .await?;
        Ok(())
    }
}
