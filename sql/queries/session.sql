-- name: session_probe
-- A pooler hands out a made-up process id, which is how it is recognised.
SELECT pg_backend_pid()::bigint, EXISTS (SELECT FROM pg_extension WHERE extname = 'citus');

-- name: session_tune
-- Plans are made while the tables or their statistics may still look empty, and must hold once they
-- are large: so each query uses the index that gives its order. Planning afresh would take most of
-- a single write's time, but Citus needs it ($1). Behind a pooler this lasts one transaction ($2).
-- Pages go to disk as they are written, or each checkpoint's fsync would hold up the commits.
SELECT set_config('enable_seqscan', 'off', local), set_config('enable_bitmapscan', 'off', local),
       set_config('enable_sort', 'off', local), set_config('jit', 'off', local),
       set_config('plan_cache_mode',
                  CASE $1::bigint WHEN 1 THEN 'auto' ELSE 'force_generic_plan' END, local),
       CASE current_setting('backend_flush_after')
           WHEN '0' THEN set_config('backend_flush_after', '256kB', local)
       END
FROM (SELECT $2::bigint = 1 AS local) scope;

-- name: session_label
SELECT set_config('application_name', $1::text, false);

-- name: session_count_labelled
SELECT count(*) FROM pg_stat_activity
WHERE application_name = $1::text AND datname = current_database();

-- name: begin
BEGIN ISOLATION LEVEL READ COMMITTED;

-- name: begin_snapshot
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;

-- name: guard_transaction
-- A frozen replica must not keep its locks, and a server set to commit lazily must not lose what
-- Semel acknowledged.
SELECT set_config('lock_timeout', $1::bigint::text, true),
       set_config('idle_in_transaction_session_timeout', '15000', true),
       CASE current_setting('synchronous_commit')
           WHEN 'off' THEN set_config('synchronous_commit', 'on', true)
       END;

-- name: commit
COMMIT;

-- name: rollback
ROLLBACK;

-- name: clock_us
SELECT (date_part('epoch', clock_timestamp()) * 1000000)::bigint;

-- name: migration_lock
SELECT pg_advisory_xact_lock(495874876780);

-- name: migration_table_exists
SELECT EXISTS (SELECT FROM pg_tables
               WHERE schemaname = current_schema() AND tablename = 'schema_migration');

-- name: migration_create_table
CREATE TABLE schema_migration (version bigint PRIMARY KEY, applied_at timestamptz DEFAULT now());

-- name: migration_version
SELECT coalesce(max(version), 0) FROM schema_migration;

-- name: migration_note
INSERT INTO schema_migration (version) VALUES ($1::bigint);
