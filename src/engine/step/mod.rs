//! Runs a step until it would have to wait, stores where it is, and lets go.
//!
//! Any job may run twice, or die at any `await`. Three things make that safe. Only the latest claimant can store
//! anything. The intent of a write is stored before the write is sent. And each run begins by looking at the cloud,
//! unless it has an operation to poll.

mod calls;
mod check;
mod converge;
mod lease;
mod outcome;
mod progress;
mod retire;
mod update;
mod watch;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tracing::Instrument;
use uuid::Uuid;

use self::lease::Lease;
use self::progress::Progress;
use self::watch::{Polled, Watched};
use super::sessions::Session;
use super::{Engine, Error};
use crate::model::connection::Connection;
use crate::model::stack::Drift;
use crate::model::{CloudError, ResourceType};
use crate::plan::task::Task;
use crate::plan::tracked::{CloudObject, Tracked};
use crate::queue::Outcome;
use crate::store::StoreError;
use crate::store::stacks::{Claim, Claimed, Next, ObjectChange, Save, SealedObject, Wake};

/// How soon a job comes back when the database has failed it.
const DATABASE_RETRY: Duration = Duration::from_millis(500);

/// Why a run goes no further for now.
enum Stop {
    Wait(Duration),
    /// Another step is writing under the same parent.
    Lane(String),
    /// A permanent error ends the step; any other is tried again.
    Error(CloudError),
    /// What it refers to does not exist.
    Skip(String),
    Cancelled,
    /// The step is no longer ours to speak for.
    Lost,
    Store(StoreError),
}

type Flow<T> = Result<T, Stop>;

/// What a step that succeeded has to say about its resource.
#[derive(Default)]
struct Success {
    converged: Option<Uuid>,
    drift: Option<Vec<Drift>>,
}

struct Run<'a> {
    engine: &'a Engine,
    lease: &'a Lease,
    step: Claimed,
    progress: Progress,
    /// What the job heard from the cloud before it claimed the step.
    polled: Option<Polled>,
    connections: Arc<[Connection]>,
    /// Not loaded by a run that only polls.
    tracked: Option<Arc<Tracked>>,
    /// The resource's objects as they should be stored, and as they are.
    objects: Vec<CloudObject>,
    stored: Vec<CloudObject>,
}

impl Engine {
    /// Runs one job. It may be dropped at any point, as if the server had died.
    pub async fn run_step(&self, wake: Wake) -> Outcome {
        // After a panic the claimed run polls again, and can record a failure.
        let watched = if wake.polls { AssertUnwindSafe(self.watch(wake)).catch_unwind().await.ok() } else { None };
        let polled = match watched.flatten() {
            Some(Watched::Unchanged { again_in }) => return Outcome::Again(again_in),
            Some(Watched::News(polled)) => Some(polled),
            None => None,
        };
        // Boxed, so that the many jobs which only poll stay small.
        Box::pin(self.claim_and_run(wake, polled)).await
    }

    async fn claim_and_run(&self, wake: Wake, polled: Option<Polled>) -> Outcome {
        let _at_work = self.at_work.clone();
        let lease = Lease::begin(self.config.lease);
        let step = match self.stacks.claim(wake, self.config.lease).await {
            Ok(Claim::Won(step)) => *step,
            Ok(Claim::Held(left)) => return Outcome::Again(left),
            Ok(Claim::Stale) => return Outcome::Done,
            Err(error) => return retry_later(&error),
        };
        let span =
            tracing::info_span!("step", operation = %step.operation_id, stack = step.stack, resource = step.name);
        let keep_lease = lease.keep(&self.stacks, step.id, step.fence);
        let stored = tokio::select! {
            biased;
            stored = self.run_claimed(step, &lease, polled).instrument(span) => stored,
            () = keep_lease => Ok(false),
        };
        match stored {
            Ok(true) => Outcome::Done,
            // The next claim finds out whether this job is still the step's.
            Ok(false) => Outcome::Again(DATABASE_RETRY),
            Err(error) => retry_later(&error),
        }
    }

    /// True if the step's next job, or its end, has been stored.
    async fn run_claimed(&self, step: Claimed, lease: &Lease, polled: Option<Polled>) -> Result<bool, StoreError> {
        let progress =
            step.sealed_progress.as_deref().map(|sealed| self.store.open(sealed)).transpose()?.unwrap_or_default();
        let connections = self.store.connections(&step.project).await?;
        let mut run = Run {
            engine: self,
            lease,
            step,
            progress,
            polled,
            connections,
            tracked: None,
            objects: Vec::new(),
            stored: Vec::new(),
        };
        let flow = AssertUnwindSafe(run.advance()).catch_unwind().await;
        run.conclude(flow.unwrap_or_else(|_| Err(internal("the step panicked")))).await
    }
}

