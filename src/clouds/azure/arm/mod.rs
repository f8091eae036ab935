//! The Azure Resource Manager protocol: one subscription, one principal, no knowledge of any type.

mod errors;
mod operations;
mod page;
mod quotas;
mod sign_in;

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, TryStreamExt, stream};
use moka::sync::Cache;
use reqwest::header::{CONTENT_LENGTH, HeaderName, IF_MATCH, IF_NONE_MATCH};
use reqwest::{Method, StatusCode};
use url::Url;

pub use operations::health;
pub use page::Page;
pub use sign_in::SignIn;

use super::id;
use crate::clouds::budget::Budget;
use crate::clouds::http::{Http, Reply, link_within};
use crate::clouds::wire;
use crate::model::{CloudError, ErrorClass, Json, Purpose, Receipt, Write};

/// Of `Microsoft.Resources`: groups, their contents and providers.
pub const RESOURCES_VERSION: &str = "2025-04-01";
const REGISTRATION_DELAY: Duration = Duration::from_secs(5);
const LIST_LENGTH_TRUSTED: Duration = Duration::from_secs(300);
const REMEMBERED: u64 = 10_000;
/// Past this, next-page links are taken to go round in a circle.
const MOST_PAGES: usize = 20_000;

/// A client. Clones share everything.
#[derive(Clone)]
pub struct Arm(Arc<Shared>);

struct Shared {
    endpoint: Url,
    subscription: String,
    http: Http,
    sign_in: SignIn,
    budget: Arc<Budget>,
    /// The fewest pages that a collection is known to take, by its lower-case path.
    list_lengths: Cache<String, usize>,
}

/// One request about a resource or collection.
#[derive(Clone)]
pub struct Call {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    body: Option<Json>,
    condition: Option<(HeaderName, String)>,
}

impl Call {
    fn new(method: Method, path: &str, version: &str, body: Option<Json>) -> Self {
        Self { method, path: path.to_owned(), query: vec![("api-version", version.to_owned())], body, condition: None }
    }

    pub fn get(path: &str, version: &str) -> Self {
        Self::new(Method::GET, path, version, None)
    }

    pub fn put(id: &str, version: &str, body: Json) -> Self {
        Self::new(Method::PUT, id, version, Some(body))
    }

    pub fn patch(id: &str, version: &str, body: Json) -> Self {
        Self::new(Method::PATCH, id, version, Some(body))
    }

    pub fn delete(id: &str, version: &str) -> Self {
        Self::new(Method::DELETE, id, version, None)
    }

    pub fn query(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.query.push((name, value.into()));
        self
    }

    /// Only while the resource is still what was read, where its body has an etag.
    pub fn if_unchanged(self, read: &Json) -> Self {
        Self { condition: wire::text_at(read, "etag").map(|etag| (IF_MATCH, etag.to_owned())), ..self }
    }

    pub fn if_absent(self) -> Self {
        Self { condition: Some((IF_NONE_MATCH, "*".to_owned())), ..self }
    }
}

impl Arm {
    pub fn new(endpoint: Url, subscription: String, http: Http, sign_in: SignIn, budget: Arc<Budget>) -> Self {
        let list_lengths = Cache::builder().max_capacity(REMEMBERED).time_to_live(LIST_LENGTH_TRUSTED).build();
        Self(Arc::new(Shared { endpoint, subscription, http, sign_in, budget, list_lengths }))
    }

    pub fn subscription(&self) -> &str {
        &self.0.subscription
    }

    pub fn sign_in(&self) -> &SignIn {
        &self.0.sign_in
    }

    /// A resource's body; `None` if it, its parent or its group does not exist.
    pub async fn read(&self, call: &Call, purpose: Purpose) -> Result<Option<Json>, CloudError> {
        self.read_at(self.url(call)?, purpose).await?.map(|reply| reply.json()).transpose()
    }

