//! Finds which account a connection is for, and keeps it from being pulled from under the resources that use it.

use super::{Engine, Error};
use crate::clouds;
use crate::model::connection::{Connection, Settings};
use crate::plan::secrets::Secrets;
use crate::store::Receipt;
use crate::store::connections::Swap;

impl Engine {
    /// The connection that these settings make. It may ask the cloud whose credentials they are.
    pub async fn identify(&self, name: &str, settings: Settings) -> Result<Connection, Error> {
        let connection = Connection { name: name.to_owned(), account: String::new(), settings };
        match clouds::account_of(&connection.settings).await {
            Ok(account) => Ok(Connection { account, ..connection }),
            Err(error) => Err(Secrets::of([], &[connection]).scrub_error(error).into()),
        }
    }

    /// Creates (`old` is `None`), replaces or deletes (`new` is `None`) a connection. False if it is no longer `old`.
    pub async fn swap_connection(
        &self,
        project: &str,
        old: Option<&Connection>,
        new: Option<&Connection>,
        receipt: Receipt,
    ) -> Result<bool, Error> {
        match self.store.swap_connection(project, old, new, receipt).await? {
            Swap::Done => Ok(true),
            Swap::Overtaken => Ok(false),
            Swap::InUse if new.is_some() => Err(Error::AccountChanged),
            Swap::InUse => Err(Error::InUse("resources use this connection".to_owned())),
        }
    }
}
