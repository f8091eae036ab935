//! What an ARM error means.

use std::time::Duration;

use itertools::Itertools;
use reqwest::StatusCode;

use crate::clouds::http::Reply;
use crate::clouds::wire::{at, items_at, text_at};
use crate::model::{CloudError, ErrorClass, Json};

/// Another write is under way on the resource, or on one that it refers to. Some of these come as a 429.
const CONTENTION: &[&str] = &[
    "AnotherOperationInProgress",
    "ReferencedResourceNotProvisioned",
    "RetryableError",
    "RetryableErrorDueToAnotherOperation",
];
/// A 404 that is about the request, and says nothing of the resource.
const NOT_ABSENCE: &[&str] = &["SubscriptionNotFound", "InvalidResourceType", "InvalidResourceNamespace"];
const MESSAGE_CHARACTERS: usize = 2000;

/// The error in an answer that is not a success.
pub fn classify(reply: &Reply, is_write: bool) -> CloudError {
    let (code, message) = words(&reply.json().unwrap_or_default());
    let code = code.unwrap_or_else(|| format!("Http{}", reply.status.as_u16()));
    let message = message.unwrap_or_else(|| format!("Azure answered {}", reply.status));
    let mut delay = reply.retry_after();
    let class = match reply.status.as_u16() {
        _ if CONTENTION.contains(&code.as_str()) => ErrorClass::Declined,
        429 => ErrorClass::Throttled,
        // Someone else wrote first. A fresh look is all that it takes.
        412 => {
            delay = Some(Duration::ZERO);
            ErrorClass::Declined
        }
        // ARM gave up waiting for the provider, which may still be at work.
        504 if is_write => ErrorClass::Unanswered,
        408 | 500 | 502..=504 => ErrorClass::Transient,
        409 if delay.is_some() => ErrorClass::Declined,
        _ => ErrorClass::Permanent,
    };
    CloudError::new(class, code, message).retry_after(delay)
}

/// Nothing can exist under a provider that was never registered.
pub fn means_absent(reply: &Reply, error: &CloudError) -> bool {
    let not_found = reply.status == StatusCode::NOT_FOUND && !NOT_ABSENCE.contains(&error.code.as_str());
    not_found || error.code == "MissingSubscriptionRegistration"
}

/// The error of an operation or resource that ended in `state`.
pub fn failure(body: &Json, state: &str) -> CloudError {
    let (code, message) = words(body);
    CloudError::permanent(
        code.unwrap_or_else(|| format!("Provisioning{state}")),
        message.unwrap_or_else(|| format!("Azure reports the provisioning state {state}")),
    )
}

/// The code, and the message with those of its details, which often hold the real cause.
fn words(body: &Json) -> (Option<String>, Option<String>) {
    let error = Some(at(body, "error")).filter(|error| error.is_object()).unwrap_or(body);
    let code = text_at(error, "code").map(str::to_owned).or_else(|| Some(at(error, "code").as_number()?.to_string()));
    let parts = std::iter::once(error).chain(items_at(error, "details"));
    let message = parts.filter_map(|part| text_at(part, "message")).unique().join(" ");
    (code, (!message.is_empty()).then(|| message.chars().take(MESSAGE_CHARACTERS).collect()))
}
