//! Faults on demand: those a test asks for, and the random ones of a chaos run.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;

use super::exchange::{Refusal, Request, Result, refuse};
use super::settings::Chaos;
use super::store::Cloud;

const SIGN_IN_WORDS: [&str; 4] = ["token", "oauth", "assumerole", "getcalleridentity"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// Refuse the call without doing the work.
    Status,
    DropReply,
    Hang,
    FailOperation,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    method: Option<String>,
    contains: String,
    pub effect: Effect,
    times: u64,
    status: Option<u16>,
    code: Option<String>,
    message: Option<String>,
}

impl Fault {
    fn once(effect: Effect, status: Option<u16>) -> Fault {
        Fault { method: None, contains: String::new(), effect, times: 1, status, code: None, message: None }
    }

    /// The error that this fault causes, with the code that `cloud` uses for its status unless it names one.
    pub fn refusal(&self, cloud: Cloud) -> Refusal {
        let failed_work = self.effect == Effect::FailOperation;
        let status = self.status.unwrap_or(if failed_work { 400 } else { 500 });
        let (azure, gcp, alicloud) = match status {
            400 if failed_work => ("AllocationFailed", "FAILED_PRECONDITION", "OperationDenied.NoStock"),
            401 => ("InvalidAuthenticationToken", "UNAUTHENTICATED", "InvalidSecurityToken.Expired"),
            403 => ("AuthorizationFailed", "PERMISSION_DENIED", "Forbidden.RAM"),
            404 => ("ResourceNotFound", "NOT_FOUND", "InvalidResourceId.NotFound"),
            409 => ("Conflict", "ABORTED", "OperationConflict"),
            412 => ("PreconditionFailed", "FAILED_PRECONDITION", "InvalidParameter"),
            429 => ("TooManyRequests", "RESOURCE_EXHAUSTED", "Throttling"),
            503 => ("ServiceUnavailable", "UNAVAILABLE", "ServiceUnavailable"),
            504 => ("GatewayTimeout", "DEADLINE_EXCEEDED", "UnknownError"),
            500.. => ("InternalServerError", "INTERNAL", "InternalError"),
            _ => ("BadRequest", "INVALID_ARGUMENT", "InvalidParameter"),
        };
        let usual = match cloud {
            Cloud::Azure => azure,
            Cloud::Gcp => gcp,
            Cloud::Alicloud => alicloud,
        };
        let message = self.message.as_deref().unwrap_or("The sandbox was told to fail this call.");
        Refusal::new(status, self.code.as_deref().unwrap_or(usual), message)
    }

    fn matches(&self, request: &Request, subject: &str, purpose: Purpose) -> bool {
        self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(request.method.as_str()))
            && subject.contains(&self.contains)
            && (self.effect != Effect::FailOperation || purpose == Purpose::Write)
            // A broad fault is meant for the API, and should not be used up by signing in.
            && (purpose != Purpose::SignIn || SIGN_IN_WORDS.iter().any(|word| self.contains.contains(word)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    SignIn,
    Read,
    Write,
}

pub struct Faults {
    waiting: Vec<Fault>,
    dice: StdRng,
}

impl Default for Faults {
    fn default() -> Faults {
        Faults { waiting: Vec::new(), dice: StdRng::seed_from_u64(0) }
    }
}

impl Faults {
    pub fn add(&mut self, body: &[u8]) -> Result<()> {
        let mut fault: Fault =
            serde_json::from_slice(body).map_err(|error| Refusal::new(400, "InvalidFault", error.to_string()))?;
        if fault.times == 0 || fault.status.is_some_and(|status| !(400..600).contains(&status)) {
            refuse!(400, "InvalidFault", "times must be at least 1, and status between 400 and 599");
        }
        fault.contains.make_ascii_lowercase();
        self.waiting.push(fault);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    pub fn reseed(&mut self, seed: u64) {
        self.dice = StdRng::seed_from_u64(seed);
    }

    /// Uses up the oldest fault that matches the call, or else rolls the dice.
    pub fn strike(&mut self, request: &Request, purpose: Purpose, chaos: &Chaos) -> Option<Fault> {
        self.requested(request, purpose).or_else(|| self.random(chaos).filter(|_| purpose != Purpose::SignIn))
    }

    fn requested(&mut self, request: &Request, purpose: Purpose) -> Option<Fault> {
        if self.waiting.is_empty() {
            return None;
        }
        let subject = request.header("x-acs-action").unwrap_or(request.path()).to_ascii_lowercase();
        let fault = self.waiting.iter_mut().find(|fault| fault.matches(request, &subject, purpose))?;
        fault.times -= 1;
        let fault = fault.clone();
        self.waiting.retain(|fault| fault.times > 0);
        Some(fault)
    }

    fn random(&mut self, chaos: &Chaos) -> Option<Fault> {
        let roll: f64 = self.dice.random();
        if roll < chaos.drop_reply {
            Some(Fault::once(Effect::DropReply, None))
        } else if roll < chaos.drop_reply + chaos.throttle {
            Some(Fault::once(Effect::Status, Some(429)))
        } else if roll < chaos.drop_reply + chaos.throttle + chaos.server_error {
            Some(Fault::once(Effect::Status, Some(if self.dice.random() { 500 } else { 503 })))
        } else {
            None
        }
    }
}
