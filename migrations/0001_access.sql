-- The data key, wrapped once by each root key that may open this database.
create table wrapped_keys (
    fingerprint text primary key,
    wrapped bytea not null,
    created_at timestamptz not null default now()
);

create table projects (
    name text primary key,
    created_at timestamptz not null default now()
);

-- A token is in force while its row exists. The token's text is never stored.
create table tokens (
    id uuid primary key,
    -- Null for a server admin's.
    project text references projects on delete cascade,
    name text not null,
    role text not null,
    created_by text not null,
    created_at timestamptz not null default now(),
    expires_at timestamptz not null
);
create index on tokens (coalesce(project, ''), id);
create index on tokens (expires_at);

create table connections (
    project text not null references projects on delete cascade,
    name text not null,
    account text not null,
    sealed_settings bytea not null,
    primary key (project, name)
);

-- See `store::statistics`. A table that has never been analysed is planned for as if it were large.
create function analyze_outgrown_tables() returns void language plpgsql set enable_seqscan = on as $$
declare
    tiny regclass;
    outgrown boolean;
begin
    for tiny in
        select oid from pg_class
        where relnamespace = current_schema()::regnamespace and relkind = 'r' and reltuples between 0 and 250
    loop
        execute format('select exists (select from %s offset 500)', tiny) into outgrown;
        if outgrown then
            execute format('analyze (skip_locked) %s', tiny);
        end if;
    end loop;
end $$;
