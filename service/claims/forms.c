#include "claims/forms.h"

#include "base/instant.h"
#include "base/text.h"
#include "call/guard.h"
#include "call/principal.h"
#include "claims/fingerprint.h"

#define LONGEST_MS (400 * DAY_MS)

enum {
    WAIT_LIMIT_MS = 30000,
    TOKEN_SHORTEST = 16,
    IGNORE_LIMIT = 100,
    REASON_LIMIT = 1024,
    TRACEPARENT_LIMIT = 512,
    ERROR_LIMIT = 1 << 20,
};

const char *const claim_op_names[] = {"claim",   "put",        "get",     "heartbeat",
                                      "release", "invalidate", "inspect", "resolve",
                                      "fail",    "expire",     NULL};
static const char *const lapse_choices[] = {"retry", "hold", NULL};

#define CLAIM_TOKEN "claimToken", &field_key, .min = TOKEN_SHORTEST, .max = IDENTIFIER_LIMIT
#define LEASE "leaseMs", &field_integer, .min = 1, .max = LONGEST_MS

#define SELF(name) "{'$ref':'#/components/schemas/" name "'}"
#define WHOLE_CHARACTERS "^[^\\\\ud800-\\\\udfff]*$"
#define NESTING(name)                                      \
    "'items':" SELF(name) ",'additionalProperties':" SELF( \
        name) ",'propertyNames':{'pattern':'" WHOLE_CHARACTERS "'}"
#define ANY_TYPE "'type':['object','array','string','number','boolean','null']"

static const struct field_type field_payload = {
    .name = "Payload",
    .about = "Any JSON value. It may have 1 MiB, unless the service is configured otherwise.",
    .keywords = "{" ANY_TYPE "," NESTING("Payload") "}",
};

static const struct field_type field_arguments = {
    .name = "Arguments",
    .about = "Any JSON value that has an RFC 8785 form. Send a number beyond 64 bits as a string.",
    .pattern = "^[^" PATTERN_SURROGATES "]*$",
    .keywords = "{" ANY_TYPE "," NESTING("Arguments") ",'exclusiveMinimum':-9223372036854775808,"
                                                      "'exclusiveMaximum':9223372036854775808}",
};

static const struct field_type field_pointer = {"string", .pattern = "^(/([^~" PATTERN_SURROGATES
                                                                     "]|~[01])*)?$"};

static const struct field naming[] = {
    {"method", &field_key, .required = true, .max = IDENTIFIER_LIMIT, .example = "'charge'"},
    {"actorId", &field_key, .max = ACTOR_LIMIT, .example = "'alice'",
     .about = "Required unless the token is bound to an actor, or Semel-Actor names one."},
    {"key", &field_key, .required = true, .max = IDENTIFIER_LIMIT, .example = "'order-17'"},
    {"guardKey", &field_boolean,
     .about =
         "Refuse a key that the guard would, such as `order-undefined`. True by default for a claim, a get, and a put without a claimToken."},
    {"traceparent", &field_text, .max = TRACEPARENT_LIMIT,
     .about =
         "As the header of W3C Trace Context, in whose place it stands. One that is not valid is ignored."},
    {0},
};

static const struct field comparing[] = {
    {"args", &field_any, .described_as = &field_arguments, .example = "{'amount':10}",
     .about = "Compared by their RFC 8785 form."},
    {"requestFingerprint", &field_key, .max = IDENTIFIER_LIMIT,
     .about = "An opaque stand-in for args."},
    {"ignore", &field_texts, .max = IGNORE_LIMIT, .described_as = &field_pointer,
     .about = "JSON Pointers into args that do not count."},
    {0},
};

static const struct field creating[] = {
    {"ttlMs", &field_integer, .min = 1, .max = LONGEST_MS,
     .about = "How long the result is kept. A put can lengthen its claim's, and not shorten it."},
    {CLAIM_TOKEN, .about = "A claim may bring its own. A put names the claim that it completes."},
    {0},
};

static const struct field claiming[] = {
    {LEASE, .about = "How long the key is held.", .fallback = "60000"},
    {"waitMs", &field_integer, .max = WAIT_LIMIT_MS, .about = "How long to wait for a held key."},
    {"onLapse", &field_choice, .choices = lapse_choices, .fallback = "'hold'",
     .about =
         "If the holder dies or fails: `hold` the key until it is resolved, or `retry` work that is safe to repeat."},
    {"keep", &field_boolean,
     .about = "The TTL does not run until `expire` is called: for a step of a longer job."},
    {"holder", &field_key, .max = IDENTIFIER_LIMIT,
     .about = "Who is doing the work, such as a pod's name."},
    {"checkpoint", &field_any, .described_as = &field_payload,
     .about = "The first one. It never replaces one that an attempt has saved."},
    {0},
};

