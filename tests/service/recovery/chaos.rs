//! Three real servers on one Postgres, under every fault at once. Afterwards the cloud is audited against the database.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplane::cli::dev::postgres::Postgres;
use fleetplane::cli::dev::seed;
use fleetplane::store::Store;
use futures::StreamExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::sleep;

use super::{census, orphans};
use crate::commands::{Process, serve};
use crate::events::receiver::Receiver;
use crate::support::edits::{merged, setting};
use crate::support::fixtures::{GUID, empty_set, machines};
use crate::support::{Client, Cloud, KEY, until};

const SERVERS: usize = 3;
const RESOURCES_PER_STACK: usize = 10;
/// Longer than a lease, and than the queue's patience with a silent worker.
const FREEZE: Duration = Duration::from_secs(12);
const PATIENCE: Duration = Duration::from_secs(900);

/// Ten resources in three clouds. The second version updates some, and replaces one each way.
fn document(stack: usize, version: usize) -> Value {
    let tags = json!({"version": version});
    let alibaba = |kind: &str, properties: Value| json!({"type": format!("alicloud:{kind}"), "properties": properties});
    let rule = json!({"securityGroupId": "${firewall.id}", "type": "ingress", "ipProtocol": "tcp", "portRange": "22/22", "cidrIp": "10.0.0.0/8"});
    let client = json!({"name": format!("keys-{stack}-{version}"), "location": "us-west1", "tenantId": GUID, "applicationId": GUID});
    let more = json!({
        "group": {"properties": {"name": format!("group-{stack}")}},
        "spare": merged(empty_set("spare"), json!({"properties": {"platformFaultDomainCount": version}})),
        "client": {"type": "gcp:container:AzureClient", "properties": client},
        "vpc": alibaba("vpc:Network", json!({"cidrBlock": "172.16.0.0/16", "tags": tags})),
        "vswitch": alibaba("vpc:Switch", json!({"vpcId": "${vpc.id}", "zoneId": "cn-shanghai-b", "cidrBlock": format!("172.16.{version}.0/24")})),
        "firewall": alibaba("ecs:SecurityGroup", json!({"vpcId": "${vpc.id}"})),
        "rule": alibaba("ecs:SecurityGroupRule", rule),
    });
    merged(setting(&machines(), "set", json!({"instances": version, "tags": tags})), json!({"resources": more}))
}

/// The servers, as a caller behind a load balancer sees them.
#[derive(Default)]
struct Fleet(Mutex<Vec<Client>>);

impl Fleet {
    /// Tries any server until one gives an answer that is not "try again".
    async fn ask(&self, method: Method, path: &str, body: Option<&Value>, key: &str) -> Value {
        let began = Instant::now();
        loop {
            let client = self.0.lock().choose(&mut rand::rng()).unwrap().clone();
            let call = body.into_iter().fold(client.request(method.clone(), path), |call, body| call.body(body));
            let call = if key.is_empty() { call } else { call.header("Idempotency-Key", key) };
            if let Ok(reply) = call.0.timeout(Duration::from_secs(4)).send().await
                && let (status, Ok(answer)) = (reply.status(), reply.json::<Value>().await)
                && status != 503
            {
                assert!(status.is_success(), "{method} {path}: {status} {answer}");
                return answer;
            }
            assert!(began.elapsed() < PATIENCE, "no server answers {method} {path}");
            sleep(Duration::from_millis(200)).await;
        }
    }

    /// Makes a write and waits for it to succeed. Returns its operation's ID.
    async fn complete(&self, method: Method, stack: usize, body: Option<&Value>, key: String) -> String {
        let mut operation = self.ask(method, &format!("stacks/s{stack}?allowDestroy=*"), body, &key).await;
        let (id, began) = (operation["id"].as_str().unwrap().to_owned(), Instant::now());
        while operation["finishedAt"].is_null() {
            assert!(began.elapsed() < PATIENCE, "stuck: {operation:#}");
            operation = self.ask(Method::GET, &format!("operations/{id}?wait=2"), None, "").await;
        }
        assert_eq!(operation["state"], "succeeded", "{operation:#}");
        id
    }

    /// Creates a stack and changes it; every fourth is then destroyed.
    async fn live(&self, stack: usize) -> Vec<String> {
        let mut operations = Vec::new();
        for version in [1, 2] {
            operations.push(
                self.complete(Method::PUT, stack, Some(&document(stack, version)), format!("{stack}-{version}")).await,
            );
        }
        if stack % 4 == 3 {
            operations.push(self.complete(Method::DELETE, stack, None, format!("{stack}-end")).await);
        }
        operations
    }

    /// Follows the cursor for as long as it is polled, noting each event's ID.
    async fn follow(&self, seen: &Mutex<Vec<Value>>) {
        loop {
            let cursor = seen.lock().last().map(|id| format!("&cursor={}", id.as_str().unwrap())).unwrap_or_default();
            let page = self.ask(Method::GET, &format!("events?limit=1000{cursor}"), None, "").await;
            seen.lock().extend(page["items"].as_array().unwrap().iter().map(|event| event["id"].clone()));
            sleep(Duration::from_millis(100)).await;
        }
    }
}

struct Site {
    folder: TempDir,
    postgres: Postgres,
    token: String,
    servers: Vec<Process>,
    faults: BTreeMap<&'static str, usize>,
}

impl Site {
    async fn serve(&self) -> (Process, Client) {
        serve::serve(
            serve::on(&self.postgres.url("postgres"), KEY, &["serve", "--webhook-allow", "127.0.0.0/8"]),
            &self.token,
        )
        .await
    }

