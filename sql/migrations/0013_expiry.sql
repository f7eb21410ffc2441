ALTER VIEW schema_version_12 RENAME TO schema_version_13;

CREATE OR REPLACE VIEW schema_version_13 AS SELECT 13 AS version;

-- A claim that is held does not expire, so it pays for no entry here.
DROP INDEX envelope_expiry;

CREATE INDEX CONCURRENTLY envelope_expiring ON envelope (kept_until)
WHERE kept_until < 9223372036854775807;
