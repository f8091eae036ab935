//! Azure's documented request limits, as token buckets.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::address::Address;
use super::compute::SCALE_SETS;
use crate::sandbox::exchange::{Refusal, Reply};
use crate::sandbox::world::Call;

#[derive(Clone, Copy)]
struct Limit {
    name: &'static str,
    size: f64,
    per_second: f64,
    /// The header that reports what is left. Network's own limits have none.
    header: Option<&'static str>,
}

const RESOURCE_HEADER: &str = "x-ms-ratelimit-remaining-resource";
const READS: Limit = subscription("reads", "x-ms-ratelimit-remaining-subscription-reads", 250.0, 25.0);
const WRITES: Limit = subscription("writes", "x-ms-ratelimit-remaining-subscription-writes", 200.0, 10.0);
const DELETES: Limit = subscription("deletes", "x-ms-ratelimit-remaining-subscription-deletes", 200.0, 10.0);

const fn subscription(name: &'static str, header: &'static str, size: f64, per_second: f64) -> Limit {
    Limit { name, size, per_second, header: Some(header) }
}

const fn compute(name: &'static str, size: f64, per_minute: f64) -> Limit {
    Limit { name, size, per_second: per_minute / 60.0, header: Some(RESOURCE_HEADER) }
}

const fn network(name: &'static str, per_five_minutes: f64) -> Limit {
    Limit { name, size: per_five_minutes, per_second: per_five_minutes / 300.0, header: None }
}

/// The limits on a call, each with the subscription or resource that it is counted for.
fn limits<'a>(call: &Call, address: &'a Address) -> Vec<(Limit, &'a str)> {
    let (method, account, resource) = (call.request.method.as_str(), &*address.subscription, &*address.id);
    let general = match method {
        "GET" | "HEAD" => READS,
        "DELETE" => DELETES,
        _ => WRITES,
    };
    let mut limits = vec![(general, account)];
    if address.namespace().eq_ignore_ascii_case("Microsoft.Network") {
        let limit = if method == "GET" { network("NetworkReads", 10_000.0) } else { network("NetworkWrites", 1000.0) };
        limits.push((limit, account));
    } else if address.is_operation() && address.namespace().eq_ignore_ascii_case("Microsoft.Compute") {
        limits.push((compute("GetOperationResource", 45.0, 15.0), resource));
    } else if address.is(SCALE_SETS) && address.is_collection() {
        limits.push((compute("HighCostGetVMScaleSetSubscriptionMaximum", 1080.0, 360.0), account));
    } else if address.is(SCALE_SETS) {
        let overall = match method {
            "GET" => compute("GetVMScaleSetSubscriptionMaximum", 2400.0, 800.0),
            "DELETE" => compute("DeleteVMScaleSetSubscriptionMaximum", 525.0, 175.0),
            "PUT" if call.store.get(resource).is_none() => compute("CreateVMScaleSetSubscriptionMaximum", 375.0, 125.0),
            _ => compute("UpdateVMScaleSetSubscriptionMaximum", 1500.0, 500.0),
        };
        let own = match method {
            "GET" => compute("GetVMScaleSetResource", 36.0, 12.0),
            _ => compute("WriteVMScaleSetResource", 12.0, 4.0),
        };
        limits.extend([(overall, account), (own, resource)]);
    }
    limits
}

/// What each limit on a call has left.
#[derive(Default)]
pub struct Allowance(Vec<(Limit, f64)>);

impl Allowance {
    pub fn report(&self, mut reply: Reply) -> Reply {
        let mut policies = Vec::new();
        for (limit, left) in &self.0 {
            match limit.header {
                Some(RESOURCE_HEADER) => policies.push(format!("Microsoft.Compute/{};{}", limit.name, *left as u64)),
                Some(header) => reply = reply.header(header, *left as u64),
                None => {}
            }
        }
        if policies.is_empty() { reply } else { reply.header(RESOURCE_HEADER, policies.join(",")) }
    }

    fn refusal(&self) -> Option<Reply> {
        let waits = self.0.iter().map(|(limit, left)| (limit, ((1.0 - left) / limit.per_second).ceil() as u32));
        let (limit, seconds) = waits.filter(|(_, seconds)| *seconds > 0).max_by_key(|(_, seconds)| *seconds)?;
        let code = match limit.header {
            Some(RESOURCE_HEADER) => "OperationNotAllowed",
            Some(_) => "SubscriptionRequestsThrottled",
            None => "TooManyRequests",
        };
        let message = format!("Too many requests for the limit '{}'. Try again after {seconds} seconds.", limit.name);
        Some(self.report(super::error(&Refusal::new(429, code, message), seconds)))
    }
}

/// When each bucket in use will be full again, in seconds. A full bucket needs no entry.
#[derive(Default)]
pub struct Quotas {
    full_at: HashMap<(&'static str, String), f64>,
    tidy_at: usize,
}

impl Quotas {
    /// Takes a token from every bucket that the call draws on, or from none.
    pub fn spend(&mut self, call: &Call, address: &Address) -> Result<Allowance, Reply> {
        let now = seconds(call.now);
        let (mut allowance, mut buckets) = (Allowance::default(), Vec::new());
        for (limit, owner) in limits(call, address) {
            let key = (limit.name, owner.to_lowercase());
            let full_at = self.full_at.get(&key).map_or(now, |at| at.max(now));
            allowance.0.push((limit, limit.size - (full_at - now) * limit.per_second));
            buckets.push((key, full_at + 1.0 / limit.per_second));
        }
        if let Some(refusal) = allowance.refusal() {
            return Err(refusal);
        }
        allowance.0.iter_mut().for_each(|(_, left)| *left -= 1.0);
        self.full_at.extend(buckets);
        if self.full_at.len() > self.tidy_at {
            self.full_at.retain(|_, full_at| *full_at > now);
            self.tidy_at = 2 * self.full_at.len() + 1000;
        }
        Ok(allowance)
    }
}

fn seconds(time: DateTime<Utc>) -> f64 {
    time.timestamp_micros() as f64 / 1e6
}
