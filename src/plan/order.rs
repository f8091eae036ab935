//! Turns decisions into steps, and says which waits for which, within the operation and across earlier ones.

use std::collections::{BTreeMap, HashMap, HashSet};

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use uuid::Uuid;

use super::Request;
use super::decision::Decision;
use super::ids::{claim, containers, mentioned};
use super::task::{Converge, Retire, Retired, Task};
use super::tracked::{CloudObject, Tracked};
use crate::model::operation::Action;

#[derive(Debug, Default)]
pub struct Schedule {
    /// In an order in which they could run.
    pub steps: Vec<NewStep>,
    pub waits: Vec<Wait>,
    /// Unstarted steps of earlier operations, each with the step that takes over.
    pub superseded: Vec<(Uuid, Uuid)>,
}

#[derive(Debug)]
pub struct NewStep {
    pub id: Uuid,
    pub resource: Uuid,
    pub name: String,
    pub action: Action,
    pub task: Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    pub waiter: Uuid,
    pub blocker: Uuid,
    /// The waiter is skipped unless the blocker succeeds.
    pub needs_success: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Bond {
    /// Nothing works without it.
    Needs,
    /// The cloud is likely to insist, but it gives way in a cycle: a stack can always be destroyed.
    Prefers,
    /// Two steps of one resource never run at once.
    Follows,
    /// An earlier operation has stored it already.
    Stored,
}

/// The steps, new or not, that will converge a resource and retire its objects.
#[derive(Default)]
struct Pair {
    converge: Vec<Uuid>,
    retire: Vec<Uuid>,
}

#[derive(Default)]
struct Builder {
    graph: DiGraph<Uuid, Bond>,
    nodes: HashMap<Uuid, NodeIndex>,
    pairs: HashMap<Uuid, Pair>,
    steps: HashMap<Uuid, NewStep>,
    successors: HashMap<Uuid, Uuid>,
}

pub(super) fn schedule(request: &Request<'_>, decisions: &[Decision<'_>]) -> Result<Schedule, String> {
    let mut ids: HashMap<_, _> = request.tracked.iter().map(|tracked| (tracked.name.as_str(), tracked.id)).collect();
    ids.extend(
        decisions.iter().filter(|decision| decision.definition.is_some()).map(|decision| (decision.name, decision.id)),
    );

    let mut builder = Builder::default();
    // In reverse, since the sort below yields unrelated steps last in, first out.
    for decision in decisions.iter().rev() {
        builder.add_steps(request, decision, &ids);
    }
    for tracked in request.tracked {
        builder.add_open_steps(tracked);
    }
    builder.order_creation(request, decisions, &ids);
    builder.order_deletion(request, decisions);
    builder.finish()
}

impl Builder {
    fn node(&mut self, step: Uuid) -> NodeIndex {
        *self.nodes.entry(step).or_insert_with(|| self.graph.add_node(step))
    }

    fn bind(&mut self, blockers: &[Uuid], waiter: Uuid, bond: Bond) {
        for &blocker in blockers.iter().filter(|blocker| **blocker != waiter) {
            let (blocker, waiter) = (self.node(blocker), self.node(waiter));
            self.graph.add_edge(blocker, waiter, bond);
        }
    }

    fn converging(&self, resource: Uuid) -> Vec<Uuid> {
        self.pairs.get(&resource).map(|pair| pair.converge.clone()).unwrap_or_default()
    }

    fn retiring(&self, resource: Uuid) -> Vec<Uuid> {
        self.pairs.get(&resource).map(|pair| pair.retire.clone()).unwrap_or_default()
    }

    fn is_new(&self, step: &Uuid) -> bool {
        self.steps.contains_key(step)
    }

    fn add_steps(&mut self, request: &Request<'_>, decision: &Decision<'_>, ids: &HashMap<&str, Uuid>) {
        let mut add = |task: Task| {
            let id = (request.new_id)();
            let (resource, name, action) = (decision.id, decision.name.to_owned(), decision.action);
            self.node(id);
            self.steps.insert(id, NewStep { id, resource, name, action, task });
            id
        };
        let converge = converge_task(request, decision, ids).map(Task::Converge).map(&mut add);
        let retire = retire_task(request, decision).map(Task::Retire).map(&mut add);
        match (converge, retire) {
            (Some(converge), Some(retire)) if decision.retirement.first => self.bind(&[retire], converge, Bond::Needs),
            (Some(converge), Some(retire)) => self.bind(&[converge], retire, Bond::Needs),
            _ => {}
        }

        let left_in_place = decision.retirement.under_way.map(|step| step.id);
        let open = decision.tracked.into_iter().flat_map(|tracked| &tracked.steps);
        for step in open.filter(|step| Some(step.id) != left_in_place) {
            // An unstarted step may start before this write commits, and is then followed instead.
            for own in converge.into_iter().chain(retire) {
                self.bind(&[step.id], own, Bond::Follows);
            }
            let successor = if step.task.retired().is_some() { retire.or(converge) } else { converge.or(retire) };
            self.successors.extend(successor.filter(|_| !step.started).map(|successor| (step.id, successor)));
        }
        self.pairs.insert(decision.id, Pair { converge: Vec::from_iter(converge), retire: Vec::from_iter(retire) });
    }

