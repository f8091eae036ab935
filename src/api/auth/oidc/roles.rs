//! Which issuer is trusted, and what its tokens' claims grant.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::api::auth::{Caller, unauthenticated};
use crate::api::{Problem, is_name};
use crate::model::Json;
use crate::model::access::Role;

#[derive(Clone, Debug)]
pub struct Config {
    /// Exactly as it stands in the `iss` claim.
    pub issuer: String,
    pub audience: String,
    /// The claim whose values grant roles: its name, or a dotted path.
    pub roles_claim: String,
    /// A value `PREFIXproject:role` grants that role.
    pub role_prefix: Option<String>,
    pub grants: Vec<Grant>,
}

/// What one value of the roles claim grants, written `VALUE=PROJECT:ROLE` or `VALUE=server-admin`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    value: String,
    right: Right,
}

#[derive(Clone, Debug, PartialEq)]
enum Right {
    ServerAdmin,
    InProject(String, Role),
}

impl Right {
    /// Reads `PROJECT:ROLE`.
    fn in_project(text: &str) -> Option<Self> {
        let (project, role) = text.split_once(':').filter(|(project, _)| is_name(project))?;
        Some(Self::InProject(project.to_owned(), role.parse().ok()?))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("write a grant as VALUE=server-admin or VALUE=PROJECT:ROLE, where ROLE is viewer, operator or admin")]
pub struct InvalidGrant;

impl FromStr for Grant {
    type Err = InvalidGrant;

    fn from_str(text: &str) -> Result<Self, InvalidGrant> {
        let (value, right) = match text.trim().rsplit_once('=').ok_or(InvalidGrant)? {
            ("", _) => return Err(InvalidGrant),
            (value, "server-admin") => (value, Right::ServerAdmin),
            (value, role) => (value, Right::in_project(role).ok_or(InvalidGrant)?),
        };
        Ok(Self { value: value.to_owned(), right })
    }
}

impl Config {
    pub(super) fn caller(&self, claims: &Json) -> Result<Caller, Problem> {
        let subject = claims["sub"].as_str().filter(|subject| !subject.is_empty() && !subject.contains('\0'));
        let actor = format!("oidc:{}", subject.ok_or_else(|| unauthenticated("the token's `sub` is not usable"))?);
        let mut caller = Caller { id: actor.clone(), actor, server_admin: false, roles: BTreeMap::new() };

        for right in self.values_in(claims).into_iter().flat_map(|value| self.rights_of(value)) {
            match right {
                Right::ServerAdmin => caller.server_admin = true,
                Right::InProject(project, role) => {
                    caller.roles.entry(project).and_modify(|held| *held = role.max(*held)).or_insert(role);
                }
            }
        }
        Ok(caller)
    }

    fn values_in<'a>(&self, claims: &'a Json) -> Vec<&'a str> {
        // Some issuers use a URL as a claim's name, so a dot need not be a step.
        let by_path = || self.roles_claim.split('.').fold(claims, |claims, step| &claims[step]);
        match claims.get(&self.roles_claim).unwrap_or_else(by_path) {
            Json::Array(values) => values.iter().filter_map(Json::as_str).collect(),
            Json::String(value) => vec![value],
            _ => Vec::new(),
        }
    }

    fn rights_of(&self, value: &str) -> impl Iterator<Item = Right> {
        let listed = self.grants.iter().filter(move |grant| grant.value == value).map(|grant| grant.right.clone());
        let spelt = self.role_prefix.as_ref().and_then(|prefix| Right::in_project(value.strip_prefix(prefix)?));
        listed.chain(spelt)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn caller(roles_claim: &str, claims: Json) -> Caller {
        let grants = ["sre=server-admin", "cn=devs=shop:operator"].map(|grant| grant.parse().unwrap()).into();
        let (issuer, audience, role_prefix) = (String::new(), String::new(), Some("fp:".into()));
        Config { issuer, audience, roles_claim: roles_claim.into(), role_prefix, grants }.caller(&claims).unwrap()
    }

    #[test]
    fn the_highest_granted_role_counts_and_other_values_grant_nothing() {
        let values = json!(["cn=devs", "fp:shop:viewer", "fp:lab:Admin", "bank:admin", "fp:server-admin", 7]);
        let caller = caller("roles", json!({"sub": "ann", "roles": values}));
        assert_eq!(caller.roles, [("shop".into(), Role::Operator), ("lab".into(), Role::Admin)].into());
        assert!(!caller.server_admin);
    }

    #[test]
    fn the_roles_claim_may_be_nested_or_named_by_a_url() {
        assert!(caller("realm.roles", json!({"sub": "ann", "realm": {"roles": ["sre"]}})).server_admin);
        assert!(caller("https://a.example/r", json!({"sub": "ann", "https://a.example/r": "sre"})).server_admin);
        assert!(!caller("realm.roles", json!({"sub": "ann", "realm": "sre"})).server_admin);
    }
}
