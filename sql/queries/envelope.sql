-- A statement that writes an entry takes its parameters in the order of envelope_row.
-- columns: entry_row key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state,
--     fingerprint, claim, cell, attempt, resolve, label, account, replays, replayed_at
-- columns: envelope_row key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state,
--     fingerprint, claim, cell, attempt, resolve, label, account, tenant, method, name
-- columns: written_row key
-- columns: placed_row key, ctid
-- columns: expired_row key, fence, kept_until
-- columns: swept_row state

-- name: envelope_read
SELECT @entry_row FROM envelope WHERE key = ANY ($1::bytea[]);

-- name: envelope_read_one
SELECT @entry_row FROM envelope WHERE key = $1::bytea;

-- name: envelope_insert
INSERT INTO envelope (@envelope_row)
VALUES ($1::bytea, $2::bigint, $3::bigint, $4::bigint, $5::bigint, $6::bigint, $7::bigint,
        $8::bigint, $9::bytea, $10::bytea, $11::bytea, $12::bigint, $13::bytea, $14::bytea,
        $15::uuid, $16::uuid, $17::bigint, $18::bigint)
ON CONFLICT (key) DO NOTHING RETURNING @written_row;

-- name: envelope_update
-- An empty label stands for the one that the row has.
UPDATE envelope
SET version = $2::bigint, fence = $3::bigint, ttl_ms = $4::bigint, lease_ms = $5::bigint,
    state_at = $6::bigint, kept_until = $7::bigint, state = $8::bigint, fingerprint = $9::bytea,
    claim = $10::bytea, cell = $11::bytea, attempt = $12::bigint, resolve = $13::bytea,
    label = CASE WHEN $14::bytea = '' THEN label ELSE $14::bytea END, account = $15::uuid,
    tenant = $16::uuid, method = $17::bigint, name = $18::bigint, replays = NULL, replayed_at = NULL
WHERE key = $1::bytea AND version = $19::bigint RETURNING @written_row;

-- name: envelope_insert_many
-- This and the next are not for Citus, where one statement for each row is far faster.
-- In a FROM clause, unnest would first copy each array into a store of its own.
INSERT INTO envelope (@envelope_row)
SELECT unnest($1::bytea[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]),
       unnest($5::bigint[]), unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::bigint[]),
       unnest($9::bytea[]), unnest($10::bytea[]), unnest($11::bytea[]), unnest($12::bigint[]),
       unnest($13::bytea[]), unnest($14::bytea[]), unnest($15::uuid[]), unnest($16::uuid[]),
       unnest($17::bigint[]), unnest($18::bigint[])
ON CONFLICT (key) DO NOTHING RETURNING @placed_row;

-- name: envelope_update_many
-- $19 has the version that each row must still have, and $20 where it lies, if that is known. Versions
-- are too random to be mixed up. A join by ctid can only be planned as a loop over the arrays, so the
-- locks are taken in their order. A row that another writer has moved is left as it is.
UPDATE envelope
SET version = fresh.version, fence = fresh.fence, ttl_ms = fresh.ttl_ms, lease_ms = fresh.lease_ms,
    state_at = fresh.state_at, kept_until = fresh.kept_until, state = fresh.state,
    fingerprint = fresh.fingerprint, claim = fresh.claim, cell = fresh.cell,
    attempt = fresh.attempt, resolve = fresh.resolve, account = fresh.account,
    label = CASE WHEN fresh.label = '' THEN envelope.label ELSE fresh.label END,
    tenant = fresh.tenant, method = fresh.method, name = fresh.name, replays = NULL,
    replayed_at = NULL
FROM (SELECT unnest($1::bytea[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]),
             unnest($5::bigint[]), unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::bigint[]),
             unnest($9::bytea[]), unnest($10::bytea[]), unnest($11::bytea[]), unnest($12::bigint[]),
             unnest($13::bytea[]), unnest($14::bytea[]), unnest($15::uuid[]), unnest($16::uuid[]),
             unnest($17::bigint[]), unnest($18::bigint[]),
             unnest($19::bigint[]), unnest($20::tid[])) fresh (@envelope_row, expected, place)
WHERE envelope.ctid = coalesce(place, (SELECT ctid FROM envelope WHERE key = fresh.key))
  AND envelope.version - 0 = expected
RETURNING envelope.key, envelope.ctid;

-- name: envelope_remove
DELETE FROM envelope WHERE key = $1::bytea AND version = $2::bigint;

-- name: envelope_replace
-- It fails, and takes its transaction with it, if a row is there that envelope_remove did not find.
INSERT INTO envelope (@envelope_row)
VALUES ($1::bytea, $2::bigint, $3::bigint, $4::bigint, $5::bigint, $6::bigint, $7::bigint,
        $8::bigint, $9::bytea, $10::bytea, $11::bytea, $12::bigint, $13::bytea, $14::bytea,
        $15::uuid, $16::uuid, $17::bigint, $18::bigint);

-- name: envelope_replace_many
INSERT INTO envelope (@envelope_row)
SELECT unnest($1::bytea[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]),
       unnest($5::bigint[]), unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::bigint[]),
       unnest($9::bytea[]), unnest($10::bytea[]), unnest($11::bytea[]), unnest($12::bigint[]),
       unnest($13::bytea[]), unnest($14::bytea[]), unnest($15::uuid[]), unnest($16::uuid[]),
       unnest($17::bigint[]), unnest($18::bigint[]);

-- name: envelope_count_replays
-- Only for the result that was replayed, which its fence names.
UPDATE envelope
SET replays = coalesce(replays, 0) + $3::bigint, replayed_at = greatest(replayed_at, $4::bigint)
WHERE key = $1::bytea AND fence = $2::bigint AND tenant IS NOT NULL;

-- name: envelope_expired
-- In key order, which is the order in which every writer takes its locks.
SELECT @expired_row
FROM (SELECT @expired_row FROM envelope
      WHERE kept_until BETWEEN $1::bigint AND $2::bigint AND fence <= $4::bigint
        AND kept_until < 9223372036854775807
      ORDER BY kept_until LIMIT $3::bigint) due
ORDER BY key;

-- name: envelope_sweep
DELETE FROM envelope WHERE key = $1::bytea AND kept_until + 0 <= $2::bigint AND fence <= $3::bigint
RETURNING @swept_row;

-- name: envelope_sweep_many
-- Not for Citus. It skips locked rows, so it waits for nobody.
DELETE FROM envelope
WHERE ctid = ANY (ARRAY(SELECT ctid FROM envelope
                        WHERE kept_until BETWEEN $1::bigint AND $2::bigint AND fence <= $3::bigint
                          AND kept_until < 9223372036854775807
                        ORDER BY kept_until LIMIT $4::bigint FOR UPDATE SKIP LOCKED))
RETURNING @swept_row;

-- name: envelope_backlog
SELECT count(*)
FROM (SELECT 1 FROM envelope WHERE kept_until <= $1::bigint AND kept_until < 9223372036854775807
      LIMIT 100000) due;

-- name: envelope_needs_vacuum
-- Whether this role may vacuum the table, it has at most $2 bytes, and $1 rows and a third are dead.
SELECT pg_stat_get_dead_tuples(oid) > greatest($1::bigint, pg_stat_get_live_tuples(oid) / 2)
       AND pg_has_role(relowner, 'USAGE') AND pg_total_relation_size(oid) <= $2::bigint
FROM pg_class WHERE oid = to_regclass('envelope');