static const struct field putting[] = {
    {"result", &field_any, .keeps_null = true, .described_as = &field_payload,
     .example = "{'paid':true}", .about = "It comes back byte for byte."},
    {"resultOmitted", &field_boolean,
     .about = "The work is done, but its result is not to be stored."},
    {0},
};

static const struct field holding[] = {{CLAIM_TOKEN, .required = true}, {0}};

static const struct field renewing[] = {
    {LEASE, .about = "Defaults to the claim's own."},
    {"checkpoint", &field_any, .described_as = &field_payload,
     .about = "Handed to whoever takes over."},
    {0},
};

static const struct field failing[] = {
    {"error", &field_text, .max = ERROR_LIMIT, .example = "'TimeoutError: no answer in 10 s'",
     .about = "What went wrong. Its first 500 bytes are kept, sealed, as one line."},
    {"checkpoint", &field_any, .described_as = &field_payload,
     .about = "Handed to whoever takes over."},
    {0},
};

static const struct field fencing[] = {
    {"fence", &field_integer, .min = 1, .max = SAFE_INTEGER_MAX,
     .about = "Only the entry with this fence, in any state. Without it, only a completed one."},
    {0},
};

static const struct field releasing[] = {
    {"keepCheckpoint", &field_boolean,
     .about =
         "Count this attempt, and keep its checkpoint and args for one TTL. After a takeover that is always so."},
    {0},
};

static const char *const outcomes[] = {"done", "not_done", NULL};

static const struct field resolving[] = {
    {"version", &field_key, .required = true, .max = IDENTIFIER_LIMIT,
     .example = "'5f0c1d9a7be24c31'", .about = "The version that was looked at."},
    {"outcome", &field_choice, .required = true, .choices = outcomes, .example = "'done'"},
    {"reason", &field_text, .max = REASON_LIMIT, .about = "Shown by inspect."},
    {0},
};

static const struct field any_op[] = {
    {"op", &field_choice, .required = true, .choices = claim_op_names},
    {"result", &field_any},
    {"resultOmitted", &field_any},
    {"keepCheckpoint", &field_any},
    {"version", &field_any},
    {"outcome", &field_any},
    {"reason", &field_any},
    {"error", &field_any},
    {0},
};

static void check_comparing(json_t *call, struct issues *issues)
{
    if (json_object_get(call, "args") && json_object_get(call, "requestFingerprint"))
        issues_add(issues, "requestFingerprint", "conflicting_fields",
                   "Send args or requestFingerprint, not both.");
    const json_t *ignore = json_object_get(call, "ignore");
    for (size_t i = 0; i < json_array_size(ignore) && i < IGNORE_LIMIT; i++) {
        if (!fingerprint_is_pointer(json_text(json_array_get(ignore, i)))) {
            auto_free char *path = memory_format("ignore.%zu", i);
            issues_add(issues, path, "invalid_pointer", "Must be a JSON Pointer, such as /sentAt.");
        }
    }
}

static void check_key_if(bool is_guarded, json_t *call, struct issues *issues)
{
    struct bytes key = json_get_bytes(call, "key");
    const json_t *asked = json_object_get(call, "guardKey");
    if (text_trim(key).size && (json_is_boolean(asked) ? json_is_true(asked) : is_guarded))
        guard_check_key(key, "key", issues);
}

/* For the calls that start work or give a result away. */
static void check_key(json_t *call, struct issues *issues)
{
    check_key_if(true, call, issues);
}

static void check_key_of_put(json_t *call, struct issues *issues)
{
    check_key_if(!json_has(call, "claimToken"), call, issues);
}

/* An entry that is there can be finished and settled, whatever its key. */
static void check_key_if_asked(json_t *call, struct issues *issues)
{
    check_key_if(false, call, issues);
}

static void check_result(json_t *call, struct issues *issues)
{
    const json_t *result = json_object_get(call, "result");
    bool omitted = json_get_flag(call, "resultOmitted");
    if (!result && !omitted)
        issues_add(issues, "result", "required", "This field is required.");
    if (result && !json_is_null(result) && omitted)
        issues_add(issues, "resultOmitted", "conflicting_fields",
                   "Send result or resultOmitted, not both.");
}

static void check_outcome(json_t *call, struct issues *issues)
{
    const json_t *outcome = json_object_get(call, "outcome");
    if (json_text_is(outcome, "done")) {
        check_result(call, issues);
        return;
    }
    if (json_is_null(json_object_get(call, "result")))
        json_object_del(call, "result");
    if (json_text_is(outcome, "not_done") &&
        (json_has(call, "result") || json_get_flag(call, "resultOmitted")))
        issues_add(issues, "result", "conflicting_fields", "Work that was not done has no result.");
}

#define GUARD_IS(value) "{'required':['guardKey'],'properties':{'guardKey':{'const':" value "}}}"
#define GUARDED_IF(condition)                                          \
    "{'if':" condition ",'then':{'properties':{'key':{'allOf':[" SELF( \
        "Identity") ",{'not':{'type':'string','pattern':'" GUARD_JOINED_PATTERN "'}}]}}}}"
