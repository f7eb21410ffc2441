#include "records/duplicates/doubled.h"

#include "call/guard.h"
#include "records/ledger/browse.h"
#include "records/ledger/dismissals.h"
#include "records/ledger/merge.h"

enum {
    PAGE_ROWS = 1000
};

const struct form doubled_form = {
    {FIELDS({"medicationId", &field_identity, .required = true, .described_as = &field_id,
             .about = "The medication into which its copies have been merged.",
             .example = "'019ca875-0c00-7000-8a1d-6f30ad2a9cb1'"})}};

struct dose {
    struct record *record;
    struct bytes marks;
};

static int compare_births(const void *left, const void *right)
{
    int64_t first = ((const struct dose *)left)->record->born;
    int64_t second = ((const struct dose *)right)->record->born;
    return (first > second) - (first < second);
}

/* Two equal doses that were written for one copy may be two tablets, and are left to a person. */
static bool shares_copy(struct ledger *ledger, struct record *survivor, const struct record *other)
{
    CLEANUP(list_free) struct list family = {0};
    merge_list_family(ledger, survivor, &family);
    for (size_t i = 0; i < family.count; i++)
        if (json_equal(
                json_object_get(((struct record *)family.items[i])->accepted, "medicationId"),
                json_object_get(other->accepted, "medicationId")))
            return true;
    return false;
}

static bool is_double(struct ledger *ledger, const struct dose *kept, const struct dose *other)
{
    return !record_is_deleted(kept->record) &&
           json_equal(kept->record->content, other->record->content) &&
           !dismissals_overlap(kept->marks, other->marks) &&
           !merge_has_left(other->record, kept->record) &&
           !merge_has_left(kept->record, other->record) &&
           !shares_copy(ledger, kept->record, other->record) &&
           !merge_obstacle(ledger, kept->record, other->record);
}

/* The rows are of one time. Returns how many it has hidden. */
static int64_t merge_run(struct ledger *ledger, const struct rows *page, size_t first, size_t count)
{
    auto_free struct dose *doses = memory_zeroed(count, sizeof *doses);
    for (size_t i = 0; i < count; i++) {
        doses[i] = (struct dose){ledger_read_row(ledger, page, first + i),
                                 rows_bytes(page, first + i, LISTED_ROW_DISMISSALS)};
        if (!doses[i].record)
            return 0;
    }
    qsort(doses, count, sizeof *doses, compare_births);
    int64_t merged = 0;
    for (size_t later = 1; later < count; later++) {
        size_t earlier = 0;
        while (earlier < later && !is_double(ledger, &doses[earlier], &doses[later]))
            earlier++;
        if (earlier == later)
            continue;
        merge_join(ledger, doses[earlier].record, doses[later].record);
        merged++;
    }
    return merged;
}

/* Returns how many rows it has dealt with. A run that the page may have cut is left to the next. */
static size_t merge_page(struct ledger *ledger, const struct rows *page, int64_t *merged)
{
    size_t count = rows_count(page);
    size_t first = 0;
    for (size_t end = 0; first < count; first = end) {
        while (end < count && browse_position(page, end).at == browse_position(page, first).at)
            end++;
        if (end == PAGE_ROWS && first)
            break;
        if (end - first > 1)
            *merged += merge_run(ledger, page, first, end - first);
    }
    return first;
}

static void run(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    const struct record *medication =
        ledger_fetch_record(ledger, &kind_medication, json_get_bytes(call->args, "medicationId"));
    if (!medication || medication->is_merged) {
        outcome_explain(&call->outcome, &problem_not_found,
                        "medicationId names no medication, or one that is merged into another.");
        ledger->discarded = true;
        return;
    }
    struct position after;
    struct listing listing = {&kind_intake, call->args, .limit = PAGE_ROWS};
    int64_t merged = 0;
    for (bool more = true; more && !ledger_fault(ledger);) {
        auto_rows page = browse_list(ledger, &listing);
        size_t done = merge_page(ledger, page, &merged);
        if ((more = rows_count(page) == PAGE_ROWS))
            after = browse_position(page, done - 1);
        listing.after = &after;
        ledger_forget(ledger);
    }
    audit_event(&call->exchange->audit, call->dry_run ? NULL : "merged");
    outcome_succeed(&call->outcome, 200, json_pack("{sI}", "merged", (json_int_t)merged));
}

const struct write_stages doubled_stages = {.run = run};
