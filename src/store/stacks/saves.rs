//! Stores where a step has got to, under its fence.

use std::time::Duration;

use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::settle::{self, Aftermath, Ended};
use super::{SealedObject, Stacks, Wake, by_ordinal, json_text};
use crate::model::operation::{Action, Failure, StepState};
use crate::model::stack::Drift;
use crate::queue::postgres::Columns;
use crate::store::events::NewEvent;
use crate::store::{Store, StoreError};

/// Where a step has got to. It is stored only if the step's latest claim is still `fence`.
pub struct Save {
    pub step: Uuid,
    pub fence: i32,
    pub priority: i32,
    pub project: String,
    pub stack_id: Uuid,
    pub operation_id: Uuid,
    pub resource_id: Uuid,
    pub sealed_progress: Option<Vec<u8>>,
    /// Why it failed, or what it is retrying.
    pub error: Option<Failure>,
    pub objects: Vec<ObjectChange>,
    /// It is the step's first save, which may change the resource's state.
    pub first: bool,
    /// Until it has begun, a newer write may be superseding it.
    pub begun: bool,
    /// Whether it gives up its lane.
    pub leaves_lane: bool,
    pub next: Next,
}

pub enum ObjectChange {
    Put(SealedObject),
    Remove(Uuid),
}

pub enum Next {
    /// Carry on under a renewed lease. An intent to write is refused if the operation has been cancelled.
    Hold {
        lease: Duration,
        intends_write: bool,
    },
    Sleep {
        delay: Duration,
        until: Until,
    },
    End(Ending),
}

/// What a step sleeps for.
#[derive(PartialEq)]
pub enum Until {
    TimeIsUp,
    /// See [`Wake::polls`].
    PollIsDue,
    /// Whoever leaves this lane wakes it early.
    LaneIsFree(String),
}

pub struct Ending {
    pub state: StepState,
    /// What it did, which may be more than was planned.
    pub action: Action,
    /// The object that references read from now on. It clears the resource's error.
    pub converged: Option<Uuid>,
    /// Whether it leaves a change undone.
    pub unsettles: bool,
    pub drift: Option<Vec<Drift>>,
    pub warnings: Vec<String>,
    pub events: Vec<NewEvent>,
}

impl Stacks {
    /// False if nothing was stored: the step is somebody else's by now, or may not write.
    pub async fn save(&self, save: Save) -> Result<bool, StoreError> {
        self.batchers.save.call(save).await?
    }

    /// Takes the lane, unless an unfinished step holds it.
    pub async fn enter_lane(&self, key: &str, step: Uuid) -> Result<bool, StoreError> {
        let entered = sqlx::query(
            "insert into lanes (key, step_id) values (md5($1), $2)
             on conflict (key) do update set step_id = $2
             where lanes.step_id = $2 or (select finished_at is null from steps where id = lanes.step_id) is not true",
        );
        Ok(entered.bind(key).bind(step).execute(self.store.pool()).await?.rows_affected() == 1)
    }
}

impl StoreError {
    /// Whether a save failed because another resource has the cloud object.
    pub fn is_second_owner(&self) -> bool {
        let Self::Database(error) = self else { return false };
        error.as_database_error().and_then(|error| error.constraint()) == Some("cloud_objects_have_one_owner")
    }
}

impl Save {
    fn awaited_lane(&self) -> Option<&str> {
        if let Next::Sleep { until: Until::LaneIsFree(lane), .. } = &self.next { Some(lane) } else { None }
    }

    fn ending(&self) -> Option<&Ending> {
        if let Next::End(ending) = &self.next { Some(ending) } else { None }
    }
}

