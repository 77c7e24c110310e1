-- Format 1. Times that end in _us are microseconds, other times seconds, all since the epoch and by
-- this server's clock. A record is a run as its host packed it.

-- A publication of all tables forbids updates to one that has no identity.
ALTER TABLE hbcron_format REPLICA IDENTITY FULL;

CREATE SEQUENCE hbcron_fences;

CREATE TABLE hbcron_jobs (
    name text COLLATE "C" PRIMARY KEY,
    cursor bigint NOT NULL,                  -- its newest decided instant; it never goes back
    fingerprint bigint NOT NULL,             -- of the schedule; 0 once the job has been removed
    nodes text[] NOT NULL DEFAULT '{}',      -- the last few that loaded it, and have not removed it
    paused_until_us bigint NOT NULL DEFAULT 0,
    stretch uuid,                            -- missed for overlap, and still growing
    recent integer[] NOT NULL DEFAULT '{}',  -- results, newest first
    result_count bigint NOT NULL DEFAULT 0,
    last_node text,
    last_finished_us bigint NOT NULL DEFAULT 0,
    last_duration_us bigint NOT NULL DEFAULT 0,
    last_success_us bigint NOT NULL DEFAULT 0,
    pruned_through bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- One for each running daemon. Its lease covers all the runs that it holds.
CREATE TABLE hbcron_hosts (
    id uuid PRIMARY KEY,
    node text NOT NULL,
    expires_us bigint NOT NULL,
    serial bigint NOT NULL DEFAULT 0,    -- of its last exchange,
    answers jsonb NOT NULL DEFAULT '[]'  -- whose reply it may never have got
) WITH (fillfactor = 50);

-- When a host last looked for leases that have ended.
CREATE TABLE hbcron_sweep AS SELECT 0::bigint AS swept_us;
ALTER TABLE hbcron_sweep REPLICA IDENTITY FULL;

CREATE TABLE hbcron_unfinished (
    id uuid PRIMARY KEY,
    job text COLLATE "C" NOT NULL,
    place bigint NOT NULL,       -- its first fence, which orders a job's runs
    fence bigint NOT NULL,
    holder uuid,                 -- NULL for an orphan
    orphaned_us bigint,
    is_active boolean NOT NULL,
    lock text,                   -- held if it is active, else wanted
    wanted_us bigint,            -- since when,
    asked_us bigint,             -- and when it last asked
    stop text,
    record jsonb NOT NULL
);
CREATE INDEX ON hbcron_unfinished (job, place);
CREATE INDEX ON hbcron_unfinished (holder);
CREATE INDEX ON hbcron_unfinished (lock) WHERE lock IS NOT NULL;

CREATE TABLE hbcron_runs (
    id uuid PRIMARY KEY,
    job text COLLATE "C" NOT NULL,
    latest bigint NOT NULL,  -- the occurrence, or a stretch's last
    fence bigint NOT NULL,
    result text NOT NULL,
    record jsonb NOT NULL
);
CREATE INDEX ON hbcron_runs (job, latest, fence);
CREATE INDEX ON hbcron_runs (latest, fence);
CREATE INDEX ON hbcron_runs (job, latest, fence) WHERE result <> 'success';
CREATE INDEX ON hbcron_runs (latest, fence) WHERE result <> 'success';
