//! How an object differs from what was applied, and the steps that look into it.

use std::collections::HashMap;

use uuid::Uuid;

use super::compare::{Difference, Sides, compare};
use super::order::{NewStep, Schedule, Wait};
use super::task::{Converge, Task};
use super::tracked::{CloudObject, Tracked};
use crate::model::operation::Action;
use crate::model::stack::Drift;
use crate::model::{Catalogue, Json, Live, Options, ResourceType};

#[derive(Default)]
pub struct Assessment {
    pub drift: Vec<Drift>,
    /// Whether any of it can be undone without deleting, replacing or scaling in.
    pub correctable: bool,
}

impl Difference {
    pub fn is_harmless_to_undo(&self) -> bool {
        !(self.forces_replacement || self.drops_data || self.lowers_capacity)
    }
}

/// Takes note of a read of `object`, and says how that differs from what was applied.
pub fn assess(kind: &ResourceType, options: &Options, object: &mut CloudObject, live: Option<&Live>) -> Assessment {
    let Some(live) = live.filter(|live| object.owns(kind, live)) else {
        if let Some(capacity) = &mut object.record.capacity {
            capacity.actual = 0;
        }
        return Assessment { drift: vec![gone(object)], correctable: live.is_none() };
    };
    measure(kind, options, object, live)
}

/// As [`assess`], when `live` is known to be the object.
pub fn measure(kind: &ResourceType, options: &Options, object: &mut CloudObject, live: &Live) -> Assessment {
    object.observe(kind, live);
    let applied = &object.record.applied;
    let sides = Sides { desired: applied, applied, live: &object.record.reported };
    let differences = compare(&kind.schema, sides, object.leeway(options)).differences;
    Assessment {
        drift: differences.iter().map(Difference::as_drift).collect(),
        correctable: differences.iter().any(Difference::is_harmless_to_undo),
    }
}

pub fn gone(object: &CloudObject) -> Drift {
    Drift { path: String::new(), desired: object.record.applied.masked(), actual: Json::Null }
}

/// The steps of a refresh: one for each chosen resource that exists and is at rest. `tracked` has to hold what the
/// chosen ones refer to.
pub fn schedule(
    catalogue: &Catalogue,
    tracked: &[Tracked],
    chosen: impl Fn(&Tracked) -> bool,
    correct: bool,
    new_id: impl Fn() -> Uuid,
) -> Schedule {
    let ids: HashMap<_, _> = tracked.iter().map(|tracked| (&tracked.name, tracked.id)).collect();
    let at_rest = tracked.iter().filter(|tracked| tracked.declared && tracked.steps.is_empty() && chosen(tracked));
    let steps: Vec<_> = at_rest
        .filter_map(|tracked| {
            let object = tracked.current().filter(|object| object.record.confirmed)?;
            let naming = catalogue.resource(&object.kind)?.naming;
            // Correcting a resource whose last change did not succeed would be retrying that change unasked.
            let task = if correct && !tracked.unsettled {
                let references = tracked.definition.references.iter();
                Task::Converge(Converge {
                    revision: Some(tracked.revision),
                    references: references.filter_map(|name| Some((name.clone(), *ids.get(name)?))).collect(),
                    name: naming
                        .and_then(|naming| object.record.applied.get(naming.property).as_str())
                        .map(str::to_owned),
                    correcting: true,
                    ..Converge::default()
                })
            } else {
                Task::Check
            };
            Some(NewStep { id: new_id(), resource: tracked.id, name: tracked.name.clone(), action: Action::None, task })
        })
        .collect();

    let step_of: HashMap<_, _> =
        steps.iter().filter(|step| step.task.converges()).map(|step| (step.resource, step.id)).collect();
    let mut waits = Vec::new();
    for step in &steps {
        if let Task::Converge(task) = &step.task {
            let blockers = task.references.values().filter_map(|resource| step_of.get(resource));
            waits.extend(blockers.map(|&blocker| Wait { waiter: step.id, blocker, needs_success: false }));
        }
    }
    Schedule { steps, waits, superseded: Vec::new() }
}
