/* The claim state machine: what a call means, given the stored entry and the database's clock. */
#pragma once

#include "store/clock.h"
#include "vault/crypto.h"

/* A fence is the database's clock in microseconds, or one more than the key's last fence. The last
 * fence is forgotten when a row is swept, so two rules keep fences rising across that: a row is
 * swept only once its fence is this old, and a claim that took longer than this to be inserted gets
 * a new fence before it is granted. Should the clock go back, the highest fence that was swept is
 * known too. */
#define FENCE_GRACE_US INT64_C(500000)

#define DEFAULT_LEASE_MS INT64_C(60000)

enum claim_op {
    OP_CLAIM,
    OP_PUT,
    OP_GET,
    OP_HEARTBEAT,
    OP_RELEASE,
    OP_INVALIDATE,
    OP_INSPECT,
    OP_RESOLVE,
    OP_FAIL,
    OP_EXPIRE,
};

/* Stored in the `state` column. */
enum entry_state {
    ENTRY_VACANT = 0, /* Until it expires, it may keep a released attempt's checkpoint. */
    ENTRY_CLAIMED = 1,
    ENTRY_CLAIMED_HOLD = 2,
    ENTRY_COMPLETED = 3,
    ENTRY_REOPENED = 4, /* Resolved as not done, and not yet claimed again. */
    ENTRY_REOPENED_HOLD = 5,
};

/* What the cell of a completed entry holds. The last two are stored in `lease_ms`, negated. */
enum result_state {
    RESULT_STORED = 0,
    RESULT_OMITTED = 1,
    RESULT_ERASED = 2,
};

/* An entry's state as callers know it. */
enum claim_state {
    STATE_IN_PROGRESS,
    STATE_LAPSED,
    STATE_OUTCOME_UNKNOWN,
    STATE_COMPLETED,
    STATE_ABSENT,
    STATE_REOPENED, /* Only in lists. To a call on its key such an entry is absent. */
};

struct optional_digest {
    bool present;
    struct digest value;
};

/* Zero-initialised is a key that has no row. */
struct claim_entry {
    enum entry_state state;
    enum result_state result;
    int64_t version; /* Random for each write. */
    int64_t fence;
    int64_t attempt;
    int64_t ttl_ms;
    int64_t lease_ms;
    int64_t state_at; /* When the lease ends, or when the result arrived. */
    int64_t expires_at;
    bool has_payload;
    bool has_failed; /* Its holder said so. It counts only while the entry is claimed. */
    bool is_kept;    /* Its TTL does not run until OP_EXPIRE. */
    int64_t replays; /* These two are only read: replays.h writes them. */
    int64_t replayed_at;
    struct optional_digest fingerprint;
    struct optional_digest claim;
    struct optional_digest resolve; /* Of the last one that applied. */
};

struct claim_request {
    enum claim_op op;
    struct optional_digest fingerprint;
    struct optional_digest token;
    int64_t ttl_ms;
    bool names_ttl;   /* Otherwise that is the default, which lengthens nothing. */
    int64_t lease_ms; /* 0 for the default: a minute, or on a heartbeat the claim's own length. */
    bool hold;
    bool keep;
    int64_t fence;        /* For an invalidate. A claim replaces the result that has this one. */
    struct bytes payload; /* The result or checkpoint, borrowed. A resolve without is "not done". */
    bool omits_result;
    bool keeps_checkpoint;
    bool needs_new_fence;

    /* For a resolve: the version that was looked at, and a hash of all that it says. */
    int64_t version;
    struct digest resolve;
};

enum verdict {
    VERDICT_UNDECIDED,
    VERDICT_CLAIMED,
    VERDICT_RENEWED,
    VERDICT_FAILED,
    VERDICT_STORED,
    VERDICT_REPLAY,
    VERDICT_ABSENT,
    VERDICT_RELEASED,
    VERDICT_INVALIDATED,
    VERDICT_EXPIRING,
    VERDICT_UNTOUCHED, /* A release, an invalidate or an expire that found nothing to do. */
    VERDICT_INSPECTED,
    VERDICT_RESOLVED,
    VERDICT_RESOLVED_BEFORE,
    VERDICT_IN_PROGRESS,
    VERDICT_OUTCOME_UNKNOWN,
    VERDICT_CLAIM_LOST,
    VERDICT_KEY_REUSE,
    VERDICT_NOT_RESOLVABLE,
    VERDICT_ERASED,
    VERDICT_ASK_ALONE, /* Its answer has no room in its batch. */
    VERDICT_UNSEAL_FAILED,
    VERDICT_UNAVAILABLE,
};

/* Which payload the entry has afterwards, where the caller or the write needs it. */
enum payload_source {
    PAYLOAD_NONE,
    PAYLOAD_STORED,
    PAYLOAD_GIVEN,
};

struct decision {
    enum verdict verdict;
    bool writes; /* The verdict holds only once `entry` has replaced the one it was based on. */
    enum payload_source payload;
    struct claim_entry entry;
    bool continues; /* The entry goes on from the stored one, and does not start anew. */
    int64_t now;
    int64_t passed;         /* See clock_passed. */
    bool may_have_run;      /* A lost history may have had an entry that would still count. */
    int64_t check_after_ms; /* For so long, a lost claim's work may yet take effect. */
};

struct decision claim_decide(struct claim_entry stored, const struct claim_request *request,
                             const struct db_time *time);

/* For an entry that has not expired. */
enum claim_state claim_state_of(const struct claim_entry *entry, int64_t now);

/* In the order of `enum claim_state`, ending with NULL. */
extern const char *const claim_state_names[];

/* Whether the lease ended by its holder's report, and not by running out. */
bool claim_has_failed(const struct claim_entry *entry);

bool claim_is_reopened(const struct claim_entry *entry);
bool claim_is_held_on_lapse(const struct claim_entry *entry);
bool claim_shows_stored_payload(enum verdict verdict);
