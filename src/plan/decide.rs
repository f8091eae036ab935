//! The action for each resource, decided in dependency order.

use std::collections::{HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use uuid::Uuid;

use super::compare::{Adoption, Difference, Leeway, Sides, compare};
use super::retirement::{Clearance, Retirement};
use super::tracked::{CloudObject, Tracked, view};
use super::{Forecast, Request, inputs, naming, shapes};
use crate::document::{Definition, Evaluator};
use crate::model::operation::Action;
use crate::model::stack::{Change, Diff};
use crate::model::{Fault, Json, Path, ResourceType, Review, Scope, Transition, Value, nearest};

/// What a write will do with one resource.
pub struct Decision<'a> {
    pub id: Uuid,
    pub name: &'a str,
    pub tracked: Option<&'a Tracked>,
    /// `None` if it is leaving the stack.
    pub definition: Option<&'a Definition>,
    pub connection: Option<String>,
    pub action: Action,
    /// Whether it needs consent.
    pub destructive: bool,
    /// The cloud ID to adopt.
    pub import: Option<String>,
    pub inputs: Value,
    pub(super) differences: Vec<Difference>,
    /// The object that lives on.
    pub(super) kept: Option<&'a CloudObject>,
    pub(super) retirement: Retirement<'a>,
    pub(super) generated_name: Option<String>,
    pub(super) cloud_id: Option<String>,
    pub(super) claim: Option<String>,
}

impl<'a> Decision<'a> {
    fn new(id: Uuid, name: &'a str, tracked: Option<&'a Tracked>, definition: Option<&'a Definition>) -> Self {
        Self {
            id,
            name,
            tracked,
            definition,
            connection: None,
            action: Action::None,
            destructive: false,
            import: None,
            inputs: Value::Null,
            differences: Vec::new(),
            kept: None,
            retirement: Retirement::default(),
            generated_name: None,
            cloud_id: None,
            claim: None,
        }
    }

    /// Its new definition, or else its last.
    pub fn latest(&self) -> Option<&'a Definition> {
        self.definition.or(self.tracked.map(|tracked| &tracked.definition))
    }

    /// Whether the write gives it a definition that it does not have yet.
    pub fn is_redefined(&self) -> bool {
        let has = |definition: &Definition| {
            self.tracked.is_some_and(|tracked| {
                tracked.declared && tracked.name == self.name && tracked.definition == *definition
            })
        };
        self.definition.is_some_and(|definition| !has(definition))
    }

    pub(super) fn change(&self) -> Option<Change> {
        let set = |(name, value): (&String, &Value)| Diff {
            path: name.clone(),
            before: Json::Null,
            after: value.masked(),
            forces_replacement: false,
        };
        let diff = match self.action {
            Action::None => return None,
            Action::Create => self.inputs.as_map().into_iter().flatten().map(set).collect(),
            _ => self.differences.iter().map(Difference::as_diff).collect(),
        };
        let kind = self.latest()?.kind.clone();
        Some(Change { resource: self.name.to_owned(), kind, action: self.action, destructive: self.destructive, diff })
    }

    /// Protection has to be lifted by a write of its own, so the stored definition counts as well as the new one.
    pub(super) fn is_protected(&self) -> bool {
        let stored = self.tracked.map(|tracked| &tracked.definition);
        self.definition.into_iter().chain(stored).any(|definition| definition.options.protect)
    }

    pub(super) fn breaches_protection(&self) -> bool {
        self.is_protected() && (self.destructive || !self.retirement.objects.is_empty())
    }
}

pub(super) fn decide<'a>(request: &Request<'a>) -> Forecast<'a> {
    let mut faults = Vec::new();
    let order = dependency_order(request, &mut faults);
    let identities = identify(request, &mut faults);
    let mut clearance = Clearance::default();
    // What must be deleted first can condemn a resource that was decided before it, so decide until that settles.
    loop {
        let condemned = clearance.len();
        let mut pass = Pass {
            request,
            evaluator: Evaluator::new(request.catalogue, request.pins),
            views: HashMap::new(),
            changed: HashSet::new(),
            clearance: &mut clearance,
            forecast: Forecast { faults: faults.clone(), ..Forecast::default() },
        };
        pass.run(&order, &identities);
        let Pass { mut forecast, evaluator, .. } = pass;
        clearance.settle_claims(request, &forecast.decisions, &mut forecast.faults);
        if clearance.len() == condemned {
            clearance.check_survivors(request, &forecast.decisions, &mut forecast.conflicts);
            return Forecast { wanted: evaluator.wanted, used: evaluator.used, ..forecast };
        }
    }
}

