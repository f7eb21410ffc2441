-- A record's versions lie between two values of `version`.

-- columns: version_row version, label, cell
-- columns: erased_identity_row place, hash

-- name: history_insert
INSERT INTO history (account, version, label, cell)
SELECT unnest($1::bytea[]), unnest($2::bytea[]), unnest($3::bytea[]), unnest($4::bytea[]);

-- name: history_read
SELECT @version_row FROM history
WHERE account = $1::bytea AND version BETWEEN $2::bytea AND $3::bytea ORDER BY version DESC;

-- name: history_wipe
UPDATE history SET cell = NULL
WHERE account = $1::bytea AND version BETWEEN $2::bytea AND $3::bytea AND cell IS NOT NULL;

-- name: history_trim
-- All but the first of them.
DELETE FROM history
WHERE account = $1::bytea AND version <= $3::bytea
  AND version > (SELECT version FROM history WHERE account = $1::bytea AND version >= $2::bytea
                 ORDER BY version LIMIT 1);

-- name: erased_identity_insert
INSERT INTO erased_identity (account, hash, erased_at)
SELECT unnest($1::bytea[]), unnest($2::bytea[]), unnest($3::bigint[])
ON CONFLICT (account, hash) DO UPDATE SET erased_at = excluded.erased_at;

-- name: erased_identity_find
-- Those of the hashes that were erased in the last so many milliseconds.
SELECT @erased_identity_row
FROM unnest($2::bigint[], $3::bytea[], $4::bytea[], $5::bigint[]) wanted (place, owner, hash, age),
     LATERAL (SELECT erased_at FROM erased_identity
              WHERE account = coalesce($1::bytea, owner) AND erased_identity.hash = wanted.hash
              LIMIT 1) found
WHERE erased_at + age > extract(epoch FROM now()) * 1000;

-- name: erased_identity_oldest
-- An account that has some from before $1.
SELECT account FROM erased_identity WHERE erased_at > 0 AND erased_at < $1::bigint
ORDER BY erased_at LIMIT 1;

-- name: erased_identity_sweep
DELETE FROM erased_identity
WHERE account = $1::bytea AND erased_at < $2::bigint
  AND hash = ANY (ARRAY(SELECT hash FROM erased_identity
                        WHERE account = $1::bytea AND erased_at < $2::bigint LIMIT $3::bigint));
