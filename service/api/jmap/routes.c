#include "api/jmap/jmap.h"

#define ORIGIN "https://semel.example"
#define TEXT_FIELD(name, text) name, &field_text, .required = true, .example = "'" text "'"
#define CREATED_IDS \
    "createdIds", &field_map, .keywords = "{'additionalProperties':{'type':'string'}}"
#define INVOCATIONS                                                    \
    &field_texts, .required = true, .described_as = &field_invocation, \
                  .example = "[['Core/echo',{'hello':true},'0']]"

static const struct field_type field_invocation = {
    "array",
    .name = "Invocation",
    .keywords = "{'prefixItems':[{'type':'string'},{'type':'object'},{'type':'string'}],"
                "'minItems':3,'maxItems':3}",
};

static const struct field session_fields[] = {
    {"capabilities", &field_map, .required = true, .example = "{'" JMAP_RECORDS "':{}}"},
    {"accounts", &field_map, .required = true, .example = "{'aYWxpY2U':{'name':'alice'}}"},
    {"primaryAccounts", &field_map, .required = true, .example = "{'" JMAP_RECORDS "':'aYWxpY2U'}"},
    {TEXT_FIELD("username", "alice")},
    {TEXT_FIELD("apiUrl", ORIGIN "/jmap")},
    {TEXT_FIELD("downloadUrl", ORIGIN "/jmap/download/{accountId}/{blobId}/{name}?type={type}")},
    {TEXT_FIELD("uploadUrl", ORIGIN "/jmap/upload/{accountId}")},
    {TEXT_FIELD("eventSourceUrl",
                ORIGIN "/jmap/events?types={types}&closeafter={closeafter}&ping={ping}")},
    {TEXT_FIELD("state", "5f0c1d9a7be24c31")},
    {0},
};

static const struct field request_fields[] = {
    {"using", &field_texts, .required = true, .example = "['" JMAP_CORE "']"},
    {"methodCalls", INVOCATIONS, .max = JMAP_CALLS_LIMIT},
    {CREATED_IDS},
    {0},
};

static const struct field response_fields[] = {
    {"methodResponses", INVOCATIONS},
    {CREATED_IDS},
    {TEXT_FIELD("sessionState", "5f0c1d9a7be24c31")},
    {0},
};

static const struct field problem_fields[] = {
    {"type", &field_text, .required = true},
    {"status", &field_integer, .required = true},
    {"detail", &field_text, .required = true},
    {"limit", &field_text},
    {0},
};

static const struct form session = {{session_fields}};
static const struct form request = {{request_fields}, .is_open = true};
static const struct form response = {{response_fields}};
static const struct form problem = {{problem_fields}, .name = "JmapProblem"};

static void refuse_unoffered(struct exchange *exchange)
{
    exchange_refuse(exchange, &problem_not_implemented, NULL);
}

/* clang-format off */

#define NOT_OFFERED(operation_id) \
    BODY_NONE, operation_id, TOPIC_JMAP, "Not offered", .door = refuse_unoffered, \
    .answers = ANSWERS({501, "Always.", .problem = &problem_not_implemented})

const struct route jmap_routes[] = {
    {"GET /.well-known/jmap", BODY_NONE, "jmapSession", TOPIC_JMAP, "The JMAP session (RFC 8620)",
     .door = jmap_session, .names_actor = true,
     .answers = ANSWERS({200, "The session.", &session, .media = JSON_MEDIA})},

    {"POST /jmap", BODY_JSON, "jmapRequest", TOPIC_JMAP, "Run JMAP calls in order",
     .door = jmap_request, .finishes_claims = true, .refuse_size = jmap_refuse_size, .request = &request,
     .answers = ANSWERS(
         {200, "One response for each call.", &response, .media = JSON_MEDIA},
         {400, "A request-level error.", &problem, .media = "application/problem+json"},
         {400, .problem = &problem_bad_request})},

    {"POST /jmap/upload/{accountId}", NOT_OFFERED("jmapUpload")},
    {"GET /jmap/download/{accountId}/{blobId}/{name}", NOT_OFFERED("jmapDownload")},
    {0},
};

/* clang-format on */
