use fleetplane::store::Store;
use futures::FutureExt;
use futures::future::join_all;

use super::{cut_connections, eventually};
use crate::support::{Database, until};

/// Signals are lost until the receiver is listening.
async fn await_contact(sender: &Store, receiver: &Store) {
    let mut pings = receiver.signals().subscribe::<()>("ping");
    until("the servers to hear each other", async || {
        sender.signals().broadcast("ping", &());
        pings.recv().now_or_never().is_some()
    })
    .await;
}

#[tokio::test]
async fn a_topic_wakes_its_own_listeners_on_every_server() {
    let database = Database::create().await;
    let (here, there) = tokio::join!(database.connect(), database.connect());
    await_contact(&here, &there).await;
    let topics: Vec<_> = (0..10_000).map(|number| format!("operation/{number}")).collect();
    let mut remote: Vec<_> = topics.iter().map(|topic| there.signals().listen(topic)).collect();
    let (mut local, mut unrelated) = (here.signals().listen(&topics[0]), there.signals().listen("other"));

    topics.iter().for_each(|topic| here.signals().send(topic));

    assert!(local.changed().now_or_never().is_some());
    eventually("every listener to wake", join_all(remote.iter_mut().map(|listener| listener.changed()))).await;
    assert!(unrelated.changed().now_or_never().is_none());
}

#[tokio::test]
async fn a_broadcast_reaches_the_other_servers_only() {
    let database = Database::create().await;
    let (here, there) = tokio::join!(database.connect(), database.connect());
    tokio::join!(await_contact(&here, &there), await_contact(&there, &here));
    let (mut own, mut other) = (here.signals().subscribe::<u32>("pauses"), there.signals().subscribe::<u32>("pauses"));

    here.signals().broadcast("pauses", &1);
    assert_eq!(eventually("the message", other.recv()).await, Some(1));
    there.signals().broadcast("pauses", &2);
    assert_eq!(eventually("the answer", own.recv()).await, Some(2));
}

#[tokio::test]
async fn listeners_wake_after_a_reconnect_and_signals_flow_again() {
    let database = Database::create().await;
    let (here, there) = tokio::join!(database.connect(), database.connect());
    await_contact(&here, &there).await;
    let mut listener = there.signals().listen("never sent");

    cut_connections(&database).await;

    eventually("the listener to wake", listener.changed()).await;
    await_contact(&here, &there).await;
}
