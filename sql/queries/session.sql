-- columns: probe_row pid, is_sharded, is_standby, started_us, shows_log
-- columns: durability_row fsync, full_page_writes
-- columns: backend_row pid, started_us, changed_us, awaits_standby, is_stalled

-- name: session_probe
-- A pooler hands out a made-up process id, which is how it is recognised.
SELECT @probe_row
FROM (SELECT pg_backend_pid() AS pid,
             EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') AS is_sharded,
             pg_is_in_recovery() AS is_standby,
             (SELECT (extract(epoch FROM backend_start) * 1000000)::bigint
              FROM pg_stat_get_activity(pg_backend_pid())) AS started_us,
             -- Aurora has no such log. Its standbys share the primary's storage.
             to_regproc('aurora_version') IS NULL
             AND has_function_privilege('pg_current_wal_insert_lsn()', 'execute')
             AND has_function_privilege('pg_last_wal_replay_lsn()', 'execute')
             AND has_function_privilege('pg_xact_status(xid8)', 'execute') AS shows_log) probe;

-- name: session_durability
SELECT @durability_row
FROM (SELECT current_setting('fsync')::boolean AS fsync,
             current_setting('full_page_writes')::boolean AS full_page_writes) found;

-- name: session_tune
-- Behind a pooler this lasts one transaction ($2).
-- Plans are made while the tables or their statistics may still look empty, and must hold once they
-- are large: so each query uses the index that gives its order. Planning afresh would take most of
-- a single write's time, but Citus needs it ($1).
SELECT set_config('enable_seqscan', 'off', local), set_config('enable_bitmapscan', 'off', local),
       set_config('enable_sort', 'off', local), set_config('jit', 'off', local),
       set_config('plan_cache_mode',
                  CASE $1::bigint WHEN 1 THEN 'auto' ELSE 'force_generic_plan' END, local),
       -- Pages go to disk as they are written, or each checkpoint's fsync would hold up the commits.
       CASE current_setting('backend_flush_after')
           WHEN '0' THEN set_config('backend_flush_after', '256kB', local)
       END,
       -- A schema that is made later, or a role's new path, must not lead to other tables.
       CASE WHEN $3::text IS NOT NULL THEN set_config('search_path', $3::text, local) END,
       -- Only a warning tells that the wait for a synchronous standby was cancelled.
       set_config('client_min_messages', 'warning', local),
       -- The server gives up soon after Semel has ($4), and on a Semel that has gone quiet ($5).
       set_config('lock_timeout', ($4::bigint + 100)::text, local),
       set_config('statement_timeout', ($4::bigint * 2)::text, local),
       set_config('idle_in_transaction_session_timeout', $5::bigint::text, local),
       CASE WHEN NOT local THEN
           set_config('tcp_keepalives_idle', '5', false)
           || set_config('tcp_keepalives_interval', '2', false)
           || set_config('tcp_keepalives_count', '5', false)
           || set_config('tcp_user_timeout', $5::bigint::text, false)
       END
FROM (SELECT $2::bigint = 1 AS local) scope;

-- name: session_allow_slow
SELECT set_config('statement_timeout', $1::bigint::text, $2::bigint = 1),
       set_config('lock_timeout', '0', $2::bigint = 1);

-- name: session_as_login
-- Under SET ROLE, pg_stat_activity hides the state even of the login's own backends.
SELECT set_config('role', 'none', true);

-- name: session_watch
-- Lists the backends named in $3 and $4, and Semel's active ones, and says which have waited $2 ms
-- for a standby. Only one that waits for its client counts as stalled: a named one, and Semel's after
-- $1 ms in mid-statement. Replicas mark their statements with a comment.
SELECT @backend_row
FROM (SELECT pid::bigint, state, wait_event_type, wait_event,
             coalesce((extract(epoch FROM backend_start) * 1000000)::bigint, 0) AS started_us,
             (extract(epoch FROM state_change) * 1000000)::bigint AS changed_us,
             extract(epoch FROM clock_timestamp() - state_change) * 1000 AS waited_ms,
             starts_with(query, '/* semel */') AS is_semel
      FROM pg_stat_activity
      WHERE datname = current_database() AND usename = session_user) backend,
     LATERAL (SELECT (pid, started_us)
                     IN (SELECT unnest($3::bigint[]), unnest($4::bigint[])) AS named) own,
     LATERAL (SELECT wait_event = 'SyncRep' AND waited_ms >= $2::bigint AS awaits_standby,
                     wait_event_type = 'Client' AND (named OR waited_ms >= $1::bigint) AS is_stalled)
         verdict
WHERE named OR (is_semel AND state = 'active');

-- name: session_end
-- Only if it has not moved on. Ending a wait for a standby would show retries a commit that a
-- failover can still lose.
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE pid = $1::bigint AND wait_event_type = 'Client'
  AND (extract(epoch FROM state_change) * 1000000)::bigint = $2::bigint;

-- name: session_label
-- NULL gives the connection its own name back.
SELECT set_config('application_name', $1::text, false);

-- name: session_count_labelled
SELECT count(*) FROM pg_stat_activity
WHERE application_name = $1::text AND datname = current_database();

-- name: begin
BEGIN ISOLATION LEVEL READ COMMITTED;

-- name: begin_snapshot
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;

-- name: guard_transaction
-- A server set to commit lazily must not lose what Semel acknowledged.
SELECT set_config('lock_timeout', $1::bigint::text, true),
       CASE current_setting('synchronous_commit')
           WHEN 'off' THEN set_config('synchronous_commit', 'on', true)
       END;

-- name: commit
COMMIT;

-- name: rollback
ROLLBACK;

-- name: clock_us
SELECT (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
