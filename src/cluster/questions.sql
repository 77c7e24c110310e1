-- What commands ask of the cluster.

CREATE OR REPLACE FUNCTION hbcron_status(question jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_build_object(
        'hosts', (SELECT coalesce(jsonb_agg(node ORDER BY node), '[]') FROM hbcron_hosts
                  WHERE expires_us > hbcron_now_us()),
        'jobs', coalesce(jsonb_object_agg(name, to_jsonb(j) - 'name' - 'nodes' || (
            SELECT jsonb_build_object(
                'running', count(*) FILTER (WHERE is_active),
                'waiting', count(*) FILTER (WHERE NOT is_active),
                'oldest_run', (array_agg(record ORDER BY place))[1])
            FROM hbcron_unfinished WHERE job = name)), '{}'))
    FROM hbcron_jobs j WHERE NOT question ? 'job' OR name = question->>'job'
$$;

-- A page at a time, since a value's size and a statement's time are limited. The first has the
-- unfinished runs too, and later ones pass over those, which may have finished meanwhile.
CREATE OR REPLACE FUNCTION hbcron_history(question jsonb) RETURNS jsonb LANGUAGE plpgsql
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    page_runs CONSTANT bigint := 2000;
    wanted text := question->>'job';
    prefix text := replace(coalesce(question->>'id_prefix', ''), '-', '');
    low uuid := rpad(prefix, 32, '0');
    high uuid := rpad(prefix, 32, 'f');
    bad_only boolean := (question->'bad_only')::boolean;
    since bigint := (question->'since')::bigint;
    most bigint := nullif((question->'limit')::bigint, 0);
    seen jsonb := question->'seen';
    unfinished jsonb;
    finished jsonb;
    last bigint[];
BEGIN
    IF seen IS NULL THEN
        SELECT jsonb_agg(record || jsonb_build_object('fence', fence)),
               coalesce(jsonb_object_agg(id, true), '{}')
        INTO unfinished, seen FROM hbcron_unfinished
        WHERE (wanted IS NULL OR job = wanted) AND id BETWEEN low AND high
        AND (record->'scheduled')::bigint >= since AND NOT bad_only;
    END IF;
    SELECT jsonb_agg(record || jsonb_build_object('fence', fence)), min(ARRAY[latest, fence])
    INTO finished, last FROM (
        SELECT record, latest, fence FROM hbcron_runs
        WHERE (wanted IS NULL OR job = wanted) AND (prefix = '' OR id BETWEEN low AND high)
        AND latest >= since AND (NOT bad_only OR result <> 'success') AND NOT seen ? id::text
        AND (NOT question ? 'last'
             OR (latest, fence) < ((question->'last'->0)::bigint, (question->'last'->1)::bigint))
        ORDER BY latest DESC, fence DESC LIMIT least(most, page_runs)) page;
    RETURN jsonb_build_object(
        'runs', coalesce(finished, '[]') || coalesce(unfinished, '[]'),
        'next', CASE WHEN jsonb_array_length(finished) = page_runs
                AND most IS DISTINCT FROM page_runs
                THEN question || jsonb_build_object('last', last, 'seen', seen,
                                                    'limit', coalesce(most - page_runs, 0)) END);
END $$;

-- To resume is to end the pause now: a claim of what fell within it is still refused.
CREATE OR REPLACE FUNCTION hbcron_pause(question jsonb) RETURNS jsonb LANGUAGE sql AS $$
    INSERT INTO hbcron_jobs AS j (name, cursor, fingerprint, paused_until_us)
    VALUES (question->>'job', 0, 0, (question->'until_us')::bigint)
    ON CONFLICT (name) DO UPDATE SET paused_until_us = CASE
        WHEN excluded.paused_until_us > 0 THEN excluded.paused_until_us
        ELSE least(j.paused_until_us, hbcron_now_us()) END
    RETURNING '{}'::jsonb
$$;

CREATE OR REPLACE FUNCTION hbcron_kill(question jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT FROM hbcron_jobs WHERE name = question->>'job' FOR UPDATE;
    WITH asked AS (
        UPDATE hbcron_unfinished SET stop = 'requested' WHERE job = question->>'job' RETURNING id
    )
    SELECT jsonb_build_object('count', count(*)) FROM asked
$$;

CREATE OR REPLACE FUNCTION hbcron_ask(question jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    PERFORM hbcron_sync_commit();
    CASE question->>'ask'
    WHEN 'status' THEN RETURN hbcron_status(question);
    WHEN 'history' THEN RETURN hbcron_history(question);
    WHEN 'pause' THEN RETURN hbcron_pause(question);
    WHEN 'kill' THEN RETURN hbcron_kill(question);
    END CASE;
END $$;
