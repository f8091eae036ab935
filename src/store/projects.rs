//! Projects.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Store, StoreError};

/// A tenant. It holds connections, stacks, tokens, webhooks and events.
#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub name: String,
    pub created_at: DateTime<Utc>,
}

impl Store {
    pub async fn project(&self, name: &str) -> Result<Option<Project>, StoreError> {
        let query = sqlx::query_as("select name, created_at from projects where name = $1");
        Ok(query.bind(name).fetch_optional(self.pool()).await?)
    }
}
