-- A lookup takes arrays, with the account of each row and its `place` among the transaction's. It
-- goes through LATERAL, which leaves the planner one plan: an index probe for each row. $1 is the
-- account if there is only one, which lets Citus send the statement whole to one shard.

-- columns: account_row place, last_change, erased, erased_at
-- columns: snapshot_row last_change, erased, skipped
-- columns: record_row id, kind, born, change, content_hash, cell
-- A record row, and who asked for it by which identity:
-- columns: found_row id, kind, born, change, content_hash, cell, place, hash
-- columns: double_row place, id, dismissals
-- columns: outline_row born, at, slot, subject, content_hash
-- columns: erased_row key, live_kind

-- name: account_lock
INSERT INTO account (account) VALUES ($1::bytea)
ON CONFLICT (account) DO UPDATE SET last_change = account.last_change
RETURNING 0 AS place, last_change, erased, erased_at;

-- name: account_create_many
-- The insert would wait for whoever has changed a row that is there, so those are left out.
INSERT INTO account (account)
SELECT owner FROM unnest($2::bigint[], $3::bytea[]) wanted (place, owner)
WHERE (SELECT last_change FROM account WHERE account = coalesce($1::bytea, owner)) IS NULL
ON CONFLICT (account) DO NOTHING;

-- name: account_lock_many
SELECT @account_row
FROM unnest($2::bigint[], $3::bytea[]) wanted (place, owner),
     LATERAL (SELECT last_change, erased, erased_at FROM account
              WHERE account = coalesce($1::bytea, owner) FOR NO KEY UPDATE SKIP LOCKED) locked;

-- name: account_read
SELECT @snapshot_row FROM account WHERE account = $1::bytea;

-- name: account_skip
UPDATE account SET skipped = coalesce(skipped, '') || int8send($2::bigint) || int8send($3::bigint)
WHERE account = $1::bytea;

-- name: account_update
UPDATE account SET last_change = $2::bigint, erased = $3::bigint WHERE account = $1::bytea;

-- name: account_update_many
-- The rows are all there. Unlike a join, this can only be planned as a probe for each.
INSERT INTO account (account, last_change, erased)
SELECT unnest($1::bytea[]), unnest($2::bigint[]), unnest($3::bigint[])
ON CONFLICT (account) DO UPDATE SET last_change = excluded.last_change, erased = excluded.erased;

-- name: identity_find
SELECT @found_row
FROM unnest($2::bigint[], $3::bytea[], $4::bytea[]) wanted (place, owner, hash),
     LATERAL (SELECT record FROM identity
              WHERE account = coalesce($1::bytea, owner) AND identity.hash = wanted.hash
              LIMIT 1) bound,
     LATERAL (SELECT @record_row FROM record
              WHERE account = coalesce($1::bytea, owner) AND id = bound.record LIMIT 1) found;

-- name: identity_outline
SELECT hash FROM identity WHERE account = $1::bytea LIMIT $2::bigint;

-- name: identity_insert
INSERT INTO identity (account, hash, record)
SELECT unnest($1::bytea[]), unnest($2::bytea[]), unnest($3::uuid[]);

-- name: identity_delete
DELETE FROM identity WHERE account = $1::bytea AND hash = $2::bytea AND record = $3::uuid;

-- name: identity_erase
-- The next $3 rows from $2 on.
WITH gone AS (
    DELETE FROM identity
    WHERE account = $1::bytea AND hash >= $2::bytea
      AND hash <= (SELECT hash FROM (SELECT hash FROM identity
                                     WHERE account = $1::bytea AND hash >= $2::bytea
                                     ORDER BY hash LIMIT $3::bigint) piece
                   ORDER BY hash DESC LIMIT 1)
    RETURNING hash AS key, 0 AS live_kind)
SELECT @erased_row FROM gone ORDER BY key DESC;

-- name: record_find
SELECT @found_row
FROM unnest($2::bigint[], $3::bytea[], $4::uuid[]) wanted (place, owner, wanted_id),
     LATERAL (SELECT @record_row, NULL::bytea AS hash FROM record
              WHERE account = coalesce($1::bytea, owner) AND id = wanted_id LIMIT 1) found;

