-- Times are milliseconds since 1970. Hashes are HMAC-SHA-256 under the index key. A `cell` is
-- sealed data. Every unique key starts with the column that citus.sql shards on.

-- The index key, sealed.
CREATE TABLE secret (
    name bytea PRIMARY KEY,
    cell bytea NOT NULL
);

CREATE TABLE token (
    hash bytea PRIMARY KEY,
    id text NOT NULL UNIQUE,
    tenant text NOT NULL,
    scopes text NOT NULL,
    created_at bigint NOT NULL,
    -- Both are null unless the token is bound to an actor. The cell holds the actor.
    account bytea,
    cell bytea
);

CREATE INDEX token_account ON token (account);

-- One row for each replay key.
CREATE TABLE envelope (
    -- Random for each write: an update applies only to the row that its decision was based on.
    stamp bigint NOT NULL,
    fence bigint NOT NULL,
    ttl_ms bigint NOT NULL,
    lease_ms bigint NOT NULL,
    -- When the lease ends while claimed, and when the result arrived once completed.
    state_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    -- 0 vacant (only the fence counts), 1 claimed, 2 claimed under `hold`, 3 completed.
    state smallint NOT NULL,
    key bytea PRIMARY KEY,
    fingerprint bytea,
    claim bytea,
    -- The checkpoint while claimed, and the result once completed.
    cell bytea
) WITH (autovacuum_vacuum_scale_factor = 0.05);

CREATE INDEX envelope_expiry ON envelope (expires_at);

-- Sealed bytes do not compress.
ALTER TABLE envelope ALTER COLUMN cell SET STORAGE EXTERNAL;

-- Every record write locks this row first.
CREATE TABLE account (
    account bytea PRIMARY KEY,
    counter bigint NOT NULL DEFAULT 0,
    -- The counter after the last erasure. Cursors below it are void.
    erased bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 70);

-- One row for each identity, for as long as the account lives. Its text is in the record's cell.
CREATE TABLE identity (
    account bytea NOT NULL,
    hash bytea NOT NULL,
    record uuid NOT NULL,
    PRIMARY KEY (account, hash)
);

CREATE TABLE record (
    id uuid NOT NULL,
    -- The account's counter when the record was created, and when it last changed.
    born bigint NOT NULL,
    change bigint NOT NULL,
    -- The time that lists sort by. Null once deleted, like slot, subject and echo.
    at bigint,
    -- The scheduled time of a taken dose.
    slot bigint,
    -- 1 medication, 2 intake, 3 measurement.
    kind smallint NOT NULL,
    taken boolean NOT NULL,
    account bytea NOT NULL,
    -- The medication's id for an intake, and a hash of the type for a measurement.
    subject bytea,
    -- A hash of the source and the content that it last sent.
    echo bytea,
    cell bytea NOT NULL,
    PRIMARY KEY (account, id)
);

-- Each index is partial, so that only the queries meant for it can use it. Otherwise a plan made
-- while an account looked small may walk all of its rows for each lookup.
CREATE INDEX record_change ON record (account, change) WHERE change > 0;

CREATE INDEX record_time ON record (account, kind, at, id) WHERE at IS NOT NULL AND kind > 0;

CREATE INDEX record_subject ON record (account, subject, at, id) WHERE subject IS NOT NULL;

CREATE INDEX record_slot ON record (account, subject, slot) WHERE slot IS NOT NULL;

CREATE INDEX record_echo ON record (account, echo, at) WHERE echo IS NOT NULL;

CREATE INDEX record_medication ON record (account, born) WHERE kind = 1 AND born > 0;
