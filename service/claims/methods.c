#include "claims/methods.h"

#include "claims/calls.h"
#include "claims/listing.h"
#include "claims/summary.h"

#define FENCE "fence", &field_integer, .required = true, .example = "1772348700000000"

#define ATTEMPT                \
    "attempt", &field_integer, \
        .example = "1",        \
        .about =               \
            "One more for each grant after a lapse, a resolve or a release that kept its checkpoint."
#define ON_LAPSE                                                                       \
    "onLapse", &field_choice, .choices = (const char *const[]){"retry", "hold", NULL}, \
                              .example = "'hold'"
#define OMITTED                      \
    "resultOmitted", &field_boolean, \
        .about = "True if the work is done, and null stands in for its result."
#define TEXT_OR_NULL &field_any, .keywords = "{'type':['string','null']}"

static const struct field completed_fields[] = {
    {"state", &field_any, .required = true, .constant = "'completed'"},
    {"result", &field_any, .required = true, .example = "{'paid':true}"},
    {"replayed", &field_boolean, .required = true, .example = "true"},
    {FENCE},
    {"firstAt", &field_instant, .required = true},
    {"expiresAt", TEXT_OR_NULL, .required = true, .example = "'2026-03-02T07:05:00.000Z'",
     .about = "Null while it is kept."},
    {OMITTED},
    {0},
};

static const struct field claimed_fields[] = {
    {"state", &field_any, .required = true, .constant = "'claimed'"},
    {"claimToken", &field_text, .example = "'Jd0m3Yc1pQ7sVx9aK2uT5wLr'"},
    {FENCE},
    {ATTEMPT, .required = true},
    {ON_LAPSE, .required = true},
    {"leaseExpiresAt", &field_instant, .required = true},
    {"checkpoint", &field_any},
    {"mayHaveRun", &field_boolean,
     .about = "The database was rolled back within the last TTL, so an earlier attempt may be "
              "forgotten. Check before you run the work."},
    {"checkAfterMs", &field_integer,
     .about =
         "For this long an attempt that a rollback has lost may still be at work. Only a check that begins later can call it not done."},
    {0},
};

static const struct field resolution_fields[] = {
    {"outcome", &field_choice, .required = true,
     .choices = (const char *const[]){"done", "not_done", NULL}},
    {"at", &field_instant, .required = true},
    {"by", &field_text, .required = true, .about = "The id of the token."},
    {"byName", TEXT_OR_NULL, .required = true},
    {"reason", TEXT_OR_NULL, .required = true},
    {0},
};

static const struct form resolution = {{resolution_fields}, .about = "The last resolve."};

static const struct field entry_fields[] = {
    {"method", &field_text, .required = true, .example = "'charge'"},
    {"actorId", &field_text, .required = true, .example = "'alice'"},
    {"key", &field_text, .required = true, .example = "'order-17'"},
    {"state", &field_choice, .required = true, .choices = claim_state_names,
     .example = "'outcome_unknown'",
     .about =
         "`absent` if a claim would be granted and is no takeover; a list calls such an entry `reopened`. A miss has none of the optional fields."},
    {"entryId", &field_text, .required = true, .example = "'9c1f4b0e2a7d8356'",
     .about = "As the log shows it."},
    {"fence", &field_integer, .example = "1772348700000000"},
    {ATTEMPT},
    {ON_LAPSE},
    {"holder", TEXT_OR_NULL, .example = "'worker-7f9c'"},
    {"cause", &field_any, .keywords = "{'enum':['lapsed','failed',null]}", .example = "'failed'",
     .about = "Why the lease has ended without a result: it ran out, or the holder said `fail`."},
    {"error", TEXT_OR_NULL, .example = "'TimeoutError: no answer in 10 s'",
     .about = "What the holder reported."},
    {"version", &field_text, .example = "'5f0c1d9a7be24c31'",
     .about = "Opaque. It changes with every write."},
    {"claimedAt", &field_instant, .about = "When it got its present fence."},
    {"leaseExpiresAt", &field_instant},
    {"firstAt", &field_instant},
    {"expiresAt", TEXT_OR_NULL, .about = "Null while it is kept, or unfinished under `hold`."},
    {"replays", &field_integer, .example = "0",
     .about = "How often the result was replayed. It lags by up to 10 s, and may be too low."},
    {"lastReplayAt", TEXT_OR_NULL, .example = "null"},
    {"reopened", &field_boolean,
     .about = "True if it was resolved as not done, and has not been claimed since."},
    {"resolution", &field_object, .form = &resolution},
    {0},
};

