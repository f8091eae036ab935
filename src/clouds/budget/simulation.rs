//! Servers that share one cloud's token bucket, in simulated time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::Instant;

use super::bucket::{Bucket, Wait};
use super::{CALLS_IN_FLIGHT, Quota, STEP_PATIENCE, USUAL_PAUSE};
use crate::model::Purpose;

pub const WRITES: Quota = Quota { name: "writes", burst: 200.0, per_second: 10.0 };
pub const STEPS: usize = 1000;

/// [`STEPS`] steps of one call each, shared evenly among the servers.
#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub servers: usize,
    /// How fast the cloud really refills.
    pub per_second: f64,
    /// Of a whole call, on average.
    pub latency: Duration,
    /// From one server's burst to the next one's.
    pub stagger: Duration,
    /// Whether each server heard of a full bucket a minute before.
    pub warm: bool,
    pub seed: u64,
}

#[derive(Debug)]
pub struct Outcome {
    pub seconds: f64,
    pub refused: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// A step asks for a turn, with this much patience left.
    Try(Duration),
    /// A call that set out then reaches the cloud.
    Arrive(Instant),
    /// The answer to it, with what is left, or `None` for a refusal.
    Answer(Instant, Option<u32>),
}

#[derive(Default)]
struct Server {
    bucket: Bucket,
    in_flight: usize,
    /// The patience of each step that waits for an answer.
    queued: Vec<Duration>,
}

impl Scenario {
    pub fn run(self) -> Outcome {
        let long_ago = Instant::now();
        let start = long_ago + Duration::from_secs(60);
        let mut servers: Vec<_> = (0..self.servers).map(|_| Server::default()).collect();
        for Server { bucket, .. } in servers.iter_mut().filter(|_| self.warm) {
            bucket.begin_call(long_ago);
            bucket.report(&WRITES, Some(WRITES.burst as u32), long_ago, long_ago);
            bucket.end_call(long_ago);
        }
        let burst = |index: usize| Reverse((start + self.stagger * index as u32, index, Event::Try(STEP_PATIENCE)));
        let mut events: BinaryHeap<_> = (0..STEPS).map(|step| burst(step % self.servers)).collect();
        let mut dice = StdRng::seed_from_u64(self.seed);
        let (mut tokens, mut filled, mut refused, mut end) = (WRITES.burst, start, 0, start);

        while let Some(Reverse((now, index, event))) = events.pop() {
            let Server { bucket, in_flight, queued } = &mut servers[index];
            let mut after = |delay, event| events.push(Reverse((now + delay, index, event)));
            let mut one_way = || self.latency.mul_f64(dice.random_range(0.25..0.75));
            match event {
                Event::Try(patience) => match bucket.wait(&WRITES, Purpose::Step, now) {
                    None if *in_flight < CALLS_IN_FLIGHT => {
                        bucket.begin_call(now);
                        *in_flight += 1;
                        after(one_way(), Event::Arrive(now));
                    }
                    None | Some(Wait::Answer(_)) => queued.push(patience),
                    Some(Wait::Tokens(wait)) if wait <= patience => after(wait, Event::Try(patience - wait)),
                    Some(Wait::Tokens(wait)) => after(bucket.book(&WRITES, wait, now), Event::Try(STEP_PATIENCE)),
                },
                Event::Arrive(asked) => {
                    tokens = WRITES.burst.min(tokens + self.per_second * (now - filled).as_secs_f64());
                    filled = now;
                    let granted = tokens >= 1.0;
                    tokens -= f64::from(granted);
                    after(one_way(), Event::Answer(asked, granted.then_some(tokens as u32)));
                }
                Event::Answer(asked, remaining) => {
                    bucket.report(&WRITES, remaining.or(Some(0)), asked, now);
                    bucket.end_call(now);
                    *in_flight -= 1;
                    end = now;
                    if remaining.is_none() {
                        refused += 1;
                        bucket.pause(USUAL_PAUSE, now);
                        after(bucket.book(&WRITES, USUAL_PAUSE, now), Event::Try(STEP_PATIENCE));
                    }
                    queued.drain(..).for_each(|patience| after(Duration::ZERO, Event::Try(patience)));
                }
            }
        }
        Outcome { seconds: (end - start).as_secs_f64(), refused }
    }
}
