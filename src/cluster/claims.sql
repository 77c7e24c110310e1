-- One write of a host, held to its terms. Whoever writes a job's rows locks the job first.

CREATE OR REPLACE FUNCTION hbcron_now_us() RETURNS bigint LANGUAGE sql AS $$
    SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
$$;

-- What a host or a person has been told must outlive a crash of the server.
CREATE OR REPLACE FUNCTION hbcron_sync_commit() RETURNS text LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'
$$;

-- A job that is new, edited or back again starts from when the host learned of it.
CREATE OR REPLACE FUNCTION hbcron_join(w jsonb, me text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    newest bigint;
BEGIN
    INSERT INTO hbcron_jobs AS j (name, cursor, fingerprint, nodes)
    VALUES (w->>'job', least((w->'since')::bigint, hbcron_now_us() / 1000000),
            (w->'fingerprint')::bigint, ARRAY[me])
    ON CONFLICT (name) DO UPDATE SET
        fingerprint = excluded.fingerprint,
        nodes = (me || array_remove(j.nodes, me))[1:8],
        cursor = CASE WHEN j.fingerprint = excluded.fingerprint THEN j.cursor
                      ELSE greatest(j.cursor, excluded.cursor) END
    RETURNING cursor INTO newest;
    RETURN jsonb_build_object('verdict', 'won', 'cursor', newest);
END $$;

-- While a live host still has the job, what it is owed must not be forgotten.
CREATE OR REPLACE FUNCTION hbcron_retire(w jsonb, me text) RETURNS jsonb LANGUAGE sql AS $$
    UPDATE hbcron_jobs SET nodes = array_remove(nodes, me), fingerprint = CASE
        WHEN EXISTS (SELECT FROM hbcron_hosts
                     WHERE node = ANY (nodes) AND node <> me AND expires_us > hbcron_now_us())
        THEN fingerprint ELSE 0 END
    WHERE name = w->>'job';
    SELECT '{"verdict": "won"}'::jsonb
$$;

-- The last 20 bad runs always stay. The piece is bounded, and larger than what comes in between.
CREATE OR REPLACE FUNCTION hbcron_prune(job_name text, keep bigint) RETURNS void LANGUAGE sql
SET enable_sort = off AS $$
    WITH old AS (
        SELECT id FROM hbcron_runs WHERE job = job_name AND (latest, fence) <= (
            SELECT latest, fence FROM hbcron_runs WHERE job = job_name
            ORDER BY latest DESC, fence DESC OFFSET keep LIMIT 1)
        ORDER BY latest, fence LIMIT 256
    ), bad AS (
        SELECT id FROM hbcron_runs WHERE job = job_name AND result <> 'success'
        ORDER BY latest DESC, fence DESC LIMIT 20
    ), pruned AS (
        DELETE FROM hbcron_runs WHERE id = ANY (ARRAY(TABLE old EXCEPT TABLE bad)) RETURNING latest
    )
    UPDATE hbcron_jobs
    SET pruned_through = greatest(pruned_through, (SELECT max(latest) FROM pruned))
    WHERE name = job_name
$$;

CREATE OR REPLACE FUNCTION hbcron_finish(w jsonb, fence bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    run jsonb := w->'record';
    keep bigint := (w->'keep')::bigint;
    results bigint;
BEGIN
    INSERT INTO hbcron_runs
    VALUES ((w->>'id')::uuid, w->>'job', (w->'latest')::bigint, fence, w->>'result', run)
    ON CONFLICT DO NOTHING; -- an error would come again with each repetition of the exchange
    UPDATE hbcron_jobs SET
        recent = ((run->'result')::integer || recent)[1:20],
        result_count = result_count + 1,
        last_node = run->>'node',
        last_finished_us = (run->'finished_us')::bigint,
        last_duration_us = CASE WHEN (run->'attempt')::bigint > 0 THEN (run->'duration_us')::bigint
                                ELSE last_duration_us END,
        last_success_us = CASE WHEN w->>'result' = 'success' THEN (run->'finished_us')::bigint
                               ELSE last_success_us END
    WHERE name = w->>'job' RETURNING result_count INTO results;
    IF keep > 0 AND results > keep AND results % least(keep / 16 + 1, 64) = 0 THEN
        PERFORM hbcron_prune(w->>'job', keep);
    END IF;
END $$;

-- Yields NULL, with the job locked, if the occurrences are the claimant's; else the cursor.
CREATE OR REPLACE FUNCTION hbcron_refuse_occurrences(w jsonb) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    first bigint := (w->'record'->'scheduled')::bigint;
    latest bigint := (w->'latest')::bigint;
    jitter_us bigint := (w->'jitter_us')::bigint;
    pause_end bigint;
BEGIN
    -- Most claims are lost, and those need not wait for the lock.
    SELECT (paused_until_us - jitter_us) / 1000000 INTO pause_end FROM hbcron_jobs
    WHERE name = w->>'job' AND cursor < first FOR UPDATE;
    -- A claim may come 20 ms early, and a host knows our clock only so well.
    IF NOT FOUND OR latest * 1000000 + jitter_us > hbcron_now_us() + 30000 THEN
        RETURN coalesce((SELECT cursor FROM hbcron_jobs WHERE name = w->>'job'), 0);
    END IF;
    IF first <= pause_end THEN
        UPDATE hbcron_jobs SET stretch = NULL, cursor = least(pause_end, latest)
        WHERE name = w->>'job' RETURNING cursor INTO latest;
        RETURN latest;
    END IF;
    RETURN NULL;
END $$;

-- A stretch is reported by the host that begins it; one that adds to it has lost.
CREATE OR REPLACE FUNCTION hbcron_miss(w jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    grows boolean := w->>'reason' = 'overlap';
    fresh bigint;
BEGIN
    UPDATE hbcron_runs r SET
        latest = (w->'latest')::bigint,
        record = record || jsonb_build_object('last_missed', w->'latest', 'missed_count',
            (record->'missed_count')::bigint + (w->'record'->'missed_count')::bigint)
    WHERE grows AND id = (SELECT stretch FROM hbcron_jobs WHERE name = w->>'job');
    IF FOUND THEN
        UPDATE hbcron_jobs SET cursor = (w->'latest')::bigint WHERE name = w->>'job';
        RETURN jsonb_build_object('verdict', 'lost', 'cursor', w->'latest');
    END IF;
    UPDATE hbcron_jobs SET
        cursor = (w->'latest')::bigint, stretch = CASE WHEN grows THEN (w->>'id')::uuid END
    WHERE name = w->>'job';
    fresh := nextval('hbcron_fences');
    PERFORM hbcron_finish(w, fresh);
    RETURN jsonb_build_object('verdict', 'won', 'fence', fresh);
END $$;

-- Whether the occurrence has succeeded, or is under way, by a trigger that the claim yields to.
CREATE OR REPLACE FUNCTION hbcron_is_settled(w jsonb) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (
        SELECT FROM (
            SELECT record FROM hbcron_unfinished
            WHERE job = w->>'job' AND record->'scheduled' = w->'latest'
            UNION ALL
            SELECT record FROM hbcron_runs
            WHERE job = w->>'job' AND latest = (w->'latest')::bigint AND result = 'success') r
        WHERE w->'yields_to' @> (record->'triggered_by'))
$$;

CREATE OR REPLACE FUNCTION hbcron_begin(w jsonb, host uuid) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    newest bigint;
    fresh bigint;
BEGIN
    IF (w->'moves_cursor')::boolean THEN
        newest := hbcron_refuse_occurrences(w);
        IF newest IS NOT NULL THEN
            RETURN jsonb_build_object('verdict', 'lost', 'cursor', newest);
        ELSIF w->>'result' = 'missed' THEN
            RETURN hbcron_miss(w);
        END IF;
    ELSE
        INSERT INTO hbcron_jobs AS j (name, cursor, fingerprint) VALUES (w->>'job', 0, 0)
        ON CONFLICT (name) DO UPDATE SET cursor = j.cursor;
        -- From a host that was away for so long that its last answers are gone.
        IF EXISTS (SELECT FROM hbcron_unfinished WHERE id = (w->>'id')::uuid)
            OR EXISTS (SELECT FROM hbcron_runs WHERE id = (w->>'id')::uuid) THEN
            RETURN '{"verdict": "lost"}';
        END IF;
    END IF;

    IF EXISTS (SELECT FROM hbcron_unfinished WHERE job = w->>'job'
               OFFSET (w->'most_runs')::bigint) THEN
        RETURN '{"verdict": "busy"}';
    END IF;
    IF w ? 'yields_to' AND hbcron_is_settled(w) THEN
        RETURN '{"verdict": "lost"}';
    END IF;
    IF (w->'replaces')::boolean THEN
        UPDATE hbcron_unfinished SET stop = 'replaced' WHERE job = w->>'job' AND stop IS NULL;
    END IF;
    IF (w->'moves_cursor')::boolean THEN
        UPDATE hbcron_jobs SET cursor = (w->'latest')::bigint, stretch = NULL,
            fingerprint = (w->'fingerprint')::bigint
        WHERE name = w->>'job';
    END IF;
    fresh := nextval('hbcron_fences');
    INSERT INTO hbcron_unfinished (id, job, place, fence, holder, is_active, record)
    VALUES ((w->>'id')::uuid, w->>'job', fresh, fresh, host, (w->'is_active')::boolean,
            w->'record');
    RETURN jsonb_build_object('verdict', 'won', 'fence', fresh, 'holds', w->'id');
END $$;

-- A lock goes to whoever has wanted it longest, of those who still ask.
CREATE OR REPLACE FUNCTION hbcron_may_start(w jsonb, run hbcron_unfinished) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    now_us bigint := hbcron_now_us();
    since_us bigint := coalesce(run.wanted_us, now_us);
BEGIN
    IF run.stop IS NOT NULL OR (w->'needs_turn')::boolean AND
        EXISTS (SELECT FROM hbcron_unfinished WHERE job = run.job AND place < run.place) THEN
        RETURN false;
    ELSIF NOT w ? 'lock' THEN
        RETURN true;
    END IF;
    IF pg_try_advisory_xact_lock(hashtext('hbcron_lock'), hashtext(w->>'lock')) THEN
        IF NOT EXISTS (
            SELECT FROM hbcron_unfinished WHERE lock = w->>'lock' AND id <> run.id
            AND (is_active OR wanted_us < since_us AND asked_us > now_us - 1000000)) THEN
            RETURN true;
        END IF;
    END IF;
    UPDATE hbcron_unfinished SET lock = w->>'lock', wanted_us = since_us, asked_us = now_us
    WHERE id = run.id;
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION hbcron_continue(w jsonb, host uuid) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    run hbcron_unfinished;
    active boolean := (w->'is_active')::boolean;
    fresh bigint;
BEGIN
    PERFORM FROM hbcron_jobs WHERE name = w->>'job' FOR UPDATE;
    SELECT * INTO run FROM hbcron_unfinished
    WHERE id = (w->>'id')::uuid AND fence = (w->'record'->'fence')::bigint FOR UPDATE;
    IF NOT FOUND THEN
        RETURN '{"verdict": "lost"}';
    ELSIF active AND NOT run.is_active AND NOT hbcron_may_start(w, run) THEN
        RETURN '{"verdict": "busy"}';
    END IF;
    fresh := nextval('hbcron_fences');
    IF w ? 'result' THEN
        DELETE FROM hbcron_unfinished WHERE id = run.id;
        PERFORM hbcron_finish(w, fresh);
        RETURN jsonb_build_object('verdict', 'won', 'fence', fresh);
    END IF;
    UPDATE hbcron_unfinished SET
        fence = fresh, holder = host, is_active = active, record = w->'record',
        wanted_us = NULL,
        lock = CASE WHEN NOT active THEN NULL WHEN run.is_active THEN run.lock ELSE w->>'lock' END
    WHERE id = run.id;
    RETURN jsonb_build_object('verdict', 'won', 'fence', fresh, 'holds', run.id);
END $$;

CREATE OR REPLACE FUNCTION hbcron_adopt(w jsonb, host uuid) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    run hbcron_unfinished;
BEGIN
    PERFORM FROM hbcron_jobs WHERE name = w->>'job' FOR UPDATE;
    UPDATE hbcron_unfinished SET holder = host, fence = nextval('hbcron_fences')
    WHERE id = (w->>'id')::uuid AND holder IS NULL RETURNING * INTO run;
    IF NOT FOUND THEN
        RETURN '{"verdict": "lost"}';
    END IF;
    RETURN jsonb_build_object('verdict', 'won', 'fence', run.fence, 'holds', run.id,
                              'record', run.record);
END $$;

CREATE OR REPLACE FUNCTION hbcron_write(w jsonb, host uuid, node text) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    CASE w->>'kind'
    WHEN 'begin' THEN RETURN hbcron_begin(w, host);
    WHEN 'continue' THEN RETURN hbcron_continue(w, host);
    WHEN 'adopt' THEN RETURN hbcron_adopt(w, host);
    WHEN 'join' THEN RETURN hbcron_join(w, node);
    WHEN 'retire' THEN RETURN hbcron_retire(w, node);
    END CASE;
END $$;
