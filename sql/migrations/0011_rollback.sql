ALTER VIEW schema_version_10 RENAME TO schema_version_11;

CREATE OR REPLACE VIEW schema_version_11 AS SELECT 11 AS version;

-- One row, which each transaction reads first. It says where it was written, and by which
-- transaction. A copy of it lies elsewhere or has another `xmin`, which is how a restore is noticed.
-- The table has no key, so that tools such as pg_repack, which would copy the row, pass it over.
CREATE TABLE semel_state (
    installed_us bigint NOT NULL,
    -- When `semel recover` last ran, or 0. Every change and version since is numbered above it.
    recovered_us bigint NOT NULL DEFAULT 0,
    -- From when that recovery said that writes may be missing.
    missing_since bigint,
    -- No row that was swept had a higher fence.
    swept_fence bigint NOT NULL DEFAULT 0,
    database_oid oid NOT NULL,
    table_oid oid NOT NULL,
    -- Null once a replica has found that acknowledged writes are gone.
    written_by xid
);

ALTER TABLE semel_state REPLICA IDENTITY FULL;

INSERT INTO semel_state (installed_us, database_oid, table_oid, written_by)
SELECT (date_part('epoch', clock_timestamp()) * 1000000)::bigint, oid, 'semel_state'::regclass,
       pg_current_xact_id()::xid
FROM pg_database WHERE datname = current_database();

-- The changes that this account passed over after recoveries, since a lost history may have used
-- them. Each range is two numbers of eight bytes, the highest byte first, and includes neither.
ALTER TABLE account ADD COLUMN skipped bytea;
