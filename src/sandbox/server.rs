//! The HTTPS listener.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::exchange::{Reply, Request};
use super::world::{Outcome, World};

/// Azure Resource Manager's own limit.
const MAX_BODY_BYTES: usize = 4 << 20;
const MAX_STREAMS: u32 = 1000;

type Failure = Box<dyn Error + Send + Sync>;

pub async fn serve(listener: TcpListener, tls: TlsAcceptor, world: Arc<Mutex<World>>, stopping: CancellationToken) {
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let connection = converse(stream, tls.clone(), world.clone(), stopping.clone());
                tokio::spawn(stopping.clone().run_until_cancelled_owned(async {
                    if let Err(error) = connection.await {
                        tracing::debug!(%error, "a sandbox connection ended");
                    }
                }));
            }
            Err(error) => {
                tracing::warn!(%error, "the sandbox cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(
    stream: TcpStream,
    tls: TlsAcceptor,
    world: Arc<Mutex<World>>,
    stopping: CancellationToken,
) -> Result<(), Failure> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(stream).await?);
    let service = service_fn(move |request| answer(request, world.clone(), stopping.clone()));
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http2().max_concurrent_streams(MAX_STREAMS).max_local_error_reset_streams(None);
    builder.serve_connection(stream, service).await
}

/// An error closes an HTTP/1.1 connection, or resets an HTTP/2 stream, with no reply.
async fn answer(
    request: hyper::Request<Incoming>,
    world: Arc<Mutex<World>>,
    stopping: CancellationToken,
) -> Result<hyper::Response<Full<Bytes>>, Failure> {
    let (head, body) = request.into_parts();
    let outcome = match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(_) if stopping.is_cancelled() => Outcome::Drop,
        Ok(body) => world.lock().handle(&Request::new(head, body.to_bytes())),
        Err(_) => Outcome::Answer(Reply::empty(413)),
    };
    match outcome {
        Outcome::Answer(reply) => Ok(reply.into_response()?),
        Outcome::Drop => Err("the reply was dropped".into()),
        Outcome::Hang => {
            stopping.cancelled().await;
            Err("the reply was withheld".into())
        }
    }
}
