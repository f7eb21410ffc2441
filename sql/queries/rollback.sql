-- Noticing that the database has gone back, and recovering. See store/rollback.h.

-- columns: state_row installed_us, recovered_us, swept_fence, is_original, has_lost, server,
--     is_standby
-- columns: commit_row xid, position
-- columns: survival_row server, lost
-- columns: recovery_row recovered_us, missing_since

-- name: schema_version_check
-- It fails once a later migration has renamed the view. Until the transaction ends, none can.
-- Freezing, VACUUM FULL and pg_upgrade keep a row's xmin and both ids. A table's folder is named by its
-- database's id, which is cheaper to read there than in pg_database.
SELECT @state_row
FROM (SELECT installed_us, recovered_us, swept_fence, written_by IS NULL AS has_lost,
             written_by = state.xmin AND table_oid = state.tableoid
             AND database_oid = split_part(pg_relation_filepath(state.tableoid), '/', -2)::oid
                 AS is_original,
             pg_postmaster_start_time() AS server, pg_is_in_recovery() AS is_standby
      FROM schema_version_13, semel_state state) found;

-- name: rollback_commit_position
-- Sent just before a commit, whose record in the log then lies at or after this position.
SELECT @commit_row
FROM (SELECT pg_current_xact_id_if_assigned() AS xid, pg_current_wal_insert_lsn() AS position) own;

-- name: rollback_count_lost
-- How many of these commits the server lacks. An id that it never saw may since have gone to
-- another transaction. But then the log that it started from ended before the commit's position.
SELECT @survival_row
FROM (SELECT pg_postmaster_start_time() AS server, count(*) AS lost
      FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) acknowledged (xid, position, server_us)
      WHERE CASE WHEN pg_is_in_recovery() THEN false
                 WHEN xid::text::xid8 >= pg_snapshot_xmax(pg_current_snapshot()) THEN true
                 ELSE pg_xact_status(xid::text::xid8) <> 'committed'
                      OR pg_current_wal_insert_lsn() - '0/0' < position
                      OR (int8send(server_us) <> timestamptz_send(pg_postmaster_start_time())
                          AND pg_last_wal_replay_lsn() - '0/0' < position)
            END) counted;

-- name: rollback_stop
-- Unless it has been recovered since $1. The next recovery must come out above the one that was lost.
UPDATE semel_state SET written_by = NULL, recovered_us = $1::bigint WHERE recovered_us <= $1::bigint;

-- name: rollback_raise_swept_fence
UPDATE semel_state
SET swept_fence = greatest(swept_fence, $1::bigint), written_by = pg_current_xact_id()::xid
WHERE written_by = xmin;

-- name: recovery_lock
SELECT @recovery_row FROM semel_state FOR UPDATE;

-- name: recovery_restore_is_whole
-- A restore adds the keys only after all of the rows.
SELECT bool_and(EXISTS (SELECT FROM pg_index WHERE indrelid = to_regclass(name) AND indisprimary))
FROM unnest(ARRAY['account', 'envelope', 'history', 'identity', 'record', 'secret', 'token']) name;

-- name: recovery_last_moment
-- The latest that the database can have gone back to. A copy ($1) has taken no writes since, but a
-- server that went back may have, before that was noticed.
SELECT (date_part('epoch', CASE $1::bigint
    WHEN 1 THEN clock_timestamp()
    ELSE coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time())
END) * 1000)::bigint;

-- name: recovery_last_write
-- The last that is known before $1. A record's id starts with the time at which it was made.
-- Tokens and later migrations prove nothing, since commands make those on a copy too.
SELECT greatest(
    (SELECT max(fence) / 1000 FROM envelope WHERE fence / 1000 <= $1::bigint),
    (SELECT max(erased_at) FROM account WHERE erased_at <= $1::bigint),
    (SELECT max(made_at)
     FROM (SELECT ('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint AS made_at
           FROM record) made
     WHERE made_at <= $1::bigint),
    (SELECT least(floor(date_part('epoch', min(applied_at)) * 1000)::bigint, $1::bigint)
     FROM schema_migration));

-- name: recovery_note
UPDATE semel_state
SET recovered_us = greatest($1::bigint, recovered_us + $3::bigint), missing_since = $2::bigint,
    table_oid = tableoid, written_by = pg_current_xact_id()::xid,
    database_oid = (SELECT oid FROM pg_database WHERE datname = current_database());
