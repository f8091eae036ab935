//! Why the engine refuses a request. It knows nothing of HTTP.

use crate::model::stack::Plan;
use crate::model::{CloudError, Fault, Path};
use crate::plan::listed;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no {0} `{1}`")]
    NotFound(&'static str, String),
    #[error("the body cannot be parsed")]
    Syntax(Vec<Fault>),
    #[error("the document is not valid")]
    Invalid(Vec<Fault>),
    #[error("it has changed since it was read, or does not meet the request's condition")]
    PreconditionFailed,
    #[error("the document, the stack or a lookup's result is no longer the one that was planned; plan again")]
    PlanChanged(Box<Plan>),
    #[error("this would destroy all or part of {}; name each in `allowDestroy` to go ahead", listed(.0))]
    Destructive(Vec<String>, Box<Plan>),
    #[error("this would destroy or forget all or part of {}, which `protect` forbids; lift it in a write of its own first", listed(.0))]
    Protected(Vec<String>, Box<Plan>),
    #[error("{0}")]
    InUse(String),
    #[error("the stack is made from Terraform files; change those, and send them all")]
    ManagedBySource,
    #[error("the operation has ended")]
    NotCancellable,
    #[error("resources use this connection, and the new settings are for another account")]
    AccountChanged,
    #[error("this Idempotency-Key was used for another request")]
    IdempotencyKeyReused,
    #[error("other writes to the stack keep getting in first")]
    Contended,
    #[error(transparent)]
    Cloud(#[from] CloudError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    pub(super) fn invalid(path: Path, message: impl Into<String>) -> Self {
        Self::Invalid(vec![Fault::new(path, message)])
    }

    pub(super) fn no_stack(name: &str) -> Self {
        Self::NotFound("stack", name.to_owned())
    }

    pub(super) fn no_resource(name: &str) -> Self {
        Self::NotFound("resource", name.to_owned())
    }
}
