-- columns: carer_row key, account, version, cell
-- columns: listed_account_row account, cell
-- columns: moment_row snapshot

-- name: carer_put
-- It gives no row if the account has $6 others.
INSERT INTO carer (key, account, subject, version, cell)
SELECT $1::bytea, $2::bytea, $3::bytea, $4::bigint, $5::bytea
WHERE (SELECT count(*) FROM carer WHERE account = $2::bytea AND key <> $1::bytea) < $6::bigint
ON CONFLICT (key) DO UPDATE SET version = excluded.version, cell = excluded.cell
RETURNING 1;

-- name: carer_find
SELECT @carer_row FROM carer WHERE key = $1::bytea;

-- name: carers_of_account
SELECT @carer_row FROM carer WHERE account = $1::bytea ORDER BY key;

-- name: carers_of_subject
SELECT @carer_row FROM carer
WHERE subject = $1::bytea AND key > $2::bytea ORDER BY key LIMIT $3::bigint;

-- name: carer_delete
DELETE FROM carer WHERE account = $1::bytea AND substr(key, 1, 8) = decode($2::text, 'hex')
RETURNING 1;

-- name: carer_erase
DELETE FROM carer WHERE account = $1::bytea OR subject = $1::bytea RETURNING 1;

-- name: account_erased_at
SELECT coalesce(erased_at, 0) FROM account WHERE account = $1::bytea;

-- name: listed_account_put
INSERT INTO listed_account (account, tenant, changed_by, recovered_us, cell)
SELECT unnest($2::bytea[]), unnest($3::bytea[]), pg_current_xact_id(), $1::bigint,
       unnest($4::bytea[])
ON CONFLICT (account) DO UPDATE
SET changed_by = excluded.changed_by, recovered_us = excluded.recovered_us;

-- name: listed_account_delete
DELETE FROM listed_account WHERE account = $1::bytea;

-- name: listed_account_moment
SELECT @moment_row FROM (SELECT pg_current_snapshot()::text AS snapshot) moment;

-- name: listed_account_page
-- With a snapshot $3, only those whose last change it did not see.
SELECT @listed_account_row FROM listed_account
WHERE tenant = $1::bytea AND account > $2::bytea
  AND ($3::text = '' OR (recovered_us = $4::bigint AND NOT pg_visible_in_snapshot(
                             changed_by, nullif($3::text, '')::pg_snapshot)))
ORDER BY account LIMIT $5::bigint;
