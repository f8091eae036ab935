//! The HTTP client under every cloud's protocol. It follows no redirect, retries nothing, and classes transport
//! errors.

use std::error::Error;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use itertools::Itertools;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Body, Certificate, Client, Method, RequestBuilder, StatusCode, redirect};
use serde::de::DeserializeOwned;
use url::Url;

use crate::model::connection::Cloud;
use crate::model::{CALL_TIMEOUT, CloudError, ErrorClass, Json};
use crate::outbound;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than the four minutes after which Azure's load balancers drop a quiet connection without a word.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const REPLY_BYTES: usize = 32 << 20;
/// The longest delay that a cloud is believed about.
pub const LONGEST_DELAY: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Http {
    cloud: Cloud,
    client: Client,
}

/// A whole answer, of any status.
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Http {
    /// `ca_certificate` is PEM, trusted in place of the system's roots.
    pub fn new(cloud: Cloud, ca_certificate: Option<&str>) -> Result<Self, CloudError> {
        let unusable = |error: reqwest::Error| invalid_connection(describe(&error));
        let mut builder = outbound::client()
            .user_agent(concat!("fleetplane/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if let Some(pem) = ca_certificate {
            let roots =
                Certificate::from_pem_bundle(pem.trim_start_matches('\u{feff}').as_bytes()).map_err(unusable)?;
            if roots.is_empty() {
                return Err(invalid_connection("caCertificate holds no certificate"));
            }
            builder = builder.tls_certs_only(roots);
        }
        Ok(Self { cloud, client: builder.build().map_err(unusable)? })
    }

    /// For libraries that make their own requests, such as a sign-in.
    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// Fails only when no whole answer came.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, CloudError> {
        let request = request.build().map_err(|error| transport_error(error, false))?;
        let (cloud, method): (&'static str, _) = (self.cloud.into(), request.method().clone());
        let started = Instant::now();
        let reply = self.exchange(request).await;
        let status = reply.as_ref().map_or_else(|_| "none".to_owned(), |reply| reply.status.as_str().to_owned());
        metrics::histogram!("fleetplane_cloud_call_seconds", "cloud" => cloud).record(started.elapsed());
        metrics::counter!("fleetplane_cloud_calls_total", "cloud" => cloud, "method" => method.to_string(), "status" => status)
            .increment(1);
        reply
    }

    async fn exchange(&self, request: reqwest::Request) -> Result<Reply, CloudError> {
        let may_write = request.method() != Method::GET;
        let mut response = self.client.execute(request).await.map_err(|error| transport_error(error, may_write))?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        match Limited::new(Body::from(response), REPLY_BYTES).collect().await {
            Ok(body) => Ok(Reply { status, headers, body: body.to_bytes() }),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(CloudError::permanent("ReplyTooLarge", format!("the cloud sent over {} MiB", REPLY_BYTES >> 20)))
            }
            Err(error) => Err(no_answer(describe(&*error), may_write)),
        }
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body; null when it is empty.
    pub fn json(&self) -> Result<Json, CloudError> {
        self.parse()
    }

    /// The body; the default when it is empty.
    pub fn parse<T: DeserializeOwned + Default>(&self) -> Result<T, CloudError> {
        if self.body.is_empty() {
            return Ok(T::default());
        }
        serde_json::from_slice(&self.body).map_err(|error| {
            let message = format!(
                "the cloud answered {} with a body that is not the JSON expected, at byte {}",
                self.status,
                error.column()
            );
            // The request may well have been carried out.
            CloudError::new(ErrorClass::Unanswered, "UnreadableReply", message)
        })
    }

    /// `Retry-After`, given in seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let given = self.header(RETRY_AFTER.as_str())?.trim();
        let delay = given.parse().ok().map(Duration::from_secs).or_else(|| {
            let date = chrono::DateTime::parse_from_rfc2822(given).ok()?;
            Some((date.to_utc() - chrono::Utc::now()).to_std().unwrap_or_default())
        });
        Some(delay?.min(LONGEST_DELAY))
    }
}

/// A connection's endpoint.
pub fn endpoint(text: &str) -> Result<Url, CloudError> {
    let plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "https" && url.fragment().is_none() && plain(url));
    url.ok_or_else(|| invalid_connection("must be an https URL with no user name, query or fragment"))
}

/// A polling URL or next-page link that a cloud gave, if the endpoint's credentials may be sent to it.
pub fn link_within(endpoint: &Url, link: &str) -> Result<Url, CloudError> {
    let url = endpoint.join(link).ok().filter(|url| url.origin() == endpoint.origin());
    url.ok_or_else(|| {
        let origin = endpoint.origin().ascii_serialization();
        CloudError::permanent("ForeignLink", format!("the cloud gave a link outside {origin}, which was not followed"))
    })
}

/// Whether a region's name can become part of a host name without changing whose host it is.
pub fn is_host_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

pub fn invalid_connection(message: impl Into<String>) -> CloudError {
    CloudError::permanent("InvalidConnection", message)
}

/// An error with its causes.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).dedup().join(": ")
}

fn transport_error(error: reqwest::Error, may_write: bool) -> CloudError {
    let host = error.url().and_then(Url::host_str).unwrap_or("the cloud").to_owned();
    // A query can hold a secret.
    let error = error.without_url();
    let message = format!("{host}: {}", describe(&error));
    if error.is_builder() {
        CloudError::permanent("InvalidRequest", message)
    } else if error.is_connect() {
        CloudError::new(ErrorClass::Declined, "Unreachable", message)
    } else {
        no_answer(message, may_write)
    }
}

fn no_answer(message: String, may_write: bool) -> CloudError {
    CloudError::new(if may_write { ErrorClass::Unanswered } else { ErrorClass::Transient }, "NoAnswer", message)
}
