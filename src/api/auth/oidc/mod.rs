//! Tokens from an OpenID Connect issuer, verified with the keys that it publishes.

mod roles;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Header, Validation};
use parking_lot::RwLock;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use url::{Host, Url};

pub use roles::{Config, Grant};

use super::{Caller, refusal, unauthenticated};
use crate::api::{Code, Problem};
use crate::model::Json;
use crate::outbound;

/// Asymmetric only: with a symmetric one, the issuer's public key would serve as a signing secret.
const ALGORITHMS: [Algorithm; 9] = {
    use Algorithm::{ES256, ES384, EdDSA, PS256, PS384, PS512, RS256, RS384, RS512};
    [RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384, EdDSA]
};
/// How long a key that the issuer has withdrawn may still be trusted, while the issuer answers.
const KEYS_LIFETIME: Duration = Duration::from_mins(5);
/// Tokens with made-up key IDs must not turn into a flood of calls to the issuer.
const FETCH_GAP: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

struct Keys {
    /// With their IDs.
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched_at: Instant,
}

pub(super) struct Issuer {
    config: Config,
    http: reqwest::Client,
    keys: RwLock<Option<Arc<Keys>>>,
    /// Held during a fetch.
    last_attempt: Mutex<Option<Instant>>,
}

impl Issuer {
    /// Calls nobody: a server starts, and accepts its own tokens, while the issuer is away.
    pub fn new(config: Config) -> anyhow::Result<Self> {
        trusted_url(&config.issuer).context("the OIDC issuer is not usable")?;
        let http = outbound::client().timeout(FETCH_TIMEOUT).redirect(reqwest::redirect::Policy::none());
        Ok(Self { config, http: http.build()?, keys: RwLock::default(), last_attempt: Mutex::default() })
    }

    pub async fn verify(&self, token: &str, header: &Header) -> Result<Caller, Problem> {
        if !ALGORITHMS.contains(&header.alg) {
            return Err(unauthenticated("the token's algorithm is not accepted"));
        }
        let key = self.key(header).await?;
        let mut validation = Validation { validate_nbf: true, leeway: 30, ..Validation::new(header.alg) };
        validation.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(&[&self.config.audience]);
        self.config.caller(&jsonwebtoken::decode(token, &key, &validation).map_err(refusal)?.claims)
    }

    async fn key(&self, header: &Header) -> Result<DecodingKey, Problem> {
        let find = |keys: &Keys| {
            let named = |id: &Option<String>| *id == header.kid || (header.kid.is_none() && keys.keys.len() == 1);
            let mut found = keys.keys.iter().filter(|(id, _)| named(id)).map(|(_, key)| key);
            found.find(|key| key.family().algorithms().contains(&header.alg)).cloned()
        };
        let known = self.keys.read().as_ref().and_then(|keys| Some((find(keys)?, keys.fetched_at)));
        match known {
            Some((key, fetched_at)) if fetched_at.elapsed() < KEYS_LIFETIME => return Ok(key),
            // One request refreshes old keys while the others go on using them.
            Some(_) => {
                if let Ok(mut last_attempt) = self.last_attempt.try_lock() {
                    self.refresh(&mut last_attempt).await;
                }
            }
            None => self.refresh(&mut *self.last_attempt.lock().await).await,
        }
        let keys = self.keys.read().clone();
        let keys = keys.ok_or_else(|| Problem::new(Code::Unavailable, "the OIDC issuer's keys cannot be fetched"))?;
        find(&keys).ok_or_else(|| unauthenticated("the token is signed with a key that the issuer does not list"))
    }

    async fn refresh(&self, last_attempt: &mut Option<Instant>) {
        if last_attempt.is_some_and(|at| at.elapsed() < FETCH_GAP) {
            return;
        }
        // Set first as well, since a caller that hangs up cancels the fetch.
        *last_attempt = Some(Instant::now());
        match self.fetch().await {
            Ok(keys) => *self.keys.write() = Some(Arc::new(keys)),
            Err(error) => tracing::warn!("cannot fetch the OIDC issuer's keys: {error:#}"),
        }
        *last_attempt = Some(Instant::now());
    }

    async fn fetch(&self) -> anyhow::Result<Keys> {
        #[derive(Deserialize)]
        struct Discovery {
            issuer: String,
            jwks_uri: String,
        }
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Json>,
        }

        let issuer = &self.config.issuer;
        let discovery: Discovery =
            self.get(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'))).await?;
        ensure!(discovery.issuer == *issuer, "the issuer calls itself {}, not {issuer}", discovery.issuer);
        let set: KeySet = self.get(&discovery.jwks_uri).await?;

        // A key of a kind that we do not know must not spoil the set.
        let keys = set.keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
        let signing = keys.filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        let keys = signing.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)));
        Ok(Keys { keys: keys.collect(), fetched_at: Instant::now() })
    }

    async fn get<T: DeserializeOwned>(&self, url: &str) -> anyhow::Result<T> {
        Ok(self.http.get(trusted_url(url)?).send().await?.error_for_status()?.json().await?)
    }
}

/// Whoever can alter the issuer's keys in transit can sign any token.
fn trusted_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).with_context(|| format!("{text} is not a URL"))?;
    let loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    ensure!(url.scheme() == "https" || (url.scheme() == "http" && loopback), "{text} must use https");
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_travel_over_https_or_loopback() {
        assert!(
            ["https://id.example", "http://127.0.0.1:1", "http://[::1]"].iter().all(|url| trusted_url(url).is_ok())
        );
        assert!(["http://id.example", "file:///keys", "id.example"].iter().all(|url| trusted_url(url).is_err()));
    }
}
