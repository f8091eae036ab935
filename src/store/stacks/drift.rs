//! What the drift sweep reads and records.

use std::collections::HashSet;
use std::time::Duration;

use sqlx::FromRow;
use uuid::Uuid;

use super::settle::{self, Aftermath};
use super::{SealedObject, Stacks, json_text};
use crate::model::stack::{Drift, DriftPolicy, Labels};
use crate::queue::postgres::Columns;
use crate::store::StoreError;
use crate::store::events::NewEvent;

const PAGE: i64 = 100;

/// A resource's current object, in a stack that is swept.
#[derive(Clone, FromRow)]
pub struct Swept {
    pub object: Uuid,
    pub version: i32,
    pub resource: Uuid,
    pub stack_id: Uuid,
    pub stack: String,
    #[sqlx(json)]
    pub labels: Labels,
    #[sqlx(try_from = "String")]
    pub drift_policy: DriftPolicy,
}

/// What a sweep learnt about an object, whose `version` is the one that it had before the cloud was read.
pub struct Finding {
    pub stack_id: Uuid,
    pub resource: Uuid,
    pub object: SealedObject,
    pub drift: Vec<Drift>,
    pub event: Option<NewEvent>,
}

/// A cloud resource that has the ownership tag, and is none of the objects that were swept.
pub struct Stray {
    pub cloud_id: String,
    /// The object that its tag names, unless that was swept and so is another.
    pub may_be: Option<Uuid>,
    pub event: NewEvent,
}

impl Stacks {
    /// Claims an account that is due a sweep, for this server alone. An account's clock starts when it is first seen.
    pub async fn claim_sweep(&self, interval: Duration) -> Result<Option<String>, StoreError> {
        let claimed = sqlx::query_scalar(
            "with seen as (
                 insert into sweeps select distinct account, now() from connections on conflict do nothing
             )
             update sweeps set swept_at = now()
             where account = (select account from sweeps
                              where swept_at < now() - make_interval(secs => $1)
                                and account in (select account from connections)
                              order by swept_at limit 1 for no key update skip locked)
             returning account",
        );
        Ok(claimed.bind(interval.as_secs_f64()).fetch_optional(self.store.pool()).await?)
    }

    /// Keeps the claim on a sweep that takes long.
    pub async fn renew_sweep(&self, account: &str) -> Result<(), StoreError> {
        sqlx::query("update sweeps set swept_at = now() where account = $1")
            .bind(account)
            .execute(self.store.pool())
            .await?;
        Ok(())
    }

    /// The account's connections that have cloud objects to sweep, by project and name.
    pub async fn connections_in_use(&self, account: &str) -> Result<Vec<(String, String)>, StoreError> {
        let query = sqlx::query_as(
            "select project, name from connections c where account = $1
               and exists (select from cloud_objects where project = c.project and connection = c.name)
               and exists (select from stacks where project = c.project and drift_policy <> 'off')",
        );
        Ok(query.bind(account).fetch_all(self.store.pool()).await?)
    }

    /// One page of a connection's objects of one type.
    pub async fn swept(
        &self,
        project: &str,
        connection: &str,
        kind: &str,
        after: Uuid,
    ) -> Result<Vec<Swept>, StoreError> {
        let query = sqlx::query_as(
            "select o.id as object, o.version, r.id as resource, s.id as stack_id, s.name as stack, s.labels, s.drift_policy
             from cloud_objects o
             join resources r on r.id = o.resource_id and r.current_object = o.id
             join stacks s on s.id = r.stack_id
             where o.project = $1 and o.connection = $2 and o.type = $3 and o.id > $4
             order by o.id limit $5",
        );
        Ok(query.bind(project).bind(connection).bind(kind).bind(after).bind(PAGE).fetch_all(self.store.pool()).await?)
    }

    /// Stores the findings about objects that no step has touched since the cloud was read.
    pub async fn record_findings(&self, findings: Vec<Finding>) -> Result<(), StoreError> {
        if findings.is_empty() {
            return Ok(());
        }
        let mut transaction = self.store.pool().begin().await?;
        settle::lock_stacks(&mut transaction, findings.iter().map(|finding| finding.stack_id).collect()).await?;
        let recorded: Vec<Uuid> = sqlx::query_scalar(
            "with fresh as (
                 update cloud_objects o set sealed = f.sealed, sealed_shown = f.shown, version = o.version + 1
                 from unnest($1::uuid[], $2::integer[], $3::bytea[], $4::bytea[], $5::text[])
                      as f (id, version, sealed, shown, drift)
                 where o.id = f.id and o.version = f.version
                   and (select id from steps where resource_id = o.resource_id and finished_at is null limit 1) is null
                 returning o.resource_id, f.drift)
             update resources r set drift = nullif(fresh.drift, '[]')::json from fresh where r.id = fresh.resource_id
             returning r.id",
        )
        .column(&findings, |finding| finding.object.id)
        .column(&findings, |finding| finding.object.version)
        .column(&findings, |finding| finding.object.record.as_slice())
        .column(&findings, |finding| finding.object.shown.as_slice())
        .column(&findings, |finding| json_text(&finding.drift))
        .fetch_all(&mut *transaction)
        .await?;

        let recorded: HashSet<_> = recorded.into_iter().collect();
        let mut aftermath = Aftermath::default();
        let findings = findings.into_iter().filter(|finding| recorded.contains(&finding.resource));
        aftermath.events.extend(findings.filter_map(|finding| finding.event));
        aftermath.commit(&self.store, transaction).await
    }

    /// Raises each event, once ever, unless the stray turns out to be a cloud object that the sweep left out.
    pub async fn report_strays(&self, project: &str, strays: Vec<Stray>) -> Result<(), StoreError> {
        if strays.is_empty() {
            return Ok(());
        }
        let mut transaction = self.store.pool().begin().await?;
        let new: Vec<String> = sqlx::query_scalar(
            "insert into strays (project, cloud_id)
             select $1, cloud_id from unnest($2::text[], $3::uuid[]) as s (cloud_id, object)
             where (select id from cloud_objects where id = s.object) is null
             on conflict do nothing returning cloud_id",
        )
        .bind(project)
        .column(&strays, |stray| stray.cloud_id.as_str())
        .column(&strays, |stray| stray.may_be)
        .fetch_all(&mut *transaction)
        .await?;

        let new: HashSet<_> = new.into_iter().collect();
        let mut aftermath = Aftermath::default();
        aftermath
            .events
            .extend(strays.into_iter().filter(|stray| new.contains(&stray.cloud_id)).map(|stray| stray.event));
        aftermath.commit(&self.store, transaction).await
    }
}
