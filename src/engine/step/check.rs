//! The step of a refresh that only reports.

use super::{Flow, Run, Stop, Success};
use crate::plan::drift;
use crate::plan::tracked::Tracked;

impl Run<'_> {
    pub(super) async fn check(&mut self, tracked: &Tracked) -> Flow<Success> {
        let Some(mut object) = tracked.current().cloned() else { return Ok(Success::default()) };
        if self.step.cancelled {
            return Err(Stop::Cancelled);
        }
        let kind = self.kind(&object.kind)?;
        self.progress.deadline.allow(kind.timeout);
        let live = self.look(kind, &object, &object.record.applied).await?;
        let drift = drift::assess(kind, &tracked.definition.options, &mut object, live.as_ref()).drift;
        self.progress.drift_found.clone_from(&drift);
        self.put(object);
        Ok(Success { converged: None, drift: Some(drift) })
    }
}
