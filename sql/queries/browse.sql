-- Each statement names one account, so Citus sends it whole to one shard.

-- It starts as `record_row` does:
-- columns: listed_row id, kind, born, change, content_hash, cell, at, dismissals
-- columns: count_row total, before_anchor, has_anchor
-- columns: news_row id, is_new, is_deleted, news

-- name: record_page
-- Newest first, from $3 up to but not including the position ($4, $5).
SELECT @listed_row FROM record
WHERE account = $1::bytea AND kind = $2::bigint AND kind > 0
  AND at >= $3::bigint AND (at, id) < ($4::bigint, $5::uuid)
ORDER BY at DESC, id DESC OFFSET $6::bigint LIMIT $7::bigint;

-- name: record_page_of_subject
SELECT @listed_row FROM record
WHERE account = $1::bytea AND subject = $8::bytea AND kind + 0 = $2::bigint
  AND at >= $3::bigint AND (at, id) < ($4::bigint, $5::uuid)
ORDER BY at DESC, id DESC OFFSET $6::bigint LIMIT $7::bigint;

-- name: record_page_of_ids
SELECT @listed_row
FROM (SELECT DISTINCT unnest($9::uuid[]) AS wanted_id) wanted,
     LATERAL (SELECT @listed_row, subject FROM record
              WHERE account = $1::bytea AND id = wanted_id LIMIT 1) found
WHERE kind = $2::bigint AND ($8::bytea IS NULL OR subject = $8::bytea)
  AND at >= $3::bigint AND (at, id) < ($4::bigint, $5::uuid)
ORDER BY at DESC, id DESC OFFSET $6::bigint LIMIT $7::bigint;

-- name: record_of_each_subject
-- One live record for each subject of a kind, by hopping through the index.
WITH RECURSIVE hop AS (
    (SELECT @listed_row, subject FROM record
     WHERE account = $1::bytea AND subject IS NOT NULL ORDER BY subject LIMIT 1)
    UNION ALL
    SELECT following.* FROM hop,
         LATERAL (SELECT @listed_row, subject FROM record
                  WHERE account = $1::bytea AND subject > hop.subject
                  ORDER BY subject LIMIT 1) following)
SELECT @listed_row FROM hop WHERE kind = $2::bigint;

-- name: record_count
-- How many records a list has, how many stand before the record $6 at time $5, and whether it is
-- among them.
SELECT @count_row
FROM (SELECT count(*) AS total,
             count(*) FILTER (WHERE (at, id) > ($5::bigint, $6::uuid)) AS before_anchor,
             count(*) FILTER (WHERE id = $6::uuid) AS has_anchor
      FROM record
      WHERE account = $1::bytea AND kind = $2::bigint AND kind > 0 AND at >= $3::bigint
        AND at < $4::bigint AND ($7::bytea IS NULL OR subject = $7::bytea)) counts;

-- name: record_changes
SELECT @listed_row FROM record
WHERE account = $1::bytea AND change > 0 AND change > $2::bigint ORDER BY change LIMIT $3::bigint;

-- name: record_changes_of_kind
SELECT @listed_row FROM record
WHERE account = $1::bytea AND kind = $4::bigint AND kind > 0 AND born > 0 AND change > $2::bigint
ORDER BY change LIMIT $3::bigint;

-- name: record_news
-- A record counts from its creation if that is news, so no page calls it updated before one has
-- called it created. Those that changed again after such a creation are found by it. If they fill a
-- page, no change past the last of them can be on it, which keeps the other walk short.
WITH created AS (
    SELECT id, at, born FROM record
    WHERE account = $1::bytea AND kind = $3::bigint AND born < change AND born > $2::bigint
    ORDER BY born LIMIT $4::bigint)
SELECT @news_row
FROM (SELECT id, true AS is_new, at IS NULL AS is_deleted, born AS news FROM created
      UNION ALL
      (SELECT id, born > $2::bigint, at IS NULL, change FROM record
       WHERE account = $1::bytea AND kind = $3::bigint AND kind > 0 AND born > 0
         AND change > $2::bigint AND (born = change OR born <= $2::bigint)
         AND change < (SELECT CASE WHEN count(*) = $4::bigint THEN max(born)
                                   ELSE 9223372036854775807 END FROM created)
       ORDER BY change LIMIT $4::bigint)) either
ORDER BY news LIMIT $4::bigint;
