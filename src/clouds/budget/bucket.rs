//! Our picture of one of a cloud's token buckets. It is told the time, and does no I/O.

use std::time::Duration;

use tokio::time::Instant;

use super::Quota;
use crate::model::Purpose;

/// The share of a bucket left alone, to absorb other servers' calls and reports that arrive out of order.
const RESERVE: f64 = 0.05;
/// The share of a bucket that sweeps leave to users' work.
const SWEEP_RESERVE: f64 = 0.3;
/// The calls that may fly on an estimated refill alone: someone else may have spent it.
const PROBES: f64 = 4.0;
const RECHECK: Duration = Duration::from_millis(20);
/// A cloud that has answered for this long without naming a remainder has stopped counting.
const SILENCE: Duration = Duration::from_secs(1);
/// Refusals that end this close together are one pause.
const SAME_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Bucket {
    in_flight: u32,
    report: Option<Report>,
    paused_until: Option<Instant>,
    queue: Option<Queue>,
}

struct Report {
    remaining: f64,
    heard: Instant,
    /// The calls that `remaining` may not count.
    spent: f64,
}

/// The steps that were told to come back.
struct Queue {
    opened: Instant,
    /// When the last of them is due a token.
    end: Instant,
}

impl Bucket {
    /// How long until a call may go; zero if it may go now.
    pub fn wait(&self, quota: &Quota, purpose: Purpose, now: Instant) -> Duration {
        let until = |instant: Option<Instant>| instant.map(|at| at.duration_since(now)).unwrap_or_default();
        let (reserve, behind) = match purpose {
            Purpose::Sweep => (SWEEP_RESERVE, self.queue.as_ref().map(|queue| queue.end)),
            Purpose::Step | Purpose::Request => (RESERVE, None),
        };
        let refill = self.report.as_ref().map(|report| self.refill_wait(report, quota, reserve * quota.burst, now));
        refill.unwrap_or_default().max(until(self.paused_until)).max(until(behind))
    }

    fn refill_wait(&self, report: &Report, quota: &Quota, reserve: f64, now: Instant) -> Duration {
        let refilled = report.remaining - report.spent + quota.per_second * (now - report.heard).as_secs_f64();
        let lacking = reserve + 1.0 - refilled;
        if lacking > 0.0 {
            Duration::from_secs_f64(lacking / quota.per_second).max(Duration::from_millis(1))
        } else if f64::from(self.in_flight) >= (report.remaining - reserve).max(PROBES) {
            RECHECK
        } else {
            Duration::ZERO
        }
    }

    pub fn begin_call(&mut self) {
        self.in_flight += 1;
        if let Some(report) = &mut self.report {
            report.spent += 1.0;
        }
    }

    pub fn end_call(&mut self) {
        self.in_flight -= 1;
    }

    /// From a call that set out at `asked` and is still counted as in flight.
    pub fn report(&mut self, remaining: Option<u32>, asked: Instant, now: Instant) {
        match (remaining, &mut self.report) {
            // Overlapping calls are counted in any order, so of their reports the lowest is the latest, and already
            // counts this call.
            (Some(remaining), Some(last)) if asked < last.heard && f64::from(remaining) >= last.remaining => {
                last.spent = (last.spent - 1.0).max(0.0);
            }
            (Some(remaining), _) => {
                let spent = f64::from(self.in_flight.saturating_sub(1));
                self.report = Some(Report { remaining: remaining.into(), heard: now, spent });
            }
            (None, Some(last)) if now - last.heard > SILENCE => self.report = None,
            (None, _) => {}
        }
    }

    /// Whether this lengthens the pause by enough to tell others.
    pub fn pause(&mut self, length: Duration, now: Instant) -> bool {
        let (before, until) = (self.paused_until.unwrap_or(now).max(now), now + length);
        self.paused_until = Some(before.max(until));
        until > before + SAME_PAUSE
    }

    /// Gives a step the next free token, at least `wait` from now, and says when to come back for it.
    ///
    /// Steps far down the queue come back in groups, so that one list call serves all their looks. A group is a small
    /// part of both its wait and the bucket, so no refill is lost.
    pub fn book(&mut self, quota: &Quota, wait: Duration, now: Instant) -> Duration {
        let queue = self.queue.take().filter(|queue| queue.end > now).unwrap_or(Queue { opened: now, end: now });
        let due = (queue.end + Duration::from_secs_f64(1.0 / quota.per_second)).max(now + wait);
        let widest = ((due - now).as_secs_f64() / 8.0).min(quota.burst / quota.per_second / 4.0).max(0.001);
        let width = widest.log2().floor().exp2();
        let rounded = ((due - queue.opened).as_secs_f64() / width).ceil() * width;
        let back = queue.opened + Duration::from_secs_f64(rounded);
        self.queue = Some(Queue { end: due, ..queue });
        back - now
    }
}
