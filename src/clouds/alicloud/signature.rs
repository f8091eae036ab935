//! Alibaba Cloud's request signature, ACS3-HMAC-SHA256, for a POST whose parameters are all in the query.

use std::collections::BTreeMap;

use aws_lc_rs::{digest, hmac};
use itertools::Itertools;
use percent_encoding::utf8_percent_encode;

use crate::model::URL_RESERVED;

const ALGORITHM: &str = "ACS3-HMAC-SHA256";

/// An access key, which is temporary if it has a token.
#[derive(Clone)]
pub struct Key {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
}

pub struct Request<'a> {
    pub host: &'a str,
    pub path: &'a str,
    /// From [`canonical_query`].
    pub query: &'a str,
    pub action: &'a str,
    pub version: &'a str,
    pub date: &'a str,
    pub nonce: &'a str,
}

/// The query as it is both signed and sent.
pub fn canonical_query(parameters: &BTreeMap<String, String>) -> String {
    let escape = |text| utf8_percent_encode(text, URL_RESERVED);
    parameters.iter().map(|(name, value)| format!("{}={}", escape(name), escape(value))).join("&")
}

/// Every header that the request needs, `authorization` included.
pub fn signed_headers(request: &Request<'_>, key: &Key) -> BTreeMap<&'static str, String> {
    let body_digest = sha256("");
    let signed = [
        ("host", request.host),
        ("x-acs-action", request.action),
        ("x-acs-version", request.version),
        ("x-acs-date", request.date),
        ("x-acs-signature-nonce", request.nonce),
        ("x-acs-content-sha256", &body_digest),
    ];
    let token = key.token.as_deref().map(|token| ("x-acs-security-token", token));
    let mut headers: BTreeMap<_, _> =
        signed.into_iter().chain(token).map(|(name, value)| (name, value.into())).collect();

    let names = headers.keys().join(";");
    let lines = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).join("");
    let canonical = ["POST", request.path, request.query, &lines, &names, &body_digest].join("\n");
    let secret = hmac::Key::new(hmac::HMAC_SHA256, key.secret.as_bytes());
    let signature = hex::encode(hmac::sign(&secret, format!("{ALGORITHM}\n{}", sha256(&canonical)).as_bytes()));
    let authorization = format!("{ALGORITHM} Credential={},SignedHeaders={names},Signature={signature}", key.id);
    headers.insert("authorization", authorization);
    headers
}

pub fn sha256(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected signatures are those that Alibaba's Python SDK gives for the same requests.
    fn authorization(host: &str, action: &str, version: &str, query: &[(&str, &str)], token: Option<&str>) -> String {
        let query = canonical_query(&query.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect());
        let (date, nonce) = ("2026-01-02T03:04:05Z", "nonce-0001");
        let key = Key { id: "example-id".into(), secret: "example-secret".into(), token: token.map(Into::into) };
        signed_headers(&Request { host, path: "/", query: &query, action, version, date, nonce }, &key)["authorization"]
            .clone()
    }

    #[test]
    fn a_plain_request_is_signed_as_the_vendor_signs_it() {
        let query = [("RegionId", "cn-shanghai")];
        assert_eq!(
            authorization("ecs.cn-shanghai.aliyuncs.com", "DescribeZones", "2014-05-26", &query, None),
            "ACS3-HMAC-SHA256 Credential=example-id,\
             SignedHeaders=host;x-acs-action;x-acs-content-sha256;x-acs-date;x-acs-signature-nonce;x-acs-version,\
             Signature=d72bd9a65ede168e7f113f2b1e45c19885c9a3e879c9635d420ad12a7b086a8c"
        );
    }

    #[test]
    fn awkward_text_numbered_lists_and_a_security_token_are_signed_as_the_vendor_signs_them() {
        let query = [
            ("RegionId", "eu-central-1"),
            ("Description", "a b*c~d+e/f=g&h 网络"),
            ("Tag.1.Key", "k1"),
            ("Tag.1.Value", ""),
            ("Tag.2.Key", "k2"),
            ("Tag.10.Key", "k10"),
        ];
        let signed =
            authorization("vpc.eu-central-1.aliyuncs.com", "CreateVpc", "2016-04-28", &query, Some("example-token"));
        assert!(
            signed.ends_with("Signature=d36f983fce5b8fa5f69254041960bddce4519dbcc758518fb44ab0f5d14ea55d"),
            "{signed}"
        );
    }
}