pub(super) async fn save(store: &Store, saves: &[Save]) -> Result<Vec<bool>, StoreError> {
    let mut transaction = store.pool().begin().await?;
    let stacks: Vec<_> =
        saves.iter().filter(|save| !save.begun || save.ending().is_some()).map(|save| save.stack_id).collect();
    if !stacks.is_empty() {
        settle::lock_stacks(&mut transaction, stacks).await?;
    }
    let turns = by_ordinal(saves.len(), update_steps(&mut transaction, saves).await?);

    let mut aftermath = Aftermath::default();
    let mut stored = Vec::new();
    for (save, turn) in saves.iter().zip(&turns).filter_map(|(save, turn)| Some((save, (*turn)?))) {
        if let Next::Sleep { delay, until } = &save.next {
            aftermath.wake(Wake { step: save.step, turn, polls: *until == Until::PollIsDue }, *delay, save.priority);
        }
        aftermath.resources.extend(save.first.then_some(save.resource_id));
        stored.push(save);
    }
    write_objects(&mut transaction, &stored).await?;
    leave_lanes(&mut transaction, &stored, &mut aftermath).await?;
    end_steps(&mut transaction, &stored, &mut aftermath).await?;
    aftermath.commit(store, transaction).await?;
    Ok(turns.iter().map(Option::is_some).collect())
}

/// Returns the ordinal and the turn of each save that passed the fence.
async fn update_steps(transaction: &mut PgConnection, saves: &[Save]) -> sqlx::Result<Vec<(i64, i32)>> {
    sqlx::query_as(
        "update steps s
         set state = u.state, action = coalesce(u.action, s.action),
             sealed_progress = u.progress, error = u.error::json, awaited_lane = md5(u.lane),
             leased_until = now() + make_interval(secs => u.lease),
             turn = s.turn + (u.lease is null)::integer, begun = s.begun or u.intends_write,
             finished_at = case when u.state <> 'running' then now() end
         from unnest($1::uuid[], $2::integer[], $3::text[], $4::bytea[], $5::text[], $6::text[], $7::float8[], $8::boolean[],
                     $9::text[])
              with ordinality as u (id, fence, state, progress, error, lane, lease, intends_write, action, ordinal)
         where s.id = u.id and s.fence = u.fence and s.leased_until is not null
           and not (u.intends_write and (select cancelled from operations where id = s.operation_id))
         returning u.ordinal, s.turn",
    )
    .column(saves, |save| save.step)
    .column(saves, |save| save.fence)
    .column(saves, |save| save.ending().map_or(StepState::Running, |ending| ending.state).as_str())
    .column(saves, |save| save.sealed_progress.as_deref())
    .column(saves, |save| save.error.as_ref().and_then(json_text))
    .column(saves, |save| save.awaited_lane())
    .column(saves, |save| if let Next::Hold { lease, .. } = save.next { Some(lease.as_secs_f64()) } else { None })
    .column(saves, |save| matches!(save.next, Next::Hold { intends_write: true, .. }))
    .column(saves, |save| save.ending().map(|ending| ending.action.as_str()))
    .fetch_all(transaction)
    .await
}

async fn write_objects(transaction: &mut PgConnection, saves: &[&Save]) -> sqlx::Result<()> {
    let (mut put, mut removed) = (Vec::new(), Vec::new());
    for save in saves {
        for change in &save.objects {
            match change {
                ObjectChange::Put(object) => put.push((save, object)),
                ObjectChange::Remove(object) => removed.push(*object),
            }
        }
    }
    // Removals go first: a new object may take the cloud ID of one that is gone.
    if !removed.is_empty() {
        sqlx::query("delete from cloud_objects where id = any($1)").bind(removed).execute(&mut *transaction).await?;
    }
    if !put.is_empty() {
        sqlx::query(
            "insert into cloud_objects (id, resource_id, project, connection, type, cloud_id, sealed, sealed_shown,
                                        canonical_id)
             select * from unnest($1::uuid[], $2::uuid[], $3::text[], $4::text[], $5::text[], $6::text[], $7::bytea[],
                                  $8::bytea[], $9::text[])
             on conflict (id) do update set connection = excluded.connection, cloud_id = excluded.cloud_id,
                                            sealed = excluded.sealed, sealed_shown = excluded.sealed_shown,
                                            canonical_id = excluded.canonical_id, version = cloud_objects.version + 1",
        )
        .column(&put, |(_, object)| object.id)
        .column(&put, |(save, _)| save.resource_id)
        .column(&put, |(save, _)| save.project.as_str())
        .column(&put, |(_, object)| object.connection.as_deref())
        .column(&put, |(_, object)| object.kind.as_str())
        .column(&put, |(_, object)| object.cloud_id.as_deref())
        .column(&put, |(_, object)| object.record.as_slice())
        .column(&put, |(_, object)| object.shown.as_slice())
        .column(&put, |(_, object)| object.canonical_id.as_deref())
        .execute(transaction)
        .await?;
    }
    Ok(())
}

