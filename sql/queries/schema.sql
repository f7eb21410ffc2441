-- columns: schema_row name, is_installed
-- columns: obstacle_row names, statements

-- name: schema_find
-- The installations on the search path. If there is none, those that this role owns, unless the
-- connection chose its own path. Then the schema in which a new one would be made: the current one,
-- or one beside it if something there has one of the names $1.
WITH beside AS (
    SELECT CASE current_schema() WHEN 'public' THEN 'semel'
                ELSE left(current_schema(), 14) || '_semel' END::name AS spare),
taken AS (
    SELECT relname AS name, relnamespace AS namespace FROM pg_class
    UNION ALL SELECT typname, typnamespace FROM pg_type),
obstacle AS (
    SELECT FROM taken JOIN pg_namespace ON pg_namespace.oid = namespace
    WHERE nspname = current_schema() AND name = ANY (string_to_array($1::text, ',')::name[])),
installed AS (
    SELECT nspname, nspname = ANY (current_schemas(false)) AS on_path,
           nspname = (SELECT spare FROM beside) AS is_beside,
           bool_and(pg_get_userbyid(relowner) = current_user) AS owned
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname IN ('schema_migration', 'envelope', 'secret') AND relkind = 'r'
    GROUP BY nspname HAVING count(*) = 3)
SELECT @schema_row
FROM (SELECT quote_ident(nspname) AS name, true AS is_installed FROM installed
      WHERE on_path OR (NOT EXISTS (SELECT FROM installed WHERE on_path)
                        AND ((is_beside AND EXISTS (SELECT FROM obstacle))
                             OR (owned AND (SELECT source NOT IN ('client', 'session')
                                            FROM pg_settings WHERE name = 'search_path'))))
      UNION ALL
      SELECT quote_ident(CASE WHEN EXISTS (SELECT FROM obstacle) THEN spare
                              ELSE current_schema() END), false
      FROM beside WHERE current_schema() IS NOT NULL) found
ORDER BY is_installed DESC, name;

-- name: schema_obstacles
-- Which of the names $1 are taken, though the installation has only $2. The statements move it to
-- where `schema_find` looks beside such a schema.
WITH here AS (
    SELECT oid AS namespace, CASE nspname WHEN 'public' THEN 'semel'
                                          ELSE left(nspname, 14) || '_semel' END AS spare
    FROM pg_namespace WHERE nspname = current_schema()),
taken AS (
    SELECT relname AS name FROM pg_class, here WHERE relnamespace = namespace
    UNION SELECT typname FROM pg_type, here WHERE typnamespace = namespace),
own AS (
    SELECT format('ALTER TABLE %I.%I SET SCHEMA %I;', current_schema(), relname, spare) AS statement
    FROM pg_class JOIN here ON relnamespace = namespace
    WHERE (relkind = 'r' AND relname = ANY (string_to_array($2::text, ',')::name[]))
       OR (relkind = 'v' AND relname = 'schema_version_' || (SELECT max(version) FROM schema_migration)))
SELECT @obstacle_row
FROM (SELECT string_agg(name, ', ' ORDER BY name) AS names,
             (SELECT format(E'BEGIN;\nCREATE SCHEMA IF NOT EXISTS %I;\n%s\nCOMMIT;', spare,
                            (SELECT string_agg(statement, E'\n' ORDER BY statement) FROM own))
              FROM here) AS statements
      FROM taken
      WHERE name = ANY (string_to_array($1::text, ',')::name[])
        AND name <> ALL (string_to_array($2::text, ',')::name[])
      HAVING count(*) > 0) found;

-- name: schema_exists
SELECT current_schema() IS NOT NULL;

-- name: schema_lock
SELECT pg_advisory_xact_lock(495874876780);

-- name: schema_displace_vacuum
-- Waiting for this lock holds up no read or write.
LOCK TABLE envelope, account, identity, record, token IN SHARE UPDATE EXCLUSIVE MODE;

-- name: migration_table_exists
SELECT EXISTS (SELECT FROM pg_tables
               WHERE schemaname = current_schema() AND tablename = 'schema_migration');

-- name: migration_create_table
CREATE TABLE schema_migration (version bigint PRIMARY KEY, applied_at timestamptz DEFAULT now());

-- name: migration_version
SELECT coalesce(max(version), 0) FROM schema_migration;

-- name: migration_note
INSERT INTO schema_migration (version) VALUES ($1::bigint);

-- name: migration_index_state
-- As `enum index_state`, for the index $1 of the table $2.
SELECT CASE WHEN (SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1::text)) THEN 3
            WHEN EXISTS (SELECT FROM pg_stat_progress_create_index
                         WHERE datname = current_database() AND relid = to_regclass($2::text)) THEN 2
            WHEN to_regclass($1::text) IS NOT NULL THEN 1
            ELSE 0 END;

-- name: privileges_to_revoke
-- Statements, for the tables named in $1: all of them ($2), or those that this transaction has made.
-- The view of the schema's version is for everyone to read.
SELECT DISTINCT format('REVOKE %s ON %s FROM %s CASCADE', given.privilege_type, own.oid::regclass,
                       CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END)
FROM pg_class own
     JOIN pg_namespace ON pg_namespace.oid = relnamespace AND nspname = current_schema()
     JOIN pg_type ON pg_type.oid = reltype
     JOIN pg_default_acl ON defaclrole = relowner AND defaclobjtype = 'r'
                            AND defaclnamespace IN (0, relnamespace),
     aclexplode(defaclacl) given
WHERE (relname = ANY (string_to_array($1::text, ',')::name[])
       OR (relkind = 'v' AND relname ~ '^schema_version_[0-9]+$'))
  AND ($2::bigint = 1 OR pg_type.xmin = pg_current_xact_id()::xid)
  AND pg_has_role(relowner, 'USAGE') AND given.grantee <> relowner
  AND NOT (relkind = 'v' AND given.grantee = 0 AND given.privilege_type = 'SELECT');

-- name: privileges_to_extend
SELECT format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s', own.oid::regclass,
              held.grantee::regrole)
FROM pg_class own
     JOIN pg_namespace ON pg_namespace.oid = relnamespace AND nspname = current_schema()
     JOIN pg_type ON pg_type.oid = reltype,
     aclexplode((SELECT relacl FROM pg_class WHERE oid = 'envelope'::regclass)) held
WHERE relname = ANY (string_to_array($1::text, ',')::name[])
  AND pg_type.xmin = pg_current_xact_id()::xid
  AND held.privilege_type = 'UPDATE' AND held.grantee NOT IN (0, relowner);
