//! All of the sandbox's state, and the path of one call through it.
//!
//! Calls run one at a time. Each first ends the operations whose time has come, so no timer is needed:
//! nobody can see the state without making a call.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use hyper::Method;
use serde_json::Value;

use super::exchange::{Refusal, Reply, Request, Result};
use super::faults::{Effect, Faults, Purpose};
use super::keys::Keys;
use super::request_log::RequestLog;
use super::settings::Settings;
use super::store::{Cloud, Operation, Store, Verb};
use super::{alicloud, azure, control, gcp};

pub struct World {
    pub store: Store,
    pub settings: Settings,
    pub faults: Faults,
    pub log: RequestLog,
    pub quotas: azure::Quotas,
    nonces: alicloud::Nonces,
    keys: Arc<Keys>,
}

pub enum Outcome {
    Answer(Reply),
    Drop,
    Hang,
}

/// What a cloud works with while it answers one request.
pub struct Call<'a> {
    pub request: &'a Request,
    pub store: &'a mut Store,
    pub settings: &'a Settings,
    pub keys: &'a Keys,
    pub now: DateTime<Utc>,
    cloud: Cloud,
    /// How the work that this call starts has been told to fail.
    pub failure: Option<Refusal>,
}

impl Call<'_> {
    /// An operation that starts now. It runs once it is given to the store.
    pub fn operation(&mut self, id: String, verb: Verb, target: &str, holds: &str) -> Operation {
        Operation {
            id,
            cloud: self.cloud,
            verb,
            target: target.to_owned(),
            holds: holds.to_owned(),
            started: self.now,
            ends: self.now + self.settings.operation_time(),
            done: false,
            failure: self.failure.take(),
            memo: Value::Null,
        }
    }

    /// Work done within the call has no operation to fail later, so it fails here.
    pub fn fail_if_told(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl World {
    pub fn new(store: Store, keys: Arc<Keys>) -> World {
        World {
            store,
            keys,
            settings: Settings::default(),
            faults: Faults::default(),
            log: RequestLog::default(),
            quotas: azure::Quotas::default(),
            nonces: alicloud::Nonces::default(),
        }
    }

    pub fn handle(&mut self, request: &Request) -> Outcome {
        let now = Utc::now();
        self.end_operations(now);
        let outcome = match request.path().strip_prefix("/_sandbox/") {
            Some(path) => Outcome::Answer(control::handle(self, path, request)),
            None => self.call_cloud(request, now),
        };
        match self.store.commit(now) {
            Ok(()) => outcome,
            Err(error) => {
                tracing::error!(%error, "the sandbox cannot write its journal");
                Outcome::Answer(Reply::empty(500))
            }
        }
    }

    fn end_operations(&mut self, now: DateTime<Utc>) {
        while let Some(mut operation) = self.store.overdue(now) {
            match operation.cloud {
                Cloud::Azure => azure::finish(&mut self.store, &operation),
                Cloud::Gcp => gcp::finish(&mut self.store, &operation),
                Cloud::Alicloud => alicloud::finish(&mut self.store, &operation),
            }
            operation.done = true;
            self.store.track(operation);
        }
    }

    fn call_cloud(&mut self, request: &Request, now: DateTime<Utc>) -> Outcome {
        let (cloud, purpose) = classify(request);
        let fault = self.faults.strike(request, purpose, &self.settings.chaos);
        let effect = fault.as_ref().map(|fault| fault.effect);
        let refusal = |wanted| fault.as_ref().filter(|fault| fault.effect == wanted).map(|fault| fault.refusal(cloud));

        let (store, settings, keys) = (&mut self.store, &self.settings, &*self.keys);
        let call = &mut Call { request, store, settings, keys, now, cloud, failure: refusal(Effect::FailOperation) };
        let answer = match (refusal(Effect::Status), cloud, purpose) {
            (Some(refusal), ..) => Err(refusal),
            (None, Cloud::Azure, Purpose::SignIn) => azure::sign_in(call),
            (None, Cloud::Azure, _) => azure::handle(call, &mut self.quotas),
            (None, Cloud::Gcp, Purpose::SignIn) => gcp::sign_in(call),
            (None, Cloud::Gcp, _) => gcp::handle(call),
            (None, Cloud::Alicloud, _) => alicloud::handle(call, &mut self.nonces),
        };
        let reply = answer.unwrap_or_else(|refusal| match (cloud, purpose) {
            (Cloud::Alicloud, _) => alicloud::error(&refusal, call),
            (_, Purpose::SignIn) => oauth_error(&refusal),
            (Cloud::Azure, _) => azure::error(&refusal, settings.retry_after_seconds),
            (Cloud::Gcp, _) => gcp::error(&refusal),
        });

        if purpose != Purpose::SignIn {
            self.log.record(cloud, request, reply.status);
        }
        match effect {
            Some(Effect::DropReply) => Outcome::Drop,
            Some(Effect::Hang) => Outcome::Hang,
            _ => Outcome::Answer(reply),
        }
    }
}

fn classify(request: &Request) -> (Cloud, Purpose) {
    if let Some(action) = request.header("x-acs-action") {
        return (Cloud::Alicloud, alicloud::purpose(action));
    }
    let purpose = if matches!(request.method, Method::GET | Method::HEAD) { Purpose::Read } else { Purpose::Write };
    match request.path() {
        "/token" => (Cloud::Gcp, Purpose::SignIn),
        path if path.starts_with("/v1/") => (Cloud::Gcp, purpose),
        path if azure::is_sign_in(path) => (Cloud::Azure, Purpose::SignIn),
        _ => (Cloud::Azure, purpose),
    }
}

fn oauth_error(refusal: &Refusal) -> Reply {
    Reply::json(refusal.status, &serde_json::json!({ "error": refusal.code, "error_description": refusal.message }))
}