/// Wakes the first step that waits for each lane. One that this misses tries again by itself.
async fn leave_lanes(transaction: &mut PgConnection, saves: &[&Save], aftermath: &mut Aftermath) -> sqlx::Result<()> {
    let leaving: Vec<_> = saves.iter().filter(|save| save.leaves_lane).map(|save| save.step).collect();
    if !leaving.is_empty() {
        let next = sqlx::query_as(
            "with free as (delete from lanes where step_id = any($1) returning key)
             update steps set turn = turn + 1, awaited_lane = null
             where id = any(array(
                 select next.id from free cross join lateral (
                     select id from steps where awaited_lane = free.key and leased_until is null
                     order by id limit 1 for no key update skip locked) next))
             returning id, turn, priority",
        );
        aftermath.wake_now(next.bind(leaving).fetch_all(transaction).await?);
    }
    Ok(())
}

async fn end_steps(transaction: &mut PgConnection, saves: &[&Save], aftermath: &mut Aftermath) -> sqlx::Result<()> {
    let ends: Vec<_> = saves.iter().filter_map(|save| Some((*save, save.ending()?))).collect();
    if ends.is_empty() {
        return Ok(());
    }
    let failure = |(save, ending): &(&Save, &Ending)| {
        save.error.as_ref().filter(|_| ending.unsettles && ending.state == StepState::Failed).and_then(json_text)
    };
    let telling: Vec<_> = ends
        .iter()
        .filter(|end| end.1.converged.is_some() || end.1.drift.is_some() || failure(end).is_some())
        .collect();
    sqlx::query(
        "update resources r
         set current_object = coalesce(u.converged, r.current_object),
             unsettled = r.unsettled and u.converged is null,
             error = case when u.converged is null then coalesce(u.error::json, r.error) end,
             drift = case when u.drift is null then r.drift else nullif(u.drift, '[]')::json end
         from unnest($1::uuid[], $2::uuid[], $3::text[], $4::text[]) as u (id, converged, error, drift)
         where r.id = u.id",
    )
    .column(&telling, |(save, _)| save.resource_id)
    .column(&telling, |(_, ending)| ending.converged)
    .column(&telling, |end| failure(end))
    .column(&telling, |(_, ending)| ending.drift.as_ref().and_then(json_text))
    .execute(&mut *transaction)
    .await?;

    for (save, ending) in &ends {
        aftermath.events.extend(ending.events.iter().cloned());
        if !ending.warnings.is_empty() {
            let warn = sqlx::query(
                "update operations set warnings = warnings || $2 where id = $1 and jsonb_array_length(warnings) < $3",
            );
            let limit = crate::model::limits::WARNINGS as i32;
            warn.bind(save.operation_id).bind(Json(&ending.warnings)).bind(limit).execute(&mut *transaction).await?;
        }
    }
    let ended = ends.iter().map(|(save, ending)| Ended {
        id: save.step,
        operation_id: save.operation_id,
        resource_id: save.resource_id,
        succeeded: ending.state == StepState::Succeeded,
        unsettles: ending.unsettles,
    });
    aftermath.release(transaction, ended.collect()).await
}
