//! Deletes cloud objects.

use uuid::Uuid;

use super::{Flow, Run, Success, failure};
use crate::model::{Health, Live, Options, ResourceType};
use crate::plan::listed;
use crate::plan::task::{Retire, Retired};
use crate::plan::tracked::{CloudObject, Tracked};

/// A container's list may go on showing what has just been deleted from it.
const CONTENTS_DOUBTED: u32 = 2;

impl Run<'_> {
    pub(super) async fn retire(&mut self, tracked: &Tracked, task: &Retire) -> Flow<Success> {
        let spared = tracked.current().filter(|_| matches!(task.which, Retired::After(_))).map(|object| object.id);
        for object in tracked.objects.iter().filter(|object| task.which.covers(object.id) && Some(object.id) != spared)
        {
            if task.forget {
                self.forget(object.id);
            } else if task.consented {
                self.delete(object.id, &tracked.definition.options).await?;
            } else {
                return Err(self.consent_required("it was created just as it left the document"));
            }
        }
        Ok(Success::default())
    }

    /// Returns once the object is gone from the cloud, and from the resource.
    pub(super) async fn delete(&mut self, id: Uuid, options: &Options) -> Flow<()> {
        while let Some(mut object) = self.object(id).cloned() {
            let kind = self.kind(&object.kind)?;
            self.progress.deadline.allow(options.timeouts.delete.unwrap_or(kind.timeout));
            self.enter_lane(kind, &object).await?;
            match self.look(kind, &object, &object.record.applied).await? {
                None => self.confirm_gone(&mut object)?,
                Some(live) if !object.owns(kind, &live) || !object.has_taken_over(&live) => {
                    self.progress.warnings.push(format!("{} is not Fleetplane's, and was left alone", live.id));
                    self.forget(id);
                }
                Some(live) => self.take_down(kind, object, &live).await?,
            }
        }
        Ok(())
    }

    fn confirm_gone(&mut self, object: &mut CloudObject) -> Flow<()> {
        if !self.progress.begun.contains(&object.id) {
            // A create that got no answer may yet arrive, and a new object may not show in every read.
            self.outwait_unanswered(object)?;
            self.doubt(u32::from(object.record.confirmed))?;
        }
        self.note_arrived(object);
        self.forget(object.id);
        Ok(())
    }

    async fn take_down(&mut self, kind: &ResourceType, mut object: CloudObject, live: &Live) -> Flow<()> {
        object.cloud_id.get_or_insert_with(|| live.id.clone());
        if live.health == Health::Busy {
            self.note_arrived(&mut object);
            self.put(object.clone());
            return Err(self.wait_for_cloud(&object));
        }
        let driver = self.session(object.connection.as_deref())?.driver(kind.token)?;
        let target = object.target(kind, &object.memory(kind));
        let Some(write) = self.next_write(&mut object, driver.delete(&target, live)?) else {
            if kind.cloud.is_none() {
                self.forget(object.id);
                return Ok(());
            }
            // Every write has ended, and the cloud's reads have yet to catch up.
            self.put(object.clone());
            return Err(self.wait_for_cloud(&object));
        };
        let contents = driver.contents(&target, live).await?;
        if !contents.is_empty() {
            self.doubt(CONTENTS_DOUBTED)?;
            return Err(failure("NotEmpty", format!("deleting {} would also delete {}", live.id, listed(&contents))));
        }
        self.send(object, write).await
    }
}
