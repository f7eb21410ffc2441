-- Session settings leave these one plan, a probe for each key. Citus takes no join with an array
-- across shards, but it does take this form.

-- columns: sighting_row key, value

-- name: push_counters
SELECT @sighting_row
FROM (SELECT account AS key, last_change AS value
      FROM account WHERE account = ANY ($1::bytea[])) found;

-- name: push_tokens
SELECT @sighting_row
FROM (SELECT hash AS key, 1 AS value FROM token WHERE hash = ANY ($1::bytea[])) found;

-- name: push_erasures
SELECT @sighting_row
FROM (SELECT account AS key, coalesce(erased_at, 0) AS value
      FROM account WHERE account = ANY ($1::bytea[])) found;

-- name: push_carers
SELECT @sighting_row
FROM (SELECT key, version AS value FROM carer WHERE key = ANY ($1::bytea[])) found;