    /// A collection, a page at a time. One whose parent does not exist has no pages.
    pub fn pages(&self, call: &Call, purpose: Purpose) -> impl Stream<Item = Result<Page, CloudError>> + use<'_> {
        stream::try_unfold((Some(self.url(call)), 0), move |(next, count)| async move {
            let Some(url) = next.transpose()? else { return Ok(None) };
            let page: Page = match self.read_at(url, purpose).await? {
                Some(reply) if count < MOST_PAGES => reply.parse()?,
                None if count == 0 => return Ok(None),
                _ => return Err(CloudError::new(ErrorClass::Transient, "BrokenList", "a list did not reach its end")),
            };
            let next = page.next_link().map(|link| link_within(&self.0.endpoint, link));
            Ok(Some((page, (next, count + 1))))
        })
    }

    /// A whole collection.
    pub async fn list(&self, call: &Call, purpose: Purpose) -> Result<Vec<Json>, CloudError> {
        self.pages(call, purpose)
            .map_ok(|page| page.items().map(|item| item.body()).collect::<Vec<_>>())
            .try_concat()
            .await
    }

    /// The fewest pages that a collection lately took.
    pub fn list_length(&self, path: &str) -> usize {
        self.0.list_lengths.get(&path.to_lowercase()).unwrap_or(1)
    }

    pub fn note_list_length(&self, path: &str, pages: usize) {
        self.0.list_lengths.insert(path.to_lowercase(), pages);
    }

    /// The call as a write that the engine sends later.
    pub fn write(&self, label: impl Into<String>, call: Call) -> Write {
        let arm = self.clone();
        Write::new(label, async move { arm.send(call).await })
    }

    /// Sends a write now. Deleting what is already gone succeeds.
    pub async fn send(&self, call: Call) -> Result<Receipt, CloudError> {
        let url = self.url(&call)?;
        let reply = self.exchange(url.clone(), Some(&call), Purpose::Step).await?;
        let deletes = call.method == Method::DELETE;
        if !reply.status.is_success() {
            let error = errors::classify(&reply, true);
            if deletes && errors::means_absent(&reply, &error) {
                return Ok(Receipt::default());
            }
            return Err(self.explain(error, &call.path).await);
        }
        let pending = operations::begun(&self.0.endpoint, &url, deletes, &reply);
        Ok(Receipt { pending, ..Receipt::default() })
    }

    /// Finds the refusals that will pass: a provider that is being registered, or a group that is still spreading.
    async fn explain(&self, error: CloudError, path: &str) -> CloudError {
        let kind = id::kind(path);
        let namespace = kind.as_ref().and_then(|kind| kind.split('/').next());
        match (error.code.as_str(), namespace, id::group(path)) {
            ("MissingSubscriptionRegistration", Some(namespace), _) => match self.register(namespace).await {
                Ok(delay) => error.classed(ErrorClass::Declined).retry_after(delay),
                Err(refusal) => {
                    CloudError { message: format!("{} {}", error.message, refusal.message), ..refusal }.before_sending()
                }
            },
            ("ResourceGroupNotFound", _, Some(group)) => {
                match self.read(&Call::get(group, RESOURCES_VERSION), Purpose::Step).await {
                    Ok(None) | Err(CloudError { class: ErrorClass::Permanent, .. }) => error,
                    // It exists, or the next try can ask again.
                    _ => error.classed(ErrorClass::Declined),
                }
            }
            _ => error,
        }
    }

    async fn register(&self, namespace: &str) -> Result<Duration, CloudError> {
        let path = format!("/subscriptions/{}/providers/{namespace}/register", self.subscription());
        let call = Call::new(Method::POST, &path, RESOURCES_VERSION, None);
        let reply = self.exchange(self.url(&call)?, Some(&call), Purpose::Step).await?;
        if !reply.status.is_success() {
            return Err(errors::classify(&reply, false));
        }
        Ok(reply.retry_after().unwrap_or(REGISTRATION_DELAY))
    }

    async fn read_at(&self, url: Url, purpose: Purpose) -> Result<Option<Reply>, CloudError> {
        let reply = self.exchange(url, None, purpose).await?;
        if reply.status.is_success() {
            return Ok(Some(reply));
        }
        let error = errors::classify(&reply, false);
        if errors::means_absent(&reply, &error) { Ok(None) } else { Err(error) }
    }

    /// Each name is one segment of the URL, whatever it holds, and the URL stays in the subscription.
    fn url(&self, call: &Call) -> Result<Url, CloudError> {
        let refuse = |why: &str| CloudError::permanent("InvalidResourceId", format!("{} {why}", call.path));
        let segments = id::segments(&call.path).ok_or_else(|| refuse("is not an Azure resource ID"))?;
        if !id::is_in_subscription(&call.path, self.subscription()) {
            return Err(refuse("is outside the connection's subscription"));
        }
        let mut url = self.0.endpoint.clone();
        url.path_segments_mut().map_err(|()| refuse("has no URL"))?.pop_if_empty().extend(segments);
        url.query_pairs_mut().extend_pairs(&call.query);
        Ok(url)
    }

    /// A GET, or the write. Any answer but throttling is returned.
    async fn exchange(&self, url: Url, write: Option<&Call>, purpose: Purpose) -> Result<Reply, CloudError> {
        let (mut renewed, mut throttled) = (false, 0);
        loop {
            let token = self.0.sign_in.token().await?;
            match self.attempt(url.clone(), write, token.secret(), purpose).await {
                Ok(reply) if reply.status == StatusCode::UNAUTHORIZED && !renewed => {
                    self.0.sign_in.renew(&token)?;
                    renewed = true;
                }
                // The budget now holds the pause, and knows how long this purpose may wait for it.
                Err(error) if error.class == ErrorClass::Throttled && purpose != Purpose::Step && throttled < 2 => {
                    throttled += 1;
                }
                answer => return answer,
            }
        }
    }

    async fn attempt(
        &self,
        url: Url,
        write: Option<&Call>,
        token: &str,
        purpose: Purpose,
    ) -> Result<Reply, CloudError> {
        let method = write.map_or(Method::GET, |call| call.method.clone());
        let condition = write.and_then(|call| call.condition.as_ref());
        let quotas = quotas::drawn_on(&method, url.path(), condition.is_some_and(|(name, _)| name == IF_NONE_MATCH));
        let mut request = self.0.http.request(method, url).bearer_auth(token);
        if let Some((name, value)) = condition {
            request = request.header(name, value);
        }
        request = match write.map(|call| &call.body) {
            Some(Some(body)) => request.json(body),
            Some(None) => request.header(CONTENT_LENGTH, 0),
            None => request,
        };
        let turn = self.0.budget.turn(quotas, purpose).await?;
        let reply = self.0.http.send(request).await?;
        quotas::settle(&turn, quotas, &reply)?;
        Ok(reply)
    }
}
