-- Each transaction of a replica first reads this view, by the name that its own release gives it.
-- Every later migration starts by renaming it for its own number, and `schema_version_check` in
-- queries/rollback.sql follows. That waits for open transactions and shuts older replicas out.
CREATE VIEW schema_version_10 AS SELECT 10 AS version;

GRANT SELECT ON schema_version_10 TO PUBLIC;

-- Replicas of formats 1 and 2 read no such view. Each of their calls names one of these columns, or
-- the one that 0007 renames.
ALTER TABLE token RENAME COLUMN scopes TO scope_names;

ALTER TABLE envelope RENAME COLUMN expires_at TO kept_until;

ALTER TABLE account RENAME COLUMN counter TO last_change;

ALTER TABLE record RENAME COLUMN echo TO content_hash;

UPDATE token SET scope_names = concat_ws(',', nullif(scope_names, ''), later_scopes)
WHERE later_scopes <> '';

ALTER TABLE token
    DROP COLUMN later_scopes,
    -- It was made with an expiry or methods. Format 2 says so by the complement of the hash.
    ADD COLUMN is_limited boolean NOT NULL DEFAULT false;
