//! Signed calls to Alibaba Cloud's RPC endpoints and their pages.

use std::sync::Arc;
use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use reqwest::Method;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::{Position, Url};
use uuid::Uuid;

use super::errors::classify;
use super::parameters::flatten;
use super::signature::{Key, Request, canonical_query, signed_headers};
use crate::clouds::budget::{Budget, Quota};
use crate::clouds::http::{self, Http, is_host_label};
use crate::clouds::wire::{at, take_items, text_at};
use crate::model::connection::{AlicloudSettings, Cloud};
use crate::model::{CloudError, ErrorClass, Json, Purpose, Receipt, Write};

const SESSION_LENGTH: Duration = Duration::from_secs(3600);
const RENEWAL_MARGIN: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Ecs,
    Vpc,
    Sts,
}

impl Product {
    fn name(self) -> &'static str {
        match self {
            Self::Ecs => "ecs",
            Self::Vpc => "vpc",
            Self::Sts => "sts",
        }
    }

    fn version(self) -> &'static str {
        match self {
            Self::Ecs => "2014-05-26",
            Self::Vpc => "2016-04-28",
            Self::Sts => "2015-04-01",
        }
    }

    /// Alibaba reports no remainder, so these figures only pace the calls that come back after a refusal.
    fn quota(self) -> Quota {
        Quota { name: self.name(), burst: 100.0, per_second: 10.0 }
    }
}

/// An action that returns a list in pages.
#[derive(Clone, Copy)]
pub struct Listing {
    pub product: Product,
    pub action: &'static str,
    /// The dotted path of the list in each page.
    pub items: &'static str,
    pub paging: Paging,
}

/// With the largest page that the action allows.
#[derive(Clone, Copy)]
pub enum Paging {
    Numbered(u32),
    ByToken(u32),
}

pub struct Client {
    http: Http,
    budget: Arc<Budget>,
    settings: AlicloudSettings,
    key: Key,
    /// The assumed role's key, and when to ask for the next.
    session: Mutex<Option<(Key, Instant)>>,
}

impl Client {
    pub fn new(settings: &AlicloudSettings, budget: Arc<Budget>) -> Result<Self, CloudError> {
        let key = Key {
            id: settings.access_key_id.trim().to_owned(),
            secret: settings.access_key_secret.0.trim().to_owned(),
            token: settings.security_token.as_ref().map(|token| token.0.trim().to_owned()),
        };
        let http = Http::new(Cloud::Alicloud, settings.ca_certificate.as_deref())?;
        Ok(Self { http, budget, settings: settings.clone(), key, session: Mutex::default() })
    }

    /// The named region, or else the connection's.
    pub fn region(self: &Arc<Self>, name: Option<&str>, purpose: Purpose) -> Region {
        Region { client: self.clone(), name: name.unwrap_or(&self.settings.region).to_owned(), purpose }
    }

    fn endpoint(&self, product: Product, region: &str) -> Result<Url, CloudError> {
        match (&self.settings.endpoints, product) {
            (Some(own), Product::Ecs) => http::endpoint(&own.ecs),
            (Some(own), Product::Vpc) => http::endpoint(&own.vpc),
            (Some(own), Product::Sts) => http::endpoint(&own.sts),
            (None, Product::Sts) => http::endpoint("https://sts.aliyuncs.com"),
            (None, _) if is_host_label(region) => {
                http::endpoint(&format!("https://{}.{region}.aliyuncs.com", product.name()))
            }
            (None, _) => Err(CloudError::permanent("InvalidRegionId", "that is not the ID of a region")),
        }
    }
}

/// The client, aimed at one region.
#[derive(Clone)]
pub struct Region {
    client: Arc<Client>,
    pub name: String,
    pub purpose: Purpose,
}

impl Region {
    pub async fn call(&self, product: Product, action: &str, request: &Json) -> Result<Json, CloudError> {
        let Some(role) = &self.client.settings.role_arn else {
            return self.send(product, action, request, &self.client.key).await;
        };
        let key = self.assume(role).await.map_err(CloudError::before_sending)?;
        match self.send(product, action, request, &key).await {
            Err(error) if error.code.contains("SecurityToken.Expired") => {
                self.client.session.lock().await.take();
                Err(error.classed(ErrorClass::Declined))
            }
            answer => answer,
        }
    }

    /// The call as a write that needs no polling: the next look shows whether the object is still busy with it.
    pub fn write(&self, label: impl Into<String>, product: Product, action: &'static str, request: Json) -> Write {
        let region = self.clone();
        Write::new(label, async move { region.call(product, action, &request).await.map(|_| Receipt::default()) })
    }

