//! What an Alibaba Cloud error means. The code counts before the status: throttling comes as 400, 403 or 429.

use std::time::Duration;

use crate::clouds::http::{LONGEST_DELAY, Reply};
use crate::clouds::wire::text_at;
use crate::model::{CloudError, ErrorClass};

/// Parts of the codes that mean "not now", mostly since a neighbouring write is under way.
const DECLINED: &[&str] = &[
    "TaskConflict",
    "OperationConflict",
    "IncorrectVpcStatus",
    "IncorrectVSwitchStatus",
    "IncorrectStatus",
    "SystemBusy",
];
/// Parts of the codes after which this request, or an earlier copy of it, may have been carried out.
const IN_DOUBT: &[&str] = &["ServiceUnavailable", "TokenProcessing", "IdempotentProcessing", "SignatureNonceUsed"];

/// The error in an answer that is not a success.
pub fn classify(reply: &Reply) -> CloudError {
    let body = reply.json().unwrap_or_default();
    let code = text_at(&body, "Code").unwrap_or(reply.status.as_str());
    let is_among = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    let class = match reply.status.as_u16() {
        status if status == 429 || code.contains("Throttling") => ErrorClass::Throttled,
        504 => ErrorClass::Unanswered,
        408 | 500.. => ErrorClass::Transient,
        _ if is_among(IN_DOUBT) => ErrorClass::Transient,
        _ if is_among(DECLINED) => ErrorClass::Declined,
        _ => ErrorClass::Permanent,
    };
    let message = match code {
        // The cloud's message quotes the whole request, security token included.
        "SignatureDoesNotMatch" => "the cloud refused the signature; check the connection's accessKeySecret",
        _ => text_at(&body, "Message").or(reply.status.canonical_reason()).unwrap_or_default(),
    };
    let milliseconds = reply.header("x-acs-retry-after").and_then(|delay| delay.parse().ok());
    let delay = milliseconds.map(|delay| Duration::from_millis(delay).min(LONGEST_DELAY));
    CloudError::new(class, code, message).retry_after(delay.or(reply.retry_after()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reply(status: u16, code: &str) -> Reply {
        let body = json!({"Code": code, "Message": "x-acs-security-token:abc"}).to_string().into();
        Reply { status: status.try_into().unwrap(), headers: Default::default(), body }
    }

    #[test]
    fn errors_are_classed_by_their_code_before_their_status() {
        for (status, code, class) in [
            (400, "Throttling.User", ErrorClass::Throttled),
            (400, "TaskConflict", ErrorClass::Declined),
            (400, "LastTokenProcessing", ErrorClass::Transient),
            (500, "InternalError", ErrorClass::Transient),
            (400, "DependencyViolation.VSwitch", ErrorClass::Permanent),
        ] {
            assert_eq!(classify(&reply(status, code)).class, class, "{code}");
        }
    }

    #[test]
    fn a_refused_signature_does_not_quote_the_request() {
        assert!(!classify(&reply(400, "SignatureDoesNotMatch")).message.contains("abc"));
    }

    #[test]
    fn a_delay_of_minutes_is_obeyed() {
        let mut throttled = reply(400, "Throttling");
        throttled.headers.insert("x-acs-retry-after", 120_000.into());
        assert_eq!(classify(&throttled).retry_after, Some(Duration::from_secs(120)));
    }
}
