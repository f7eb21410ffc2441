-- Dismissals, the probes for doubles, and the walk of the review queue. Each statement names one
-- account, or takes arrays as the lookups of record.sql do.

-- It starts as `record_row` does:
-- columns: reading_row id, kind, born, change, content_hash, cell, place, dismissals
-- columns: marked_row place, dismissals
-- columns: walked_row id, born, at, slot, taken, subject, dismissals

-- name: record_omitted
-- Like record_nearby, for records that did not happen. Those are listed at their slot.
SELECT place, id, dismissals
FROM unnest($2::bigint[], $3::bytea[], $4::bigint[], $5::bytea[], $6::bigint[], $7::bigint[])
         fresh (place, owner, born, subject, earliest, latest),
     LATERAL (SELECT id, dismissals FROM record
              WHERE account = coalesce($1::bytea, owner) AND subject = fresh.subject
                AND at BETWEEN earliest AND latest AND NOT taken AND born < fresh.born
              ORDER BY at LIMIT 5) other;

-- name: record_readings
-- The same, for the whole rows of the nearest on each side.
SELECT @reading_row
FROM (SELECT place, owner, born AS own_born, subject AS own_subject, earliest, latest,
             (earliest + latest) / 2 AS centre
      FROM unnest($2::bigint[], $3::bytea[], $4::bigint[], $5::bytea[], $6::bigint[], $7::bigint[])
               wanted (place, owner, born, subject, earliest, latest)) fresh,
     LATERAL ((SELECT * FROM record
               WHERE account = coalesce($1::bytea, owner) AND subject = own_subject
                 AND at BETWEEN earliest AND centre AND born < own_born
               ORDER BY at DESC LIMIT 5)
              UNION ALL
              (SELECT * FROM record
               WHERE account = coalesce($1::bytea, owner) AND subject = own_subject
                 AND at BETWEEN centre + 1 AND latest AND born < own_born
               ORDER BY at LIMIT 5)) other;

-- name: record_marks
-- The same, for the record with that id.
SELECT place, id, dismissals
FROM unnest($2::bigint[], $3::bytea[], $4::bigint[], $5::bytea[], $6::bigint[], $7::bigint[])
         fresh (place, owner, born, wanted_id, earliest, latest),
     LATERAL (SELECT id, dismissals FROM record
              WHERE account = coalesce($1::bytea, owner) AND id = encode(wanted_id, 'hex')::uuid
              LIMIT 1) other;

-- name: dismissal_add
-- Unless the record has that mark, or has $4 bytes of them.
UPDATE record SET dismissals = coalesce(dismissals, '') || $3::bytea
WHERE account = $1::bytea AND id = $2::uuid
  AND (dismissals IS NULL
       OR (position($3::bytea IN dismissals) = 0 AND length(dismissals) < $4::bigint));

-- name: dismissal_find
SELECT @marked_row
FROM unnest($2::bigint[], $3::uuid[]) wanted (place, wanted_id),
     LATERAL (SELECT dismissals FROM record
              WHERE account = $1::bytea AND id = wanted_id LIMIT 1) found;

-- name: review_walk
-- One kind's records, newest first, from the position ($3, $4) on and including it.
SELECT @walked_row FROM record
WHERE account = $1::bytea AND kind = $2::bigint AND kind > 0 AND at IS NOT NULL
  AND (at, id) <= ($3::bigint, $4::uuid)
ORDER BY at DESC, id DESC LIMIT $5::bigint;

-- name: review_slots
-- For each range of a subject's slots, the first $4 records that happened in one of them, unless
-- they are listed strictly between $2 and $3.
SELECT @walked_row
FROM unnest($5::bytea[], $6::bigint[], $7::bigint[]) wanted (wanted_subject, earliest, latest),
     LATERAL (SELECT @walked_row FROM record
              WHERE account = $1::bytea AND subject = wanted_subject
                AND slot BETWEEN earliest AND latest AND (at <= $2::bigint OR at >= $3::bigint)
              ORDER BY slot LIMIT $4::bigint) found;

-- name: review_beyond
-- For each subject, the nearest $4 records that happened before the position ($2, $3), and not
-- before its `earliest`.
SELECT @walked_row
FROM unnest($5::bytea[], $6::bigint[]) wanted (wanted_subject, earliest),
     LATERAL (SELECT @walked_row FROM record
              WHERE account = $1::bytea AND subject = wanted_subject AND taken
                AND at >= earliest AND (at, id) < ($2::bigint, $3::uuid)
              ORDER BY at DESC, id DESC LIMIT $4::bigint) found
ORDER BY at DESC, id DESC;
