-- All that a host does is one call of hbcron_exchange, so a frozen host holds no lock and a pooler
-- in transaction mode is no matter.

-- The answers to a host's last exchange, for when it asks again. What it won may be gone by now.
CREATE OR REPLACE FUNCTION hbcron_repeat(answers jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce(jsonb_agg(CASE
        WHEN NOT a ? 'holds' OR EXISTS (
            SELECT FROM hbcron_unfinished
            WHERE id = (a->>'holds')::uuid AND fence = (a->'fence')::bigint) THEN a
        ELSE jsonb_build_object('n', a->'n', 'verdict', 'lost') END), '[]')
    FROM jsonb_array_elements(answers) a
$$;

-- Takes runs from hosts whose lease has ended; the new fence voids whatever they still say. It
-- waits for no lock, and a host's row stays for a week in case it comes back for its last answers.
CREATE OR REPLACE FUNCTION hbcron_orphan(now_us bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    gone uuid[];
BEGIN
    -- It reads every host, so its rate must not grow with their number.
    PERFORM FROM hbcron_sweep WHERE abs(now_us - swept_us) > 100000 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE hbcron_sweep SET swept_us = now_us;
    gone := ARRAY(
        SELECT id FROM hbcron_hosts h WHERE expires_us < now_us
        AND (expires_us < now_us - 7 * 86400000000
             OR EXISTS (SELECT FROM hbcron_unfinished WHERE holder = h.id))
        FOR UPDATE SKIP LOCKED);
    UPDATE hbcron_unfinished
    SET holder = NULL, orphaned_us = now_us, fence = nextval('hbcron_fences')
    WHERE id = ANY (ARRAY(
        SELECT id FROM hbcron_unfinished WHERE holder = ANY (gone) FOR UPDATE SKIP LOCKED));
    DELETE FROM hbcron_hosts h WHERE id = ANY (gone) AND expires_us < now_us - 7 * 86400000000
    AND NOT EXISTS (SELECT FROM hbcron_unfinished WHERE holder = h.id);
END $$;

CREATE OR REPLACE FUNCTION hbcron_orphans(now_us bigint) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT jsonb_agg(o) FROM (
        SELECT id, job, now_us - orphaned_us AS age_us FROM hbcron_unfinished
        WHERE holder IS NULL ORDER BY place LIMIT 1000) o);
END $$;

-- Plans are kept, and one made while a table was empty would read all of it for each claim of a
-- burst; a bitmap scan would visit dead rows again and again. Ruling those out inflates costs,
-- which must not set the compiler off.
CREATE OR REPLACE FUNCTION hbcron_exchange(request jsonb) RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    me hbcron_hosts;
    now_us bigint := hbcron_now_us();
    given jsonb[] := '{}';
    reply jsonb;
    w jsonb;
BEGIN
    PERFORM hbcron_sync_commit();
    INSERT INTO hbcron_hosts (id, node, expires_us)
    VALUES ((request->>'host')::uuid, request->>'node', 0) ON CONFLICT DO NOTHING;
    SELECT * INTO me FROM hbcron_hosts WHERE id = (request->>'host')::uuid FOR UPDATE;

    -- A request that the network held back may come after its repetition, and must then do nothing.
    IF (request->'serial')::bigint < me.serial THEN
        RAISE 'a later request of this host has overtaken this one';
    ELSIF (request->'serial')::bigint = me.serial THEN
        me.answers := hbcron_repeat(me.answers);
    ELSE
        -- In the order of names, so that no two hosts wait for each other.
        FOR w IN SELECT e FROM jsonb_array_elements(request->'writes') e
                 ORDER BY e->>'job' COLLATE "C", (e->'n')::bigint LOOP
            given := given || (hbcron_write(w, me.id, me.node) || jsonb_build_object('n', w->'n'));
        END LOOP;
        me.answers := to_jsonb(given);
    END IF;
    UPDATE hbcron_hosts SET serial = (request->'serial')::bigint, answers = me.answers,
        expires_us = now_us + (request->'lease_us')::bigint
    WHERE id = me.id;

    reply := jsonb_build_object('answers', me.answers, 'now_us', now_us,
                                'had_expired', me.expires_us < now_us, 'stops', (
        SELECT jsonb_agg(jsonb_build_object('id', id, 'why', stop)) FROM hbcron_unfinished
        WHERE holder = me.id AND stop IS NOT NULL));
    IF (request->'takes_over')::boolean THEN
        PERFORM hbcron_orphan(now_us);
    END IF;
    IF (request->'polls')::boolean THEN
        reply := reply || jsonb_build_object('orphans', hbcron_orphans(now_us));
    END IF;
    RETURN reply;
END $$;
