//! Accepts connections, with or without TLS, and drains them on shutdown.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::serve::Listener;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_util::sync::CancellationToken;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than load balancers keep an idle connection by default, so that theirs is the side that closes it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

/// Reads a certificate chain and its key from PEM files.
pub fn tls(certificate: &Path, key: &Path) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(certificate)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read a certificate from {}", certificate.display()))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read a key from {}", key.display()))?;
    let mut config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .context("the TLS certificate and key do not make a pair")?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

/// Returns once `shutdown` is cancelled and every request under way has its answer.
pub async fn serve(mut listener: TcpListener, tls: Option<TlsAcceptor>, router: Router, shutdown: CancellationToken) {
    let connections = GracefulShutdown::new();
    // axum's `accept` waits out errors, such as running short of descriptors.
    while let Some((stream, _)) = shutdown.run_until_cancelled(Listener::accept(&mut listener)).await {
        let served = accept(stream, tls.clone(), router.clone(), connections.watcher(), shutdown.clone());
        tokio::spawn(async {
            if let Err(error) = served.await {
                tracing::debug!(%error, "a connection failed");
            }
        });
    }
    drop(listener);
    connections.shutdown().await;
}

async fn accept(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    watcher: Watcher,
    shutdown: CancellationToken,
) -> Result<(), axum::BoxError> {
    stream.set_nodelay(true)?;
    // Neither protocol's own timeout starts until the peer has said something.
    let Some(spoke) = shutdown.run_until_cancelled(timeout(IDLE_TIMEOUT, stream.readable())).await else {
        return Ok(());
    };
    spoke??;
    let Some(tls) = tls else { return speak_http(stream, router, watcher).await };
    match shutdown.run_until_cancelled(timeout(HANDSHAKE_TIMEOUT, tls.accept(stream))).await {
        Some(stream) => speak_http(stream??, router, watcher).await,
        None => Ok(()),
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    watcher: Watcher,
) -> Result<(), axum::BoxError> {
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    http.http2().timer(TokioTimer::new()).keep_alive_interval(Duration::from_mins(1));
    watcher.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))).await
}
