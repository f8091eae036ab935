//! The certificate authority. It lives in the data folder, so trust outlasts a restart.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{Datelike, Utc};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::keys::kept;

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
