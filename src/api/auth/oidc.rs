//! Tokens from an OpenID Connect issuer.

use std::collections::BTreeMap;
use std::str::FromStr;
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

use super::{Caller, refusal, unauthenticated};
use crate::api::{Code, Problem, check_name};
use crate::model::Json;
use crate::model::access::Role;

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

#[derive(Clone, Debug)]
pub struct Config {
    /// Exactly as it stands in the `iss` claim.
    pub issuer: String,
    pub audience: String,
    /// The claim whose values grant roles: its name, or a dotted path.
    pub roles_claim: String,
    /// A value `PREFIXproject:role` grants that role.
    pub role_prefix: Option<String>,
    pub grants: Vec<Grant>,
}

/// What one value of the roles claim grants, written `VALUE=PROJECT:ROLE` or `VALUE=server-admin`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    value: String,
    /// `None` for the server admin.
    role: Option<(String, Role)>,
}

#[derive(Debug, thiserror::Error)]
#[error("write a grant as VALUE=server-admin or VALUE=PROJECT:ROLE, where ROLE is viewer, operator or admin")]
pub struct InvalidGrant;

impl FromStr for Grant {
    type Err = InvalidGrant;

    fn from_str(text: &str) -> Result<Self, InvalidGrant> {
        let (value, role) = match text.trim().rsplit_once('=').ok_or(InvalidGrant)? {
            ("", _) => return Err(InvalidGrant),
            (value, "server-admin") => (value, None),
            (value, role) => (value, Some(project_role(role).ok_or(InvalidGrant)?)),
        };
        Ok(Self { value: value.to_owned(), role })
    }
}

fn project_role(text: &str) -> Option<(String, Role)> {
    let (project, role) = text.split_once(':')?;
    check_name("project", project).ok()?;
    Some((project.to_owned(), role.parse().ok()?))
}

impl Config {
    fn caller(&self, claims: &Json) -> Result<Caller, Problem> {
        let subject = claims["sub"].as_str().filter(|subject| !subject.is_empty() && !subject.contains('\0'));
        let actor = format!("oidc:{}", subject.ok_or_else(|| unauthenticated("the token's `sub` is not usable"))?);
        let mut caller = Caller { id: actor.clone(), actor, server_admin: false, roles: BTreeMap::new() };

        // Some issuers use a URL as a claim's name, so a dot need not be a step.
        let by_path = || self.roles_claim.split('.').fold(claims, |claims, step| &claims[step]);
        let values: Vec<&str> = match claims.get(&self.roles_claim).unwrap_or_else(by_path) {
            Json::Array(values) => values.iter().filter_map(Json::as_str).collect(),
            Json::String(value) => vec![value],
            _ => Vec::new(),
        };
        for value in values {
            let listed = self.grants.iter().filter(|grant| grant.value == value).map(|grant| grant.role.clone());
            let spelt = self.role_prefix.as_ref().and_then(|prefix| project_role(value.strip_prefix(prefix)?));
            for granted in listed.chain(spelt.map(Some)) {
                match granted {
                    None => caller.server_admin = true,
                    Some((project, role)) => {
                        caller.roles.entry(project).and_modify(|held| *held = role.max(*held)).or_insert(role);
                    }
                }
            }
        }
        Ok(caller)
    }
}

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
        let http = reqwest::Client::builder().timeout(FETCH_TIMEOUT).redirect(reqwest::redirect::Policy::none());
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
    use serde_json::json;

    use super::*;

    fn caller(roles_claim: &str, claims: Json) -> Caller {
        let grants = ["sre=server-admin", "cn=devs=shop:operator"].map(|grant| grant.parse().unwrap()).into();
        let (issuer, audience, role_prefix) = (String::new(), String::new(), Some("fp:".into()));
        Config { issuer, audience, roles_claim: roles_claim.into(), role_prefix, grants }.caller(&claims).unwrap()
    }

    #[test]
    fn the_highest_granted_role_counts_and_other_values_grant_nothing() {
        let values = json!(["cn=devs", "fp:shop:viewer", "fp:lab:Admin", "bank:admin", "fp:server-admin", 7]);
        let caller = caller("roles", json!({"sub": "ann", "roles": values}));
        assert_eq!(caller.roles, [("shop".into(), Role::Operator), ("lab".into(), Role::Admin)].into());
        assert!(!caller.server_admin);
    }

    #[test]
    fn the_roles_claim_may_be_nested_or_named_by_a_url() {
        assert!(caller("realm.roles", json!({"sub": "ann", "realm": {"roles": ["sre"]}})).server_admin);
        assert!(caller("https://a.example/r", json!({"sub": "ann", "https://a.example/r": "sre"})).server_admin);
        assert!(!caller("realm.roles", json!({"sub": "ann", "realm": "sre"})).server_admin);
    }

    #[test]
    fn keys_travel_over_https_or_loopback() {
        assert!(
            ["https://id.example", "http://127.0.0.1:1", "http://[::1]"].iter().all(|url| trusted_url(url).is_ok())
        );
        assert!(["http://id.example", "file:///keys", "id.example"].iter().all(|url| trusted_url(url).is_err()));
    }
}
