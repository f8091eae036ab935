//! Which resources a write wants, in which order, and which stored ones they continue.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::tracked::Tracked;
use super::{Request, listed};
use crate::document::Definition;
use crate::model::{Fault, Path};

/// By name, but each after what it refers to.
pub(super) fn dependency_order<'a>(request: &Request<'a>, faults: &mut Vec<Fault>) -> Vec<(&'a str, &'a Definition)> {
    let mut graph = DiGraph::<_, ()>::new();
    let nodes: HashMap<_, _> =
        request.desired.iter().map(|(name, definition)| (*name, graph.add_node((*name, *definition)))).collect();
    for (name, definition) in request.desired {
        for needed in definition.references.iter().filter_map(|reference| nodes.get(reference.as_str())) {
            graph.add_edge(*needed, nodes[name], ());
        }
    }
    let groups = kosaraju_scc(&graph);
    for group in groups.iter().filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0])) {
        let names: Vec<_> = group.iter().map(|node| graph[*node].0).collect();
        let blamed = names.iter().find(|name| request.focus.includes(name)).unwrap_or(&names[0]);
        faults.push(Fault::new(
            Path::of_resource(blamed),
            format!("is part of a cycle of references: {}", listed(&names)),
        ));
    }
    groups.into_iter().flatten().rev().map(|node| graph[node]).collect()
}

/// The stored resource that each desired one continues: its namesake, or one that an alias names.
pub(super) fn identify<'a>(request: &Request<'a>, faults: &mut Vec<Fault>) -> HashMap<&'a str, &'a Tracked> {
    let mut unclaimed: HashMap<_, _> = request.tracked.iter().map(|tracked| (tracked.name.as_str(), tracked)).collect();
    let mut identities: HashMap<_, _> =
        request.desired.keys().filter_map(|name| Some((*name, unclaimed.remove(name)?))).collect();
    let mut aliased = HashMap::new();
    for (name, definition) in request.desired {
        let path = || Path::of_resource(name).key("options").key("aliases");
        for alias in &definition.options.aliases {
            if let Some(other) = aliased.get(alias).filter(|other| *other != name) {
                faults.push(Fault::new(path(), format!("`{alias}` is already an alias of `{other}`")));
            } else if !identities.contains_key(name)
                && let Some(tracked) = unclaimed.remove(alias.as_str())
            {
                identities.insert(name, tracked);
                aliased.insert(alias, *name);
            }
        }
    }
    // Going back to the name that a resource was renamed from, as a rollback does, is a rename too.
    for tracked in request
        .tracked
        .iter()
        .filter(|tracked| unclaimed.contains_key(tracked.name.as_str()) && request.focus.includes(&tracked.name))
    {
        let former =
            tracked.definition.options.aliases.iter().filter_map(|alias| request.desired.get_key_value(alias.as_str()));
        if let Some(name) = former.map(|(name, _)| *name).find(|name| !identities.contains_key(name)) {
            identities.insert(name, tracked);
        }
    }
    identities
}