    fn add_open_steps(&mut self, tracked: &Tracked) {
        for step in &tracked.steps {
            if self.successors.contains_key(&step.id) {
                continue;
            }
            let blockers: Vec<_> =
                step.waits_for.iter().map(|blocker| *self.successors.get(blocker).unwrap_or(blocker)).collect();
            self.bind(&blockers, step.id, Bond::Stored);
            let pair = self.pairs.entry(tracked.id).or_default();
            match step.task {
                // A newer step speaks for the resource, whatever becomes of this one.
                Task::Converge(_) if pair.converge.iter().any(|step| self.steps.contains_key(step)) => {}
                Task::Converge(_) => pair.converge.push(step.id),
                Task::Retire(_) => pair.retire.push(step.id),
                Task::Check => {}
            }
        }
    }

    fn order_creation(&mut self, request: &Request<'_>, decisions: &[Decision<'_>], ids: &HashMap<&str, Uuid>) {
        let planned: HashMap<_, _> = decisions
            .iter()
            .filter_map(|decision| Some((decision.cloud_id.as_ref()?.to_lowercase(), decision.id)))
            .collect();
        let vacated: HashMap<_, _> = self
            .doomed(request, decisions)
            .into_iter()
            .filter_map(|(resource, object)| Some((claim(request, object)?, resource)))
            .collect();

        for decision in decisions {
            let (Some(definition), &[own]) = (decision.definition, self.converging(decision.id).as_slice()) else {
                continue;
            };
            for needed in definition.references.iter().filter_map(|name| ids.get(name.as_str())) {
                self.bind(&self.converging(*needed), own, Bond::Needs);
            }
            // A parent or neighbour that is named in plain text is still needed first.
            if planned.len() > 1 && decision.action != Action::None {
                let id = decision.cloud_id.as_deref().unwrap_or_default().to_lowercase();
                let parent = containers(&id).find_map(|container| planned.get(container));
                for needed in parent.into_iter().chain(mentioned(&decision.inputs, &planned)) {
                    self.bind(&self.converging(*needed), own, Bond::Prefers);
                }
            }
            let holder = decision.claim.as_ref().and_then(|claim| vacated.get(claim));
            if let Some(holder) = holder.filter(|holder| **holder != decision.id) {
                self.bind(&self.retiring(*holder), own, Bond::Needs);
            }
        }
    }

    /// The objects that new or earlier steps will delete, with their resources.
    fn doomed<'a>(&self, request: &Request<'a>, decisions: &[Decision<'a>]) -> Vec<(Uuid, &'a CloudObject)> {
        let new = decisions
            .iter()
            .flat_map(|decision| decision.retirement.objects.iter().map(|object| (decision.id, *object)));
        let earlier = request.tracked.iter().flat_map(|tracked| {
            let standing = tracked.steps.iter().filter(|step| !self.successors.contains_key(&step.id));
            let retired: Vec<_> = standing.filter_map(|step| step.task.retired()).collect();
            let covered =
                tracked.objects.iter().filter(move |object| retired.iter().any(|retired| retired.covers(object.id)));
            covered.map(|object| (tracked.id, object))
        });
        new.chain(earlier).collect()
    }

    /// An object goes only after whatever used it has gone or moved on.
    fn order_deletion(&mut self, request: &Request<'_>, decisions: &[Decision<'_>]) {
        let losing: HashMap<_, _> = decisions
            .iter()
            .filter_map(|decision| {
                Some((decision.id, (decision, *self.retiring(decision.id).iter().find(|step| self.is_new(step))?)))
            })
            .collect();
        if losing.is_empty() {
            return;
        }
        let doomed = self.doomed(request, decisions);
        let by_id: HashMap<_, _> = doomed
            .iter()
            .filter_map(|(resource, object)| Some((object.cloud_id.as_ref()?.to_lowercase(), *resource)))
            .collect();
        let doomed: HashSet<_> = doomed.iter().map(|(_, object)| object.id).collect();
        let stored_ids: HashMap<_, _> = request.tracked.iter().map(|tracked| (&tracked.name, tracked.id)).collect();
        let renamed: HashMap<_, _> = decisions.iter().map(|decision| (decision.id, decision.name)).collect();

        for user in request.tracked {
            // Each resource that it uses, and whether the object that uses it goes too.
            let mut uses: Vec<(Uuid, bool)> = Vec::new();
            for object in &user.objects {
                let id = object.cloud_id.as_deref().unwrap_or_default().to_lowercase();
                let inside = containers(&id).filter_map(|container| by_id.get(container));
                let inputs = object.record.attempted.iter().chain([&object.record.applied]);
                let used =
                    object.record.uses.iter().chain(inside).chain(inputs.flat_map(|inputs| mentioned(inputs, &by_id)));
                uses.extend(used.map(|used| (*used, doomed.contains(&object.id))));
            }
            // One that is only now being created has no record of its uses yet.
            if user.objects.is_empty() {
                let leaving = !self.retiring(user.id).is_empty();
                uses.extend(
                    user.definition.references.iter().filter_map(|name| Some((*stored_ids.get(name)?, leaving))),
                );
            }
            let wanted = request.desired.get(renamed.get(&user.id).copied().unwrap_or(&user.name));
            for (used, user_goes) in uses.into_iter().filter(|(used, _)| *used != user.id) {
                let Some(&(decision, retire)) = losing.get(&used) else { continue };
                let awaits_replacement = decision.retirement.first
                    && wanted.is_some_and(|definition| definition.references.contains(decision.name));
                if user_goes {
                    self.bind(&self.retiring(user.id), retire, Bond::Prefers);
                } else if !awaits_replacement {
                    self.bind(&self.converging(user.id), retire, Bond::Prefers);
                }
            }
        }
    }

    /// Drops the preferences that are part of a cycle.
    fn give_way(&mut self) {
        let groups = kosaraju_scc(&self.graph).into_iter().enumerate();
        let group: HashMap<_, _> =
            groups.flat_map(|(group, nodes)| nodes.into_iter().map(move |node| (node, group))).collect();
        self.graph.retain_edges(|graph, edge| {
            graph[edge] != Bond::Prefers
                || graph.edge_endpoints(edge).is_some_and(|(from, to)| group[&from] != group[&to])
        });
    }

    fn finish(mut self) -> Result<Schedule, String> {
        let order = toposort(&self.graph, None).or_else(|_| {
            self.give_way();
            toposort(&self.graph, None)
        });
        let order = order.map_err(|_| {
            "these changes wait for each other, or for an operation that waits for them; make them in two writes, \
             or once the stack is at rest"
        })?;

        let mut waits = BTreeMap::new();
        for edge in self.graph.raw_edges().iter().filter(|edge| edge.weight != Bond::Stored) {
            let ends = (self.graph[edge.target()], self.graph[edge.source()]);
            *waits.entry(ends).or_default() |= edge.weight != Bond::Follows;
        }
        Ok(Schedule {
            steps: order.into_iter().filter_map(|node| self.steps.remove(&self.graph[node])).collect(),
            waits: waits
                .into_iter()
                .map(|((waiter, blocker), needs_success)| Wait { waiter, blocker, needs_success })
                .collect(),
            superseded: self.successors.into_iter().collect(),
        })
    }
}

