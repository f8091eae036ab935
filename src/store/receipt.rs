//! What a change to a project's settings leaves behind, in its own transaction.

use sqlx::PgTransaction;

use super::events::NewEvent;
use super::idempotency::Key;
use super::{Store, StoreError};
use crate::model::Json;
use crate::model::access::Actor;
use crate::model::event::EventKind;

/// Who made a change, for its event; and what they are told, for a repeat of their `Idempotency-Key`.
pub struct Receipt {
    pub actor: Actor,
    pub key: Option<Key>,
    pub status: u16,
    pub body: Json,
}

impl Receipt {
    /// For a change that does not come through the API.
    pub fn by(actor: &str) -> Self {
        Self { actor: actor.to_owned(), key: None, status: 0, body: Json::Null }
    }
}

impl Store {
    pub(super) async fn commit_with_receipt(
        &self,
        tx: PgTransaction<'static>,
        project: &str,
        event: Option<(EventKind, Json)>,
        Receipt { actor, key, status, body }: Receipt,
    ) -> Result<(), StoreError> {
        let event = event.map(|(kind, data)| NewEvent { project: project.to_owned(), kind, actor, data });
        self.commit_change(tx, event, key, status, &body).await
    }
}
