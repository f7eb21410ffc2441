-- Every statement of an older replica on an entry names this column, so it can only answer 503.
ALTER TABLE envelope RENAME COLUMN stamp TO version;

-- While an entry is claimed, a negative lease_ms says that its holder has reported a failure.
ALTER TABLE envelope
    -- A keyed hash of the key alone, cut to 64 bits. Null in a row of an older format.
    ADD COLUMN name bigint,
    -- Null for none. They change without the version.
    ADD COLUMN replays bigint,
    ADD COLUMN replayed_at bigint;

CREATE INDEX CONCURRENTLY envelope_reopened ON envelope (tenant, fence) WHERE state IN (4, 5);
