//! Keeps a connection from being pulled from under the resources that use it.

use uuid::Uuid;

use super::sessions::observe;
use super::{Engine, Error};
use crate::model::Purpose;
use crate::model::connection::{Cloud, Connection};

/// How many tracked objects of each type new credentials are tried on.
const SAMPLE: usize = 5;

impl Engine {
    /// Refuses to delete a connection that is in use (`new` is `None`), or to point it at another account.
    pub async fn check_connection_change(
        &self,
        project: &str,
        old: &Connection,
        new: Option<&Connection>,
    ) -> Result<(), Error> {
        if new.is_some_and(|new| new.account == old.account) || !self.stacks.uses_connection(project, &old.name).await?
        {
            return Ok(());
        }
        let Some(new) = new else {
            return Err(Error::InUse(format!("resources use connection `{}`", old.name)));
        };
        // Alibaba's keys do not say whose they are, so a new one has to show that it sees what we track.
        let keys_may_differ = [old, new].iter().all(|connection| connection.settings.cloud() == Cloud::Alicloud);
        if keys_may_differ
            && old.settings.scope() == new.settings.scope()
            && self.sees_tracked_objects(project, new).await?
        {
            return Ok(());
        }
        Err(Error::AccountChanged)
    }

    /// True as well if there is nothing to see.
    async fn sees_tracked_objects(&self, project: &str, connection: &Connection) -> Result<bool, Error> {
        let session = self.sessions.connect(connection)?;
        let mut missed = false;
        for kind in self.catalogue.types().iter().filter(|kind| kind.cloud == Some(connection.settings.cloud())) {
            for swept in
                self.stacks.swept(project, &connection.name, kind.token, Uuid::nil()).await?.iter().take(SAMPLE)
            {
                let tracked = self.stacks.tracked(swept.resource).await?;
                let Some(object) = tracked.as_ref().and_then(|tracked| tracked.current()) else { continue };
                let target = object.target(kind, &object.record.applied);
                let look = observe(&*session.driver(kind.token)?, &[target], Purpose::Request).await.remove(0);
                match look.map_err(|error| session.secrets([]).scrub_error(error))? {
                    Some(live) if object.owns(kind, &live) => return Ok(true),
                    _ => missed = true,
                }
            }
        }
        Ok(!missed)
    }
}
