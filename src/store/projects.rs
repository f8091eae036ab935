//! Projects.

use chrono::{DateTime, SubsecRound, Utc};
use serde::Serialize;
use serde_json::json;
use sqlx::PgTransaction;
use utoipa::ToSchema;

use super::{Receipt, Store, StoreError};
use crate::model::event::EventKind;

/// A tenant. It holds connections, stacks, tokens, webhooks and events.
#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub name: String,
    pub created_at: DateTime<Utc>,
}

impl Project {
    pub fn new(name: &str) -> Self {
        // Postgres keeps microseconds.
        Self { name: name.to_owned(), created_at: Utc::now().trunc_subsecs(6) }
    }
}

#[derive(Debug, PartialEq)]
pub enum Deletion {
    Done,
    Missing,
    HoldsStacks,
}

impl Store {
    pub async fn project(&self, name: &str) -> Result<Option<Project>, StoreError> {
        let query = sqlx::query_as("select * from projects where name = $1");
        Ok(query.bind(name).fetch_optional(self.pool()).await?)
    }

    /// By name. `among` limits the list to those names.
    pub async fn projects(
        &self,
        among: Option<Vec<&str>>,
        after: Option<String>,
        limit: i64,
    ) -> Result<Vec<Project>, StoreError> {
        let after = after.unwrap_or_default();
        // A statement keeps one plan, so an optional condition would never use the index.
        let query = match among {
            None => sqlx::query_as("select * from projects where name > $1 order by name limit $2").bind(after),
            Some(names) => {
                sqlx::query_as("select * from projects where name = any($1) and name > $2 order by name limit $3")
                    .bind(names)
                    .bind(after)
            }
        };
        Ok(query.bind(limit).fetch_all(self.pool()).await?)
    }

    /// Does nothing and returns `false` when the name is taken.
    pub async fn create_project(&self, project: &Project, receipt: Receipt) -> Result<bool, StoreError> {
        let mut tx = self.pool().begin().await?;
        let query = sqlx::query("insert into projects (name, created_at) values ($1, $2) on conflict do nothing");
        if query.bind(&project.name).bind(project.created_at).execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let event = (EventKind::ProjectCreated, json!({"name": project.name}));
        self.commit_with_receipt(tx, &project.name, Some(event), receipt).await.map(|()| true)
    }

    /// Takes the project's connections, tokens, webhooks and events with it. A newer project of its name is spared.
    pub async fn delete_project(&self, project: &Project, receipt: Receipt) -> Result<Deletion, StoreError> {
        // Postgres 18 reports `on delete restrict` under a code of its own.
        const RESTRICT_VIOLATION: &str = "23001";
        let mut tx = self.pool().begin().await?;
        let query = sqlx::query("delete from projects where name = $1 and created_at = $2");
        match query.bind(&project.name).bind(project.created_at).execute(&mut *tx).await {
            Ok(done) if done.rows_affected() == 0 => Ok(Deletion::Missing),
            // The project's other answers have gone with it. This one stays, so that a repeat deletes no namesake.
            Ok(_) => self.commit_with_receipt(tx, &project.name, None, receipt).await.map(|()| Deletion::Done),
            Err(sqlx::Error::Database(error))
                if error.is_foreign_key_violation() || error.code().as_deref() == Some(RESTRICT_VIOLATION) =>
            {
                Ok(Deletion::HoldsStacks)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Begins a change to what a project holds. Such changes take turns, and keep the project from being deleted
    /// meanwhile. `None` when it is already gone.
    pub(super) async fn lock_project(&self, name: &str) -> Result<Option<PgTransaction<'static>>, StoreError> {
        let mut tx = self.pool().begin().await?;
        let query = sqlx::query("select from projects where name = $1 for no key update").bind(name);
        Ok(query.fetch_optional(&mut *tx).await?.map(|_| tx))
    }
}
