//! A plan that is only shown, made against the cloud as it is now.

use std::collections::{HashMap, HashSet};

use futures::future::try_join_all;
use itertools::{Itertools, izip};
use uuid::Uuid;

use super::draft::Draft;
use super::{Edit, WriteOptions};
use crate::engine::sessions::observe;
use crate::engine::{Engine, Error};
use crate::model::stack::Plan;
use crate::model::{Live, Purpose, Value};
use crate::plan::tracked::{CloudObject, Record, Tracked};
use crate::plan::{Decision, Forecast, Sight, listed};

/// By object, the inputs to read it with in place of those that were applied.
type Declared = HashMap<Uuid, Value>;

impl Engine {
    /// Stores nothing.
    pub async fn preview(
        &self,
        project: &str,
        stack: &str,
        edit: &Edit,
        options: &WriteOptions,
        refresh: bool,
    ) -> Result<Plan, Error> {
        let mut draft = Draft::load(self, project, stack, edit, options).await?;
        let mut sight = Sight { preview: true, fresh: false, importable: None };
        let mut importable = HashMap::new();
        // A document with faults is refused without a word to the cloud.
        if refresh && draft.document.faults.is_empty() {
            let declared = draft.declared_anew(sight).await;
            draft.read_tracked(&declared).await?;
            sight.fresh = true;
            if draft.document.resources.values().any(|definition| definition.options.import.is_some()) {
                let imports = draft.forecast(sight, |_, forecast| Ok(imports(&forecast))).await?;
                importable = draft.read_importable(imports).await?;
            }
        }
        let sight = Sight { importable: sight.fresh.then_some(&importable), ..sight };
        draft
            .forecast(sight, |draft, forecast| {
                let mut plan = draft.plan(&forecast);
                let protected = forecast.protected();
                if !protected.is_empty() {
                    plan.warnings
                        .push(format!("this would be refused, since `protect` is set on {}", listed(&protected)));
                }
                Ok(plan)
            })
            .await
    }
}

fn imports(forecast: &Forecast<'_>) -> Vec<CloudObject> {
    let importing = forecast.decisions.iter().filter(|decision| decision.import.is_some());
    importing
        .filter_map(|decision| {
            Some(CloudObject {
                id: decision.id,
                kind: decision.definition?.kind.clone(),
                connection: decision.connection.clone(),
                cloud_id: decision.import.clone(),
                version: 0,
                record: Record { applied: decision.inputs.clone(), ..Record::default() },
            })
        })
        .collect()
}

/// The inputs of the kept objects whose documents give a property that was not applied, with that property added.
fn declared_anew(forecast: &Forecast<'_>) -> Declared {
    let with_additions = |decision: &Decision<'_>| {
        let kept = decision.kept?;
        let (applied, wanted) = (kept.record.applied.as_map()?, decision.inputs.as_map()?);
        let mut added = wanted.iter().filter(|(name, _)| !applied.contains_key(*name)).peekable();
        added.peek()?;
        let members = applied.iter().chain(added).map(|(name, value)| (name.clone(), value.clone()));
        Some((kept.id, Value::Map(members.collect())))
    };
    forecast.decisions.iter().filter_map(with_additions).collect()
}

impl Draft<'_> {
    /// A driver reports some parts only if they are declared, such as a security group's rules. Faults are left
    /// to the plan that is made after the read.
    async fn declared_anew(&mut self, sight: Sight<'_>) -> Declared {
        let is_edited = |tracked: &Tracked| {
            self.document.resources.get(&tracked.name).is_none_or(|new| new.properties != tracked.definition.properties)
        };
        if !self.tracked.iter().any(is_edited) {
            return Declared::new();
        }
        self.forecast(sight, |_, forecast| Ok(declared_anew(&forecast))).await.unwrap_or_default()
    }

    /// Brings the tracked objects up to date, in memory, and leaves out those that are gone.
    async fn read_tracked(&mut self, declared: &Declared) -> Result<(), Error> {
        let at_rest = self.tracked.iter().filter(|tracked| tracked.running().next().is_none());
        let mut lives = self.read(at_rest.flat_map(|tracked| &tracked.objects), declared).await?;
        let catalogue = &self.engine.catalogue;
        let mut gone = HashSet::new();
        for object in self.tracked.iter_mut().flat_map(|tracked| &mut tracked.objects) {
            match (lives.remove(&object.id), catalogue.resource(&object.kind)) {
                (Some(Some(live)), Some(kind)) if object.owns(kind, &live) => object.observe(kind, &live),
                (Some(_), _) => drop(gone.insert(object.id)),
                (None, _) => {}
            }
        }
        self.tracked.iter_mut().for_each(|tracked| tracked.objects.retain(|object| !gone.contains(&object.id)));
        Ok(())
    }

    async fn read_importable(&self, imports: Vec<CloudObject>) -> Result<HashMap<String, Value>, Error> {
        let mut lives = self.read(imports.iter(), &Declared::new()).await?;
        let mut found = HashMap::new();
        for mut object in imports {
            if let (Some(kind), Some(Some(live))) =
                (self.engine.catalogue.resource(&object.kind), lives.remove(&object.id))
            {
                // What is a secret to the resource that has it now stays one.
                object.record.reported = self.engine.stacks.owner_of(&live).await?.unwrap_or_default().reported;
                object.observe(kind, &live);
                found.extend(object.cloud_id.map(|id| (id, object.record.reported)));
            }
        }
        Ok(found)
    }

    /// Reads each type through each connection at once.
    async fn read(
        &self,
        objects: impl Iterator<Item = &CloudObject>,
        declared: &Declared,
    ) -> Result<HashMap<Uuid, Option<Live>>, Error> {
        let groups = objects.into_group_map_by(|object| (&object.connection, &object.kind)).into_values();
        let read = try_join_all(groups.map(|objects| self.read_alike(objects, declared)).collect_vec()).await?;
        Ok(read.into_iter().flatten().collect())
    }

    async fn read_alike(
        &self,
        objects: Vec<&CloudObject>,
        declared: &Declared,
    ) -> Result<Vec<(Uuid, Option<Live>)>, Error> {
        let Some(kind) = self.engine.catalogue.resource(&objects[0].kind) else { return Ok(Vec::new()) };
        let session = self.engine.sessions.get(self.project, &self.connections, objects[0].connection.as_deref())?;
        let inputs =
            objects.iter().map(|object| declared.get(&object.id).unwrap_or(&object.record.applied)).collect_vec();
        let targets = objects.iter().zip(&inputs).map(|(object, inputs)| object.target(kind, inputs)).collect_vec();
        let looks = observe(&*session.driver(kind.token)?, &targets, Purpose::Request).await;
        let read = izip!(&objects, inputs, looks).map(|(object, inputs, look)| match look {
            Ok(live) => Ok((object.id, live)),
            Err(error) => Err(session.secrets([inputs]).scrub_error(error).into()),
        });
        read.collect()
    }
}
