//! ARM's token buckets, and the headers that report on them.

use reqwest::{Method, StatusCode};

use super::errors;
use crate::clouds::budget::{Quota, Turn};
use crate::clouds::http::Reply;
use crate::model::{CloudError, ErrorClass};

const READS: Quota = Quota { name: "reads", burst: 250.0, per_second: 25.0 };
const WRITES: Quota = Quota { name: "writes", burst: 200.0, per_second: 10.0 };
const DELETES: Quota = Quota { name: "deletes", burst: 200.0, per_second: 10.0 };

/// Compute's own limits for a subscription refill by a third each minute.
const fn compute(name: &'static str, burst: f64) -> Quota {
    Quota { name, burst, per_second: burst / 3.0 / 60.0 }
}

/// ARM's bucket for a call, then the provider's if it reports on one.
pub fn drawn_on(method: &Method, path: &str, creates: bool) -> &'static [Quota] {
    let mut last = path.rsplit('/').map(|segment| segment.eq_ignore_ascii_case("virtualMachineScaleSets"));
    let (lists_sets, is_set) = (last.next() == Some(true), last.next() == Some(true));
    match *method {
        Method::GET if lists_sets => const { &[READS, compute("scale set lists", 1080.0)] },
        Method::GET if is_set => const { &[READS, compute("scale set reads", 2400.0)] },
        Method::GET => &[READS],
        Method::DELETE if is_set => const { &[DELETES, compute("scale set deletes", 525.0)] },
        Method::DELETE => &[DELETES],
        _ if is_set && creates => const { &[WRITES, compute("scale set creates", 375.0)] },
        _ if is_set => const { &[WRITES, compute("scale set updates", 1500.0)] },
        _ => &[WRITES],
    }
}

/// Tells the budget what an answer says of `quotas`. Fails if the call was throttled.
pub fn settle(turn: &Turn<'_>, quotas: &[Quota], reply: &Reply) -> Result<(), CloudError> {
    let Some((general, provider)) = quotas.split_first() else { return Ok(()) };
    let report = |quota, remaining: Option<u32>| {
        if remaining.is_some() || reply.status.is_success() {
            turn.report(quota, remaining);
        }
    };
    let header = format!("x-ms-ratelimit-remaining-subscription-{}", general.name);
    report(general, reply.header(&header).and_then(|count| count.trim().parse().ok()));
    let shared = policies(reply).filter(|(name, _)| name.contains("Subscription")).map(|(_, count)| count).min();
    provider.iter().for_each(|quota| report(quota, shared));

    if reply.status != StatusCode::TOO_MANY_REQUESTS {
        return Ok(());
    }
    let error = errors::classify(reply, false);
    // One resource's own limit is no reason to hold up the rest of the account.
    let is_one_resource = policies(reply).any(|(name, count)| count == 0 && name.ends_with("Resource"));
    Err(match provider.first() {
        _ if error.class != ErrorClass::Throttled => error,
        Some(quota) if shared == Some(0) => turn.refused(quota, error),
        _ if is_one_resource => error,
        _ => turn.refused(general, error),
    })
}

/// A provider's remainders, given as `Microsoft.Compute/PolicyName;12,…`.
fn policies(reply: &Reply) -> impl Iterator<Item = (&str, u32)> {
    let headers = reply.headers.get_all("x-ms-ratelimit-remaining-resource").iter();
    headers.filter_map(|header| header.to_str().ok()).flat_map(|header| header.split(',')).filter_map(|policy| {
        let (name, count) = policy.split_once(';')?;
        Some((name, count.trim().parse().ok()?))
    })
}