    async fn strike(&mut self, turn: usize, random: &mut StdRng, fleet: &Fleet) {
        let victim = random.random_range(0..SERVERS);
        let fault = ["kill -9", "Postgres crash", "freeze", "kill -9", "kill -9"][turn % 5];
        *self.faults.entry(fault).or_default() += 1;
        match fault {
            "freeze" => {
                self.servers[victim].send(Signal::SIGSTOP);
                sleep(FREEZE).await;
                self.servers[victim].send(Signal::SIGCONT);
            }
            "Postgres crash" => {
                let postmaster = std::fs::read_to_string(self.folder.path().join("data/postmaster.pid")).unwrap();
                kill(Pid::from_raw(postmaster.lines().next().unwrap().parse().unwrap()), Signal::SIGQUIT).unwrap();
                self.postgres.restart().await.unwrap();
            }
            _ => {
                self.servers[victim].signal(Signal::SIGKILL).await;
                let (process, client) = self.serve().await;
                (self.servers[victim], fleet.0.lock()[victim]) = (process, client);
            }
        }
    }
}

async fn run(resources: usize, seed: u64) {
    let (folder, cloud) = (TempDir::new().unwrap(), Cloud::start().await);
    let postgres = Postgres::start(folder.path(), &[]).await.unwrap();
    let store = Store::connect(&postgres.url("postgres"), &KEY.parse().unwrap(), 2).await.unwrap();
    seed::connect_project(&store, seed::PROJECT, &cloud.sandbox).await.unwrap();
    let token = seed::admin_token(&store).await.unwrap();
    let (mut site, fleet) =
        (Site { folder, postgres, token, servers: Vec::new(), faults: BTreeMap::new() }, Fleet::default());
    for _ in 0..SERVERS {
        let (process, client) = site.serve().await;
        site.servers.push(process);
        fleet.0.lock().push(client);
    }

    let mut receiver = Receiver::start().await;
    fleet
        .ask(
            Method::PUT,
            "webhooks/audit",
            Some(&json!({"url": receiver.url, "events": ["operation.*", "resource.*"]})),
            "hook",
        )
        .await;
    let delivered = Arc::new(Mutex::new(BTreeSet::new()));
    let deliveries = delivered.clone();
    tokio::spawn(async move {
        while let Some(request) = receiver.requests.recv().await {
            deliveries.lock().insert(request.answer(204)["id"].to_string());
        }
    });
    let chaos = json!({"seed": seed, "dropReply": 0.02, "throttle": 0.02, "serverError": 0.03});
    cloud.settings(json!({"operationSeconds": 0.3, "tokenSeconds": 10, "chaos": chaos})).await;

    let (began, followed, stacks) = (Instant::now(), Mutex::new(Vec::<Value>::new()), resources / RESOURCES_PER_STACK);
    let finished = std::cell::Cell::new(false);
    let work = async {
        let operations =
            futures::stream::iter(0..stacks).map(|stack| fleet.live(stack)).buffer_unordered(20).concat().await;
        finished.set(true);
        operations
    };
    let mayhem = async {
        let (mut random, mut turns) = (StdRng::seed_from_u64(seed), 0..);
        while let Some(turn) = turns.next().filter(|_| !finished.get()) {
            sleep(Duration::from_millis(random.random_range(500..2500))).await;
            site.strike(turn, &mut random, &fleet).await;
        }
    };
    let audit = async {
        let (operations, ()) = tokio::join!(work, mayhem);
        let seconds = began.elapsed().as_secs();
        cloud.settings(json!({"chaos": {"dropReply": 0, "throttle": 0, "serverError": 0}})).await;
        let api = fleet.0.lock()[0].clone();
        until("the server to be ready", async || api.get("/readyz").await.status == 200).await;
        let events = api.list("events?limit=1000").await;

        assert_eq!(orphans(&api, &cloud).await, [""; 0]);
        let survivors = stacks - stacks / 4;
        let held = census(&cloud).await;
        assert!(held.values().all(|count| [survivors, 2 * survivors].contains(count)), "{held:?}");
        for stack in (0..stacks).filter(|stack| stack % 4 != 3) {
            assert_eq!(api.plan(&format!("s{stack}"), document(stack, 2)).await["changes"], json!([]));
        }
        assert_eq!(api.list("operations").await.len(), operations.len());
        for kind in ["operation.accepted", "operation.succeeded"] {
            let mut told: Vec<_> = events
                .iter()
                .filter(|event| event["type"] == kind)
                .map(|event| event["data"]["id"].as_str().unwrap())
                .collect();
            let mut made: Vec<_> = operations.iter().map(String::as_str).collect();
            told.sort_unstable();
            made.sort_unstable();
            assert_eq!(told, made, "{kind}");
        }
        let sent = events.iter().filter(|event| {
            ["operation.", "resource."].iter().any(|group| event["type"].as_str().unwrap().starts_with(group))
        });
        let sent: BTreeSet<_> = sent.map(|event| event["id"].to_string()).collect();
        until("every delivery", async || *delivered.lock() == sent).await;
        until("the follower", async || followed.lock().iter().eq(events.iter().map(|event| &event["id"]))).await;
        let calls = cloud.control.get("stats").await.json;
        (seconds, operations.len(), events.len(), sent.len(), calls)
    };
    let (seconds, operations, events, deliveries, calls) = tokio::select! {
        figures = audit => figures,
        () = fleet.follow(&followed) => unreachable!(),
    };
    println!(
        "{resources} resources, {operations} operations, {events} events and {deliveries} deliveries in {seconds} s"
    );
    println!("faults: {:?}; cloud calls: {calls}", site.faults);
    println!("0 writes lost, 0 twins, 0 orphans, 0 stuck operations, 0 missed events or deliveries");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes a minute or two; CI runs it"]
async fn short() {
    run(80, 1).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes several minutes"]
async fn long() {
    run(1000, std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap())).await;
}
