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
