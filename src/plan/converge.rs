//! The action for a resource that stays in the stack: keep one of its objects, make a new one, or import one.

use super::compare::{Adoption, Difference, Leeway, Sides, compare};
use super::decide::Pass;
use super::decision::Decision;
use super::retirement::Retirement;
use super::tracked::{CloudObject, Tracked};
use super::{inputs, naming, shapes};
use crate::document::Definition;
use crate::model::operation::Action;
use crate::model::{Fault, Path, ResourceType, Scope, Value, nearest};

impl<'a> Pass<'a, '_> {
    pub fn converge(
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
                Some(kept) => self.keep(kind, &scope, kept, &mut decision, &mut faults),
                None => self.make_anew(kind, &scope, &objects, &mut decision, &mut faults),
            }
            decision.retirement = Retirement::of_rest(self.request, &decision, &objects, self.clearance);
            decision.destructive |= decision.retirement.needs_consent;
            if decision.retirement.is_new() {
                decision.action = Action::Replace;
            }
            self.review_deletions(&decision);
        }
        self.forecast.faults.extend(faults.into_iter().map(|fault| fault.under(&Path::of_resource(name))));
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

    fn keep(
        &mut self,
        kind: &ResourceType,
        scope: &Scope,
        kept: &CloudObject,
        decision: &mut Decision<'a>,
        faults: &mut Vec<Fault>,
    ) {
        let (Some(definition), Some(tracked)) = (decision.definition, decision.tracked) else { return };
        let (applied, live) = self.baseline(kind, tracked, kept);
        if let Some(rule) = naming::needed(kind, &decision.inputs) {
            decision.generated_name = applied.get(rule.property).as_str().map(str::to_owned);
        }
        let named = naming::named_as(kind, std::mem::take(&mut decision.inputs), &applied);
        decision.inputs = shapes::hold_ignored(named, &applied, &definition.options.ignore_changes);
        decision.cloud_id = kept.cloud_id.clone();

        let imported = definition
            .options
            .import
            .as_ref()
            .filter(|given| tracked.definition.options.import.as_ref() != Some(given));
        let is_held = |id: &String| kept.cloud_id.as_ref().is_some_and(|held| held.eq_ignore_ascii_case(id));
        if imported.is_some_and(|given| !kind.addressing.import(scope, given).is_ok_and(|id| is_held(&id))) {
            self.forecast
                .warnings
                .push(format!("`{}` has a cloud resource already, so its `import` does nothing", decision.name));
        }

        let at_rest = tracked.running().next().is_none();
        let unfinished = at_rest && (!kept.record.confirmed || kept.record.attempted.is_some());
        let displaced = tracked.current().is_some_and(|current| current.id != kept.id) && at_rest;
        if !decision.differences.is_empty() || unfinished || displaced {
            decision.action = Action::Update;
        }
        if tracked.is_gone() && !self.request.sight.fresh && at_rest {
            // It will be made again, perhaps under another ID.
            decision.action = Action::Create;
            decision.cloud_id = kind.addressing.id(scope, &kind.schema.with_defaults(decision.inputs.clone()));
        }
        decision.destructive = decision.differences.iter().any(|difference| difference.drops_data);
        for lowered in decision.differences.iter().filter(|difference| difference.lowers_capacity) {
            self.forecast.warnings.push(format!("`{}`: {}", decision.name, lowered.as_scale_in()));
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
        // An import that has been done is not done again, but a replacement may be by something that exists.
        let replaces_by_import = |given: &str| {
            let imported = kind.addressing.import(scope, given).ok().map(|id| id.to_lowercase());
            let is_imported = |id: Option<&String>| imported.is_some() && id.map(|id| id.to_lowercase()) == imported;
            let mut held = decision.tracked.iter().flat_map(|tracked| &tracked.objects);
            is_imported(kind.addressing.id(scope, &kind.schema.with_defaults(decision.inputs.clone())).as_ref())
                && !held.any(|object| is_imported(object.cloud_id.as_ref()))
        };
        if let Some(given) =
            definition.options.import.as_deref().filter(|given| replaced.is_none() || replaces_by_import(given))
        {
            return self.import(kind, scope, given, decision, faults);
        }
        if definition.options.import.is_some() {
            // An import may leave out what cannot be read back, but its replacement needs it.
            let mut lacking = Vec::new();
            kind.schema.conform(decision.inputs.clone(), &mut lacking);
            faults.extend(lacking.into_iter().map(|fault| fault.under(&Path::default().key("properties"))));
        }
        if let Some(rule) = naming::needed(kind, &decision.inputs) {
            let stem = definition.name_stem.as_deref().unwrap_or(decision.name);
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
}

/// A change to something other than a property, which always forces a replacement.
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
