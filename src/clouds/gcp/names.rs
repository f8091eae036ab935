//! Resource names, such as `projects/p/locations/l/azureClusters/c/azureNodePools/n`.

use itertools::Itertools;

use crate::clouds::http::is_host_label;
use crate::model::{Addressing, Object, Scope, Value};

const CLUSTERS: &str = "azureClusters";

/// The collections from a location down to a type, each with the property that names its member.
#[derive(Clone, Copy)]
pub struct Pattern(pub &'static [(&'static str, &'static str)]);

/// Whether it can stand between two slashes of a URL as it is. Old projects' IDs hold a domain and a colon.
pub fn is_segment(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
}

pub fn last_segment(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// The project that a full name starts with.
pub fn project_of(name: &str) -> Option<&str> {
    name.strip_prefix("projects/")?.split('/').next()
}

/// An ID starts with a letter.
pub fn is_project_number(project: &str) -> bool {
    project.bytes().all(|byte| byte.is_ascii_digit())
}

impl Pattern {
    fn steps(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        [("projects", "project"), ("locations", "location")].into_iter().chain(self.0.iter().copied())
    }

    /// The properties that a name stands for.
    pub fn properties(self, name: &str) -> Object {
        self.steps()
            .zip(name.split('/').skip(1).step_by(2))
            .map(|((_, property), part)| (property.to_owned(), part.into()))
            .collect()
    }

    fn join(self, parts: &[&str]) -> String {
        self.steps().zip(parts).map(|((collection, _), part)| format!("{collection}/{part}")).join("/")
    }
}

impl Addressing for Pattern {
    fn id(&self, scope: &Scope, inputs: &Value) -> Option<String> {
        let of_cluster = inputs.get("cluster").as_str().and_then(project_of);
        let part = |(_, property)| match inputs.get(property) {
            Value::Null if property == "project" => Some(of_cluster.unwrap_or(&scope.home)),
            given => given.as_str().map(last_segment),
        };
        Some(self.join(&self.steps().map(part).collect::<Option<Vec<_>>>()?))
    }

    fn import(&self, scope: &Scope, given: &str) -> Result<String, String> {
        let (segments, depth) = (given.trim().split('/').collect_vec(), self.steps().count());
        let is_full = segments.len() == 2 * depth
            && self.steps().map(|(collection, _)| collection).eq(segments.iter().step_by(2).copied());
        let parts = match segments.len() {
            _ if is_full => segments.into_iter().skip(1).step_by(2).collect(),
            count if count + 1 == depth => [&[scope.home.as_str()], &segments[..]].concat(),
            _ => segments,
        };
        if parts.len() == depth && parts.iter().all(|part| is_segment(part)) && is_host_label(parts[1]) {
            return Ok(self.join(&parts));
        }
        let holes = self.steps().map(|(_, property)| format!("{{{property}}}")).collect_vec();
        let full = self.join(&holes.iter().map(String::as_str).collect_vec());
        Err(format!("must be {full}, {} or {}", holes.join("/"), holes[1..].join("/")))
    }

    fn lane(&self, id: Option<&str>, _inputs: &Value) -> Option<String> {
        let cluster = id?.split('/').take(6).collect_vec();
        (cluster.get(4) == Some(&CLUSTERS)).then(|| cluster.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const POOLS: Pattern = Pattern(&[("azureClusters", "cluster"), ("azureNodePools", "name")]);
    const POOL: &str = "projects/home/locations/us-west1/azureClusters/c/azureNodePools/n";

    fn home() -> Scope {
        Scope { home: "home".into() }
    }

    #[test]
    fn every_import_form_gives_the_full_name() {
        for given in [POOL, "home/us-west1/c/n", "us-west1/c/n"] {
            assert_eq!(POOLS.import(&home(), given).as_deref(), Ok(POOL));
        }
    }

    #[test]
    fn an_import_id_cannot_leave_its_place_in_the_url() {
        for given in
            ["n", "us-west1/../n", "a.example.test#/c/n", "us-west1/c/n?x", "projects/home/locations/l/azureClients/n"]
        {
            assert!(POOLS.import(&home(), given).is_err(), "{given}");
        }
    }

    #[test]
    fn a_cluster_given_by_its_full_name_lends_its_project() {
        let inputs = json!({"location": "l", "name": "n", "cluster": "projects/other/locations/l/azureClusters/c"});
        let id = POOLS.id(&home(), &inputs.into());
        assert_eq!(id.as_deref(), Some("projects/other/locations/l/azureClusters/c/azureNodePools/n"));
    }
}