static const struct field event_fields[] = {
    {"event", &field_choice, .required = true,
     .choices = (const char *const[]){"granted", "lapsed", "failed", "released", "resolved",
                                      "completed", NULL}},
    {"at", &field_instant, .required = true},
    {ATTEMPT, .required = true},
    {"holder", &field_text, .example = "'worker-7f9c'"},
    {"traceId", &field_text},
    {"error", &field_text},
    {"outcome", &field_choice, .choices = (const char *const[]){"done", "not_done", NULL}},
    {"by", &field_text, .about = "The id of the token that resolved."},
    {"byName", TEXT_OR_NULL},
    {"reason", TEXT_OR_NULL},
    {0},
};

static const struct form event = {{event_fields}, .name = "ClaimEvent"};

static const struct field history_fields[] = {
    {"history", &field_entries, .form = &event,
     .about = "Oldest first: the first 8 events, and the latest 24."},
    {"historyOmitted", &field_integer, .about = "How many lie between those."},
    {0},
};

static const struct field tally_fields[] = {
    {"count", &field_integer, .required = true, .example = "200"},
    {"oldestAgeMs", &field_any, .required = true, .keywords = "{'type':['integer','null']}",
     .example = "90000", .about = "Since the oldest was claimed."},
    {0},
};

static const struct form tally = {{tally_fields}, .name = "ClaimCount"};
static const struct form tallies = {
    {FIELDS({"in_progress", &field_object, .required = true, .form = &tally},
            {"lapsed", &field_object, .required = true, .form = &tally},
            {"outcome_unknown", &field_object, .required = true, .form = &tally},
            {"reopened", &field_object, .required = true, .form = &tally})}};
static const struct form group = {
    {FIELDS({"state", &field_choice, .required = true, .choices = claim_state_names},
            {"method", &field_text, .required = true, .example = "'charge'"}),
     tally_fields}};
static const struct form summary = {
    {FIELDS({"states", &field_object, .required = true, .form = &tallies},
            {"groups", &field_entries, .required = true, .form = &group,
             .about = "By state and method, oldest first, and 1,000 at most."},
            {"hasMore", &field_boolean, .required = true, .example = "false"})}};

static const struct form entry = {{entry_fields}, .name = "Claim"};
static const struct form resolved = {{entry_fields, FIELDS({OMITTED})}, .name = "Resolved"};
static const struct form inspected = {
    {entry_fields, history_fields,
     FIELDS({"checkpoint", &field_any}, {"result", &field_any}, {OMITTED})},
    .name = "Inspected"};
static const struct form page = {
    {FIELDS({"claims", &field_entries, .required = true, .form = &entry},
            {"cursor", TEXT_OR_NULL, .required = true, .example = "null"})}};

static const struct field result_fields[] = {
    {"status", &field_integer, .required = true, .example = "200"},
    {"data", &field_any, .required = true, .example = "null"},
    {"error", TEXT_OR_NULL, .required = true, .example = "null"},
    {"details", &field_map},
    {"meta", &field_map},
    {0},
};

static const struct form result = {
    {result_fields}, .about = "What /idempotency would have answered, and its status."};

const struct form claims_batch_answer = {
    {FIELDS({"results", &field_entries, .required = true, .form = &result})}};

static const struct form completed = {{completed_fields}, .name = "Completed"};
static const struct form claimed = {{claimed_fields}, .name = "Claimed"};
static const struct form failed = {{FIELDS({"failed", &field_boolean, .required = true})}};
static const struct form released = {{FIELDS({"released", &field_boolean, .required = true})}};
static const struct form expiring = {{FIELDS({"expiring", &field_boolean, .required = true})}};
static const struct form invalidated = {
    {FIELDS({"invalidated", &field_boolean, .required = true})}};

