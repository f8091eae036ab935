//! Connections, with their settings sealed.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use sqlx::PgPool;

use super::batch::{Batcher, Pace};
use super::keys::Keys;
use super::{Store, StoreError};
use crate::model::connection::Connection;

pub(super) type Reader = Batcher<String, Result<Arc<[Connection]>, StoreError>>;

#[derive(sqlx::FromRow)]
struct Row {
    project: String,
    name: String,
    account: String,
    sealed_settings: Vec<u8>,
}

impl Row {
    fn open(self, keys: &Keys) -> Result<Connection, StoreError> {
        Ok(Connection { name: self.name, account: self.account, settings: keys.open(&self.sealed_settings)? })
    }
}

pub(super) fn reader(pool: PgPool, keys: Arc<Keys>) -> Reader {
    Batcher::new(Pace::EAGER, move |projects| read(pool.clone(), keys.clone(), projects))
}

async fn read(pool: PgPool, keys: Arc<Keys>, projects: Vec<String>) -> Vec<Result<Arc<[Connection]>, StoreError>> {
    let rows = sqlx::query_as::<_, Row>(
        r#"select project, name, account, sealed_settings from connections
           where project = any($1) order by name collate "C""#,
    )
    .bind(projects.iter().unique().collect_vec())
    .fetch_all(&pool)
    .await;
    let by_project = match rows {
        Ok(rows) => rows.into_iter().into_group_map_by(|row| row.project.clone()),
        Err(error) => return vec![Err(error.into()); projects.len()],
    };
    let opened: HashMap<_, Result<Arc<[Connection]>, _>> = by_project
        .into_iter()
        .map(|(project, rows)| (project, rows.into_iter().map(|row| row.open(&keys)).collect()))
        .collect();
    projects.iter().map(|project| opened.get(project).cloned().unwrap_or_else(|| Ok(Arc::default()))).collect()
}

impl Store {
    /// A project's connections, by name, as they are now. Concurrent calls share one query.
    pub async fn connections(&self, project: &str) -> Result<Arc<[Connection]>, StoreError> {
        self.0.connections.call(project.to_owned()).await?
    }
}
