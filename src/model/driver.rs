//! The half of a type that talks to the cloud.
//!
//! A driver keeps no state between calls and never retries or waits for long: the engine stores where a step is,
//! and calls again. It runs this loop until nothing is left to send:
//!
//! 1. [`Driver::observe`] the object, and wait while it is [`Health::Busy`].
//! 2. Ask for the writes that would close the gap, and take the first whose label it has not completed yet.
//! 3. Commit its intent, send it, and [`Driver::poll`] until it ends.
//!
//! Any call may be repeated after a crash.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::{CloudError, Json, Object, Path};

/// The tag or annotation whose value says which cloud object of ours a resource is.
pub const OWNER_TAG: &str = "fleetplane-id";

/// The longest that a client waits for a cloud's answer.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// One cloud account, with its credentials and its call budget.
#[async_trait]
pub trait Account: Send + Sync {
    fn driver(&self, token: &str) -> Option<Arc<dyn Driver>>;

    /// Answers a [`LookupType`](super::LookupType). The arguments are valid and have defaults filled in.
    async fn lookup(&self, token: &str, arguments: &Object) -> Result<Object, CloudError>;
}

/// One type, in one account.
#[async_trait]
pub trait Driver: Send + Sync {
    /// Reports on each target once, in any order, by the fewest calls: a list where that is cheaper than reads.
    /// Absence from a list is confirmed by a read, unless the purpose is [`Purpose::Step`], the target is not
    /// [`Target::confirmed`], and [`Driver::create`] cannot overwrite. An error stands for every target not yet
    /// reported.
    async fn observe(&self, targets: &[Target], purpose: Purpose, report: &Report) -> Result<(), CloudError>;

    /// The first write for an object that is absent. What it cannot carry is left to [`Driver::update`].
    fn create(&self, target: &Target) -> Result<Write, CloudError>;

    /// The writes that turn `live` into the target's inputs, in order.
    ///
    /// Those inputs already hold the live value of whatever the document leaves alone. `changed` is empty when only
    /// the ownership tag is missing, or when `live` has failed and is to be repaired.
    fn update(&self, target: &Target, live: &Live, changed: &[Path]) -> Result<Vec<Write>, CloudError>;

    fn delete(&self, target: &Target, live: &Live) -> Result<Vec<Write>, CloudError>;

    /// Asks once how a write is doing. `None` means that it has ended, or that the cloud has forgotten it; a permanent
    /// error means that the write itself failed.
    async fn poll(&self, token: &Json) -> Result<Option<Pending>, CloudError>;

    /// The IDs of what a delete would take with it, less the target's own parts and the service's own objects.
    async fn contents(&self, _target: &Target, _live: &Live) -> Result<Vec<String>, CloudError> {
        Ok(Vec::new())
    }

    /// The machines of a fleet; `None` for other types.
    async fn instances(&self, _target: &Target) -> Result<Option<Vec<Instance>>, CloudError> {
        Ok(None)
    }
}

/// Who is waiting for a read, which decides its place in the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A step: it would rather be told to come back than wait.
    Step,
    /// An API caller: it waits some seconds.
    Request,
    /// The drift sweep: it waits as long as it takes, behind everyone else, and wants to hear of strays.
    Sweep,
}

/// The cloud object that a call is about.
#[derive(Clone)]
pub struct Target {
    /// The value of [`OWNER_TAG`], and the client token of the create. A UUID.
    pub owner: String,
    /// `None` until a cloud that picks IDs has told us; the object is then looked for by its tag.
    pub id: Option<String>,
    /// Whether we have seen it exist.
    pub confirmed: bool,
    /// The last [`Receipt::memo`].
    pub memo: Json,
    /// Kept as text: a sweep holds a whole account's targets, and parsed JSON is ten times the size.
    inputs: Arc<str>,
}

impl Target {
    pub fn new(owner: String, id: Option<String>, inputs: Object) -> Self {
        Self { owner, id, confirmed: false, memo: Json::Null, inputs: Json::Object(inputs).to_string().into() }
    }

    /// Valid, with defaults filled in and secrets in the clear. Empty when a resource is read by its ID alone.
    pub fn inputs(&self) -> Object {
        serde_json::from_str(&self.inputs).unwrap_or_default()
    }
}

/// Takes [`Driver::observe`]'s findings as they come.
pub type Report = mpsc::Sender<Sighting>;

#[expect(clippy::large_enum_variant, reason = "nearly every sighting is the large one")]
pub enum Sighting {
    /// What became of the target at this index.
    Target(usize, Result<Option<Live>, CloudError>),
    /// A listed object that carries the ownership tag and is none of the targets.
    Stray { id: String, owner: String },
}

/// A cloud object as it is now.
#[derive(Clone, Default)]
pub struct Live {
    /// Spelt as [`Addressing::id`](super::Addressing::id) spells it, where that gives one.
    pub id: String,
    /// The cloud's own spelling, where one object has several that differ by more than letter case.
    pub canonical_id: Option<String>,
    /// What tells this object from an earlier or later one under the same ID, where the cloud has such a thing.
    pub uid: Option<String>,
    /// The value of [`OWNER_TAG`].
    pub owner: Option<String>,
    pub health: Health,
    /// Inputs and outputs in the schema's own shape, without the ownership tag.
    pub properties: Object,
    /// Top-level properties that this particular read could not see, such as those a list leaves out.
    pub unseen: &'static [&'static str],
    pub capacity: Option<Capacity>,
    /// The driver's own, for its next write: the cloud's body, say, with its etag.
    pub raw: Json,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Health {
    #[default]
    Ready,
    /// The cloud is creating, changing or deleting it.
    Busy,
    Failed(CloudError),
}

/// How many machines a fleet should have, and how many the cloud has delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Capacity {
    pub desired: u32,
    pub actual: u32,
}

/// One machine of a fleet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub id: String,
    pub name: String,
    /// In the cloud's own words.
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot: Option<bool>,
    /// The node type that it belongs to, in a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_type: Option<String>,
}

/// One cloud write, not sent until `send` is awaited.
pub struct Write {
    /// Names the write within its step, such as `nodeTypes/web`. A step completes each label at most once.
    pub label: String,
    /// In place of [`Target::memo`] from now on. It is stored with the intent, so it outlasts a lost reply.
    pub memo: Option<Json>,
    pub send: BoxFuture<'static, Result<Receipt, CloudError>>,
}

impl Write {
    pub fn new(
        label: impl Into<String>,
        send: impl Future<Output = Result<Receipt, CloudError>> + Send + 'static,
    ) -> Self {
        Self { label: label.into(), memo: None, send: Box::pin(send) }
    }
}

/// The cloud's answer to a write that it accepted.
#[derive(Debug, Default)]
pub struct Receipt {
    /// The ID that the cloud picked for a new object.
    pub id: Option<String>,
    /// Anything small that the driver needs to remember about the object. It is stored sealed.
    pub memo: Option<Json>,
    /// Set while the cloud is still at work.
    pub pending: Option<Pending>,
    /// For the operation, such as the machines that a delete leaves running.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pending {
    /// What [`Driver::poll`] needs to ask again, from any process.
    pub token: Json,
    pub retry_after: Duration,
}
