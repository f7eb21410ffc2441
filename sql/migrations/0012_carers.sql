ALTER VIEW schema_version_11 RENAME TO schema_version_12;

CREATE OR REPLACE VIEW schema_version_12 AS SELECT 12 AS version;

-- One row for each grant of an account to another subject. The cell has both names and the terms.
CREATE TABLE carer (
    -- A hash of the next two.
    key bytea PRIMARY KEY,
    account bytea NOT NULL,
    -- The subject's own account.
    subject bytea NOT NULL,
    -- Random for each write.
    version bigint NOT NULL,
    cell bytea NOT NULL
);

CREATE INDEX carer_account ON carer (account);

CREATE INDEX carer_subject ON carer (subject, key);

-- A tenant's accounts, for GET /accounts. The cell holds the actor. It is not distributed on Citus,
-- since transaction ids can be compared only within one server.
CREATE TABLE listed_account (
    account bytea PRIMARY KEY,
    tenant bytea NOT NULL,
    -- The last transaction that changed it, and `semel_state.recovered_us` at that time. Neither is
    -- indexed, so that each write updates its row in place.
    changed_by xid8 NOT NULL,
    recovered_us bigint NOT NULL,
    cell bytea NOT NULL
) WITH (fillfactor = 70);

CREATE INDEX listed_account_tenant ON listed_account (tenant, account);
