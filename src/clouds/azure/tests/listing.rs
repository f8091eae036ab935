//! What looking at scale sets costs, in an account of 10,000 that pages by 50.

use serde_json::json;
use tokio::sync::mpsc;

use super::mock::{GROUP, Mock, reply};
use crate::model::{Account, Json, Object, Purpose, Sighting, Target};

const SCALE_SET: &str = "azure:compute:OrchestratedVirtualMachineScaleSet";
const HELD: usize = 10_000;
const PAGE: usize = 50;

fn id(number: usize) -> String {
    format!("{GROUP}/providers/Microsoft.Compute/virtualMachineScaleSets/{number}")
}

async fn account() -> Mock {
    let body = |number| json!({"id": id(number).to_uppercase(), "tags": {"fleetplane-id": "ours"}});
    Mock::start(move |seen, _| {
        let last = seen.line.split('?').next().unwrap().rsplit('/').next().unwrap();
        let first = match last.parse() {
            Ok(first) if seen.line.starts_with("GET /page/") => first,
            Ok(number) if number < HELD => return reply(200, body(number)),
            Ok(_) => return reply(404, Json::Null),
            Err(_) => 0,
        };
        let next = (first + PAGE < HELD).then(|| format!("/page/{}", first + PAGE));
        reply(200, json!({"value": (first..first + PAGE).map(body).collect::<Json>(), "nextLink": next}))
    })
    .await
}

/// The calls made, and how many targets were found, were absent, and how many strays there were.
async fn look(
    mock: &Mock,
    numbers: impl IntoIterator<Item = usize>,
    confirmed: bool,
    purpose: Purpose,
) -> (usize, [usize; 3]) {
    let target = |number| {
        let mut target = Target::new("ours".into(), Some(id(number)), Object::new());
        target.confirmed = confirmed;
        target
    };
    let (targets, before): (Vec<_>, _) = (numbers.into_iter().map(target).collect(), mock.lines().len());
    let (report, mut sightings) = mpsc::channel(2 * HELD);
    mock.arm.driver(SCALE_SET).unwrap().observe(&targets, purpose, &report).await.unwrap();
    let mut counts = [0; 3];
    while let Ok(sighting) = sightings.try_recv() {
        counts[match sighting {
            Sighting::Target(_, live) => usize::from(live.unwrap().is_none()),
            Sighting::Stray { .. } => 2,
        }] += 1;
    }
    (mock.lines().len() - before, counts)
}

#[tokio::test]
async fn a_sweep_costs_a_call_a_page_confirms_absence_and_finds_strays() {
    assert_eq!(look(&account().await, 1..=HELD, true, Purpose::Sweep).await, (HELD / PAGE + 1, [HELD - 1, 1, 1]));
}

#[tokio::test]
async fn a_few_looks_do_not_page_through_a_large_account() {
    let mock = account().await;
    assert_eq!(look(&mock, [9000], true, Purpose::Step).await, (1, [1, 0, 0]));
    assert_eq!(look(&mock, 9000..9006, true, Purpose::Step).await, (3 + 6, [6, 0, 0]));
    assert_eq!(look(&mock, 9000..9006, true, Purpose::Step).await, (6, [6, 0, 0]));
    assert_eq!(look(&mock, 0..200, true, Purpose::Request).await, (4, [200, 0, 0]));
}

#[tokio::test]
async fn a_list_is_proof_of_absence_only_before_a_create_that_cannot_overwrite() {
    let mock = account().await;
    assert_eq!(look(&mock, HELD..HELD + 500, false, Purpose::Step).await, (HELD / PAGE, [0, 500, 0]));
    assert_eq!(look(&mock, HELD..HELD + 500, true, Purpose::Step).await, (HELD / PAGE + 500, [0, 500, 0]));

    let create = mock.arm.driver(SCALE_SET).unwrap().create(&Target::new("ours".into(), Some(id(1)), Object::new()));
    create.unwrap().send.await.unwrap();
    assert_eq!(mock.seen().last().unwrap().headers["if-none-match"], "*");
}
