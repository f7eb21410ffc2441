-- Imports, and the records that they disagree with. Each statement names one account.

-- columns: import_row id, created_at, began, ended, written, date_order, undo_began, removed, restored
-- columns: range_row began, ended
-- columns: spanned_row id, at
-- columns: disputed_row record
-- As `record_row`:
-- columns: imported_row id, kind, born, change, content_hash, cell

-- name: import_insert
INSERT INTO import (account, id, created_at, began, ended, date_order, written)
VALUES ($1::bytea, $2::uuid, $3::bigint, $4::bigint, $5::bigint, $6::bigint, $7::bigint);

-- name: import_find
SELECT @import_row FROM import WHERE account = $1::bytea AND id = $2::uuid;

-- name: import_list
-- The last $3 before the id $2 that wrote anything.
SELECT @import_row FROM import
WHERE account = $1::bytea AND id < $2::uuid AND ended > began ORDER BY id DESC LIMIT $3::bigint;

-- name: import_all
SELECT @import_row FROM import WHERE account = $1::bytea AND ended > began ORDER BY began;

-- name: import_ranges_undone
-- Those in which imports later than the change $2 gave records their earlier content.
SELECT @range_row
FROM (SELECT undo_began AS began, undo_ended AS ended FROM import
      WHERE account = $1::bytea AND began >= $2::bigint AND restored > 0) undone;

-- name: import_note_undone
UPDATE import
SET undo_began = $3::bigint, undo_ended = $4::bigint, removed = $5::bigint, restored = $6::bigint
WHERE account = $1::bytea AND id = $2::uuid;

-- name: import_written
-- The first $4 live records whose last change is above $2 and up to $3.
SELECT @imported_row FROM record
WHERE account = $1::bytea AND change > 0 AND change > $2::bigint AND change <= $3::bigint
  AND content_hash IS NOT NULL
ORDER BY change LIMIT $4::bigint;

-- name: import_span
-- The first $6 records of one kind after the position ($3, $4), up to the time $5.
SELECT @spanned_row FROM record
WHERE account = $1::bytea AND kind = $2::bigint AND kind > 0 AND at IS NOT NULL
  AND (at, id) > ($3::bigint, $4::uuid) AND at <= $5::bigint
ORDER BY at, id LIMIT $6::bigint;

-- name: import_erase
DELETE FROM import WHERE account = $1::bytea;

-- name: disagreement_insert
INSERT INTO disagreement (account, record) VALUES ($1::bytea, $2::uuid)
ON CONFLICT (account, record) DO NOTHING;

-- name: disagreement_delete
DELETE FROM disagreement WHERE account = $1::bytea AND record = $2::uuid;

-- name: disagreement_find
SELECT @disputed_row
FROM unnest($2::uuid[]) wanted (wanted_id),
     LATERAL (SELECT record FROM disagreement
              WHERE account = $1::bytea AND record = wanted_id LIMIT 1) found;

-- name: disagreement_walk
-- The $3 before the record $2.
SELECT @disputed_row FROM disagreement
WHERE account = $1::bytea AND record < $2::uuid ORDER BY record DESC LIMIT $3::bigint;

-- name: disagreement_erase
DELETE FROM disagreement WHERE account = $1::bytea;
