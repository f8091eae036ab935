//! The record of each token that is in force.

use uuid::Uuid;

use super::{Store, StoreError};

impl Store {
    pub async fn token_exists(&self, id: Uuid) -> Result<bool, StoreError> {
        let query = sqlx::query_scalar("select exists (select from tokens where id = $1)");
        Ok(query.bind(id).fetch_one(self.pool()).await?)
    }
}