pub(super) fn resource_path(name: &str) -> Path {
    Path::default().key("resources").key(name)
}

fn dependency_order<'a>(request: &Request<'a>, faults: &mut Vec<Fault>) -> Vec<(&'a str, &'a Definition)> {
    let mut graph = DiGraph::<_, ()>::new();
    // In reverse, so that independent resources come out in order of name.
    let nodes: HashMap<_, _> =
        request.desired.iter().rev().map(|(name, definition)| (*name, graph.add_node((*name, *definition)))).collect();
    for (name, definition) in request.desired {
        for needed in definition.references.iter().filter_map(|reference| nodes.get(reference.as_str())) {
            graph.add_edge(*needed, nodes[name], ());
        }
    }
    let groups = kosaraju_scc(&graph);
    for group in groups.iter().filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0])) {
        let names: Vec<_> = group.iter().map(|node| graph[*node].0).collect();
        let blamed = names.iter().find(|name| request.focus.includes(name)).unwrap_or(&names[0]);
        faults.push(Fault::new(resource_path(blamed), format!("is part of a cycle of references: {}", listed(&names))));
    }
    groups.into_iter().flatten().rev().map(|node| graph[node]).collect()
}

/// A few names, for a message.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("`{}`", name.as_ref())).collect();
    let more = names.len().saturating_sub(SHOWN);
    shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// The stored resource that each desired one continues: its namesake, or one that an alias names.
