-- columns: token_row hash, id, tenant, scope_names, created_at, account, cell, is_limited,
--          expires_at

-- name: token_insert
INSERT INTO token (@token_row)
VALUES ($1::bytea, $2::text, $3::text, $4::text, $5::bigint, $6::bytea, $7::bytea, $8::bigint = 1,
        $9::bigint);

-- name: token_by_hash
SELECT @token_row FROM token WHERE hash IN ($1::bytea, $2::bytea);

-- name: token_by_id
SELECT @token_row FROM token WHERE id = $1::text;

-- name: token_list
SELECT @token_row FROM token ORDER BY created_at, id;

-- name: token_page_of_tenant
SELECT @token_row FROM token
WHERE tenant = $1::text AND (created_at, id) > ($2::bigint, $3::text)
ORDER BY created_at, id LIMIT $4::bigint;

-- name: token_page_of_account
SELECT @token_row FROM token
WHERE account = $1::bytea AND (created_at, id) > ($2::bigint, $3::text)
ORDER BY created_at, id LIMIT $4::bigint;

-- name: token_set_scopes
UPDATE token SET scope_names = $2::text WHERE id = $1::text;

-- name: token_delete
DELETE FROM token WHERE id = $1::text RETURNING id;

-- name: token_delete_bound
DELETE FROM token WHERE account = $1::bytea RETURNING @token_row;
