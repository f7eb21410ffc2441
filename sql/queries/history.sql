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
-- Of those from $2 to $3, all but the first and the latest $4. Their numbers may have gaps.
DELETE FROM history
WHERE account = $1::bytea
  AND version <= (SELECT version FROM history
                  WHERE account = $1::bytea AND version BETWEEN $2::bytea AND $3::bytea
                  ORDER BY version DESC OFFSET $4::bigint LIMIT 1)
  AND version > (SELECT version FROM history WHERE account = $1::bytea AND version >= $2::bytea
                 ORDER BY version LIMIT 1);

-- name: erased_identity_insert
INSERT INTO erased_identity (account, hash, erased_at)
SELECT unnest($1::bytea[]), unnest($2::bytea[]), unnest($3::bigint[])
ON CONFLICT (account, hash) DO UPDATE SET erased_at = excluded.erased_at;

-- name: erased_identity_find
-- Those of the hashes that were erased after that time.
SELECT @erased_identity_row
FROM unnest($2::bigint[], $3::bytea[], $4::bytea[], $5::bigint[]) wanted (place, owner, hash, since),
     LATERAL (SELECT erased_at FROM erased_identity
              WHERE account = coalesce($1::bytea, owner) AND erased_identity.hash = wanted.hash
              LIMIT 1) found
WHERE erased_at > since;

-- name: erased_identity_oldest
-- An account that has some from before $1.
SELECT account FROM erased_identity WHERE erased_at > 0 AND erased_at < $1::bigint
ORDER BY erased_at LIMIT 1;

-- name: erased_identity_sweep
DELETE FROM erased_identity
WHERE account = $1::bytea AND erased_at < $2::bigint
  AND hash = ANY (ARRAY(SELECT hash FROM erased_identity
                        WHERE account = $1::bytea AND erased_at < $2::bigint LIMIT $3::bigint));
