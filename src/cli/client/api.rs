//! Calls to one project of the HTTP API, repeated while a failure may pass.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use url::Url;
use uuid::Uuid;

use super::stop::{Exit, Stop};
use crate::api::{Page, Problem};
use crate::model::operation::Operation;
use crate::outbound::{self, is_local};

/// How long to keep trying a server that has never answered. It is most likely the wrong address.
const FIRST_PATIENCE: Duration = Duration::from_millis(500);
/// How long to keep trying one that has. It is most likely restarting.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// A plan reads the cloud, which may be throttling.
const LONGEST_SILENCE: Duration = Duration::from_secs(330);

pub struct Api {
    http: reqwest::Client,
    pub server: Url,
    pub project: String,
    has_answered: AtomicBool,
}

/// A request that failed, and whether sending it again could help.
enum Setback {
    Passing(Stop),
    Final(Stop),
}

impl Api {
    pub fn new(server: Url, token: &str, project: String) -> Result<Self, Stop> {
        let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| Stop::new(Exit::Usage, "the token holds characters that no token has"))?;
        bearer.set_sensitive(true);
        let mut http = outbound::client()
            .user_agent(concat!("fleetplane/", env!("CARGO_PKG_VERSION")))
            .default_headers(HeaderMap::from_iter([(header::AUTHORIZATION, bearer)]))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(LONGEST_SILENCE);
        if server.scheme() == "http" {
            // Loading the system's certificates would take longer than the rest of most commands.
            http = http.tls_certs_only([]);
        }
        let http = http.build().map_err(anyhow::Error::from)?;
        Ok(Self { http, server, project, has_answered: AtomicBool::new(false) })
    }

    /// Each segment stays one segment, whatever it holds.
    pub fn url(&self, path: &[&str]) -> Url {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["v1", "projects", &self.project]).extend(path);
        }
        url
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.http.request(method, self.url(path))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T, Stop> {
        Ok(self.call(|| self.request(Method::GET, path).query(query)).await?.1)
    }

    /// Every item of a collection, across its pages.
    pub async fn list<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Vec<T>, Stop> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let paging = [("limit", "1000")].into_iter().chain(cursor.as_deref().map(|cursor| ("cursor", cursor)));
            let page: Page<T> = self.get(path, &paging.chain(query.iter().copied()).collect::<Vec<_>>()).await?;
            items.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    /// Sends a write that starts an operation. However often it has to be sent, it takes effect once.
    pub async fn start(&self, request: impl Fn() -> RequestBuilder) -> Result<Operation, Stop> {
        let key = Uuid::new_v4().to_string();
        Ok(self.call(|| request().header("idempotency-key", &key)).await?.1)
    }

    /// The request must be safe to repeat.
    pub async fn call<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<(HeaderMap, T), Stop> {
        self.persist(async || {
            let response = self.attempt(request()).await?;
            let headers = response.headers().clone();
            let body = response.bytes().await.map_err(|error| self.unreachable(error))?;
            let reply = serde_json::from_slice(&body).map_err(|error| {
                Setback::Final(Stop::new(Exit::NoAccess, format!("cannot read the reply of {}: {error}", self.server)))
            })?;
            Ok((headers, reply))
        })
        .await
    }

    /// Like [`Self::call`], but it leaves the reply's body unread.
    pub async fn open(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Stop> {
        self.persist(async || self.attempt(request()).await).await
    }

    async fn persist<T>(&self, attempt: impl AsyncFn() -> Result<T, Setback>) -> Result<T, Stop> {
        let (mut failing_since, mut pause) = (None, Duration::from_millis(100));
        loop {
            let stop = match attempt().await {
                Ok(reply) => return Ok(reply),
                Err(Setback::Final(stop)) => return Err(stop),
                Err(Setback::Passing(stop)) => stop,
            };
            let patience = if self.has_answered.load(Ordering::Relaxed) { PATIENCE } else { FIRST_PATIENCE };
            if failing_since.get_or_insert_with(Instant::now).elapsed() >= patience {
                return Err(stop);
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn attempt(&self, request: RequestBuilder) -> Result<Response, Setback> {
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        self.has_answered.store(true, Ordering::Relaxed);
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let stop = match response.json::<Problem>().await {
            Ok(problem) => problem.into(),
            Err(_) => {
                Stop::new(Exit::NoAccess, format!("{} answered {status}, and not as Fleetplane does", self.server))
            }
        };
        Err(if matches!(status.as_u16(), 408 | 429 | 502..=504) {
            Setback::Passing(stop)
        } else {
            Setback::Final(stop)
        })
    }

    fn unreachable(&self, error: reqwest::Error) -> Setback {
        let error = anyhow::Error::from(error);
        let stop = Stop::new(Exit::NoAccess, format!("cannot reach {}: {}", self.server, error.root_cause()));
        Setback::Passing(if is_local(&self.server) { stop.advise("Is `fleetplane dev` running?") } else { stop })
    }

    /// A command for the user to run next, in the same project.
    pub fn command(&self, words: impl std::fmt::Display) -> String {
        match self.project.as_str() {
            crate::cli::dev::seed::PROJECT => format!("fleetplane {words}"),
            project => format!("fleetplane {words} --project {project}"),
        }
    }
}
