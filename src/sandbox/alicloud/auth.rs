//! ACS3 signatures, and STS.

use std::collections::HashSet;
use std::fmt::Write;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::params::{Params, timestamp};
use super::records::new_id;
use super::{ACCOUNT, REGION};
use crate::sandbox::exchange::{Request, Result, refuse};
use crate::sandbox::keys::BadToken;
use crate::sandbox::tree;
use crate::sandbox::world::Call;

/// Any ID that starts with this is another key of the same user.
const ACCESS_KEY_ID: &str = "sandbox-access-key";
const ACCESS_KEY_SECRET: &str = "not-a-secret";
const USER: &str = "200000000000000001";
const ROLE: &str = "300000000000000001";
const ALGORITHM: &str = "ACS3-HMAC-SHA256";
const AUDIENCE: &str = "sts.aliyuncs.com";
const ALLOWED_SKEW: TimeDelta = TimeDelta::minutes(15);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn connection(url: &str) -> Value {
    json!({
        "region": REGION,
        "accessKeyId": ACCESS_KEY_ID,
        "accessKeySecret": ACCESS_KEY_SECRET,
        "endpoints": { "ecs": url, "vpc": url, "sts": url },
    })
}

/// The nonces of recent calls, in two generations so that old ones are forgotten in bulk.
#[derive(Default)]
pub struct Nonces {
    current: HashSet<Box<str>>,
    previous: HashSet<Box<str>>,
    current_since: DateTime<Utc>,
}

impl Nonces {
    fn is_new(&mut self, nonce: &str, now: DateTime<Utc>) -> bool {
        if now - self.current_since > ALLOWED_SKEW {
            self.previous = std::mem::take(&mut self.current);
            self.current_since = now;
        }
        !self.previous.contains(nonce) && self.current.insert(nonce.into())
    }
}

pub fn authenticate(call: &Call, nonces: &mut Nonces) -> Result<()> {
    let request = call.request;
    let Some((key_id, signed_headers, signature)) = request.header("authorization").and_then(split_authorization)
    else {
        refuse!(400, "IncompleteSignature", "The Authorization header is not an {ALGORITHM} signature.");
    };
    let always = ["host", "x-acs-date", "x-acs-signature-nonce", "x-acs-content-sha256"];
    let sent = request.headers.keys().map(|name| name.as_str()).filter(|name| name.starts_with("x-acs-"));
    if let Some(name) = sent.chain(always).find(|name| !signed_headers.split(';').contains(name)) {
        refuse!(400, "IncompleteSignature", "The header {name} must be sent and signed.");
    }
    let secret = match key_id {
        _ if key_id.starts_with(ACCESS_KEY_ID) => ACCESS_KEY_SECRET.to_owned(),
        _ if session(call)?.is_some_and(|claims| claims["sub"] == key_id) => call.keys.secret_for(key_id),
        _ => refuse!(404, "InvalidAccessKeyId.NotFound", "Specified access key is not found."),
    };
    let Some(date) = request.header("x-acs-date").and_then(|date| date.parse::<DateTime<Utc>>().ok()) else {
        refuse!(400, "InvalidTimeStamp.Format", "Specified time stamp or date value is not well formatted.");
    };
    if (call.now - date).abs() > ALLOWED_SKEW {
        refuse!(400, "InvalidTimeStamp.Expired", "Specified time stamp or date value is expired.");
    }
    let canonical = canonical_request(request, signed_headers);
    let text = format!("{ALGORITHM}\n{}", hex::encode(digest(&SHA256, canonical.as_bytes())));
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    if hmac::verify(&key, text.as_bytes(), &hex::decode(signature).unwrap_or_default()).is_err() {
        refuse!(400, "SignatureDoesNotMatch", "The signature does not match. The string to sign is {text:?}.");
    }
    if !nonces.is_new(request.header("x-acs-signature-nonce").unwrap_or_default(), call.now) {
        refuse!(400, "SignatureNonceUsed", "Specified signature nonce was used already.");
    }
    Ok(())
}

fn split_authorization(header: &str) -> Option<(&str, &str, &str)> {
    let (key_id, rest) = header.strip_prefix(ALGORITHM)?.strip_prefix(" Credential=")?.split_once(",SignedHeaders=")?;
    let (signed_headers, signature) = rest.split_once(",Signature=")?;
    Some((key_id, signed_headers, signature))
}

fn canonical_request(request: &Request, signed_headers: &str) -> String {
    let escape = |text| utf8_percent_encode(text, RESERVED);
    let query = request.query.iter().map(|(name, value)| format!("{}={}", escape(name), escape(value))).join("&");
    let mut text = format!("{}\n{}\n{query}\n", request.method, request.path());
    for name in signed_headers.split(';') {
        let value = if name == "host" { request.host() } else { request.header(name).unwrap_or_default() };
        writeln!(text, "{name}:{}", value.trim()).ok();
    }
    format!("{text}\n{signed_headers}\n{}", hex::encode(digest(&SHA256, &request.body)))
}

/// The claims of the call's security token, if it has one.
fn session(call: &Call) -> Result<Option<Value>> {
    match call.request.header("x-acs-security-token").map(|token| call.keys.check(AUDIENCE, token)).transpose() {
        Ok(claims) => Ok(claims),
        Err(BadToken::Expired) => refuse!(400, "InvalidSecurityToken.Expired", "Specified SecurityToken is expired."),
        Err(BadToken::Invalid) => {
            refuse!(400, "InvalidSecurityToken.Malformed", "Specified SecurityToken is malformed.")
        }
    }
}

pub fn caller_identity(call: &mut Call, _: &Params) -> Result<Value> {
    let Some(claims) = session(call)? else {
        let arn = format!("acs:ram::{ACCOUNT}:user/fleetplane");
        return Ok(
            json!({ "IdentityType": "RAMUser", "AccountId": ACCOUNT, "Arn": arn, "UserId": USER, "PrincipalId": USER }),
        );
    };
    let arn = tree::text(&claims, "arn");
    let account = arn.split(':').nth(3);
    Ok(
        json!({ "IdentityType": "AssumedRoleUser", "AccountId": account, "Arn": arn, "RoleId": ROLE, "PrincipalId": ROLE }),
    )
}

pub fn assume_role(call: &mut Call, params: &Params) -> Result<Value> {
    let (role, session) = (params.required("RoleArn")?, params.required("RoleSessionName")?);
    if !role.starts_with("acs:ram::") || !role.contains(":role/") {
        refuse!(400, "InvalidParameter.RoleArn", "The parameter RoleArn is wrongly formed.");
    }
    let asked: u32 = params.parsed("DurationSeconds")?.unwrap_or(3600);
    if !(900..=43_200).contains(&asked) {
        refuse!(400, "InvalidParameter.DurationSeconds", "DurationSeconds must be between 900 and 43200.");
    }
    let (seconds, key_id, arn) = (asked.min(call.settings.token_seconds), new_id("STS."), format!("{role}/{session}"));
    Ok(json!({
        "AssumedRoleUser": { "Arn": arn, "AssumedRoleId": format!("{ROLE}:{session}") },
        "Credentials": {
            "AccessKeyId": key_id,
            "AccessKeySecret": call.keys.secret_for(&key_id),
            "SecurityToken": call.keys.issue(AUDIENCE, seconds, json!({ "sub": key_id, "arn": arn }))?,
            "Expiration": timestamp(call.now + TimeDelta::seconds(seconds.into())),
        },
    }))
}