#define HAS_TOKEN "{'required':['claimToken'],'properties':{'claimToken':true}}"
#define KEY_KEYWORDS GUARDED_IF("{'not':" GUARD_IS("false") "}")
#define ASKED_KEY_KEYWORDS GUARDED_IF(GUARD_IS("true"))
#define PUT_KEY_KEYWORDS                                                                          \
    GUARDED_IF("{'anyOf':[" GUARD_IS("true") ",{'not':{'anyOf':[" GUARD_IS("false") "," HAS_TOKEN \
                                                                                    "]}}]}")
#define COMPARING_KEYWORDS "{'not':{'required':['args','requestFingerprint']}}"
#define OMITTED "{'required':['resultOmitted'],'properties':{'resultOmitted':{'const':true}}}"
#define GIVEN "{'required':['result'],'properties':{'result':true}}"
#define RESULT_KEYWORDS "{'oneOf':[" GIVEN "," OMITTED "]}"
#define OUTCOME_KEYWORDS                                                            \
    "{'if':{'properties':{'outcome':{'const':'done'}}},'then':" RESULT_KEYWORDS "," \
    "'else':{'not':{'anyOf':[" GIVEN "," OMITTED "]}}}"

const struct form claim_form = {{naming, comparing, creating, claiming},
                                {check_key, check_comparing},
                                .name = "ClaimCall",
                                .keywords = {KEY_KEYWORDS, COMPARING_KEYWORDS}};
const struct form put_form = {{naming, comparing, creating, putting},
                              {check_key_of_put, check_comparing, check_result},
                              .name = "PutCall",
                              .keywords = {PUT_KEY_KEYWORDS, COMPARING_KEYWORDS, RESULT_KEYWORDS}};
const struct form get_form = {{naming, comparing},
                              {check_key, check_comparing},
                              .name = "GetCall",
                              .keywords = {KEY_KEYWORDS, COMPARING_KEYWORDS}};
const struct form heartbeat_form = {{naming, holding, renewing},
                                    {check_key_if_asked},
                                    .name = "HeartbeatCall",
                                    .keywords = {ASKED_KEY_KEYWORDS}};
const struct form fail_form = {{naming, holding, failing},
                               {check_key_if_asked},
                               .name = "FailCall",
                               .keywords = {ASKED_KEY_KEYWORDS}};
const struct form release_form = {{naming, holding, releasing},
                                  {check_key_if_asked},
                                  .name = "ReleaseCall",
                                  .keywords = {ASKED_KEY_KEYWORDS}};
const struct form invalidate_form = {{naming, fencing},
                                     {check_key_if_asked},
                                     .name = "InvalidateCall",
                                     .keywords = {ASKED_KEY_KEYWORDS}};
const struct form inspect_form = {
    {naming}, {check_key_if_asked}, .name = "InspectCall", .keywords = {ASKED_KEY_KEYWORDS}};
const struct form expire_form = {
    {naming}, {check_key_if_asked}, .name = "ExpireCall", .keywords = {ASKED_KEY_KEYWORDS}};
const struct form resolve_form = {{naming, resolving, putting},
                                  {check_key_if_asked, check_outcome},
                                  .name = "ResolveCall",
                                  .keywords = {ASKED_KEY_KEYWORDS, OUTCOME_KEYWORDS}};
const struct form unknown_op_form = {{any_op, naming, comparing, creating, claiming, fencing},
                                     {check_comparing}};

const struct form claims_batch_form = {
    {FIELDS(
        {"calls", &field_entries, .required = true, .max = BATCH_LIMIT,
         .about = "Bodies of /idempotency, without waitMs.",
         .keywords = "{'items':{'allOf':[" SELF(
             "IdempotencyCall") ",{'not':{'required':['waitMs'],'properties':{'waitMs':true}}}]}}",
         .example = "[{'op':'get','method':'charge','actorId':'alice','key':'order-17'}]"})},
    .name = "IdempotencyBatch"};

static const char *const listed_states[] = {"in_progress", "lapsed",   "outcome_unknown",
                                            "completed",   "reopened", NULL};

static const struct field narrowing[] = {
    {"actorId", &field_key, .max = ACTOR_LIMIT},
    {"method", &field_key, .max = IDENTIFIER_LIMIT},
    {0},
};

static const struct field searching[] = {
    {"state", &field_choice, .choices = listed_states,
     .about = "Without it, the first three, or all with a key. `completed` needs an actorId."},
    {"key", &field_key, .max = IDENTIFIER_LIMIT, .about = "Only this key, under any method."},
    {"limit", &field_integer, .min = 1, .max = BATCH_LIMIT, .fallback = "100",
     .about = "At most this many."},
    {"cursor", &field_text, .max = IDENTIFIER_LIMIT, .about = "The cursor of the page before."},
    {0},
};

const struct form claims_search_form = {{searching, narrowing}};
const struct form claims_summary_form = {{narrowing}};