    /// Every item that passes `filter`, an object of parameters.
    pub async fn list(&self, listing: &Listing, mut filter: Json) -> Result<Vec<Json>, CloudError> {
        let mut items = Vec::new();
        for number in 1.. {
            match listing.paging {
                Paging::Numbered(size) => (filter["PageSize"], filter["PageNumber"]) = (size.into(), number.into()),
                Paging::ByToken(size) => filter["MaxResults"] = size.into(),
            }
            let mut page = self.call(listing.product, listing.action, &filter).await?;
            let listed_before = items.len();
            items.extend(take_items(&mut page, listing.items));
            let total = at(&page, "TotalCount").as_u64().unwrap_or_default();
            match (listing.paging, text_at(&page, "NextToken")) {
                (Paging::Numbered(_), _) if items.len() > listed_before && (items.len() as u64) < total => {}
                (Paging::ByToken(_), Some(next)) if filter["NextToken"] != next => filter["NextToken"] = next.into(),
                _ => break,
            }
        }
        Ok(items)
    }

    /// The ID of the account that calls act in, which is the role's if one is assumed. It needs no permission.
    pub async fn account_id(&self) -> Result<String, CloudError> {
        required(&self.call(Product::Sts, "GetCallerIdentity", &json!({})).await?, "AccountId")
    }

    async fn assume(&self, role: &str) -> Result<Key, CloudError> {
        let mut session = self.client.session.lock().await;
        if let Some((key, _)) = session.as_ref().filter(|(_, renewal)| Instant::now() < *renewal) {
            return Ok(key.clone());
        }
        let request =
            json!({"RoleArn": role, "RoleSessionName": "fleetplane", "DurationSeconds": SESSION_LENGTH.as_secs()});
        let answer = self.send(Product::Sts, "AssumeRole", &request, &self.client.key).await?;
        let part = |name| required(&answer["Credentials"], name);
        let key =
            Key { id: part("AccessKeyId")?, secret: part("AccessKeySecret")?, token: Some(part("SecurityToken")?) };
        *session = Some((key.clone(), Instant::now() + SESSION_LENGTH - RENEWAL_MARGIN));
        Ok(key)
    }

    async fn send(&self, product: Product, action: &str, request: &Json, key: &Key) -> Result<Json, CloudError> {
        let mut parameters = flatten(request);
        if product != Product::Sts {
            parameters.insert("RegionId".to_owned(), self.name.clone());
        }
        let query = canonical_query(&parameters);
        let mut url = self.client.endpoint(product, &self.name)?;
        url.set_query(Some(&query));

        let quotas = [product.quota()];
        let turn = self.client.budget.turn(&quotas, self.purpose).await?;
        let signed = Request {
            host: &url[Position::BeforeHost..Position::AfterPort],
            path: url.path(),
            query: &query,
            action,
            version: product.version(),
            date: &Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true),
            nonce: &Uuid::new_v4().to_string(),
        };
        let headers = signed_headers(&signed, key);
        let post = self.client.http.request(Method::POST, url).header("accept", "application/json");
        let post =
            headers.into_iter().fold(post.header("content-length", 0), |post, (name, value)| post.header(name, value));
        let answer = match self.client.http.send(post).await {
            Ok(reply) if reply.status.is_success() => return reply.json(),
            Ok(reply) => classify(&reply),
            Err(error) => error,
        };
        let reads = action.starts_with("Describe") || product == Product::Sts;
        Err(match answer.class {
            ErrorClass::Throttled => turn.refused(&quotas[0], answer),
            // Reads are POSTs too, but a lost one changes nothing.
            ErrorClass::Unanswered if reads => answer.classed(ErrorClass::Transient),
            _ => answer,
        })
    }
}

/// A member that an answer is useless without.
pub fn required(answer: &Json, path: &str) -> Result<String, CloudError> {
    let missing = || CloudError::new(ErrorClass::Unanswered, "UnreadableReply", format!("the answer has no {path}"));
    text_at(answer, path).map(str::to_owned).ok_or_else(missing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_cannot_name_another_host() {
        let settings = json!({"region": "cn-shanghai", "accessKeyId": "id", "accessKeySecret": "made-up"});
        let client = Client::new(&serde_json::from_value(settings).unwrap(), Budget::unshared()).unwrap();
        let host = |region| client.endpoint(Product::Ecs, region).map(String::from).ok();
        assert_eq!(host("eu-central-1").as_deref(), Some("https://ecs.eu-central-1.aliyuncs.com/"));
        assert_eq!(["", "a.example.test/", "a@b", "a#"].map(host), [const { None }; 4]);
    }
}
