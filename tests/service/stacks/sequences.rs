//! Random days in the life of a stack: edits, outside changes, cancels and rollbacks, none waiting for the last.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::json;

use super::*;
use crate::support::{Reply, until};

const MOVES: usize = 30;
const KEYS: [&str; 4] = ["a", "b", "c", "d"];

struct Day {
    app: App,
    random: StdRng,
    /// Every resource that an accepted write has consented to destroying.
    consented: BTreeSet<String>,
    operations: Vec<Value>,
    /// What was done, for when it goes wrong.
    story: Vec<String>,
}

impl Day {
    /// Each resource's cloud name starts with its key, so that the cloud's log says whose a deletion was.
    fn random_set(&mut self, key: &str, present: &[&str]) -> Value {
        let random = &mut self.random;
        let mut tags = json!({"colour": (["red", "green"].choose(random))});
        if let Some(earlier) = present.iter().rfind(|other| **other < key).filter(|_| random.random_bool(0.4)) {
            tags["after"] = format!("${{{earlier}.name}}").into();
        }
        let properties = json!({
            "name": ([Some(format!("{key}1")), Some(format!("{key}1")), Some(format!("{key}2")), None].choose(random)),
            "platformFaultDomainCount": ([1, 1, 1, 2].choose(random)),
            "tags": tags,
        });
        merged(empty_set(key), json!({"properties": properties}))
    }

    fn random_document(&mut self) -> Value {
        let present: Vec<_> = KEYS.into_iter().filter(|_| self.random.random_bool(0.75)).collect();
        let sets: serde_json::Map<_, _> =
            present.iter().map(|key| (key.to_string(), self.random_set(key, &present))).collect();
        merged(with(&fleet(), "set", Value::Null), json!({"resources": sets}))
    }

    /// Sends a write, and half the time goes on to consent to exactly what it would destroy.
    async fn write(&mut self, method: Method, path: &str, body: Value) {
        let send = async |query: &str| self.app.request(method.clone(), &format!("{path}?{query}")).body(&body).await;
        let mut reply = send("").await;
        if reply.json["code"] == "DestructiveChange" && self.random.random_bool(0.6) {
            let changes =
                reply.json["plan"]["changes"].as_array().unwrap().iter().filter(|change| change["destructive"] == true);
            let names: Vec<_> = changes.map(|change| change["resource"].as_str().unwrap().to_owned()).collect();
            reply = send(&names.iter().map(|name| format!("allowDestroy={name}")).collect::<Vec<_>>().join("&")).await;
            self.consented.extend(names.into_iter().filter(|_| reply.status == 202));
        }
        self.note(format!("{method} {path} {body}"), reply);
    }

    fn note(&mut self, what: String, reply: Reply) {
        self.story.push(format!("{what}\n  -> {} {}", reply.status, reply.json["detail"]));
        assert!([202, 404, 409].contains(&reply.status), "{}", self.story.join("\n"));
        self.operations.extend((reply.status == 202).then_some(reply.json));
    }

    async fn meddle(&mut self) {
        let sets: Vec<_> = self.app.cloud_names().await.into_iter().filter(|name| name != "web-rg").collect();
        let Some(name) = sets.choose(&mut self.random) else { return };
        let path = format!("resources?id={}", set_id(name));
        let control = &self.app.cloud.control;
        let reply = match self.random.random_bool(0.3) {
            true => control.delete(&path).await,
            false => control.patch(&path, json!({"tags": {"colour": "blue"}})).await,
        };
        self.story.push(format!("meddle with {name}: {}", reply.status));
    }

    async fn make_a_move(&mut self) {
        let key = *KEYS.choose(&mut self.random).unwrap();
        let resource = format!("stacks/main/resources/{key}");
        match self.random.random_range(0..10) {
            0..=2 => {
                let document = self.random_document();
                self.write(Method::PUT, "stacks/main", document).await;
            }
            3 => {
                let set = self.random_set(key, &[]);
                self.write(Method::PUT, &resource, set).await;
            }
            4 => {
                let reply = self.app.delete(&resource).await;
                self.consented.extend((reply.status == 202).then(|| key.to_owned()));
                self.note(format!("DELETE {key}"), reply);
            }
            5 => {
                let revision = self.random.random_range(1..=self.operations.len());
                self.write(Method::POST, "stacks/main/rollback", json!({"revision": revision})).await;
            }
            6 => {
                let id = self.operations.last().unwrap()["id"].as_str().unwrap();
                let reply = self.app.request(Method::POST, &format!("operations/{id}/cancel")).await;
                self.note("cancel".into(), reply);
            }
            7 => self.meddle().await,
            8 => self.note("refresh".into(), self.app.request(Method::POST, "stacks/main/refresh").await),
            _ => self.rest().await,
        }
    }

    /// Waits for every operation, and holds each deletion since the last rest against the consent given since.
    async fn rest(&mut self) {
        until("every operation to end", async || self.app.list("operations?active=true").await.is_empty()).await;
        for write in self.app.write_log().await {
            let unasked = write.strip_prefix("DELETE ").is_some_and(|name| !self.consented.contains(&name[..1]));
            assert!(!unasked, "{write} had no consent:\n{}", self.story.join("\n"));
        }
        self.app.cloud.forget_requests().await;
        self.consented.clear();
        self.story.push("rest".into());
    }
}

async fn live_a_day(seed: u64) {
    let (app, random) = (App::start().await, StdRng::seed_from_u64(seed));
    let mut day =
        Day { app, random, consented: BTreeSet::new(), operations: Vec::new(), story: vec![format!("seed {seed}")] };
    let first = day.random_document();
    day.operations.push(day.app.apply("main", first).await);
    for _ in 0..MOVES {
        day.make_a_move().await;
    }
    day.rest().await;

    let (last, story) = (day.random_document(), day.story.join("\n"));
    let applied = day.app.put("stacks/main?wait=60&allowDestroy=*", &last).await;
    assert_eq!(applied.json["state"], "succeeded", "{story}\n{last}\n{}", applied.text);
    let resources = day.app.list("stacks/main/resources").await;
    let declared = last["resources"].as_object().unwrap();
    assert_eq!((resources.len(), day.app.cloud_names().await.len()), (declared.len(), declared.len()), "{story}");
    for resource in resources.iter().filter(|resource| resource["type"] == SCALE_SET) {
        let body = day.app.cloud.body(resource["status"]["cloudId"].as_str().unwrap()).await.unwrap();
        let wanted = &declared[resource["name"].as_str().unwrap()]["properties"];
        assert_eq!(body["tags"]["colour"], wanted["tags"]["colour"], "{story}");
        assert_eq!(body["tags"]["after"].is_null(), wanted["tags"]["after"].is_null(), "{story}");
        assert_eq!(body["properties"]["platformFaultDomainCount"], wanted["platformFaultDomainCount"], "{story}");
    }
    day.app.assert_at_rest(&last).await;
}

/// `SEEDS=100` runs more of them.
#[tokio::test]
async fn after_any_sequence_the_cloud_matches_the_last_document_and_nothing_went_unasked() {
    use futures::StreamExt;
    let seeds = std::env::var("SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    futures::stream::iter(0..seeds).for_each_concurrent(4, live_a_day).await;
}
