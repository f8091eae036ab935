//! Every type and lookup, found by any of its names.

use std::collections::HashMap;

use super::{LookupType, ResourceType};

pub struct Catalogue {
    types: Vec<ResourceType>,
    lookups: Vec<LookupType>,
    by_token: HashMap<&'static str, usize>,
}

impl Catalogue {
    pub fn new(mut types: Vec<ResourceType>, lookups: Vec<LookupType>) -> Self {
        types.sort_by_key(|kind| kind.token);
        let by_token = types.iter().enumerate().map(|(index, kind)| (kind.token, index)).collect();
        Self { types, lookups, by_token }
    }

    /// In order of token.
    pub fn types(&self) -> &[ResourceType] {
        &self.types
    }

    pub fn lookups(&self) -> &[LookupType] {
        &self.lookups
    }

    /// By Pulumi token, in its short or long form.
    pub fn resource(&self, token: &str) -> Option<&ResourceType> {
        let index = self.by_token.get(token).or_else(|| self.by_token.get(short_token(token)?.as_str()))?;
        self.types.get(*index)
    }

    /// By Pulumi token, in its short or long form.
    pub fn lookup(&self, token: &str) -> Option<&LookupType> {
        let token = short_token(token)?;
        self.lookups.iter().find(|lookup| lookup.token == token)
    }

    pub fn terraform_resource(&self, name: &str) -> Option<&ResourceType> {
        self.types.iter().find(|kind| kind.terraform.contains(&name))
    }

    pub fn terraform_lookup(&self, name: &str) -> Option<&LookupType> {
        self.lookups.iter().find(|lookup| lookup.terraform == name)
    }
}

/// `package:module:Name`, from that, `package:Name` or `package:module/name:Name`.
fn short_token(token: &str) -> Option<String> {
    let (package, rest) = token.split_once(':')?;
    let (module, name) = rest.split_once(':').unwrap_or(("index", rest));
    let module = match module.split_once('/') {
        Some((module, file)) => file.eq_ignore_ascii_case(name).then_some(module)?,
        None => module,
    };
    Some(format!("{package}:{module}:{name}"))
}
