-- Stacks and the work on them. Rows below a stack have no foreign keys, which would cost a query and a lock for every
-- row written: `store::stacks` writes and deletes them together, under the stack's row lock.

create table stacks (
    id uuid primary key,
    project text not null references projects on delete restrict,
    name text collate "C" not null,
    revision integer not null,
    -- Counts accepted writes. One commits only on top of the version that it was planned against.
    version bigint not null default 1,
    -- The last version that did more than add a resource. Writes that only add one do not outdate each other.
    altered_version bigint not null default 1,
    -- The revision that holds the current frame, if the document has one.
    frame_revision integer,
    resource_count integer not null,
    labels jsonb not null default '{}',
    drift_policy text not null default 'report',
    settings_version integer not null default 0,
    -- The stack goes with its last resource.
    deleting boolean not null default false,
    created_at timestamptz not null default now(),
    unique (project, name)
) with (fillfactor = 80);

-- `stacks.labels` again, a row each, because no index of a JSON column can give a label's stacks in order.
create table stack_labels (
    stack_id uuid not null,
    project text not null,
    stack text collate "C" not null,
    key text not null,
    value text not null,
    primary key (project, key, value, stack)
);
create index on stack_labels (stack_id);

create table revisions (
    stack_id uuid not null,
    number integer not null,
    actor text not null,
    operation_id uuid not null,
    frame_revision integer,
    -- All of the document but its resources, where this revision changed that.
    sealed_frame bytea,
    created_at timestamptz not null default now(),
    primary key (stack_id, number)
);

-- A definition is stored once for all the revisions that share it, so a write costs what it changes.
create table definitions (
    stack_id uuid not null,
    name text collate "C" not null,
    revision integer not null,
    -- The first revision that no longer holds it.
    until_revision integer,
    sealed bytea not null,
    primary key (stack_id, name, revision)
) with (toast_tuple_target = 8160);
-- Here and below: ciphertext does not compress, and is quickest to write and read in its own row.
alter table definitions alter sealed set storage external;

-- Lookups whose arguments became known only during an operation. The others are pinned in a frame.
create table late_lookups (
    stack_id uuid not null,
    digest bytea not null,
    sealed bytea not null,
    primary key (stack_id, digest)
);

create table resources (
    id uuid primary key,
    project text not null,
    stack_id uuid not null,
    name text collate "C" not null,
    type text not null,
    connection text,
    -- Of its latest definition.
    revision integer not null,
    -- False once it has left the document. The row goes with its last object.
    declared boolean not null default true,
    current_object uuid,
    -- Follows from its steps, its error and its objects. It is stored so that the inventory can filter by it.
    state text not null,
    -- Its last change failed, or was skipped or cancelled.
    unsettled boolean not null default false,
    error json,
    drift json,
    unique (stack_id, name)
);
create index on resources (project, id);
create index on resources (project, type, id);
create index on resources (project, state, id);
create index on resources (project, id) where drift is not null;
create index drifted_resources on resources (stack_id) where drift is not null;
create index on resources (stack_id) where unsettled;
create index on resources (stack_id) where not declared;

-- Every pair of resources of which one refers, or once referred, to the other.
create table links (
    source uuid not null,
    target uuid not null,
    primary key (source, target)
);
create index on links (target);

create table cloud_objects (
    id uuid primary key,
    resource_id uuid not null,
    project text not null,
    connection text,
    type text not null,
    -- Null until a cloud that picks IDs has answered.
    cloud_id text,
    -- The cloud's own spelling, where an ID has several.
    canonical_id text,
    version integer not null default 1,
    sealed bytea not null,
    -- What callers see of it.
    sealed_shown bytea not null
) with (toast_tuple_target = 8160);
alter table cloud_objects alter sealed set storage external, alter sealed_shown set storage external;
create unique index cloud_objects_have_one_owner on cloud_objects (md5(lower(coalesce(canonical_id, cloud_id))));
create index on cloud_objects (resource_id, id);
create index on cloud_objects (project, connection, type, id);

