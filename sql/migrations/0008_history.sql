-- One row for each version of a record that a later one has replaced.
CREATE TABLE history (
    account bytea NOT NULL,
    -- The record's id, and then the version as eight bytes, the highest first.
    version bytea NOT NULL,
    -- A cell: who made the version, how and when.
    label bytea NOT NULL,
    -- What the record said. Null once the record has been deleted.
    cell bytea,
    PRIMARY KEY (account, version)
);

-- The identities that an erasure removed, for 30 days, so that late retries bring nothing back.
CREATE TABLE erased_identity (
    erased_at bigint NOT NULL,
    account bytea NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (account, hash)
);

-- When an erasure last wiped the account's claims, for the entries that name no account.
ALTER TABLE account ADD COLUMN claims_erased_at bigint;

CREATE INDEX erased_identity_age ON erased_identity (erased_at) WHERE erased_at > 0;
