-- The job queue: apalis's tables, less what we do not use and would pay for on every job.

drop trigger notify_workers on apalis.jobs; -- It makes commits wait for each other. See `queue::signals`.
alter table apalis.jobs drop constraint fk_worker_lock_by; -- `get_jobs` checks the worker once per batch instead.
drop index apalis.unique_job_id, apalis.idx_jobs_idempotency_key, apalis.lidx, apalis.idx_apalis_jobs_lock_by,
    apalis.idx_apalis_jobs_fetch_partial;
alter table apalis.jobs alter id type text collate "C", alter job_type type text collate "C";
alter table apalis.jobs set (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
create index jobs_waiting on apalis.jobs (job_type, priority desc, run_at) where status = 'Pending';
create index jobs_claimed on apalis.jobs (lock_by) where lock_by is not null;

-- apalis's version reads past every future job. This one visits each priority in use and reads only what is due.
create or replace function apalis.get_jobs(worker_id text, v_job_type text, v_job_count integer default 5)
returns setof apalis.jobs language plpgsql as $$
declare
    level bigint := 2147483648;
    taken integer;
begin
    -- A worker that has long been silent may be forgotten at any moment, and then nobody would free its jobs.
    perform from apalis.workers where id = worker_id and last_seen > now() - interval '1 minute';
    if not found then
        return;
    end if;
    while v_job_count > 0 loop
        select priority into level from apalis.jobs
        where status = 'Pending' and job_type = v_job_type and priority < level
        order by priority desc limit 1;
        exit when not found;

        return query
        update apalis.jobs set status = 'Queued', lock_by = worker_id, lock_at = now()
        where id = any (array(
            select id from apalis.jobs
            where status = 'Pending' and job_type = v_job_type and priority = level and run_at <= now()
            order by run_at limit v_job_count
            for update skip locked))
        returning *;
        get diagnostics taken = row_count;
        v_job_count := v_job_count - taken;
    end loop;
end $$;

-- Events. Writers append to the outbox; `publish_events` moves what has committed into the ordered log.

create table event_outbox (
    serial bigint generated always as identity primary key,
    project text not null,
    kind text not null,
    actor text not null,
    stack text,
    operation text,
    data json not null,
    at timestamptz not null default clock_timestamp()
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

create table events (
    project text collate "C" not null,
    id bigint not null,
    kind text collate "C" not null,
    actor text not null,
    stack text collate "C",
    operation text,
    data json not null,
    at timestamptz not null,
    primary key (project, id)
);
create index events_of_kind on events (project, kind, id);
create index events_of_stack on events (project, stack, id) where stack is not null;
create index events_of_operation on events (project, operation, id) where operation is not null;

-- One row: the last ID given out. Its lock makes publishers take turns.
create table event_clock (last_id bigint not null);
insert into event_clock values (0);

-- The newest event that retention has removed. A cursor before it has missed something.
create table event_horizons (
    project text primary key references projects on delete cascade,
    id bigint not null
);

create table webhooks (
    id uuid primary key,
    project text not null references projects on delete cascade,
    name text not null,
    events text[] not null, -- As the user wrote them, with wildcards.
    sealed_receiver bytea not null, -- The URL and the signing secret.
    created_at timestamptz not null default clock_timestamp(),
    updated_at timestamptz not null default clock_timestamp(),
    unique (project, name)
);

-- A delivery has its own copy of the event, so that it can outlive the log's retention.
create table deliveries (
    webhook uuid not null references webhooks on delete cascade,
    id bigint not null,
    kind text not null,
    actor text not null,
    data json not null,
    at timestamptz not null,
    state text not null default 'pending' check (state in ('pending', 'succeeded', 'failed')),
    next_attempt_at timestamptz default now(),
    claims integer not null default 0, -- Fences the sender.
    failures integer not null default 0, -- Since the last manual retry: the place in the retry schedule.
    attempts jsonb not null default '[]',
    primary key (webhook, id),
    check ((state = 'pending') = (next_attempt_at is not null))
);
create index deliveries_due on deliveries (webhook, next_attempt_at) where next_attempt_at is not null;
create index deliveries_failed on deliveries (webhook, id) where state = 'failed';

-- Numbers up to `most` committed events, moves them to the log and makes their deliveries. Returns how many.
--
-- IDs count microseconds, so those given out after a restore from backup still follow every cursor in use. It is
-- one statement for the caller, so a server that freezes cannot keep the lock.
create function publish_events(most integer) returns integer language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = on set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
    base bigint;
    moved integer;
begin
    perform from event_outbox order by serial limit 1;
    if not found then
        return 0;
    end if;
    select greatest(last_id, (extract(epoch from clock_timestamp()) * 1e6)::bigint) into base
    from event_clock for update;

    with taken as (
        delete from event_outbox
        where serial = any (array(select serial from event_outbox order by serial limit most))
        returning *
    ), published as (
        insert into events (project, id, kind, actor, stack, operation, data, at)
        select project, base + row_number() over (order by serial), kind, actor, stack, operation, data, at from taken
        returning *
    ), receivers as materialized (
        select id, project, events, created_at from webhooks
        where project = any (array(select distinct project from taken))
        for key share
    ), delivered as (
        insert into deliveries (webhook, id, kind, actor, data, at)
        select w.id, e.id, e.kind, e.actor, e.data, e.at
        from receivers w join published e on e.project = w.project collate "C"
        where e.at >= w.created_at and w.events && array['*', split_part(e.kind, '.', 1) || '.*', e.kind]
    )
    select count(*) into moved from published;

    update event_clock set last_id = base + moved;
    return moved;
end $$;

create table idempotency_keys (
    project text collate "C" not null,
    key bytea not null,
    fingerprint bytea not null,
    answer bytea not null,
    created_at timestamptz not null default now(),
    primary key (project, key)
);
create index idempotency_keys_by_age on idempotency_keys (created_at);

-- A project's deletion takes the clock before its webhooks, as a publisher does, so the two cannot deadlock.
create function pause_publishing() returns trigger language plpgsql as $$
begin
    perform from event_clock for update;
    return old;
end $$;
create trigger pause_publishing before delete on projects for each row execute function pause_publishing();

-- In place of foreign keys, which every write would pay for: a new project must not inherit a namesake's history.
create function forget_project_history() returns trigger language plpgsql as $$
begin
    delete from event_outbox where project = old.name;
    delete from events where project = old.name collate "C";
    delete from idempotency_keys where project = old.name collate "C";
    return null;
end $$;
create trigger forget_history after delete on projects for each row execute function forget_project_history();
