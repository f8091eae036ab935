//! Random values, which live only in Fleetplane.

use std::sync::Arc;

use async_trait::async_trait;

use crate::model::{Account, CloudError, Driver, Object, ResourceType};

pub fn types() -> Vec<ResourceType> {
    Vec::new()
}

pub fn connect() -> Arc<dyn Account> {
    Arc::new(Local)
}

struct Local;

#[async_trait]
impl Account for Local {
    fn driver(&self, _token: &str) -> Option<Arc<dyn Driver>> {
        None
    }

    async fn lookup(&self, token: &str, _arguments: &Object) -> Result<Object, CloudError> {
        Err(CloudError::permanent("UnknownLookup", format!("{token} is not a lookup")))
    }
}
