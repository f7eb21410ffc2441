#include "access/methods.h"

#include "access/accounts.h"
#include "access/calls.h"
#include "access/carers.h"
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

#define GRANT_ID "id", &field_text, .required = true, .example = "'grt_3f0c4e4d9c1e4b7e'"
#define ACTOR_ID "actorId", &field_text, .required = true, .example = "'alice'"
#define SCOPES "scopes", &field_texts, .required = true, .example = "['read']"

static const struct form grant = {
    {FIELDS({GRANT_ID}, {ACTOR_ID},
            {"subject", &field_text, .required = true, .example = "'carol'"}, {SCOPES},
            {"createdAt", &field_instant, .required = true},
            {"expiresAt", &field_text, OR_NULL("string"), EXPIRY_EXAMPLE})},
    .name = "Grant"};
static const struct form grants = {
    {FIELDS({"grants", &field_entries, .required = true, .form = &grant})}};
static const struct form grant_revoked = {
    {FIELDS({GRANT_ID}, {"revoked", &field_any, .required = true, .constant = "true"})}};

static const struct form account = {{FIELDS({ACTOR_ID}, {SCOPES})}};
static const struct form accounts = {
    {FIELDS({"accounts", &field_entries, .required = true, .form = &account},
            {"cursor", &field_text, OR_NULL("string"), .example = "null"},
            {"since", &field_text, OR_NULL("string"), .example = "null",
             .about = "On the last page, for a token of the whole tenant."})}};

#define FOR_OWNERS "For the account's own subject, or a token with the scope tokens."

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

    {"grant.create", 0, &grant_form, .lane = LANE_CONTROL, .change = carers_grant,
     .answers = ANSWERS({201, "It replaces any grant to that subject.", &grant}),
     .route = {"POST /grants", BODY_JSON, "createGrant", TOPIC_ACCESS,
               "Let another subject act on this account", FOR_OWNERS}},

    {"grant.list", 0, &form_empty, .lane = LANE_RECORDS, .work = carers_list,
     .answers = ANSWERS({200, "All of them, expired ones too.", &grants}),
     .route = {"GET /grants", BODY_NONE, "listGrants", TOPIC_ACCESS,
               "List who may act on this account", FOR_OWNERS}},

    {"grant.revoke", 0, &form_empty, .lane = LANE_CONTROL, .change = carers_revoke,
     .answers = ANSWERS({200, "Revoked.", &grant_revoked}),
     .route = {"DELETE /grants/{id}", BODY_NONE, "revokeGrant", TOPIC_ACCESS,
               "Revoke a grant, on all replicas within 5 s", FOR_OWNERS}},

    {"account.list", SCOPE_READ, &account_list_form, .has_no_account = true,
     .start = accounts_start_list,
     .answers = ANSWERS({200, "The cursor is null on the last page. Others may be short.", &accounts}),
     .route = {"GET /accounts", BODY_NONE, "listAccounts", TOPIC_ACCESS,
               "List the accounts that the caller may act for, or those that have changed"}},
    {0},
};
/* clang-format on */