/* clang-format off */

#define OP(name, claim_op, form) \
    "idempotency." name, SCOPE_IDEMPOTENCY, &(form), .start = claims_start, \
    .conclude = claims_conclude, .op = (claim_op)
#define FIRST_RESULT 200, "The first result.", &completed, .may_be_replay = true

/* The ops come first, in the order of `enum claim_op`. */
const struct method idempotency_methods[] = {
    {OP("claim", OP_CLAIM, claim_form),
     .answers = ANSWERS({FIRST_RESULT}, {201, "It was granted, so run the work.", &claimed}),
     .route = {CLAIMS_ROUTE, .summary = "Ask to be the one who does the work"}},

    {OP("put", OP_PUT, put_form),
     .answers = ANSWERS({FIRST_RESULT}, {201, "The result was stored.", &completed}),
     .route = {CLAIMS_ROUTE, .summary = "Store the result"}},

    {OP("get", OP_GET, get_form),
     .answers = ANSWERS({200, "The first result, or null if a claim would be granted.", &completed,
                         .may_be_null = true, .may_be_replay = true}),
     .route = {CLAIMS_ROUTE, .summary = "Look, without claiming"}},

    {OP("heartbeat", OP_HEARTBEAT, heartbeat_form),
     .answers = ANSWERS({200, "The lease was renewed.", &claimed}),
     .route = {CLAIMS_ROUTE, .summary = "Renew the lease"}},

    {OP("release", OP_RELEASE, release_form),
     .answers = ANSWERS({200, "Whether the claim was released.", &released}),
     .route = {CLAIMS_ROUTE, .summary = "Say that nothing happened, and free the key"}},

    {OP("invalidate", OP_INVALIDATE, invalidate_form),
     .answers = ANSWERS({200, "Whether an entry was removed.", &invalidated}),
     .route = {CLAIMS_ROUTE, .summary = "Remove a result, so that the work can run again"}},

    {OP("inspect", OP_INSPECT, inspect_form), .other_scope = SCOPE_CLAIMS,
     .answers = ANSWERS({200, "The entry, with its checkpoint or result.", &inspected}),
     .route = {CLAIMS_ROUTE, .summary = "See all about an entry"}},

    {OP("resolve", OP_RESOLVE, resolve_form), .other_scope = SCOPE_CLAIMS,
     .answers = ANSWERS({200, "The entry, as it is after that resolve.", &resolved}),
     .route = {CLAIMS_ROUTE, .summary = "Say whether a lapsed holder's work took effect"}},

    {OP("fail", OP_FAIL, fail_form),
     .answers = ANSWERS({200, "The lease has ended.", &failed}),
     .route = {CLAIMS_ROUTE, .summary = "Say that the work failed, perhaps after it took effect"}},

    {OP("expire", OP_EXPIRE, expire_form),
     .answers = ANSWERS({200, "Whether it had been kept.", &expiring}),
     .route = {CLAIMS_ROUTE, .summary = "Start the TTL of an entry that was claimed with keep"}},

    {OP("unknown-op", OP_GET, unknown_op_form),
     .answers = ANSWERS({422, "Always.", .problem = &problem_validation_failed})},

    {"claims.list", SCOPE_CLAIMS, &claims_search_form, .has_no_account = true,
     .work = listing_claims,
     .answers = ANSWERS({200, "The cursor is null on the last page.", &page}),
     .route = {"GET /claims", BODY_NONE, "listClaims", TOPIC_CLAIMS,
               "List the tenant's entries, longest waiting first"}},

    {"claims.summary", SCOPE_CLAIMS, &claims_summary_form, .has_no_account = true,
     .work = summary_claims,
     .answers = ANSWERS({200, "The counts.", &summary}),
     .route = {"GET /claims/summary", BODY_NONE, "summariseClaims", TOPIC_CLAIMS,
               "Count the entries that have no result, by state and method"}},
    {0},
};

/* clang-format on */
