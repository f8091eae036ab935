//! Accepts writes: read the stack, plan in memory, and commit unless another write got in first.

mod acceptance;
mod cancel;
mod draft;
mod preview;
mod settings;
mod turns;

use std::collections::HashSet;

use itertools::Either;
use serde::Serialize;
use serde_json::json;
use uuid::Uuid;

use self::draft::Draft;
pub use self::settings::SettingsChange;
pub(super) use self::turns::Turns;
use super::{Engine, Error};
use crate::document::Parsed;
use crate::model::Json;
use crate::model::access::{Actor, Preconditions, SYSTEM};
use crate::model::operation::{Operation, OperationKind};
use crate::model::stack::DriftPolicy;
use crate::plan::{Consent, Sight, drift};
use crate::store::idempotency::{Answer, Key, Replay};
use crate::store::stacks::{Acceptance, Accepted};

/// How often a write is planned again for writes that other servers got in before it.
const ATTEMPTS: usize = 50;

/// Who writes, and under which `Idempotency-Key`.
pub struct Author {
    pub project: String,
    pub actor: Actor,
    pub idempotency: Option<Key>,
}

pub enum Edit {
    /// `heavy` if it is large enough that lowering it would hold up other requests.
    Document {
        body: Parsed,
        heavy: bool,
    },
    Resource {
        name: String,
        body: Parsed,
        literal: bool,
    },
    /// A JSON merge patch of the resource as it reads back.
    Patch {
        name: String,
        patch: Json,
    },
    Remove {
        name: String,
    },
    Rollback {
        revision: i32,
    },
    Destroy,
}

#[derive(Default)]
pub struct WriteOptions {
    pub consent: Consent,
    /// Forget what would be deleted.
    pub retain: bool,
    pub refresh_lookups: bool,
    /// The digest of the plan that the caller has reviewed.
    pub plan: Option<String>,
    pub preconditions: Preconditions,
}

impl Author {
    /// What to remember under the key, if there is one.
    fn answer(&self, body: &impl Serialize) -> Option<(Key, Answer)> {
        self.idempotency.clone().map(|key| (key, Answer { status: 202, body: json!(body) }))
    }
}

impl Engine {
    /// Returns once the write is stored, with its jobs and its event.
    pub async fn write(
        &self,
        author: &Author,
        stack: &str,
        edit: &Edit,
        options: &WriteOptions,
    ) -> Result<Operation, Error> {
        // Most such writes add a resource, and those can go side by side.
        let may_add = matches!(edit, Edit::Resource { .. }) && options.preconditions.if_match.is_none();
        self.accept(author, stack, may_add, || async {
            let mut draft = Draft::load(self, &author.project, stack, edit, options).await?;
            draft.forecast(Sight::default(), |draft, forecast| draft.allow(author, forecast)).await
        })
        .await
    }

    /// Checks every resource for drift now, and corrects it if that is the stack's policy.
    pub async fn refresh(
        &self,
        author: &Author,
        stack: &str,
        preconditions: &Preconditions,
    ) -> Result<Operation, Error> {
        self.accept(author, stack, false, || self.plan_refresh(author, stack, preconditions, None)).await
    }

    pub(super) async fn correct(
        &self,
        project: &str,
        stack: &str,
        resources: &HashSet<Uuid>,
    ) -> Result<Operation, Error> {
        let author = Author { project: project.to_owned(), actor: SYSTEM.to_owned(), idempotency: None };
        let unconditional = Preconditions::default();
        self.accept(&author, stack, false, || self.plan_refresh(&author, stack, &unconditional, Some(resources))).await
    }

    async fn plan_refresh(
        &self,
        author: &Author,
        stack: &str,
        preconditions: &Preconditions,
        only: Option<&HashSet<Uuid>>,
    ) -> Result<(Acceptance, Operation), Error> {
        let head = self.head(&author.project, stack).await?;
        check(preconditions, Some(&head.row.etag()))?;
        let tracked = self.stacks.all_tracked(head.row.id).await?;
        let chosen = |tracked: &crate::plan::tracked::Tracked| only.is_none_or(|only| only.contains(&tracked.id));
        let schedule = drift::schedule(
            &self.catalogue,
            &tracked,
            chosen,
            head.row.drift_policy == DriftPolicy::Correct,
            Uuid::now_v7,
        );
        Ok(acceptance::begin(
            author,
            stack,
            Some(&head),
            OperationKind::Refresh,
            head.row.revision,
            schedule,
            Vec::new(),
        ))
    }

    async fn accept<Planning>(
        &self,
        author: &Author,
        stack: &str,
        shares_turn: bool,
        plan: impl Fn() -> Planning,
    ) -> Result<Operation, Error>
    where
        Planning: Future<Output = Result<(Acceptance, Operation), Error>>,
    {
        let turns = self.turns.of(&author.project, stack);
        for attempt in 0..ATTEMPTS {
            let _turn = match shares_turn && attempt == 0 {
                true => Either::Left(turns.read().await),
                false => Either::Right(turns.write().await),
            };
            if let Some(operation) = self.replayed_operation(author).await? {
                return Ok(operation);
            }
            let (acceptance, operation) = match plan().await {
                Ok(planned) => planned,
                // The refusal may be only that the same request has just been accepted elsewhere.
                Err(refusal) => return self.replayed_operation(author).await?.ok_or(refusal),
            };
            if let Accepted::Committed(revision) = self.stacks.accept(acceptance).await? {
                return Ok(Operation { revision, ..operation });
            }
        }
        Err(Error::Contended)
    }

    /// The answer that this request has had before, if any.
    async fn replayed(&self, author: &Author) -> Result<Option<Json>, Error> {
        let Some(key) = &author.idempotency else { return Ok(None) };
        match self.store.replay(key).await? {
            Replay::Fresh => Ok(None),
            Replay::Answered(answer) => Ok(Some(answer.body)),
            Replay::Mismatch => Err(Error::IdempotencyKeyReused),
        }
    }

    async fn replayed_operation(&self, author: &Author) -> Result<Option<Operation>, Error> {
        let answer = self.replayed(author).await?;
        answer.map(|answer| serde_json::from_value(answer).map_err(|_| Error::IdempotencyKeyReused)).transpose()
    }
}

fn check(preconditions: &Preconditions, etag: Option<&str>) -> Result<(), Error> {
    if preconditions.allow(etag) { Ok(()) } else { Err(Error::PreconditionFailed) }
}
