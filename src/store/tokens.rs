//! The record of each token that is in force. A project of `None` stands for the server admin's tokens.

use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};
use serde::Serialize;
use serde_json::json;
use sqlx::PgTransaction;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Receipt, Store, StoreError};
use crate::model::access::{Actor, Role};
use crate::model::event::EventKind;

/// What is known of a token, less its text.
#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: Uuid,
    #[serde(skip)]
    pub project: Option<String>,
    /// Events name the token's holder as `token:NAME`.
    pub name: String,
    #[sqlx(try_from = "&'a str")]
    pub role: Role,
    #[schema(value_type = String)]
    pub created_by: Actor,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
}

impl Token {
    pub const DEFAULT_LIFETIME: Duration = Duration::from_hours(90 * 24);
    pub const MAX_LIFETIME: Duration = Duration::from_hours(3650 * 24);

    pub fn check_name(name: &str) -> Result<(), &'static str> {
        let fits = !name.trim().is_empty() && name.chars().count() <= 100 && !name.contains(char::is_control);
        fits.then_some(()).ok_or("a token's name is 1 to 100 printable characters")
    }

    pub fn check_lifetime(lifetime: Duration) -> Result<(), &'static str> {
        let fits = (Duration::from_secs(1)..=Self::MAX_LIFETIME).contains(&lifetime);
        fits.then_some(()).ok_or("a token lasts from 1 second to 3,650 days")
    }

    pub fn new(project: Option<String>, name: String, role: Role, lifetime: Duration, created_by: Actor) -> Self {
        let created_at = Utc::now().trunc_subsecs(6);
        let expires_at = created_at + lifetime.min(Self::MAX_LIFETIME);
        Self { id: Uuid::now_v7(), project, name, role, created_by, created_at, expires_at }
    }
}

impl Store {
    pub async fn token_exists(&self, id: Uuid) -> Result<bool, StoreError> {
        let query = sqlx::query_scalar("select exists (select from tokens where id = $1)");
        Ok(query.bind(id).fetch_one(self.pool()).await?)
    }

    /// Those that have not expired, oldest first.
    pub async fn tokens(
        &self,
        project: Option<&str>,
        after: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<Token>, StoreError> {
        let query = sqlx::query_as(
            "select * from tokens
             where coalesce(project, '') = $1 and id > $2 and expires_at > now() order by id limit $3",
        );
        Ok(query
            .bind(project.unwrap_or_default())
            .bind(after.unwrap_or_default())
            .bind(limit)
            .fetch_all(self.pool())
            .await?)
    }

    /// Returns `false` when the token's project does not exist.
    pub async fn create_token(&self, token: &Token, receipt: Receipt) -> Result<bool, StoreError> {
        let Some(mut tx) = self.begin_token_change(token.project.as_deref()).await? else { return Ok(false) };
        sqlx::query(
            "with expired as (
                 delete from tokens where id in (select id from tokens where expires_at < now() for update skip locked)
             )
             insert into tokens (id, project, name, role, created_by, created_at, expires_at)
             values ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(token.id)
        .bind(&token.project)
        .bind(&token.name)
        .bind(token.role.to_string())
        .bind(&token.created_by)
        .bind(token.created_at)
        .bind(token.expires_at)
        .execute(&mut *tx)
        .await?;
        self.commit_token_change(tx, token, EventKind::TokenCreated, receipt).await?;
        Ok(true)
    }

    /// Returns `false` when the project has no such token.
    pub async fn revoke_token(&self, project: Option<&str>, id: Uuid, receipt: Receipt) -> Result<bool, StoreError> {
        let Some(mut tx) = self.begin_token_change(project).await? else { return Ok(false) };
        let query = sqlx::query_as("delete from tokens where id = $1 and project is not distinct from $2 returning *");
        let Some(token) = query.bind(id).bind(project).fetch_optional(&mut *tx).await? else { return Ok(false) };
        self.commit_token_change(tx, &token, EventKind::TokenRevoked, receipt).await?;
        Ok(true)
    }

    async fn begin_token_change(&self, project: Option<&str>) -> Result<Option<PgTransaction<'static>>, StoreError> {
        match project {
            Some(project) => self.lock_project(project).await,
            None => Ok(Some(self.pool().begin().await?)),
        }
    }

    async fn commit_token_change(
        &self,
        tx: PgTransaction<'static>,
        token: &Token,
        kind: EventKind,
        receipt: Receipt,
    ) -> Result<(), StoreError> {
        let Some(project) = &token.project else { return Ok(tx.commit().await?) };
        let data = json!({"id": token.id, "name": token.name, "role": token.role, "expiresAt": token.expires_at});
        self.commit_with_receipt(tx, project, Some((kind, data)), receipt).await
    }
}
