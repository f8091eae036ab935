use futures::StreamExt;
use futures::stream::BoxStream;
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};

use super::{emit, eventually, ready, text};
use crate::support::{App, Call, Client, Role};

fn streaming(client: &Client, query: &str) -> Call {
    client.get(&format!("events?type=resource.*{query}")).header("accept", "text/event-stream")
}

struct Stream(BoxStream<'static, Sse>);

impl Stream {
    async fn open(call: Call) -> Self {
        let response = call.stream().await;
        assert_eq!(
            (response.status().as_u16(), response.headers()["content-type"].as_bytes()),
            (200, &b"text/event-stream"[..])
        );
        Self(SseStream::from_bytes_stream(response.bytes_stream()).map(Result::unwrap).boxed())
    }

    async fn message(&mut self) -> Option<Sse> {
        eventually("the stream to move", self.0.next()).await
    }

    /// The next event's name and ID, or `None` at the end.
    async fn event(&mut self) -> Option<(String, String)> {
        loop {
            let Sse { id, event: kind, data: Some(data), .. } = self.message().await? else { continue };
            let event: Value = serde_json::from_str(&data).unwrap();
            assert_eq!((json!(id), json!(kind)), (event["id"].clone(), event["type"].clone()));
            return Some((text(&event["data"]["name"]), id?));
        }
    }

    async fn name(&mut self) -> String {
        self.event().await.unwrap().0
    }
}

#[tokio::test]
async fn a_stream_gives_the_past_then_what_happens_on_any_server() {
    let app = App::api_only().await;
    let other = app.join(Role::Api).await;
    let past: Vec<_> = (0..1200).map(|number| number.to_string()).collect();
    emit(&app.store, &past.iter().map(|name| ready(name)).collect::<Vec<_>>()).await;

    let mut stream = Stream::open(streaming(&app.through(&other), "")).await;
    for name in past {
        assert_eq!(stream.name().await, name);
    }
    emit(&app.store, &[ready("two\nlines")]).await;
    assert_eq!(stream.name().await, "two\nlines");
}

#[tokio::test]
async fn a_stream_resumes_from_its_last_id_even_before_its_first_event() {
    let app = App::api_only().await;
    emit(&app.store, &[ready("past")]).await;
    let start = Stream::open(streaming(&app, "&cursor=now")).await.message().await.unwrap().id.unwrap();
    emit(&app.store, &[ready("first"), ready("second")]).await;

    let resumed = async |id| Stream::open(streaming(&app, "&cursor=now").header("last-event-id", id)).await;
    let (name, id) = resumed(&start).await.event().await.unwrap();
    assert_eq!(name, "first");
    assert_eq!(resumed(&id).await.name().await, "second");
}

#[tokio::test]
async fn a_stream_ends_when_its_token_is_revoked_or_expires() {
    let app = App::api_only().await;
    let open = async |lifetime: u32| {
        let token =
            app.post("tokens", json!({"role": "viewer", "name": "v", "expiresInSeconds": lifetime})).await.expect(201);
        (Stream::open(streaming(&app.with_token(&text(&token["token"])), "")).await, text(&token["id"]))
    };
    let ((mut revoked, id), (mut expiring, _)) = (open(3600).await, open(4).await);

    app.delete(&format!("tokens/{id}")).await.expect(204);

    assert_eq!(
        eventually("the streams to end", async { (revoked.event().await, expiring.event().await) }).await,
        (None, None)
    );
}

#[tokio::test]
async fn a_stream_ends_cleanly_when_its_server_stops() {
    let app = App::api_only().await;
    let server = app.join(Role::Api).await;
    let mut stream = Stream::open(streaming(&app.through(&server), "")).await;

    assert_eq!(tokio::join!(server.stop(), stream.event()).1, None);
}
