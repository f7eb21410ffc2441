#include "access/methods.h"

#include "access/calls.h"
#include "access/list.h"

#define TOKEN_ID "id", &field_text, .required = true, .example = "'tok_3f0c4e4d9c1e4b7e'"

#define OR_NULL(type) .required = true, .keywords = "{'type':['" type "','null']}"
#define NAME "name", &field_text, .example = "'checkout'"
#define METHODS "methods", &field_texts, .example = "['charge']"
#define EXPIRY_EXAMPLE .example = "'2099-01-01T00:00:00.000Z'"

static const struct field created_fields[] = {
    {TOKEN_ID}, {"token", &field_text, .required = true, .example = "'semel_example'"},
    {NAME},     {"expiresAt", &field_instant, EXPIRY_EXAMPLE},
    {METHODS},  {0},
};

static const struct field listed_fields[] = {
    {TOKEN_ID},
    {NAME, OR_NULL("string")},
    {"actorId", &field_text, OR_NULL("string"), .example = "'alice'"},
    {"scopes", &field_texts, .required = true, .example = "['idempotency']"},
    {METHODS, OR_NULL("array"), .about = "Null for any."},
    {"createdAt", &field_instant, .required = true},
    {"expiresAt", &field_text, OR_NULL("string"), EXPIRY_EXAMPLE,
     .about = "A time, or null for never."},
    {0},
};

static const struct form created = {{created_fields}};
static const struct form listed = {{listed_fields}, .name = "Token"};

static const struct form self = {
    {listed_fields,
     FIELDS(
         {"tenant", &field_text, .required = true, .example = "'acme'"},
         {"standsIn", &field_any, .constant = "true",
          .about =
              "The link of `semel dev`, which makes, lists and revokes tokens that outlive it."})},
    .name = "OwnToken"};

static const struct form page = {
    {FIELDS({"tokens", &field_entries, .required = true, .form = &listed},
            {"cursor", &field_text, OR_NULL("string"), .example = "null"})}};

static const struct form revoked = {
    {FIELDS({TOKEN_ID}, {"revoked", &field_any, .required = true, .constant = "true"})}};

/* clang-format off */
const struct method tokens_methods[] = {
    {"token.create", SCOPE_TOKENS, &token_form, .has_no_account = true, .lane = LANE_CONTROL,
     .change = tokens_create, .conclude = tokens_reveal,
     .answers = ANSWERS({201, "The token is shown only here, and in a replay.", &created}),
     .route = {"POST /tokens", BODY_JSON, "createToken", TOPIC_ACCESS,
               "Make a token that is no wider than this one, and lives no longer",
               "The Idempotency-Key belongs to the calling token."}},

    {"token.list", SCOPE_TOKENS, &token_list_form, .has_no_account = true, .lane = LANE_RECORDS,
     .work = tokens_list,
     .answers = ANSWERS({200, "The cursor is null on the last page. Others may be short.", &page}),
     .route = {"GET /tokens", BODY_NONE, "listTokens", TOPIC_ACCESS,
               "List the tokens that this one could have made",
               "The oldest first, expired ones too, and without their secrets."}},

    {"token.self", 0, &form_empty, .has_no_account = true, .start = tokens_show_self,
     .answers = ANSWERS({200, "The calling token, without its secret.", &self}),
     .route = {"GET /tokens/self", BODY_NONE, "getOwnToken", TOPIC_ACCESS,
               "Show this token's tenant, actor and scopes", .survives_outage = true}},

    {"token.revoke", SCOPE_TOKENS, &form_empty, .has_no_account = true, .lane = LANE_CONTROL,
     .work = tokens_revoke,
     .answers = ANSWERS({200, "Revoked.", &revoked}),
     .route = {"DELETE /tokens/{id}", BODY_NONE, "revokeToken", TOPIC_ACCESS,
               "Revoke a token, on all replicas within 5 s"}},
    {0},
};
/* clang-format on */
