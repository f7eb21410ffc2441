-- Finding entries. Each statement repeats the condition of the partial index that it is meant for,
-- and `kept_until + 0` keeps the planner off the expiry index.

-- It is `entry_row` of envelope.sql, without the bytes of a result or checkpoint:
-- columns: listed_entry_row key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state,
--     fingerprint, claim, cell, attempt, resolve, label, account, replays, replayed_at
-- columns: unfinished_row in_progress, lapsed, unknown, oldest_ms, longest_ms
-- columns: summary_row state, entries, oldest_fence, example
-- columns: owned_row key, fence

-- name: envelope_list_completed
-- Of the account $1, methods $2 and key $7, after the position ($3, $4), at the time $5.
SELECT @listed_entry_row
FROM (SELECT key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state, fingerprint, claim,
             NULL::bytea AS cell, attempt, resolve, label, account, replays, replayed_at, tenant,
             method, name FROM envelope) e
WHERE account = $1::uuid AND state NOT IN (1, 2) AND state = 3 AND kept_until + 0 > $5::bigint
  AND fence >= $3::bigint AND (fence > $3::bigint OR key > $4::bytea)
  AND ($2::bigint[] IS NULL OR method = ANY ($2::bigint[]))
  AND ($7::bigint IS NULL OR name IS NULL OR name = $7::bigint)
ORDER BY fence, key LIMIT $6::bigint;

-- name: envelope_list_reopened
SELECT @listed_entry_row
FROM (SELECT key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state, fingerprint, claim,
             NULL::bytea AS cell, attempt, resolve, label, account, replays, replayed_at, tenant,
             method, name FROM envelope) e
WHERE tenant = $8::uuid AND state IN (4, 5) AND kept_until + 0 > $5::bigint
  AND fence >= $3::bigint AND (fence > $3::bigint OR key > $4::bytea)
  AND ($2::bigint[] IS NULL OR method = ANY ($2::bigint[]))
  AND ($7::bigint IS NULL OR name IS NULL OR name = $7::bigint)
  AND ($1::uuid IS NULL OR account = $1::uuid)
ORDER BY fence, key LIMIT $6::bigint;

-- name: envelope_list_unfinished
-- $9 is an `enum claim_state`.
SELECT @listed_entry_row
FROM (SELECT key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state, fingerprint, claim,
             NULL::bytea AS cell, attempt, resolve, label, account, replays, replayed_at, tenant,
             method, name FROM envelope) e
WHERE tenant = $8::uuid AND state IN (1, 2) AND kept_until + 0 > $5::bigint
  AND fence >= $3::bigint AND (fence > $3::bigint OR key > $4::bytea)
  AND ($2::bigint[] IS NULL OR method = ANY ($2::bigint[]))
  AND ($7::bigint IS NULL OR name IS NULL OR name = $7::bigint)
  AND ($1::uuid IS NULL OR account = $1::uuid)
  AND ($9::bigint IS NULL
       OR $9::bigint = CASE WHEN state_at > $5::bigint AND lease_ms > 0 THEN 0 ELSE state END)
ORDER BY fence, key LIMIT $6::bigint;

-- name: envelope_summary
-- For each `enum claim_state` and method, with the key of an entry whose label names that method.
SELECT @summary_row
FROM (SELECT state, count(*) AS entries, min(fence) AS oldest_fence,
             decode(min(encode(key, 'hex') COLLATE "C"), 'hex') AS example
      FROM (SELECT CASE WHEN state_at > $3::bigint AND lease_ms > 0 THEN 0 ELSE state END AS state,
                   key, fence, kept_until, account, method
            FROM envelope WHERE tenant = $4::uuid AND state IN (1, 2)
            UNION ALL
            SELECT 5, key, fence, kept_until, account, method
            FROM envelope WHERE tenant = $4::uuid AND state IN (4, 5)) unfinished
      WHERE kept_until + 0 > $3::bigint AND ($1::uuid IS NULL OR account = $1::uuid)
        AND ($2::bigint[] IS NULL OR method = ANY ($2::bigint[]))
      GROUP BY state, method) groups
ORDER BY oldest_fence;

-- name: envelope_labels
SELECT @listed_entry_row
FROM (SELECT key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state, fingerprint, claim,
             NULL::bytea AS cell, attempt, resolve, label, account, replays, replayed_at
      FROM envelope) e
WHERE key = ANY ($1::bytea[]);

-- name: envelope_count_unfinished
-- An entry with an account and no tenant is an Idempotency-Key, which nobody has to settle.
SELECT @unfinished_row
FROM (SELECT count(*) FILTER (WHERE state_at > $1::bigint) AS in_progress,
             count(*) FILTER (WHERE state_at <= $1::bigint AND state = 1) AS lapsed,
             count(*) FILTER (WHERE state_at <= $1::bigint AND state = 2) AS unknown,
             max($1::bigint - state_at) FILTER (WHERE state_at <= $1::bigint AND state = 2)
                 AS oldest_ms,
             max($1::bigint - fence / 1000) FILTER (WHERE state_at > $1::bigint) AS longest_ms
      FROM envelope WHERE state IN (1, 2) AND kept_until + 0 > $1::bigint
        AND (tenant IS NOT NULL OR account IS NULL)) counts;

-- name: envelope_unfinished_of
SELECT @owned_row FROM envelope
WHERE tenant = $4::uuid AND state IN (1, 2) AND account = $1::uuid AND fence >= $2::bigint
ORDER BY fence LIMIT $3::bigint;

-- name: envelope_finished_of
SELECT @owned_row FROM envelope
WHERE account = $1::uuid AND state NOT IN (1, 2) AND fence >= $2::bigint
ORDER BY fence LIMIT $3::bigint;

-- name: envelope_wipe
-- At the time $4. What was unfinished expires after one TTL, as does what was kept, whose ttl_ms is
-- negated. The rest expires when it would have.
UPDATE envelope
SET version = $2::bigint, cell = $3::bytea, lease_ms = $5::bigint, state = 3, state_at = $4::bigint,
    kept_until = CASE WHEN (state = 3 AND ttl_ms >= 0) OR kept_until <= $4::bigint THEN kept_until
                      ELSE $4::bigint + abs(ttl_ms) END,
    ttl_ms = abs(ttl_ms),
    fingerprint = NULL, claim = NULL, attempt = NULL, resolve = NULL, label = NULL, account = NULL,
    tenant = NULL, method = NULL, name = NULL, replays = NULL, replayed_at = NULL
WHERE key = $1::bytea;

-- name: account_note_erasure
UPDATE account SET erased_at = $2::bigint WHERE account = $1::bytea;

-- name: account_erased_since
SELECT FROM account WHERE account = $1::bytea AND erased_at >= $2::bigint;

-- name: account_note_claims_erasure
UPDATE account SET claims_erased_at = (extract(epoch FROM now()) * 1000)::bigint
WHERE account = $1::bytea;

-- name: account_claims_erased_at
SELECT claims_erased_at FROM account WHERE account = $1::bytea AND claims_erased_at IS NOT NULL;

-- name: envelope_lock_version
SELECT FROM envelope WHERE key = $1::bytea AND version = $2::bigint FOR UPDATE;
