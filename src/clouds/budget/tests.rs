//! The budget against a simulated cloud, and on the real clock.

use futures::FutureExt;
use itertools::iproduct;

use super::simulation::{STEPS, Scenario, WRITES};
use super::*;

const ALONE: Scenario = Scenario {
    servers: 1,
    per_second: WRITES.per_second,
    latency: Duration::from_millis(150),
    stagger: Duration::ZERO,
    warm: false,
    seed: 1,
};

#[test]
fn up_to_four_servers_go_at_the_quotas_pace_with_under_one_call_in_a_hundred_refused() {
    let [latencies, staggers] = [[20, 150, 2000], [0, 100, 5000]].map(|times| times.map(Duration::from_millis));
    let fleets = [(1, 10.0), (1, 5.0), (2, 10.0), (2, 5.0), (3, 10.0), (4, 10.0)];
    for ((servers, per_second), latency, stagger, warm) in iproduct!(fleets, latencies, staggers, [false, true]) {
        let scenario = Scenario { servers, per_second, latency, stagger, warm, ..ALONE };
        let (outcome, quotas_time) = (scenario.run(), (STEPS as f64 - WRITES.burst) / per_second);
        let tolerated = if servers < 4 { 0 } else { STEPS / 100 - 1 };
        assert!(outcome.seconds < quotas_time * 1.2 && outcome.refused <= tolerated, "{scenario:?}: {outcome:?}");
    }
}

#[test]
fn an_account_that_never_runs_low_is_not_held_to_the_documented_rate() {
    let outcome = Scenario { per_second: 1e6, ..ALONE }.run();
    assert!(outcome.seconds < 4.0 && outcome.refused == 0, "{outcome:?}");
}

#[test]
fn a_sweep_leaves_the_last_of_the_quota_to_steps() {
    let (mut bucket, now) = (Bucket::default(), Instant::now());
    bucket.report(&WRITES, Some(40), now, now);
    assert_eq!(bucket.wait(&WRITES, Purpose::Step, now), None);
    assert!(bucket.wait(&WRITES, Purpose::Sweep, now) > Some(Wait::Tokens(Duration::from_secs(1))));
}

#[test]
fn calls_that_hang_hold_up_the_next_for_a_second_at_most() {
    let (mut bucket, now) = (Bucket::default(), Instant::now());
    (0..4).for_each(|_| bucket.begin_call(now));
    assert_eq!(bucket.wait(&WRITES, Purpose::Step, now), Some(Wait::Answer(Duration::from_secs(1))));
    assert_eq!(bucket.wait(&WRITES, Purpose::Step, now + Duration::from_secs(1)), None);
}

#[tokio::test]
async fn the_first_answer_of_a_cloud_that_does_not_count_lets_every_waiting_call_go() {
    let budget = Budget::unshared();
    let turns = |count| futures::future::try_join_all((0..count).map(|_| budget.turn(&[WRITES], Purpose::Step)));
    let mut probes = turns(4).await.unwrap();
    let mut waiting = Box::pin(turns(20));
    assert!((&mut waiting).now_or_never().is_none());
    probes.pop();
    assert!(waiting.now_or_never().is_some_and(|turns| turns.is_ok()));
}

#[tokio::test]
async fn refusals_are_announced_once_and_pause_only_their_own_quota_on_another_server() {
    let (here, there) = (crate::clouds::Clouds::new(), crate::clouds::Clouds::new());
    let (budget, mut heard) = (here.budget("account".into()), here.pauses());
    let refusal = CloudError::new(ErrorClass::Throttled, "TooManyRequests", "").retry_after(Duration::from_secs(60));
    let turns =
        [budget.turn(&[WRITES], Purpose::Step).await.unwrap(), budget.turn(&[WRITES], Purpose::Step).await.unwrap()];
    for turn in &turns {
        assert!(turn.refused(&WRITES, refusal.clone()).retry_after >= refusal.retry_after);
    }
    there.pause(heard.try_recv().unwrap());
    assert!(heard.try_recv().is_err());

    let budget = there.budget("account".into());
    assert_eq!(budget.turn(&[WRITES], Purpose::Step).await.err().map(|error| error.class), Some(ErrorClass::Throttled));
    assert!(budget.turn(&[Quota { name: "reads", ..WRITES }], Purpose::Step).await.is_ok());
}