fn identify<'a>(request: &Request<'a>, faults: &mut Vec<Fault>) -> HashMap<&'a str, &'a Tracked> {
    let mut unclaimed: HashMap<_, _> = request.tracked.iter().map(|tracked| (tracked.name.as_str(), tracked)).collect();
    let mut identities: HashMap<_, _> =
        request.desired.keys().filter_map(|name| Some((*name, unclaimed.remove(name)?))).collect();
    let mut aliased = HashMap::new();
    for (name, definition) in request.desired {
        let path = || resource_path(name).key("options").key("aliases");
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
    identities
}

struct Pass<'a, 'p> {
    request: &'p Request<'a>,
    evaluator: Evaluator<'a>,
    /// What references to each resource will read.
    views: HashMap<&'a str, Value>,
    /// The resources whose views this write may change.
    changed: HashSet<&'a str>,
    clearance: &'p mut Clearance,
    forecast: Forecast<'a>,
}

impl<'a> Pass<'a, '_> {
    fn run(&mut self, order: &[(&'a str, &'a Definition)], identities: &HashMap<&'a str, &'a Tracked>) {
        let request = self.request;
        let continued: HashSet<_> = identities.values().map(|tracked| tracked.id).collect();
        let read: HashSet<_> =
            order.iter().flat_map(|(_, definition)| &definition.references).map(String::as_str).collect();

        for &(name, definition) in order {
            let Some(kind) = request.catalogue.resource(&definition.kind) else { continue };
            let tracked = identities.get(name).copied();
            let is_read = read.contains(name) || !request.outputs.is_empty();
            let in_focus = request.focus.includes(name);
            let affected = || {
                definition.references.iter().any(|reference| self.changed.contains(reference.as_str()))
                    || tracked.is_some_and(|tracked| tracked.objects.iter().any(|object| self.clearance.holds(object)))
            };
            if !in_focus && !affected() {
                self.views.extend(tracked.filter(|_| is_read).map(|tracked| (name, standing_view(kind, tracked))));
                continue;
            }
            let decision = self.converge(name, kind, definition, tracked);
            if is_read {
                self.views.insert(name, planned_view(kind, &decision));
            }
            let is_changed = decision.action != Action::None;
            if is_changed || tracked.is_some_and(|tracked| tracked.unsettled) {
                self.changed.insert(name);
            }
            if in_focus || is_changed {
                self.forecast.decisions.push(decision);
            }
        }

        let leaving = request.tracked.iter().filter(|tracked| !continued.contains(&tracked.id));
        for tracked in leaving.filter(|tracked| request.focus.includes(&tracked.name)) {
            self.remove(tracked);
        }
        for (name, output) in request.outputs {
            let mut faults = Vec::new();
            self.evaluator.evaluate(output, &|name| self.views.get(name), &mut faults);
            let path = Path::default().key("outputs").key(name);
            self.forecast.faults.extend(faults.into_iter().map(|fault| fault.under(&path)));
        }
    }

    fn remove(&mut self, tracked: &'a Tracked) {
        let mut decision = Decision::new(tracked.id, &tracked.name, Some(tracked), None);
        decision.action = Action::Delete;
        decision.retirement = Retirement::of_all(self.request, tracked);
        decision.destructive = decision.retirement.needs_consent;
        self.review_deletions(&decision);
        if decision.retirement.under_way.is_none() {
            self.forecast.decisions.push(decision);
        }
    }

    fn converge(
        &mut self,
        name: &'a str,
        kind: &'a ResourceType,
        definition: &'a Definition,
        tracked: Option<&'a Tracked>,
    ) -> Decision<'a> {
        let id = tracked.map_or_else(self.request.new_id, |tracked| tracked.id);
        let mut decision = Decision::new(id, name, tracked, Some(definition));
        let mut faults = Vec::new();
        let scope = self.connect(kind, &mut decision, &mut faults);
        let views = &self.views;
        decision.inputs =
            inputs::evaluate(kind, definition, &scope, &mut self.evaluator, &|name| views.get(name), &mut faults);
        inputs::check_options(kind, definition, &mut faults);

        if faults.is_empty() {
            let objects = tracked.map(Retirement::standing).unwrap_or_default();
            self.choose_object(kind, &objects, &mut decision);
            match decision.kept {
                Some(kept) => self.keep(kind, kept, &mut decision, &mut faults),
                None => self.make_anew(kind, &scope, &objects, &mut decision, &mut faults),
            }
            decision.retirement = Retirement::of_rest(self.request, &decision, &objects, self.clearance);
            decision.destructive |= decision.retirement.needs_consent;
            if decision.retirement.is_new() {
                decision.action = Action::Replace;
            }
            self.review_deletions(&decision);
        }
        self.forecast.faults.extend(faults.into_iter().map(|fault| fault.under(&resource_path(name))));
        decision
    }

    fn connect(&self, kind: &ResourceType, decision: &mut Decision<'a>, faults: &mut Vec<Fault>) -> Scope {
        let Some(cloud) = kind.cloud else { return Scope::default() };
        let chosen = decision.definition.and_then(|definition| definition.options.connection.as_deref());
        let name = chosen.unwrap_or(cloud.into());
        decision.connection = Some(name.to_owned());
        let connections = self.request.connections;
        let message = match connections.iter().find(|connection| connection.name == name) {
            Some(found) if found.settings.cloud() == cloud => return found.settings.scope(),
            Some(found) => format!("connection `{name}` is for {}, not {cloud}", found.settings.cloud()),
            None => match nearest(name, connections.iter().map(|connection| connection.name.as_str())) {
                Some(meant) => format!("the project has no connection `{name}`; did you mean `{meant}`?"),
                None => format!("the project has no connection `{name}`; create one for {cloud}"),
            },
        };
        faults.push(Fault::new(Path::default().key("options").key("connection"), message));
        Scope::default()
    }

    /// Keeps the first object that can become what is wanted. Failing that, the differences say why the first cannot.
    fn choose_object(&self, kind: &ResourceType, objects: &[&'a CloudObject], decision: &mut Decision<'a>) {
        let (Some(definition), Some(tracked)) = (decision.definition, decision.tracked) else { return };
        for (rank, &object) in objects.iter().enumerate() {
            let differences = if object.kind != kind.token {
                vec![fixed("type", object.kind.as_str(), kind.token)]
            } else if self.request.account(object.connection.as_deref())
                != self.request.account(decision.connection.as_deref())
            {
                vec![fixed(
                    "connection",
                    object.connection.as_deref().unwrap_or_default(),
                    decision.connection.as_deref().unwrap_or_default(),
                )]
            } else {
                let (applied, live) = self.baseline(kind, tracked, object);
                let desired = naming::named_as(kind, decision.inputs.clone(), &applied);
                let against = |live| {
                    let sides = Sides { desired: &desired, applied: &applied, live };
                    compare(&kind.schema, sides, object.leeway(&definition.options))
                };
                // A document that follows a fixed property's drift asks for no replacement.
                let planned = against(&live);
                let drifted = planned.forces_replacement() && !tracked.drift.is_empty() && rank == 0;
                let following =
                    drifted.then(|| against(&object.record.reported)).filter(|seen| !seen.forces_replacement());
                following.unwrap_or(planned).differences
            };
            let fits =
                !differences.iter().any(|difference| difference.forces_replacement) && !self.clearance.holds(object);
            if fits || rank == 0 {
                decision.differences = differences;
            }
            if fits {
                decision.kept = Some(object);
                return;
            }
        }
    }

    /// What was applied or is being applied, and what the cloud is then taken to hold.
    fn baseline(&self, kind: &ResourceType, tracked: &Tracked, object: &CloudObject) -> (Value, Value) {
        let record = &object.record;
        let at_work = tracked.running().any(|step| step.task.converges());
        if self.request.sight.fresh && !at_work && record.confirmed {
            return (object.memory(kind), record.reported.clone());
        }
        let applied = record.attempted.as_ref().filter(|_| at_work).unwrap_or(&record.applied);
        // Before the first read nothing is known of the rest, and defaults are the best guess.
        let live = if record.reported.is_null() {
            applied.clone()
        } else {
            shapes::overlay(&kind.schema, applied, &record.reported)
        };
        (applied.clone(), live)
    }

    fn keep(&mut self, kind: &ResourceType, kept: &CloudObject, decision: &mut Decision<'a>, faults: &mut Vec<Fault>) {
        let (Some(definition), Some(tracked)) = (decision.definition, decision.tracked) else { return };
        let (applied, live) = self.baseline(kind, tracked, kept);
        if let Some(rule) = naming::needed(kind, &decision.inputs) {
            decision.generated_name = applied.get(rule.property).as_str().map(str::to_owned);
        }
        let named = naming::named_as(kind, std::mem::take(&mut decision.inputs), &applied);
        decision.inputs = shapes::hold_ignored(named, &applied, &definition.options.ignore_changes);
        decision.cloud_id = kept.cloud_id.clone();

        let at_rest = tracked.running().next().is_none();
        let unfinished = at_rest && (!kept.record.confirmed || kept.record.attempted.is_some());
        let displaced = tracked.current().is_some_and(|current| current.id != kept.id) && at_rest;
        if !decision.differences.is_empty() || unfinished || displaced {
            decision.action = Action::Update;
        }
        decision.destructive = decision.differences.iter().any(|difference| difference.drops_data);
        for lowered in decision.differences.iter().filter(|difference| difference.lowers_capacity) {
            let (path, before, after) = (&lowered.path, lowered.before.masked(), lowered.after.masked());
            self.forecast.warnings.push(format!("`{}` scales in: {path} goes from {before} to {after}", decision.name));
        }
        if !decision.differences.is_empty() {
            let after = kind.schema.with_defaults(decision.inputs.clone());
            faults.extend(self.review(decision.name, kind, live, Some(&after)));
        }
    }

    fn make_anew(
        &mut self,
        kind: &ResourceType,
        scope: &Scope,
        objects: &[&CloudObject],
        decision: &mut Decision<'a>,
        faults: &mut Vec<Fault>,
    ) {
        let Some(definition) = decision.definition else { return };
        let replaced = decision.tracked.and_then(Tracked::current);
        decision.action = if objects.is_empty() { Action::Create } else { Action::Replace };
        if let Some(given) = definition.options.import.as_deref().filter(|_| replaced.is_none()) {
            return self.import(kind, scope, given, decision, faults);
        }
        if let Some(rule) = naming::needed(kind, &decision.inputs) {
            let stem = definition.name_stem.as_deref().unwrap_or_else(|| naming::stem(decision.name));
            let name = naming::generate(rule, stem, decision.id, replaced.map(|object| object.id));
            let shown = if self.request.sight.preview && decision.tracked.is_none() {
                Value::Unknown
            } else {
                name.as_str().into()
            };
            decision.inputs = naming::named(kind, std::mem::take(&mut decision.inputs), shown);
            decision.generated_name = Some(name);
        }
        let complete = kind.schema.with_defaults(decision.inputs.clone());
        decision.cloud_id = kind.addressing.id(scope, &complete);
        decision.claim = kind.addressing.claim(scope, &complete).map(|claim| claim.to_lowercase());
    }

    fn import(
        &mut self,
        kind: &ResourceType,
        scope: &Scope,
        given: &str,
        decision: &mut Decision<'a>,
        faults: &mut Vec<Fault>,
    ) {
        let path = Path::default().key("options").key("import");
        let id = match kind.addressing.import(scope, given) {
            Ok(id) => id,
            Err(forms) => return faults.push(Fault::new(path, forms)),
        };
        let live = self.request.sight.importable.and_then(|read| read.get(&id));
        if self.request.sight.importable.is_some() && live.is_none() {
            self.forecast.warnings.push(format!("`{}` cannot be imported: {id} does not exist", decision.name));
        }
        decision.inputs = naming::named_as(kind, std::mem::take(&mut decision.inputs), live.unwrap_or(&Value::Null));
        decision.inputs = naming::named(kind, std::mem::take(&mut decision.inputs), Value::Unknown);
        if let (Some(live), Some(definition)) = (live, decision.definition) {
            let leeway =
                Leeway { ignore: &definition.options.ignore_changes, adoption: Adoption::Now, ..Leeway::default() };
            let sides = Sides { desired: &decision.inputs, applied: &Value::Null, live };
            decision.differences = compare(&kind.schema, sides, leeway).differences;
            decision.destructive = decision.differences.iter().any(|difference| difference.drops_data);
            for fixed in decision
                .differences
                .iter()
                .filter(|difference| difference.forces_replacement && !difference.after.holds_unknown())
            {
                let (name, path) = (decision.name, &fixed.path);
                self.forecast
                    .warnings
                    .push(format!("`{name}` cannot be imported: {path} differs, and cannot be changed"));
            }
        }
        decision.action = Action::Import;
        decision.claim = Some(id.to_lowercase());
        decision.cloud_id = Some(id.clone());
        decision.import = Some(id);
    }

    fn review_deletions(&mut self, decision: &Decision<'a>) {
        if decision.retirement.forget || !decision.retirement.is_new() {
            return;
        }
        for object in &decision.retirement.objects {
            if let Some(kind) = self.request.catalogue.resource(&object.kind) {
                self.review(decision.name, kind, object.view(kind), None);
            }
        }
        if decision.retirement.first && decision.definition.is_some() {
            self.forecast.warnings.push(format!("`{}` is deleted before its replacement is created", decision.name));
        }
    }

    /// Asks the type about a change; notes its warnings and returns its refusals.
    fn review(&mut self, name: &str, kind: &ResourceType, before: Value, after: Option<&Value>) -> Vec<Fault> {
        let Some(judge) = kind.review else { return Vec::new() };
        let mut review = Review::default();
        judge(Transition { before: &kind.schema.with_defaults(before), after }, &mut review);
        self.forecast.warnings.extend(review.warnings.iter().map(|warning| format!("`{name}`: {warning}")));
        let properties = Path::default().key("properties");
        review.refusals.into_iter().map(|(path, reason)| Fault::new(path, reason).under(&properties)).collect()
    }
}