fn retry_later(error: &StoreError) -> Outcome {
    tracing::warn!(%error, "a step will be tried again");
    Outcome::Again(DATABASE_RETRY)
}

fn failure(code: &str, message: impl Into<String>) -> Stop {
    Stop::Error(CloudError::permanent(code, message))
}

fn internal(cause: impl std::fmt::Display) -> Stop {
    tracing::error!(%cause, "a step cannot go on");
    failure("Internal", "the server failed; its log has the cause under this operation's ID")
}

impl From<CloudError> for Stop {
    fn from(error: CloudError) -> Self {
        Self::Error(error)
    }
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        match error {
            _ if error.is_unavailable() || matches!(error, StoreError::Abandoned(_)) => Self::Store(error),
            _ => internal(error),
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Cloud(error) => error.into(),
            Error::Store(error) => error.into(),
            Error::Invalid(faults) => converge::invalid(&faults),
            other => internal(other),
        }
    }
}

impl<'a> Run<'a> {
    async fn advance(&mut self) -> Flow<Success> {
        self.poll().await?;
        let Some(tracked) = self.load().await? else { return Ok(Success::default()) };
        match self.step.task.clone() {
            Task::Converge(task) => self.converge(&tracked, &task).await,
            Task::Retire(task) => self.retire(&tracked, &task).await,
            Task::Check => self.check(&tracked).await,
        }
    }

    /// `None` if the resource is gone, which only a step that would delete it can find.
    async fn load(&mut self) -> Result<Option<Arc<Tracked>>, StoreError> {
        if self.tracked.is_none() {
            self.tracked = self.engine.stacks.tracked(self.step.resource_id).await?;
            self.objects = self.tracked.iter().flat_map(|tracked| tracked.objects.clone()).collect();
            self.stored = self.objects.clone();
        }
        Ok(self.tracked.clone())
    }

    fn kind(&self, token: &str) -> Flow<&'a ResourceType> {
        let unknown = || failure("InvalidDocument", format!("this server does not know the type {token}"));
        self.engine.catalogue.resource(token).ok_or_else(unknown)
    }

    fn session(&self, connection: Option<&str>) -> Flow<Arc<Session>> {
        Ok(self.engine.sessions.get(&self.step.project, &self.connections, connection)?)
    }

    fn object(&self, id: Uuid) -> Option<&CloudObject> {
        self.objects.iter().find(|object| object.id == id)
    }

    /// Takes effect with the next save.
    fn put(&mut self, object: CloudObject) {
        match self.objects.iter_mut().find(|known| known.id == object.id) {
            Some(known) => *known = object,
            None => self.objects.push(object),
        }
    }

    /// Takes effect with the next save.
    fn forget(&mut self, id: Uuid) {
        self.objects.retain(|object| object.id != id);
    }

    /// Stores the progress and the objects. False if the fence refused them.
    async fn save(&mut self, next: Next, leaves_lane: bool) -> Result<bool, StoreError> {
        let store = &self.engine.store;
        let removed = self
            .stored
            .iter()
            .filter(|stored| self.object(stored.id).is_none())
            .map(|stored| ObjectChange::Remove(stored.id));
        let changed = self.objects.iter().filter(|object| !self.stored.contains(object));
        let put = changed.map(|object| ObjectChange::Put(SealedObject::new(store, &self.engine.catalogue, object)));
        let save = Save {
            step: self.step.id,
            fence: self.step.fence,
            priority: self.step.priority,
            project: self.step.project.clone(),
            stack_id: self.step.stack_id,
            operation_id: self.step.operation_id,
            resource_id: self.step.resource_id,
            sealed_progress: (!matches!(next, Next::End(_))).then(|| store.seal(&self.progress)),
            error: self.progress.error.clone(),
            objects: removed.chain(put).collect(),
            first: self.step.sealed_progress.is_none(),
            begun: self.step.begun,
            leaves_lane,
            next,
        };
        let saved = self.engine.stacks.save(save).await?;
        if saved {
            self.stored.clone_from(&self.objects);
            self.step.sealed_progress.get_or_insert_default();
        }
        Ok(saved)
    }
}