fn converge_task(request: &Request<'_>, decision: &Decision<'_>, ids: &HashMap<&str, Uuid>) -> Option<Converge> {
    let references = &decision.definition?.references;
    let retirement = &decision.retirement;
    let consented = request.consent.covers(decision.name) && !decision.is_protected();
    let objects = decision.tracked.into_iter().flat_map(|tracked| &tracked.objects);
    // An object that is yet to be imported will have the ID of the step, which stands for it as nil here.
    let imported = decision.import.as_ref().map(|_| Uuid::nil());
    Some(Converge {
        revision: decision.tracked.filter(|_| !decision.is_redefined()).map(|tracked| tracked.revision),
        references: references.iter().filter_map(|name| Some((name.clone(), *ids.get(name.as_str())?))).collect(),
        name: decision.generated_name.clone(),
        import: decision.import.clone(),
        consent: objects.map(|object| object.id).chain(imported).filter(|_| consented).collect(),
        retired_later: retirement.objects.iter().filter(|_| !retirement.first).map(|object| object.id).collect(),
        correcting: false,
    })
}

fn retire_task(request: &Request<'_>, decision: &Decision<'_>) -> Option<Retire> {
    let retirement = &decision.retirement;
    let objects = retirement.objects.iter().map(|object| object.id).collect();
    let which = match decision.definition {
        None => Retired::All,
        Some(_) if !retirement.is_new() => return None,
        Some(_) if retirement.first => Retired::Before(objects),
        Some(_) => Retired::After(objects),
    };
    Some(Retire { which, forget: retirement.forget, consented: request.consent.covers(decision.name) })
}
