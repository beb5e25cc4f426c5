-- The versions of this schema that have been applied.
create table scened_schema (
    version integer primary key,
    applied_at timestamptz not null default now()
);

-- A row for each session id that has been used. Positions count the bytes of its journal.
-- Pages are left half empty, so that an update finds room without touching the index.
create table scened_sessions (
    id text collate "C" primary key,
    live boolean not null,
    head bigint not null,
    revision bigint not null,
    scenes integer not null,
    updated_ns bigint not null,
    base bigint not null default 0,
    base_revision bigint not null default 0,
    deletions bigint not null default 0
) with (fillfactor = 50);

-- The journal from base to head: a row for what one batch added to one session.
create table scened_chunks (
    session text collate "C" not null,
    start bigint not null,
    batch bigint not null,
    bytes bytea not null,
    primary key (session, start)
);

-- The state at the base and at some later positions, in parts.
create table scened_snapshots (
    session text collate "C" not null,
    position bigint not null,
    part integer not null,
    revision bigint not null,
    bytes bytea not null,
    primary key (session, position, part)
);

-- Uncompressed, so that a commit does not wait for that, and a range is read without the rest.
alter table scened_chunks alter bytes set storage external;
alter table scened_snapshots alter bytes set storage external;
