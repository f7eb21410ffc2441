-- It starts as `record_row` does:
-- columns: exported_row id, kind, born, change, content_hash, cell, at

-- name: export_page
-- Oldest first, from after the position ($3, $4) up to but not including the time $5.
SELECT @exported_row FROM record
WHERE account = $1::bytea AND kind = $2::bigint AND kind > 0
  AND (at, id) > ($3::bigint, $4::uuid) AND at < $5::bigint
ORDER BY at, id LIMIT $6::bigint;

-- name: export_page_of_subject
SELECT @exported_row FROM record
WHERE account = $1::bytea AND subject = $7::bytea AND kind + 0 = $2::bigint
  AND (at, id) > ($3::bigint, $4::uuid) AND at < $5::bigint
ORDER BY at, id LIMIT $6::bigint;