create table operations (
    id uuid primary key,
    project text not null,
    stack_id uuid not null,
    stack text not null,
    kind text not null,
    revision integer not null,
    actor text not null,
    warnings jsonb not null,
    cancelled boolean not null default false,
    created_at timestamptz not null,
    -- Null until it ends, like the two after it.
    finished_at timestamptz,
    counts jsonb,
    error json
);
create index on operations (project, id);
create index on operations (project, stack, id);
-- Not partial, here or for steps: an index of the unfinished is empty whenever the server is idle, so Postgres would
-- think nothing of reading all of it.
create index on operations (project, finished_at, id);
create index on operations (stack_id, finished_at);

-- A resource that is replaced has two steps in the operation: one makes the new object, one deletes the old.
create table steps (
    id uuid primary key,
    operation_id uuid not null,
    position integer not null,
    resource_id uuid not null,
    name text not null,
    action text not null,
    task jsonb not null,
    priority integer not null,
    state text not null default 'pending',
    -- It has stored the intent of a cloud write. Until then a newer write may take over from it.
    begun boolean not null default false,
    -- Only the job that carries this number may run the step; earlier ones are stale.
    turn integer not null default 0,
    -- Counts claims. Only the latest claimant may write.
    fence integer not null default 0,
    leased_until timestamptz,
    sealed_progress bytea,
    awaited_lane text,
    error json,
    started_at timestamptz,
    finished_at timestamptz
) with (fillfactor = 70, toast_tuple_target = 8160);
alter table steps alter sealed_progress set storage external;
create index on steps (operation_id, finished_at);
create index on steps (resource_id, finished_at);
create index on steps (awaited_lane, id) where awaited_lane is not null;

-- An operation's steps as callers see them: one for each resource.
create view resource_steps as
select
    operation_id,
    name,
    min(position) as position,
    min(action) as action,
    case
        when bool_or(state = 'failed') then 'failed'
        when bool_or(state = 'running') or (bool_or(state = 'pending') and bool_or(state = 'succeeded')) then 'running'
        when bool_or(state = 'pending') then 'pending'
        else coalesce(min(state) filter (where state <> 'succeeded'), 'succeeded')
    end as state,
    (array_agg(error order by position) filter (where error is not null))[1] as error,
    min(started_at) as started_at,
    case when every(finished_at is not null) then max(finished_at) end as finished_at
from steps
group by operation_id, name;

create function step_counts(operation uuid) returns jsonb language plpgsql stable as $$
begin
    return (select coalesce(jsonb_object_agg(state, count), '{}')
            from (select state, count(*) from resource_steps where operation_id = operation group by state) counted);
end $$;

create function first_failure(operation uuid) returns json language plpgsql stable as $$
begin
    return (select json_build_object('resource', name, 'failure', error) from steps
            where operation_id = operation and state in ('failed', 'skipped')
            order by state, finished_at, position limit 1);
end $$;

-- A row lasts until its blocker ends. A step gets its first job when it has none left.
create table waits (
    blocker uuid not null,
    waiter uuid not null,
    needs_success boolean not null,
    primary key (blocker, waiter)
);
create index on waits (waiter);

-- The step that may write under a parent which takes one write at a time.
create table lanes (
    key text primary key,
    step_id uuid not null
);
create index on lanes (step_id);

create table sweeps (
    account text primary key,
    swept_at timestamptz not null
);

-- Untracked cloud resources with our tag, for which an event has been raised.
create table strays (
    project text not null references projects on delete cascade,
    cloud_id text not null,
    primary key (project, cloud_id)
);

-- Operations outlive their stack, but a new project must not inherit a namesake's.
create function forget_project_operations() returns trigger language plpgsql as $$
begin
    with forgotten as (delete from operations where project = old.name returning id)
    delete from steps where operation_id = any(array(select id from forgotten));
    return old;
end $$;
create trigger forget_operations after delete on projects for each row execute function forget_project_operations();
