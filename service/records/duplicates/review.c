#include "records/duplicates/review.h"

#include "records/duplicates/disagreements.h"
#include "records/duplicates/namesakes.h"
#include "records/duplicates/stretch.h"
#include "records/read/snapshot.h"

enum {
    DEFAULT_LIMIT = 100,
    ROWS_FOR_EACH_GROUP = 10, /* What a page may read, for each group that it may hold. */
    POSITION_TEXT = 32,
};

/* A cursor. A page that ends within a stretch leaves the next to read that stretch again, so the
 * groups do not depend on the limit. */
struct progress {
    const struct kind *kind; /* NULL at the end. */
    struct position start;   /* Of the stretch. */
    struct rank given;       /* The last group of this kind that was given. */
    bool in_disagreements;   /* They come before all kinds, by the ids below that of `start`. */
};

struct page {
    struct ledger *ledger;
    const struct kind *only; /* NULL for every kind. */
    int64_t from;
    size_t limit;
    size_t rows_read;
    json_t *groups;
    struct progress progress;
};

static struct progress start_of(const struct kind *kind)
{
    struct position top = {INSTANT_MAX};
    memset(&top.id, 0xff, sizeof top.id);
    return (struct progress){kind, top, {top}};
}

static void write_progress(struct buffer *out, const struct progress *progress)
{
    buffer_char(out, (char)((progress->in_disagreements ? 'a' : 'A') + progress->kind->id));
    buffer_char(out, (char)('A' + progress->given.code));
    cursor_write_position(out, &progress->start);
    cursor_write_position(out, &progress->given.lead);
}

static bool read_progress(struct bytes text, struct progress *out)
{
    if (text.size != 2 + 2 * POSITION_TEXT || text.data[1] < 'A' ||
        text.data[1] >= 'A' + WARNING_COUNT)
        return false;
    out->in_disagreements = text.data[0] >= 'a';
    out->kind = kind_by_id(text.data[0] - (out->in_disagreements ? 'a' : 'A'));
    out->given.code = (enum warning)(text.data[1] - 'A');
    return out->kind &&
           cursor_read_position((struct bytes){text.data + 2, POSITION_TEXT}, &out->start) &&
           cursor_read_position((struct bytes){text.data + 2 + POSITION_TEXT, POSITION_TEXT},
                                &out->given.lead);
}

static void finish_kind(struct page *page)
{
    size_t next = kind_place(page->progress.kind) + 1;
    page->progress = start_of(next < KIND_COUNT && !page->only ? kinds[next] : NULL);
}

/* Frees the grouping. False if the page had no room for all of its groups. */
static bool take_groups(struct page *page, struct grouping *grouping, int64_t from)
{
    size_t count = 0;
    auto_free struct found_group *groups = grouping_list(grouping, &count);
    bool has_room = true;
    for (size_t i = 0; i < count && groups[i].rank.lead.at >= from; i++) {
        if (rank_order(&groups[i].rank, &page->progress.given) <= 0)
            continue;
        has_room = json_array_size(page->groups) < page->limit;
        if (!has_room)
            break;
        page->progress.given = groups[i].rank;
        json_array_append_new(page->groups,
                              json_pack("{ss ss so}", "kind", page->progress.kind->name, "code",
                                        warning_code(groups[i].rank.code), "ids",
                                        grouping_ids(grouping, &groups[i])));
    }
    grouping_free(grouping);
    return has_room;
}

static json_t *disagreement_of(const struct page *page, const struct uuid *id)
{
    const struct record *record =
        ledger_record(page->ledger, page->only, bytes_from(uuid_format(id).text));
    if (!record || record_is_deleted(record) ||
        (!record->kind->reference && record_time(record) < page->from))
        return NULL;
    return disagreements_group(page->ledger, record);
}

/* False if the page had no room for all that it read. */
static bool take_disagreements(struct page *page)
{
    struct uuid *last = &page->progress.start.id;
    auto_rows rows = disagreements_walk(page->ledger, last, STRETCH_ROWS);
    page->rows_read += rows_count(rows);
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct uuid id = {0};
        rows_copy(rows, row, DISPUTED_ROW_RECORD, &id, sizeof id);
        json_auto_t *group = disagreement_of(page, &id);
        if (group && json_array_size(page->groups) == page->limit)
            return false;
        if (group)
            json_array_append(page->groups, group);
        *last = id;
    }
    if (rows_count(rows) < STRETCH_ROWS)
        page->progress = start_of(page->progress.kind);
    ledger_forget(page->ledger);
    return true;
}

/* False once the page is full. */
static bool advance(struct page *page)
{
    if (page->progress.in_disagreements)
        return take_disagreements(page);
    const struct kind *kind = page->progress.kind;
    struct stretch_result found = {0};
    if (kind->reference)
        found.grouping = namesakes_find(page->ledger, kind);
    else
        found = stretch_find(page->ledger, kind, &page->progress.start);
    page->rows_read += found.rows_read;
    if (!take_groups(page, found.grouping, kind->reference ? INSTANT_MIN : page->from))
        return false;
    if (found.has_next && found.next.at >= page->from)
        page->progress.start = found.next;
    else
        finish_kind(page);
    return true;
}

static bool may_read_on(const struct page *page)
{
    return page->progress.kind && !ledger_fault(page->ledger) &&
           (page->rows_read < STRETCH_ROWS || page->rows_read < page->limit * ROWS_FOR_EACH_GROUP);
}

static void fetch_names(const struct call *call, struct ledger *ledger)
{
    ledger->name_cache = call_service(call)->names;
    ledger->erased = snapshot_erased_at(ledger);
    ledger_want_names(ledger, NULL, NO_BYTES);
    ledger_fetch(ledger);
}

void review_list(struct call *call, struct ledger *ledger)
{
    struct page page = {
        .ledger = ledger,
        .only = kind_by_name(json_get_text(call->args, "kind")),
        .from = json_get_instant(call->args, "from", INSTANT_MIN),
        .limit = (size_t)json_get_integer(call->args, "limit", DEFAULT_LIMIT),
    };
    page.progress = start_of(page.only ? page.only : kinds[0]);
    page.progress.in_disagreements = true;
    struct bytes cursor = json_get_bytes(call->args, "cursor");
    if (cursor.size && (!read_progress(cursor, &page.progress) ||
                        (page.only && page.only != page.progress.kind))) {
        outcome_refuse_field(&call->outcome, "cursor", "invalid_cursor",
                             "Not a cursor that this route gave for this kind.");
        return;
    }
    fetch_names(call, ledger);
    page.groups = json_array();
    while (may_read_on(&page) && advance(&page))
        continue;
    auto_buffer next = {0};
    if (page.progress.kind)
        write_progress(&next, &page.progress);
    outcome_succeed(&call->outcome, 200,
                    json_pack("{so ss?}", "groups", page.groups, "cursor", next.data));
}
