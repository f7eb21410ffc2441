/* Which of several medications a name means. */
#include "base/text.h"
#include "records/ledger/merge.h"
#include "records/ledger/parent.h"
#include "records/ledger/strength.h"

#include <limits.h>

struct candidate {
    const struct named *named;
    const struct record *end; /* Of its merges. */
    int rank;                 /* Lower is better. */
};

/* A current name goes before a former one, and a live end before a deleted one. */
static struct candidate candidate_of(struct ledger *ledger, const struct kind *kind,
                                     const struct named *named, const char *folded)
{
    struct record *record = ledger_need(ledger, kind, &named->id);
    if (!record)
        return (struct candidate){.rank = INT_MAX};
    const struct record *end = merge_survivor(ledger, record);
    return (struct candidate){named, end,
                              (strcmp(named->folded, folded) != 0) * 3 + named->deleted +
                                  record_is_deleted(end)};
}

static bool are_copies(const struct record *left, const struct record *right)
{
    auto_free char *left_name = text_fold(record_name(left));
    auto_free char *right_name = text_fold(record_name(right));
    return !strcmp(left_name, right_name) &&
           strength_equal(json_object_get(left->content, STRENGTH_FIELD),
                          json_object_get(right->content, STRENGTH_FIELD));
}

static bool is_older(const struct candidate *left, const struct candidate *right)
{
    if (left->end == right->end)
        return uuid_compare(&left->named->id, &right->named->id) < 0;
    if (left->end->created_at != right->end->created_at)
        return left->end->created_at < right->end->created_at;
    return left->end->born < right->end->born;
}

const struct named *parent_settle_tie(struct ledger *ledger, const struct kind *kind,
                                      struct bytes name, bool *guessed)
{
    CLEANUP(list_free) struct list bearers = {0};
    names_list_bearers(ledger_names(ledger), name, &bearers);
    for (size_t i = 0; i < bearers.count; i++)
        ledger_want_id(ledger,
                       bytes_from(uuid_format(&((struct named *)bearers.items[i])->id).text));
    auto_free char *folded = text_fold(name);
    struct candidate best = {.rank = INT_MAX};
    bool tied = false;
    bool differ = false;
    for (size_t i = 0; i < bearers.count; i++) {
        struct candidate next = candidate_of(ledger, kind, bearers.items[i], folded);
        if (!next.named || next.rank > best.rank)
            continue;
        bool is_level = best.named && next.rank == best.rank;
        tied = is_level && (tied || next.end != best.end);
        differ = is_level && (differ || !are_copies(next.end, best.end));
        if (!is_level || is_older(&next, &best))
            best = next;
    }
    *guessed = tied && !differ;
    return differ ? NULL : best.named;
}