impl Request<'_> {
    pub(super) fn connection(&self, name: Option<&str>) -> Option<&crate::model::connection::Connection> {
        self.connections.iter().find(|connection| Some(connection.name.as_str()) == name)
    }

    fn account(&self, connection: Option<&str>) -> Option<&str> {
        self.connection(connection).map(|connection| connection.account.as_str())
    }
}

fn fixed(what: &str, before: &str, after: &str) -> Difference {
    Difference {
        path: Path::default().key(what),
        before: before.into(),
        after: after.into(),
        forces_replacement: true,
        drops_data: false,
        lowers_capacity: false,
    }
}

/// The view of a resource that this write leaves alone.
fn standing_view(kind: &ResourceType, tracked: &Tracked) -> Value {
    let being_replaced = tracked.steps.iter().any(|step| step.action == Action::Replace && step.task.converges());
    match tracked.current() {
        Some(object) if !being_replaced && object.kind == kind.token => object.view(kind),
        _ => Value::Unknown,
    }
}

fn planned_view(kind: &ResourceType, decision: &Decision<'_>) -> Value {
    let Some(kept) = decision.kept else {
        return view(kind, &decision.inputs, &Value::Null, decision.cloud_id.as_deref());
    };
    let mut reported = kept.record.reported.clone();
    if let Value::Map(members) = &mut reported {
        let updating = decision.action == Action::Update || kept.record.attempted.is_some();
        for property in &kind.schema.properties {
            let dropped =
                !kept.record.applied.get(property.name).is_null() && decision.inputs.get(property.name).is_null();
            if property.volatile && updating {
                members.insert(property.name.to_owned(), Value::Unknown);
            } else if dropped && !property.kept {
                members.remove(property.name);
            }
        }
    }
    view(kind, &decision.inputs, &reported, decision.cloud_id.as_deref())
}
