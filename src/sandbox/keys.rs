//! The keys that sign tokens. They live in the data folder, so tokens outlast a restart.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::Context;
use aws_lc_rs::hmac;
use chrono::Utc;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use rcgen::{KeyPair, RsaKeySize};
use serde_json::{Value, json};

use super::exchange::Refusal;
use super::tree;

/// Why a token is not accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BadToken {
    Expired,
    Invalid,
}

/// Issues and checks tokens. They carry their own claims, so none is stored.
pub struct Keys {
    /// The private key of the Google service account.
    pub service_account_pem: String,
    service_account: DecodingKey,
    signing: EncodingKey,
    checking: DecodingKey,
    derivation: hmac::Key,
}

impl Keys {
    pub fn open(folder: &Path) -> anyhow::Result<Keys> {
        let secret = kept(folder, "token.key", || Ok(hex::encode(rand::random::<[u8; 32]>())))?;
        let service_account_pem = kept(folder, "service-account.key", || {
            Ok(KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, RsaKeySize::_2048)?.serialize_pem())
        })?;
        Ok(Keys {
            service_account: DecodingKey::from_rsa_der(KeyPair::from_pem(&service_account_pem)?.public_key_raw()),
            service_account_pem,
            signing: EncodingKey::from_secret(secret.as_bytes())?,
            checking: DecodingKey::from_secret(secret.as_bytes())?,
            derivation: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
        })
    }

    pub fn issue(&self, audience: &str, seconds: u32, mut claims: Value) -> Result<String, Refusal> {
        let now = Utc::now().timestamp();
        tree::fill(&mut claims, json!({ "aud": audience, "iat": now, "exp": now + i64::from(seconds) }));
        jsonwebtoken::encode(&Header::default(), &claims, &self.signing)
            .map_err(|error| Refusal::new(500, "InternalError", error.to_string()))
    }

    /// The claims of a token that [`Keys::issue`] made for `audience`.
    pub fn check(&self, audience: &str, token: &str) -> Result<Value, BadToken> {
        let claims = claims(token, &self.checking, Algorithm::HS256)?;
        if claims["aud"] == audience { Ok(claims) } else { Err(BadToken::Invalid) }
    }

    /// The claims of a token signed with the service account's key.
    pub fn check_service_account(&self, token: &str) -> Result<Value, BadToken> {
        claims(token, &self.service_account, Algorithm::RS256)
    }

    /// The secret that goes with a temporary access key.
    pub fn secret_for(&self, key_id: &str) -> String {
        hex::encode(hmac::sign(&self.derivation, key_id.as_bytes()))
    }
}

fn claims(token: &str, key: &DecodingKey, algorithm: Algorithm) -> Result<Value, BadToken> {
    let mut validation = Validation::new(algorithm);
    validation.validate_aud = false;
    validation.validate_exp = false;
    let claims = jsonwebtoken::decode::<Value>(token, key, &validation).map_err(|_| BadToken::Invalid)?.claims;
    if claims["exp"].as_i64() > Some(Utc::now().timestamp()) { Ok(claims) } else { Err(BadToken::Expired) }
}

/// The text of a file that only its owner can read, made on first use.
pub fn kept(folder: &Path, name: &str, make: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<String> {
    let path = folder.join(name);
    match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let text = make()?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.persist(&path)?;
            Ok(text)
        }
        read => read.with_context(|| format!("cannot read {name}")),
    }
}
