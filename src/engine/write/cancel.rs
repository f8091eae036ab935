//! Cancels an operation.

use uuid::Uuid;

use super::Author;
use crate::engine::{Engine, Error};
use crate::model::operation::{Operation, OperationState};

impl Engine {
    /// Starts nothing new. Steps that have a write under way see it through, and record it.
    pub async fn cancel(&self, author: &Author, id: Uuid) -> Result<Operation, Error> {
        let operation = self.operation(&author.project, id).await?;
        if self.replayed(author).await?.is_some() {
            return Ok(operation);
        }
        let cancelled = self.stacks.cancel(&author.project, id, &author.actor, author.answer(&id)).await?;
        match self.operation(&author.project, id).await? {
            operation if cancelled || operation.state == OperationState::Cancelled => Ok(operation),
            _ => Err(Error::NotCancellable),
        }
    }
}
