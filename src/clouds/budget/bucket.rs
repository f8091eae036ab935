//! Our picture of one of a cloud's token buckets. It is told the time, and does no I/O.

use std::time::Duration;

use tokio::time::Instant;

use super::Quota;
use crate::model::Purpose;

/// The share of a bucket left alone, to absorb other servers' calls and reports that arrive out of order.
const RESERVE: f64 = 0.1;
/// The share of a bucket that sweeps leave to users' work.
const SWEEP_RESERVE: f64 = 0.3;
/// The most of a reported remainder that one server may have in flight. Other servers heard the same figure, and none
/// sees another's calls until the next report.
const STAKE: f64 = 0.25;
/// The calls that may fly without a recent report to go by: someone else may have spent the bucket.
const PROBES: f64 = 4.0;
/// For how long an answer is recent, and for how long unanswered calls hold up the next.
const RECENT: Duration = Duration::from_secs(1);
/// A cloud that has answered for this long without naming a remainder has stopped counting.
const SILENCE: Duration = Duration::from_secs(1);
/// Refusals that end this close together are one pause.
const SAME_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Bucket {
    in_flight: u32,
    last_call: Option<Instant>,
    last_answer: Option<Instant>,
    report: Option<Report>,
    share: Share,
    paused_until: Option<Instant>,
    queue: Option<Queue>,
}

/// Why a call may not go yet. Waiting for tokens ranks higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// Enough calls are in flight: until one is answered, and for this long at most.
    Answer(Duration),
    /// The bucket is low or paused, for this long.
    Tokens(Duration),
}

struct Report {
    remaining: f64,
    heard: Instant,
    /// The calls that `remaining` may not count.
    spent: f64,
}

impl Report {
    /// When this server is next due a token beyond `reserve`. Nobody draws on the bucket while it refills to that, and
    /// `share` of what comes after is this server's.
    fn next_token(&self, quota: &Quota, reserve: f64, share: f64) -> Instant {
        let to_reserve = (reserve - self.remaining).max(0.0);
        let lacking = (self.spent + 1.0 - (self.remaining - reserve).max(0.0)).max(0.0);
        self.heard + Duration::from_secs_f64((to_reserve + lacking / share) / quota.per_second)
    }
}

/// How much of what was lately spent this server spent, going by how fast the reported remainder falls.
#[derive(Default)]
struct Share {
    own: f64,
    all: f64,
}

impl Share {
    /// What is left of the past with each call.
    const MEMORY: f64 = 0.9;
    const LEAST: f64 = 1.0 / 16.0;

    fn note_own_call(&mut self) {
        self.own = self.own * Self::MEMORY + 1.0;
        self.all *= Self::MEMORY;
    }

    fn note_spent(&mut self, tokens: f64) {
        self.all = (self.all + tokens).max(0.0);
    }

    fn get(&self) -> f64 {
        if self.all > self.own { (self.own / self.all).max(Self::LEAST) } else { 1.0 }
    }
}

/// The steps that were told to come back.
struct Queue {
    opened: Instant,
    /// When the last of them is due a token.
    end: Instant,
}

impl Bucket {
    /// `None` if a call may go now.
    pub fn wait(&self, quota: &Quota, purpose: Purpose, now: Instant) -> Option<Wait> {
        let until = |instant: Option<Instant>| instant.map(|at| at.duration_since(now)).unwrap_or_default();
        let (reserve, behind) = match purpose {
            Purpose::Sweep => (SWEEP_RESERVE * quota.burst, self.queue.as_ref().map(|queue| queue.end)),
            Purpose::Step | Purpose::Request => (RESERVE * quota.burst, None),
        };
        let refilled = self.report.as_ref().map(|report| report.next_token(quota, reserve, self.share.get()));
        let for_tokens = until(refilled.max(self.paused_until).max(behind));
        if !for_tokens.is_zero() {
            return Some(Wait::Tokens(for_tokens));
        }
        let is_full = f64::from(self.in_flight) >= self.most_in_flight(reserve, now);
        let for_answer = until(self.last_call.map(|sent| sent + RECENT));
        (is_full && !for_answer.is_zero()).then_some(Wait::Answer(for_answer))
    }

    fn most_in_flight(&self, reserve: f64, now: Instant) -> f64 {
        match (&self.report, self.last_answer) {
            (Some(report), Some(answered)) if now - answered < RECENT => {
                let stake = STAKE.min(self.share.get() / 2.0);
                ((report.remaining - reserve) * stake).max(PROBES)
            }
            // The cloud answers, and does not count.
            (None, Some(_)) => f64::INFINITY,
            _ => PROBES,
        }
    }

    pub fn begin_call(&mut self, now: Instant) {
        self.in_flight += 1;
        self.last_call = Some(now);
        if let Some(report) = &mut self.report {
            report.spent += 1.0;
        }
    }

    pub fn end_call(&mut self, now: Instant) {
        self.in_flight -= 1;
        self.last_answer = Some(now);
    }

    /// From a call that set out at `asked` and is still counted as in flight.
    pub fn report(&mut self, quota: &Quota, remaining: Option<u32>, asked: Instant, now: Instant) {
        self.share.note_own_call();
        match (remaining, &mut self.report) {
            // Overlapping calls are counted in any order, so of their reports the lowest is the latest, and already
            // counts this call.
            (Some(remaining), Some(last)) if asked < last.heard && f64::from(remaining) >= last.remaining => {
                last.spent = (last.spent - 1.0).max(0.0);
            }
            (Some(remaining), last) => {
                let refilled = |last: &Report| last.remaining + quota.per_second * (now - last.heard).as_secs_f64();
                let unspent = last.as_ref().map_or(quota.burst, refilled).min(quota.burst);
                self.share.note_spent(unspent - f64::from(remaining));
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
        let time_to_fill = quota.burst / quota.per_second;
        let widest = ((due - now).as_secs_f64() / 8.0).min(time_to_fill / 4.0).max(0.001);
        // Powers of two, counted from one origin, make neighbours round to the same instant.
        let width = widest.log2().floor().exp2();
        let rounded = ((due - queue.opened).as_secs_f64() / width).ceil() * width;
        let back = queue.opened + Duration::from_secs_f64(rounded);
        self.queue = Some(Queue { end: due, ..queue });
        back - now
    }
}
