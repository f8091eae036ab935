//! Reads the rest of a refused request's body.
//!
//! Closing a socket that holds unread data resets it. A client that sends its whole body before it reads, as most
//! do, would then see a broken pipe in place of the 401 or 413 that says what is wrong.

use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use futures::{StreamExt, stream};

/// A body this small has arrived with its head.
const SMALL: u64 = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(5);

pub fn when_dropped(request: Request) -> Request {
    if request.body().size_hint().upper().is_some_and(|length| length <= SMALL) {
        return request;
    }
    request.map(|body| {
        let mut unread = Unread(Some(body.into_data_stream()));
        Body::from_stream(stream::poll_fn(move |context| unread.poll(context)))
    })
}

/// Empty once the body has ended.
struct Unread(Option<BodyDataStream>);

impl Unread {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Bytes, axum::Error>>> {
        let next = self.0.as_mut().map_or(Poll::Ready(None), |body| body.poll_next_unpin(context));
        if matches!(next, Poll::Ready(None | Some(Err(_)))) {
            self.0 = None;
        }
        next
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        if let Some(mut rest) = self.0.take() {
            tokio::spawn(tokio::time::timeout(PATIENCE, async move { while let Some(Ok(_)) = rest.next().await {} }));
        }
    }
}
