//! One client and one load generator for every contender: HTTP/1.1 over TLS, kept alive.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use futures::future::try_join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

pub const CONNECTIONS: usize = 32;

/// A certificate for loopback.
pub struct Tls {
    pub pem: String,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Tls {
    pub fn generate(folder: &Path) -> anyhow::Result<Self> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let tls = Self { pem: made.cert.pem(), certificate: folder.join("tls.pem"), key: folder.join("tls.key") };
        std::fs::write(&tls.certificate, &tls.pem)?;
        std::fs::write(&tls.key, made.signing_key.serialize_pem())?;
        Ok(tls)
    }
}

pub struct Client {
    http: reqwest::Client,
    base: String,
    token: String,
}

impl Client {
    pub fn new(base: String, ca_pem: &str, token: &str) -> anyhow::Result<Self> {
        let roots = [reqwest::Certificate::from_pem(ca_pem.as_bytes())?];
        let http = reqwest::Client::builder().no_proxy().http1_only().tls_certs_only(roots).build()?;
        Ok(Self { http, base, token: token.to_owned() })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).bearer_auth(&self.token)
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub fn with_json(&self, method: Method, path: &str, body: impl Into<reqwest::Body>) -> RequestBuilder {
        self.request(method, path).header("content-type", "application/json").body(body)
    }
}

/// Any answer but a success ends the benchmark.
pub async fn send(request: RequestBuilder) -> anyhow::Result<Bytes> {
    let reply = request.send().await?;
    let (status, body) = (reply.status(), reply.bytes().await?);
    ensure!(status.is_success(), "{status}: {:.500}", String::from_utf8_lossy(&body));
    Ok(body)
}

pub async fn json(request: RequestBuilder) -> anyhow::Result<Value> {
    Ok(serde_json::from_slice(&send(request).await?)?)
}

#[derive(Clone)]
pub struct Timings {
    sorted: Vec<Duration>,
    pub rate: f64,
}

impl Timings {
    pub fn new(mut each: Vec<Duration>, all: Duration) -> Self {
        each.sort_unstable();
        Self { rate: each.len() as f64 / all.as_secs_f64(), sorted: each }
    }

    pub fn percentile_ms(&self, percent: usize) -> f64 {
        self.sorted[(self.sorted.len() - 1) * percent / 100].as_secs_f64() * 1000.0
    }
}

/// Sends `count` requests, `connections` at a time.
pub async fn drive(
    count: usize,
    connections: usize,
    request: impl Fn(usize) -> RequestBuilder,
) -> anyhow::Result<Timings> {
    let next = std::cell::RefCell::new(0..count);
    let connection = async |_| {
        let mut took = Vec::new();
        while let Some(index) = { next.borrow_mut().next() } {
            let began = Instant::now();
            send(request(index)).await?;
            took.push(began.elapsed());
        }
        anyhow::Ok(took)
    };
    let began = Instant::now();
    let each = try_join_all((0..connections).map(connection)).await?.concat();
    Ok(Timings::new(each, began.elapsed()))
}