-- name: record_changed_since
-- One kind's records, from a change on.
SELECT @found_row
FROM unnest($2::bigint[], $3::bytea[], $4::bigint[], $5::bigint[])
         wanted (place, owner, wanted_kind, since),
     LATERAL (SELECT @record_row, NULL::bytea AS hash FROM record
              WHERE account = coalesce($1::bytea, owner) AND kind = wanted_kind AND kind > 0
                AND born > 0 AND change >= since
              ORDER BY change) found;

-- name: record_outline
SELECT @outline_row FROM record WHERE account = $1::bytea LIMIT $2::bigint;

-- name: record_insert
INSERT INTO record (account, id, born, change, at, slot, kind, taken, subject, content_hash, cell)
SELECT unnest($1::bytea[]), unnest($2::uuid[]), unnest($3::bigint[]), unnest($4::bigint[]),
       unnest($5::bigint[]), unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::bigint[]) = 1,
       unnest($9::bytea[]), unnest($10::bytea[]), unnest($11::bytea[]);

-- name: record_update
UPDATE record
SET born = $3::bigint, change = $4::bigint, at = $5::bigint, slot = $6::bigint, kind = $7::bigint,
    taken = ($8::bigint = 1), subject = $9::bytea, content_hash = $10::bytea, cell = $11::bytea
WHERE account = $1::bytea AND id = $2::uuid;

-- name: record_erase
-- Like identity_erase.
WITH gone AS (
    DELETE FROM record
    WHERE account = $1::bytea AND id >= $2::uuid
      AND id <= (SELECT id FROM (SELECT id FROM record WHERE account = $1::bytea AND id >= $2::uuid
                                 ORDER BY id LIMIT $3::bigint) piece
                 ORDER BY id DESC LIMIT 1)
    RETURNING id AS key, CASE WHEN at IS NULL THEN 0 ELSE kind END AS live_kind)
SELECT @erased_row FROM gone ORDER BY key DESC;

-- name: history_erase
-- Like identity_erase.
WITH gone AS (
    DELETE FROM history
    WHERE account = $1::bytea AND version >= $2::bytea
      AND version <= (SELECT version FROM (SELECT version FROM history
                                           WHERE account = $1::bytea AND version >= $2::bytea
                                           ORDER BY version LIMIT $3::bigint) piece
                      ORDER BY version DESC LIMIT 1)
    RETURNING version AS key, 0 AS live_kind)
SELECT @erased_row FROM gone ORDER BY key DESC LIMIT 1;

-- name: record_nearby
-- For each new record: earlier ones of its subject that happened close in time. Here `place` is
-- that of its write.
SELECT @double_row
FROM unnest($2::bigint[], $3::bytea[], $4::bigint[], $5::bytea[], $6::bigint[], $7::bigint[])
         fresh (place, owner, born, subject, earliest, latest),
     LATERAL (SELECT id, dismissals FROM record
              WHERE account = coalesce($1::bytea, owner) AND subject = fresh.subject
                AND at BETWEEN earliest AND latest AND taken AND born < fresh.born
              ORDER BY at LIMIT 5) other;

-- name: record_same_slot
-- The same, for those in its slot. Ordering by a range keeps the planner on that index.
SELECT @double_row
FROM unnest($2::bigint[], $3::bytea[], $4::bigint[], $5::bytea[], $6::bigint[], $7::bigint[])
         fresh (place, owner, born, subject, earliest, latest),
     LATERAL (SELECT id, dismissals FROM record
              WHERE account = coalesce($1::bytea, owner) AND subject = fresh.subject
                AND slot BETWEEN earliest AND latest AND born < fresh.born
              ORDER BY slot LIMIT 5) other;

-- name: record_same_content
-- The same, for those for which its source sent the same content.
SELECT @double_row
FROM unnest($2::bigint[], $3::bytea[], $4::bigint[], $5::bytea[], $6::bigint[], $7::bigint[])
         fresh (place, owner, born, wanted_hash, earliest, latest),
     LATERAL (SELECT id, dismissals FROM record
              WHERE account = coalesce($1::bytea, owner) AND content_hash = wanted_hash
                AND at BETWEEN earliest AND latest AND born < fresh.born
              ORDER BY at LIMIT 5) other;
