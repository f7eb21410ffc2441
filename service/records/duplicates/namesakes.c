#include "records/duplicates/namesakes.h"

#include "records/ledger/dismissals.h"

static bool share_name(const struct list *named, size_t left, size_t right)
{
    return right < named->count && !strcmp(((const struct named *)named->items[left])->folded,
                                           ((const struct named *)named->items[right])->folded);
}

/* By name, and then newest first. The index's own order depends on what this replica has seen. */
static int compare_named(const void *left, const void *right)
{
    const struct named *first = *(const struct named *const *)left;
    const struct named *second = *(const struct named *const *)right;
    int order = strcmp(first->folded, second->folded);
    return order ? order : (first->born < second->born) - (first->born > second->born);
}

static void list_namesakes(struct ledger *ledger, const struct kind *kind, struct list *out)
{
    struct list live = {0};
    names_list_live(ledger_names(ledger), NULL, &live);
    for (size_t i = 0; i < live.count; i++)
        if (((const struct named *)live.items[i])->kind == kind &&
            (share_name(&live, i, i + 1) || (i && share_name(&live, i - 1, i))))
            list_add(out, live.items[i]);
    list_free(&live);
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_named);
}

struct grouping *namesakes_find(struct ledger *ledger, const struct kind *kind)
{
    struct list named = {0};
    list_namesakes(ledger, kind, &named);
    auto_free struct uuid *ids = memory_zeroed(named.count, sizeof *ids);
    for (size_t i = 0; i < named.count; i++)
        ids[i] = ((const struct named *)named.items[i])->id;
    auto_rows rows = dismissals_find(ledger, ids, named.count);
    auto_free struct bytes *marks = memory_zeroed(named.count, sizeof *marks);
    for (size_t row = 0; row < rows_count(rows); row++)
        marks[rows_integer(rows, row, MARKED_ROW_PLACE)] =
            rows_bytes(rows, row, MARKED_ROW_DISMISSALS);

    struct grouping *grouping = grouping_new(named.count);
    for (size_t i = 0; i < named.count; i++) {
        int64_t born = ((const struct named *)named.items[i])->born;
        grouping_add(grouping, &(struct position){born, ids[i]}, born, marks[i]);
    }
    for (size_t i = 0; i < named.count; i++)
        for (size_t j = i + 1; j - i < GROUP_IDS_LIMIT && share_name(&named, i, j); j++)
            grouping_pair(grouping, WARNING_SAME_NAME, i, j);
    list_free(&named);
    return grouping;
}
