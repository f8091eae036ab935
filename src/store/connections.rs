//! Connections, with their settings sealed.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;
use sqlx::{PgConnection, PgPool};

use super::batch::{Batcher, Pace};
use super::keys::Keys;
use super::{Receipt, Store, StoreError};
use crate::model::connection::Connection;
use crate::model::event::EventKind;

pub(super) type Reader = Batcher<String, Result<Arc<[Connection]>, StoreError>>;

#[derive(Debug, PartialEq)]
pub enum Swap {
    Done,
    /// The connection has changed since it was read, or the project is gone.
    Overtaken,
    /// Resources use it, so it is neither deleted nor pointed at another account.
    InUse,
}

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

    pub async fn connection(&self, project: &str, name: &str) -> Result<Option<Connection>, StoreError> {
        Ok(self.connections(project).await?.iter().find(|connection| connection.name == name).cloned())
    }

    /// Creates, updates or deletes one connection, if it is still `old`, so that whatever the caller checked about
    /// `old` holds.
    pub async fn swap_connection(
        &self,
        project: &str,
        old: Option<&Connection>,
        new: Option<&Connection>,
        receipt: Receipt,
    ) -> Result<Swap, StoreError> {
        let (subject, kind) = match (old, new) {
            (None, Some(new)) => (new, EventKind::ConnectionCreated),
            (Some(_), Some(new)) => (new, EventKind::ConnectionUpdated),
            (Some(old), None) => (old, EventKind::ConnectionDeleted),
            (None, None) => return Ok(Swap::Done),
        };
        let Some(mut tx) = self.lock_project(project).await? else { return Ok(Swap::Overtaken) };
        let current = sqlx::query_as::<_, Row>("select * from connections where project = $1 and name = $2")
            .bind(project)
            .bind(&subject.name)
            .fetch_optional(&mut *tx)
            .await?;
        if current.map(|row| row.open(self.keys())).transpose()?.as_ref() != old {
            return Ok(Swap::Overtaken);
        }
        let leaves_account = old.is_some_and(|old| new.is_none_or(|new| new.account != old.account));
        if leaves_account && is_in_use(&mut tx, project, &subject.name).await? {
            return Ok(Swap::InUse);
        }

        let write = match new {
            Some(new) => sqlx::query(
                "insert into connections (project, name, account, sealed_settings) values ($1, $2, $3, $4)
                 on conflict (project, name) do update set account = $3, sealed_settings = $4",
            )
            .bind(project)
            .bind(&new.name)
            .bind(&new.account)
            .bind(self.seal(&new.settings)),
            None => sqlx::query("delete from connections where project = $1 and name = $2")
                .bind(project)
                .bind(&subject.name),
        };
        write.execute(&mut *tx).await?;
        let data = json!({"name": subject.name, "cloud": subject.settings.cloud()});
        self.commit_with_receipt(tx, project, (old != new).then_some((kind, data)), receipt).await.map(|()| Swap::Done)
    }
}

/// The answer holds until the transaction ends: a write that stores resources shares this lock.
async fn is_in_use(transaction: &mut PgConnection, project: &str, name: &str) -> sqlx::Result<bool> {
    let lock = sqlx::query("select pg_advisory_xact_lock(hashtext($1), hashtext($2))");
    lock.bind(project).bind(name).execute(&mut *transaction).await?;
    let used = sqlx::query_scalar(
        "select exists (select from cloud_objects where project = $1 and connection = $2)
             or exists (select from resources where project = $1 and connection = $2)",
    );
    used.bind(project).bind(name).fetch_one(transaction).await
}
