//! Every job of every step dies at each point where it can, and then runs twice at once.
//!
//! A job waits for each cloud call and each commit, and does nothing that lasts in between, so to die after one is to
//! die before the next. Round `n` drops each job's first run at its `n`th wait, and the rounds go on until no job
//! waits that often.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use fleetplane::engine::Engine;
use fleetplane::model::schema::Replaces;
use fleetplane::queue::Outcome;
use fleetplane::store::Store;
use fleetplane::store::stacks::Wake;
use futures::StreamExt;
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{census, every_type, orphans, stages};
use crate::support::{App, Role};

struct Saboteur {
    engine: Engine,
    store: Store,
    fatal_wait: usize,
    struck: Mutex<HashSet<(Uuid, i32)>>,
    deaths: AtomicUsize,
}

impl Saboteur {
    async fn run(&self, wake: Wake) -> Outcome {
        if self.struck.lock().insert((wake.step, wake.turn)) {
            if let Some(outcome) = self.run_until_fatal_wait(wake).await {
                return outcome;
            }
            self.deaths.fetch_add(1, Ordering::Relaxed);
            // Rather than wait for the lease to run out.
            let expire =
                sqlx::query("update steps set leased_until = now() where id = $1 and leased_until is not null");
            expire.bind(wake.step).execute(self.store.pool()).await.unwrap();
        }
        match tokio::join!(self.engine.run_step(wake), self.engine.run_step(wake)) {
            (Outcome::Done, _) | (_, Outcome::Done) => Outcome::Done,
            (again, _) => again,
        }
    }

    /// The job dies as the wait ends: what it waited for has happened, and it never learns of it.
    async fn run_until_fatal_wait(&self, wake: Wake) -> Option<Outcome> {
        let (mut job, mut waits) = (pin!(self.engine.run_step(wake)), 0..self.fatal_wait);
        poll_fn(|context| if waits.next().is_some() { job.as_mut().poll(context).map(Some) } else { Poll::Ready(None) })
            .await
    }
}

/// What the cloud holds after each stage, and how many jobs died on the way.
async fn round(fatal_wait: usize) -> (Vec<BTreeMap<String, usize>>, usize) {
    let app = App::with(|config| {
        config.role = Role::Api;
        config.engine.lease = Duration::from_secs(3);
        config.engine.unanswered_window = Duration::from_secs(1);
    })
    .await;
    let (engine, store) = (app.server.state().engine.clone(), app.store.clone());
    let saboteur =
        Arc::new(Saboteur { engine, store, fatal_wait, struck: Mutex::default(), deaths: AtomicUsize::new(0) });
    let (worker, queue, stop) = (saboteur.clone(), app.store.queue().clone(), CancellationToken::new());
    let _stop = stop.clone().drop_guard();
    let sabotage = move |wake| {
        let worker = worker.clone();
        async move { worker.run(wake).await }
    };
    tokio::spawn(async move { queue.work(64, stop, sabotage).await });

    let mut held = Vec::new();
    for config in stages() {
        app.apply("main?allowDestroy=*", every_type(config.clone())).await;
        assert_eq!(app.plan("main", every_type(config)).await["changes"], json!([]), "round {fatal_wait}");
        assert_eq!(orphans(&app, &app.cloud).await, [""; 0], "round {fatal_wait}");
        held.push(census(&app.cloud).await);
    }
    app.destroy("main").await;
    held.push(census(&app.cloud).await);
    (held, saboteur.deaths.load(Ordering::Relaxed))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_at_any_point_of_any_step_changes_nothing_in_the_outcome() {
    let (expected, _) = round(usize::MAX).await;
    assert_eq!(expected.last(), Some(&BTreeMap::new()));

    let mut rounds = futures::stream::iter(1..).map(round).buffered(4);
    while let Some((held, deaths @ 1..)) = rounds.next().await {
        assert_eq!(held, expected, "after {deaths} deaths");
    }
}

#[tokio::test]
async fn the_stages_create_update_and_replace_every_type() {
    let app = App::start().await;
    let mut seen = BTreeSet::new();
    for config in stages() {
        let plan = app.plan("main", every_type(config.clone())).await;
        let changes = plan["changes"].as_array().unwrap().iter();
        seen.extend(
            changes
                .map(|change| format!("{} {}", change["action"].as_str().unwrap(), change["type"].as_str().unwrap())),
        );
        app.apply("main?allowDestroy=*", every_type(config)).await;
    }

    let catalogue = fleetplane::clouds::catalogue();
    let expected = catalogue.types().iter().flat_map(|kind| {
        let updates = kind
            .schema
            .inputs()
            .any(|property| matches!(property.replaces, Replaces::Never) && property.name != "deletionPolicy");
        ["create", "replace"]
            .into_iter()
            .chain(updates.then_some("update"))
            .map(|action| format!("{action} {}", kind.token))
    });
    assert_eq!(expected.filter(|wanted| !seen.contains(wanted)).collect::<Vec<_>>(), [""; 0]);
}
