//! Alibaba Cloud: provisioning groups, and the networks and templates that they need.

mod client;
mod declare;
mod driver;
mod errors;
mod images;
mod kind;
mod launch_template;
mod machines;
mod parameters;
mod provisioning_group;
mod security_group;
mod security_group_rule;
mod signature;
mod vpc;
mod vswitch;
mod zones;

use std::sync::Arc;

use async_trait::async_trait;

use self::client::Client;
use self::driver::{RpcDriver, region_of};
use self::kind::Kind;
use super::budget::Budget;
use super::http::is_host_label;
use super::settings::failed;
use super::unknown_lookup;
use crate::model::connection::AlicloudSettings;
use crate::model::{Account, CloudError, Driver, Fault, LookupType, Object, Purpose, ResourceType};

pub fn types() -> Vec<ResourceType> {
    vec![
        vpc::declaration(),
        vswitch::declaration(),
        security_group::declaration(),
        security_group_rule::declaration(),
        launch_template::declaration(),
        provisioning_group::declaration(),
    ]
}

pub fn lookups() -> Vec<LookupType> {
    vec![zones::declaration(), images::declaration()]
}

pub fn check(settings: &AlicloudSettings) -> Vec<Fault> {
    let is_word = |text: &str| !text.trim().is_empty() && text.trim().bytes().all(|byte| byte.is_ascii_graphic());
    let is_role = |arn: &str| arn.starts_with("acs:ram::") && arn.contains(":role/");
    failed([
        ("region", is_host_label(&settings.region), "must be a region's ID, such as cn-shanghai"),
        ("accessKeyId", is_word(&settings.access_key_id), "must be an access key's ID"),
        ("accessKeySecret", is_word(&settings.access_key_secret.0), "must be an access key's secret"),
        (
            "securityToken",
            settings.security_token.as_ref().is_none_or(|token| is_word(&token.0)),
            "must be a token from STS",
        ),
        ("roleArn", settings.role_arn.as_deref().is_none_or(is_role), "must be acs:ram::ACCOUNT:role/NAME"),
    ])
}

pub fn connect(settings: &AlicloudSettings, budget: Arc<Budget>) -> Result<Arc<dyn Account>, CloudError> {
    Ok(Arc::new(Alicloud(Arc::new(Client::new(settings, budget)?))))
}

/// Asks the cloud, since a key does not say whose it is.
pub async fn account_id(settings: &AlicloudSettings) -> Result<String, CloudError> {
    Arc::new(Client::new(settings, Budget::unshared())?).region(None, Purpose::Request).account_id().await
}

struct Alicloud(Arc<Client>);

#[async_trait]
impl Account for Alicloud {
    fn driver(&self, token: &str) -> Option<Arc<dyn Driver>> {
        let kind: &'static dyn Kind = match token {
            vpc::TOKEN => &vpc::Vpc,
            vswitch::TOKEN => &vswitch::VSwitch,
            security_group::TOKEN => &security_group::SecurityGroup,
            launch_template::TOKEN => &launch_template::LaunchTemplate,
            provisioning_group::TOKEN => &provisioning_group::ProvisioningGroup,
            security_group_rule::TOKEN => return Some(Arc::new(security_group_rule::RuleDriver(self.0.clone()))),
            _ => return None,
        };
        Some(Arc::new(RpcDriver { client: self.0.clone(), kind }))
    }

    async fn lookup(&self, token: &str, arguments: &Object) -> Result<Object, CloudError> {
        let region = region_of(&self.0, arguments, Purpose::Request);
        match token {
            zones::TOKEN => zones::look_up(&region, arguments).await,
            images::TOKEN => images::look_up(&region, arguments).await,
            _ => Err(unknown_lookup(token)),
        }
    }
}
