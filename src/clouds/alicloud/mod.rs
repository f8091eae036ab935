//! Alibaba Cloud.

use std::sync::Arc;

use super::budget::Budget;
use super::http::invalid_connection;
use crate::model::connection::AlicloudSettings;
use crate::model::{Account, CloudError, Fault, LookupType, ResourceType};

pub fn types() -> Vec<ResourceType> {
    Vec::new()
}

pub fn lookups() -> Vec<LookupType> {
    Vec::new()
}

pub fn check(_settings: &AlicloudSettings) -> Vec<Fault> {
    Vec::new()
}

pub fn connect(_settings: &AlicloudSettings, _budget: Arc<Budget>) -> Result<Arc<dyn Account>, CloudError> {
    Err(invalid_connection("this build has no client for the cloud"))
}
