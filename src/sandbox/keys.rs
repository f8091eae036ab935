//! The certificate authority and signing keys. They live in the data folder, so trust and tokens outlast a restart.

use std::io::{ErrorKind, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use aws_lc_rs::hmac;
use chrono::{Datelike, Utc};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    RsaKeySize,
};
use serde_json::{Value, json};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::exchange::Refusal;
use super::tree;

/// Signs the server's certificate.
pub struct Authority {
    pub file: PathBuf,
    pub pem: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub fn open(folder: &Path) -> anyhow::Result<Authority> {
        let key = KeyPair::from_pem(&kept(folder, "ca.key", || Ok(KeyPair::generate()?.serialize_pem()))?)?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Fleetplane sandbox CA");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let pem = kept(folder, "ca.pem", || Ok(params.self_signed(&key)?.pem()))?;
        Ok(Authority { file: folder.join("ca.pem"), pem, issuer: Issuer::new(params, key) })
    }

    /// TLS with a fresh certificate for loopback, `ip`, and the host name `sandbox` of a container network.
    pub fn acceptor(&self, ip: IpAddr) -> anyhow::Result<TlsAcceptor> {
        let names = ["localhost", "127.0.0.1", "::1", "sandbox", &ip.to_string()].map(String::from);
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, "Fleetplane sandbox");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        // macOS refuses server certificates that last longer than 825 days.
        let yesterday = Utc::now() - chrono::Days::new(1);
        params.not_before = rcgen::date_time_ymd(yesterday.year(), 1, 1);
        params.not_after = rcgen::date_time_ymd(yesterday.year() + 2, 1, 1);
        let key = KeyPair::generate()?;
        let chain = vec![params.signed_by(&key, &self.issuer)?.der().clone()];

        let mut config = ServerConfig::builder_with_provider(Arc::new(crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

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
fn kept(folder: &Path, name: &str, make: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<String> {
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
