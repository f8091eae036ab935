//! One attempt at one delivery.

use std::time::{Duration, Instant};

use chrono::Utc;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, redirect};

use super::{Settings, signature};
use crate::model::event::Event;
use crate::store::webhooks::Receiver;
use crate::store::webhooks::deliveries::Attempt;

pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Sender {
    client: Client,
    settings: Settings,
}

impl Sender {
    pub fn new(settings: Settings) -> reqwest::Result<Self> {
        // A proxy or a redirect would lead to an address that the guard has not seen.
        let client = Client::builder()
            .user_agent(concat!("fleetplane/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(settings.clone())
            .no_proxy()
            .redirect(redirect::Policy::none())
            .timeout(TIMEOUT)
            .build()?;
        Ok(Self { client, settings })
    }

    pub async fn send(&self, receiver: &Receiver, event: &Event) -> Attempt {
        let (at, started) = (Utc::now(), Instant::now());
        let answer = self.post(receiver, event, at.timestamp()).await;
        let error = match &answer {
            Ok(status) if status.is_success() => None,
            Ok(status) if status.is_redirection() => {
                Some(format!("the receiver answered {status}; redirects are not followed"))
            }
            Ok(status) => Some(format!("the receiver answered {status}")),
            Err(error) => Some(describe(error)),
        };
        let duration_ms = started.elapsed().as_millis() as u64;
        Attempt { at, duration_ms, status: answer.ok().map(|status| status.as_u16()), error }
    }

    /// The answer's body is never read: it could be endless, and is not the tenant's to see.
    async fn post(&self, receiver: &Receiver, event: &Event, timestamp: i64) -> anyhow::Result<StatusCode> {
        self.settings.check_literal_address(&receiver.url)?;
        let (id, body) = (event.id.to_string(), serde_json::to_string(event)?);
        let request = self
            .client
            .post(receiver.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", signature::sign(&receiver.secret, &id, timestamp, &body)?)
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .body(body);
        Ok(request.send().await.map_err(reqwest::Error::without_url)?.status())
    }
}

fn describe(error: &anyhow::Error) -> String {
    if error.downcast_ref().is_some_and(reqwest::Error::is_timeout) {
        return format!("no answer within {} s", TIMEOUT.as_secs());
    }
    // It may quote the receiver's certificate, and Postgres cannot store a NUL.
    error.root_cause().to_string().chars().filter(|letter| !letter.is_control()).take(500).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_refused_address_is_not_connected_to_whether_named_or_literal() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let event = json!({"id": "1", "type": "token.created", "timestamp": Utc::now(), "project": "p", "actor": "a", "data": {}});
        let event = serde_json::from_value(event).unwrap();
        let sender = Sender::new(Settings::default()).unwrap();

        for host in ["localhost", "127.0.0.1"] {
            let url = format!("http://{host}:{}/", listener.local_addr().unwrap().port()).parse().unwrap();
            let attempt = sender.send(&Receiver { url, secret: signature::new_secret() }, &event).await;
            assert!(attempt.error.unwrap().contains("not a public address"), "{host}");
        }
        assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
}
