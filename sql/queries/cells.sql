-- For each table with cells: a page of (owner, row, fingerprint, cell) after a given (owner, row),
-- and a swap that applies only while the cell is still the one that was read.
-- columns: cell_row owner, row_id, fingerprint, cell
-- columns: labelled_row owner, row_id, fingerprint, cell, label
-- columns: secret_row cell
-- columns: retired_key_row id

-- name: secret_create
INSERT INTO secret (name, cell) VALUES ($1::bytea, $2::bytea) ON CONFLICT (name) DO NOTHING;

-- name: secret_read
SELECT @secret_row FROM secret WHERE name = $1::bytea;

-- name: secret_cells
SELECT @cell_row
FROM (SELECT name AS owner, $2::bytea AS row_id, NULL::bytea AS fingerprint, cell FROM secret) cells
WHERE owner > $1::bytea ORDER BY owner LIMIT $3::bigint;

-- name: secret_swap
UPDATE secret SET cell = $4::bytea
WHERE name = $1::bytea AND $2::bytea = '' AND cell = $3::bytea RETURNING 1;

-- name: token_cells
SELECT @cell_row
FROM (SELECT hash AS owner, $2::bytea AS row_id, account AS fingerprint, cell FROM token) cells
WHERE owner > $1::bytea ORDER BY owner LIMIT $3::bigint;

-- name: token_swap
UPDATE token SET cell = $4::bytea
WHERE hash = $1::bytea AND $2::bytea = '' AND cell = $3::bytea RETURNING 1;

-- name: carer_cells
SELECT @cell_row
FROM (SELECT key AS owner, $2::bytea AS row_id, account AS fingerprint, cell FROM carer) cells
WHERE owner > $1::bytea ORDER BY owner LIMIT $3::bigint;

-- name: carer_swap
UPDATE carer SET cell = $4::bytea
WHERE key = $1::bytea AND $2::bytea = '' AND cell = $3::bytea RETURNING 1;

-- name: listed_account_cells
SELECT @cell_row
FROM (SELECT account AS owner, $2::bytea AS row_id, tenant AS fingerprint, cell
      FROM listed_account) cells
WHERE owner > $1::bytea ORDER BY owner LIMIT $3::bigint;

-- name: listed_account_swap
UPDATE listed_account SET cell = $4::bytea
WHERE account = $1::bytea AND $2::bytea = '' AND cell = $3::bytea RETURNING 1;

-- name: envelope_cells
-- It spells out labelled_row, since a subquery would change how Citus plans it.
SELECT key AS owner, $2::bytea AS row_id, fingerprint, cell, label FROM envelope
WHERE key > $1::bytea ORDER BY key LIMIT $3::bigint;

-- name: envelope_swap
UPDATE envelope SET cell = $4::bytea, label = $6::bytea
WHERE key = $1::bytea AND $2::bytea = '' AND cell IS NOT DISTINCT FROM $3::bytea
  AND label IS NOT DISTINCT FROM $5::bytea RETURNING 1;

-- name: record_cells
SELECT @cell_row
FROM (SELECT account AS owner, id, uuid_send(id) AS row_id, content_hash AS fingerprint, cell
      FROM record) cells
WHERE (owner, id) > ($1::bytea, $2::uuid) ORDER BY owner, id LIMIT $3::bigint;

-- name: record_swap
UPDATE record SET cell = $4::bytea
WHERE account = $1::bytea AND id = $2::uuid AND cell = $3::bytea RETURNING 1;

-- name: history_cells
SELECT @labelled_row
FROM (SELECT account AS owner, version AS row_id, NULL::bytea AS fingerprint, cell, label
      FROM history) cells
WHERE (owner, row_id) > ($1::bytea, $2::bytea) ORDER BY owner, row_id LIMIT $3::bigint;

-- name: history_swap
UPDATE history SET cell = $4::bytea, label = $6::bytea
WHERE account = $1::bytea AND version = $2::bytea AND cell IS NOT DISTINCT FROM $3::bytea
  AND label = $5::bytea RETURNING 1;

-- name: retired_key_find
SELECT FROM retired_key WHERE id = $1::text;

-- name: retired_key_others
SELECT @retired_key_row FROM retired_key WHERE id <> $1::text;

-- name: retired_key_insert
INSERT INTO retired_key (id) VALUES ($1::text) ON CONFLICT (id) DO NOTHING;

-- name: retired_key_constraints
-- How many were added for the key $1, or with $2 how many of those have been validated.
SELECT count(*) FROM pg_constraint
WHERE connamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
  AND conname LIKE '%\_retired\_' || $1::text AND (convalidated OR $2::bigint = 0);

-- name: retired_key_is_barred
-- From the catalog, which a role that only serves can read without a new grant.
SELECT EXISTS (SELECT FROM pg_constraint
               WHERE connamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
                 AND conname LIKE '%\_retired\_%'
                 AND strpos(pg_get_constraintdef(oid), $1::text) > 0);
