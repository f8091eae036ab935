//! The budget against a simulated token bucket, in simulated time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::*;

const WRITES: Quota = Quota { name: "writes", burst: 200.0, per_second: 10.0 };
const LATENCY: Duration = Duration::from_millis(150);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// What is left, or `None` for a refusal; and when the call set out.
    Answer(Option<u32>, Instant),
    Try(Duration),
}

/// Runs `steps` calls, shared among `servers`, through a cloud that refills at `per_second`. Returns the seconds that
/// they took and how many calls were refused.
fn simulate(steps: usize, servers: usize, per_second: f64) -> (f64, usize) {
    let start = Instant::now();
    let mut buckets: Vec<_> = (0..servers).map(|_| (Bucket::default(), 0)).collect();
    let mut events: BinaryHeap<_> =
        (0..steps).map(|step| Reverse((start, step % servers, Event::Try(STEP_PATIENCE)))).collect();
    let (mut tokens, mut filled, mut refused, mut end) = (WRITES.burst, start, 0, start);
    while let Some(Reverse((now, server, event))) = events.pop() {
        let (bucket, in_flight) = &mut buckets[server];
        let (delay, next) = match event {
            Event::Try(patience) if *in_flight == CALLS_IN_FLIGHT => (LATENCY, Event::Try(patience)),
            Event::Try(patience) => match bucket.wait(&WRITES, Purpose::Step, now) {
                Duration::ZERO => {
                    bucket.begin_call();
                    *in_flight += 1;
                    (tokens, filled) = (WRITES.burst.min(tokens + per_second * (now - filled).as_secs_f64()), now);
                    let granted = tokens >= 1.0;
                    tokens -= f64::from(granted);
                    (LATENCY, Event::Answer(granted.then_some(tokens as u32), now))
                }
                wait if wait <= patience => (wait, Event::Try(patience - wait)),
                wait => (bucket.book(&WRITES, wait, now), Event::Try(STEP_PATIENCE)),
            },
            Event::Answer(remaining, asked) => {
                bucket.report(remaining.or(Some(0)), asked, now);
                bucket.end_call();
                (*in_flight, end) = (*in_flight - 1, now);
                if remaining.is_some() {
                    continue;
                }
                refused += 1;
                bucket.pause(USUAL_PAUSE, now);
                (bucket.book(&WRITES, USUAL_PAUSE, now), Event::Try(STEP_PATIENCE))
            }
        };
        events.push(Reverse((now + delay, server, next)));
    }
    ((end - start).as_secs_f64(), refused)
}

#[test]
fn a_thousand_waiting_steps_go_at_the_quotas_pace_and_are_hardly_refused() {
    // A second server cannot see the first one's calls in flight, so their opening bursts can overrun by that many.
    for (servers, per_second, tolerated) in [(1, 10.0, 10), (1, 5.0, 10), (2, 10.0, CALLS_IN_FLIGHT)] {
        let (seconds, refused) = simulate(1000, servers, per_second);
        let allowed = (1000.0 - WRITES.burst) / per_second;
        assert!(
            seconds < allowed * 1.2 && refused < tolerated,
            "{servers} at {per_second}/s: {seconds} s, {refused} refused"
        );
    }
}

#[test]
fn an_account_that_never_runs_low_is_not_held_to_the_documented_rate() {
    let (seconds, refused) = simulate(1000, 1, 1e6);
    assert!(seconds < 4.0 && refused == 0, "{seconds} s, {refused} refused");
}

#[test]
fn a_sweep_leaves_the_last_of_the_quota_to_steps() {
    let (mut bucket, now) = (Bucket::default(), Instant::now());
    bucket.report(Some(40), now, now);
    assert_eq!(bucket.wait(&WRITES, Purpose::Step, now), Duration::ZERO);
    assert!(bucket.wait(&WRITES, Purpose::Sweep, now) > Duration::from_secs(1));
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
