#include "claims/listing.h"

#include "base/metrics.h"
#include "claims/entry_row.h"
#include "claims/forms.h"
#include "claims/view.h"

#include <endian.h>

enum {
    GAUGE_LOCK_WAIT_MS = 50
};

/* The last entry of a page. */
struct __attribute__((packed)) position {
    uint64_t fence;
    struct digest key;
};

struct search {
    enum claim_state state; /* STATE_ABSENT for all that are unfinished. */
    bool has_account;
    struct uuid account;
    struct columns methods; /* Empty for any. */
    struct position after;
    size_t limit;
};

static void search_free(struct search *search)
{
    columns_free(&search->methods);
}

static bool read_cursor(struct call *call, struct position *out)
{
    struct bytes cursor = json_get_bytes(call->args, "cursor");
    auto_buffer bytes = {0};
    if (!cursor.size)
        return true;
    if (base64url_decode(&bytes, cursor) && bytes.size == sizeof *out) {
        memcpy(out, bytes.data, sizeof *out);
        return true;
    }
    outcome_refuse_field(&call->outcome, "cursor", "invalid_cursor",
                         "Not a cursor that this route gave.");
    return false;
}

/* Semel-Actor is no filter here: a client that always sends it would hide the other accounts. */
static bool read_account(struct call *call, struct search *search)
{
    const struct principal *principal = &call->exchange->principal;
    const char *named = json_get_text(call->args, "actorId");
    const char *actor = *principal->actor ? principal->actor : named;
    if (named && strcmp(named, actor) != 0) {
        outcome_fail(&call->outcome, &problem_foreign_actor);
    } else if (actor) {
        struct digest hash =
            vault_hash_account(call_service(call)->vault, principal->tenant, actor);
        search->has_account = true;
        search->account = label_claims_of(&hash);
    } else if (search->state == STATE_COMPLETED) {
        outcome_refuse_field(&call->outcome, "actorId", "required",
                             "Completed entries are listed for one actor at a time.");
    }
    return !call->outcome.problem;
}

static void add_method(const struct call *call, struct search *search, struct bytes method)
{
    columns_add(&search->methods,
                PARAMS(param_integer(label_hash_method(call_service(call)->vault,
                                                       call->exchange->principal.tenant, method))));
}

static bool read_methods(struct call *call, struct search *search)
{
    const struct principal *principal = &call->exchange->principal;
    struct bytes named = json_get_bytes(call->args, "method");
    if (named.data && !principal_may_use(principal, named)) {
        outcome_explain(&call->outcome, &problem_forbidden, "This token may not use that method.");
        return false;
    }
    if (named.data)
        add_method(call, search, named);
    else
        for (const char *each = NULL; (each = principal_next_method(principal, each));)
            add_method(call, search, bytes_from(each));
    return true;
}

static struct rows *find(const struct call *call, struct db *db, struct search *search, int64_t now)
{
    struct uuid tenant =
        label_hash_tenant(call_service(call)->vault, call->exchange->principal.tenant);
    const struct param values[] = {
        param_uuid(search->has_account ? &search->account : NULL),
        search->methods.rows ? columns_params(&search->methods, NO_PARAMS).list[0]
                             : param_bytes(NO_BYTES),
        param_integer((int64_t)be64toh(search->after.fence)),
        param_bytes(BYTES_OF(search->after.key)),
        param_integer(now),
        param_integer((int64_t)search->limit + 1),
        param_uuid(&tenant),
        param_integer_or_null(search->state != STATE_ABSENT, search->state),
    };
    bool is_completed = search->state == STATE_COMPLETED;
    /* Completed entries are found by their account, and need neither of the last two. */
    return db_run(db, is_completed ? &sql_envelope_list_completed : &sql_envelope_list_unfinished,
                  (struct params){values, COUNT(values) - (is_completed ? 2 : 0)});
}

static void answer_page(struct call *call, const struct rows *rows, size_t limit, int64_t now)
{
    json_auto_t *claims = json_array();
    struct position last = {0};
    for (size_t row = 0; row < rows_count(rows) && row < limit; row++) {
        struct claim_entry entry = entry_row_read(rows, row);
        auto_buffer text = {0};
        struct label label;
        if (!entry_row_open_label(call_service(call)->vault, rows, row, &text, &label)) {
            outcome_fail(&call->outcome, &problem_unseal_failed);
            return;
        }
        last.fence = htobe64((uint64_t)entry.fence);
        rows_copy(rows, row, ENTRY_ROW_KEY, &last.key, sizeof last.key);
        json_array_append_new(claims, view_entry(&last.key, &entry, &label, now));
    }
    auto_buffer cursor = {0};
    if (rows_count(rows) > limit)
        base64url_encode(&cursor, BYTES_OF(last));
    outcome_succeed(&call->outcome, 200,
                    json_pack("{sO ss?}", "claims", claims, "cursor", cursor.data));
}

void listing_claims(struct call *call, struct db *db)
{
    CLEANUP(search_free)
    struct search search = {.limit =
                                (size_t)json_get_integer(call->args, "limit", CLAIMS_PAGE_DEFAULT)};
    while (search.state < STATE_ABSENT &&
           !json_text_is(json_object_get(call->args, "state"), claim_state_names[search.state]))
        search.state++;
    if (!read_account(call, &search) || !read_methods(call, &search) ||
        !read_cursor(call, &search.after))
        return;
    auto_rows clock = db_run(db, &sql_clock_us, NO_PARAMS);
    int64_t now = rows_scalar(clock) / 1000;
    auto_rows rows = find(call, db, &search, now);
    if (rows)
        answer_page(call, rows, search.limit, now);
}

void listing_record_unfinished(struct db *db)
{
    auto_rows clock = db_run(db, &sql_clock_us, NO_PARAMS);
    int64_t now = rows_scalar(clock) / 1000;
    /* Token lookups share these workers, and must not wait for a locked table. */
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(GAUGE_LOCK_WAIT_MS)), NULL);
    auto_rows counts = db_run(db, &sql_envelope_count_unfinished, PARAMS(param_integer(now)));
    if (!counts)
        return;
    static const int columns[] = {[STATE_IN_PROGRESS] = UNFINISHED_ROW_IN_PROGRESS,
                                  [STATE_LAPSED] = UNFINISHED_ROW_LAPSED,
                                  [STATE_OUTCOME_UNKNOWN] = UNFINISHED_ROW_UNKNOWN};
    for (size_t state = 0; state < COUNT(columns); state++)
        metrics_record(METRIC_CLAIMS_UNFINISHED, claim_state_names[state], NULL,
                       (double)rows_integer(counts, 0, columns[state]));
    metrics_record(METRIC_OLDEST_UNKNOWN, NULL, NULL,
                   (double)rows_integer(counts, 0, UNFINISHED_ROW_OLDEST_MS) / 1000);
}
