//! Finds which account a connection is for, and keeps it from being pulled from under the resources that use it.

use super::{Engine, Error};
use crate::clouds;
use crate::model::connection::{Connection, Settings};
use crate::plan::secrets::Secrets;

impl Engine {
    /// The connection that these settings make. It may ask the cloud whose credentials they are.
    pub async fn identify(&self, name: &str, settings: Settings) -> Result<Connection, Error> {
        let connection = Connection { name: name.to_owned(), account: String::new(), settings };
        match clouds::account_of(&connection.settings).await {
            Ok(account) => Ok(Connection { account, ..connection }),
            Err(error) => Err(Secrets::of([], &[connection]).scrub_error(error).into()),
        }
    }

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
        Err(match new {
            Some(_) => Error::AccountChanged,
            None => Error::InUse(format!("resources use connection `{}`", old.name)),
        })
    }
}
