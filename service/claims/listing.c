#include "claims/listing.h"

#include "base/instant.h"
#include "claims/entry_row.h"
#include "claims/forms.h"
#include "claims/search.h"
#include "claims/view.h"

#include <endian.h>

enum {
    SIFTING_MS = 2000,
    SOURCES_LIMIT = 3,
};

/* The last entry of a page. Its bytes sort as the list does. */
struct __attribute__((packed)) position {
    uint64_t fence;
    struct digest key;
};

struct page {
    struct call *call;
    struct search *search;
    enum claim_state state; /* STATE_ABSENT if none was asked for. */
    struct bytes key;
    size_t limit;
    int64_t now;
    struct position after;
    json_t *claims;
    bool has_more;
};

/* The rows of one index, and how many of them have been taken. */
struct source {
    struct rows *rows;
    size_t taken;
};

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

/* Returns how many sources there are. A key is looked for in every state that can be searched. */
static size_t fetch(const struct page *page, struct db *db, struct source *sources)
{
    const struct call *call = page->call;
    bool has_state = page->state != STATE_ABSENT;
    bool is_any = !has_state && page->key.data;
    const struct param values[] = {
        search_account(page->search),
        search_methods(page->search),
        param_integer((int64_t)be64toh(page->after.fence)),
        param_bytes(BYTES_OF(page->after.key)),
        param_integer(page->now),
        param_integer((int64_t)page->limit + 1),
        param_integer_or_null(
            page->key.data != NULL,
            label_hash_key(call_service(call)->vault, call->exchange->principal.tenant, page->key)),
        param_uuid(&page->search->tenant),
        param_integer_or_null(has_state, page->state),
    };
    size_t count = 0;
    if (page->state < STATE_COMPLETED || !has_state)
        db_send(db, &sql_envelope_list_unfinished, (struct params){values, COUNT(values)},
                &sources[count++].rows);
    if (page->state == STATE_REOPENED || is_any)
        db_send(db, &sql_envelope_list_reopened, (struct params){values, COUNT(values) - 1},
                &sources[count++].rows);
    if (page->state == STATE_COMPLETED || (is_any && page->search->has_account))
        db_send(db, &sql_envelope_list_completed, (struct params){values, COUNT(values) - 2},
                &sources[count++].rows);
    db_sync(db);
    return count;
}

/* The source whose next row comes first, and that row's position. NULL once all are used up. */
static struct source *earliest(struct source *sources, size_t count, struct position *out)
{
    struct source *first = NULL;
    for (struct source *source = sources; source < sources + count; source++) {
        if (source->taken == rows_count(source->rows))
            continue;
        struct position next = {
            htobe64((uint64_t)rows_integer(source->rows, source->taken, ENTRY_ROW_FENCE))};
        rows_copy(source->rows, source->taken, ENTRY_ROW_KEY, &next.key, sizeof next.key);
        if (!first || memcmp(&next, out, sizeof next) < 0) {
            first = source;
            *out = next;
        }
    }
    return first;
}

/* A row of an older format has no hash of its key, so only its label tells. */
static void add_row(struct page *page, const struct rows *rows, size_t row)
{
    struct claim_entry entry = entry_row_read(rows, row);
    auto_buffer text = {0};
    struct label label;
    if (!entry_row_open_label(call_service(page->call)->vault, rows, row, &text, &label)) {
        outcome_fail(&page->call->outcome, &problem_unseal_failed);
    } else if (!page->key.data || bytes_equal(page->key, label.key)) {
        json_t *view = view_entry(&page->after.key, &entry, &label, page->now);
        if (claim_is_reopened(&entry))
            json_object_set_new(view, "state", json_string(claim_state_names[STATE_REOPENED]));
        json_array_append_new(page->claims, view);
    }
}

static void read_on(struct page *page, struct db *db)
{
    struct source sources[SOURCES_LIMIT] = {0};
    size_t count = fetch(page, db, sources);
    struct position next;
    struct source *source;
    for (size_t seen = 0;
         (source = earliest(sources, count, &next)) && seen < page->limit &&
         json_array_size(page->claims) < page->limit && !page->call->outcome.problem;
         seen++) {
        page->after = next;
        add_row(page, source->rows, source->taken++);
    }
    page->has_more = source != NULL;
    for (size_t i = 0; i < count; i++)
        rows_free(sources[i].rows);
}

static enum claim_state state_asked(const struct call *call)
{
    for (enum claim_state state = 0; claim_state_names[state]; state++)
        if (json_text_is(json_object_get(call->args, "state"), claim_state_names[state]))
            return state;
    return STATE_ABSENT;
}

void listing_claims(struct call *call, struct db *db)
{
    auto_search search = {0};
    json_auto_t *claims = json_array();
    struct page page = {call,
                        &search,
                        state_asked(call),
                        json_get_bytes(call->args, "key"),
                        (size_t)json_get_integer(call->args, "limit", CLAIMS_PAGE_DEFAULT),
                        .claims = claims};
    if (!search_read(call, &search) || !read_cursor(call, &page.after))
        return;
    if (page.state == STATE_COMPLETED && !search.has_account) {
        outcome_refuse_field(&call->outcome, "actorId", "required",
                             "Completed entries are listed for one actor at a time.");
        return;
    }
    const struct db_time time = clock_read(db);
    page.now = clock_passed(&time);
    int64_t deadline = monotonic_ms() + SIFTING_MS;
    do {
        read_on(&page, db);
        if (db_failure(db) || call->outcome.problem)
            return;
    } while (page.has_more && json_array_size(claims) < page.limit && monotonic_ms() < deadline);
    auto_buffer cursor = {0};
    if (page.has_more)
        base64url_encode(&cursor, BYTES_OF(page.after));
    outcome_succeed(&call->outcome, 200,
                    json_pack("{sO ss?}", "claims", claims, "cursor", cursor.data));
}
