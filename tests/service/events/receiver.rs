//! A webhook receiver on loopback, whose every answer the test gives.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::eventually;

pub struct Receiver {
    pub url: String,
    pub requests: mpsc::UnboundedReceiver<Request>,
}

/// Unanswered for as long as it is held.
pub struct Request {
    pub headers: HeaderMap,
    pub body: String,
    answer: oneshot::Sender<u16>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// Returns the event.
    pub fn answer(self, status: u16) -> Value {
        let _ = self.answer.send(status);
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (arrivals, requests) = mpsc::unbounded_channel();
        let receive = async move |headers, body| {
            let (answer, status) = oneshot::channel();
            let _ = arrivals.send(Request { headers, body, answer });
            (StatusCode::from_u16(status.await.unwrap_or(500)).unwrap(), [("location", "/elsewhere")])
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
        Self { url, requests }
    }

    pub async fn next(&mut self) -> Request {
        eventually("a delivery", self.requests.recv()).await.unwrap()
    }
}
