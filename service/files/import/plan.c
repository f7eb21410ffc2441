#include "files/import/plan.h"

#include "records/ledger/merge.h"

#include <sys/param.h>

enum {
    LOOKUPS_PER_FETCH = 1500,
    GROUPS_PER_ROUND = 500,
    /* Bad rows leave gaps among the ordinals, so a series ends only after this many unused ones. */
    LOOK_AHEAD = 2,
};

#define COUNT_IN(buffer, type) ((buffer).size / sizeof(type))

/* The search for the stored records of one series. */
struct search {
    struct series series;
    size_t group;
    uint32_t asked;     /* The highest ordinal that has been looked up. */
    uint32_t wanted;    /* And the highest that has to be. */
    uint32_t given;     /* The highest that a new row has got. */
    size_t passed;      /* How many of `used` lie below that. */
    struct buffer used; /* Of uint32_t, rising. */
};

struct slot {
    size_t search;
    uint32_t ordinal;
    struct uuid shown; /* The id of its record, or of the one that stands for that. */
};

/* The rows that share a medication, or a type, and a time. */
struct group {
    struct placing *rows;
    size_t count;
    size_t first_search;
    struct buffer slots;      /* The stored records: where each is, */
    struct buffer candidates; /* and what it says. */
};

/* Some groups, whose lookups share round trips. */
struct round {
    struct plan *plan;
    struct subjects *subjects;
    struct group groups[GROUPS_PER_ROUND];
    size_t group_count;
    struct buffer searches;
};

static int64_t delay_of(bool seconds_vary, int64_t taken, int64_t due)
{
    return (seconds_vary ? cell_minute(taken) : taken) - due;
}

void span_add(struct span *span, int64_t ms)
{
    *span = span->has_any ? (struct span){true, MIN(span->first, ms), MAX(span->last, ms)}
                          : (struct span){true, ms, ms};
}

/* Values that change are totals and averages, of which a post has some and not others. */
static void cover_time(struct plan *plan, const struct item *item)
{
    const struct cell_time *time = item_key_time(item);
    if (!plan->placings.size)
        plan->has_wall_times = !time->has_offset;
    if (!item->layout->values_change)
        span_add(&plan->spans[kind_place(item->kind)], time->ms);
}

void plan_cover(struct plan *plan, struct subjects *subjects, const struct item *item)
{
    subjects_of(subjects, item);
    cover_time(plan, item);
}

void plan_add(struct plan *plan, struct subjects *subjects, const struct item *item)
{
    struct subject *subject = subjects_of(subjects, item);
    const struct cell_time *time = item_key_time(item);
    cover_time(plan, item);
    bool by_minute = item->layout->seconds_vary && !item->has_time[1];
    int64_t ms = by_minute && item->layout->known_by_minute ? cell_minute(time->ms) : time->ms;
    int64_t delay = item->has_time[0] && item->has_time[1]
                        ? delay_of(item->layout->seconds_vary, item->times[0].ms, item->times[1].ms)
                        : 0;
    struct placing placing = {
        .subject = subject,
        .series = {subject->medication, ms, !time->has_offset},
        /* Another layout may have derived a dose's identity from its whole seconds. */
        .exact_ms = item->kind->parent && time->ms % SECOND_MS == 0 ? time->ms : ms,
        .ms = time->ms,
        .half_day_ms = (int32_t)time->half_day_ms,
        .has_slot = item->has_time[1],
        .seconds_vary = item->layout->seconds_vary,
        .by_minute = by_minute,
        .place = (uint32_t)COUNT_IN(plan->placings, struct placing),
        .likeness = likeness_of(item->entry, delay),
    };
    buffer_add(&plan->placings, BYTES_OF(placing));
}

static int64_t group_time(const struct placing *row)
{
    return row->by_minute ? cell_minute(row->exact_ms) : row->exact_ms;
}

static int compare_groups(const struct placing *left, const struct placing *right)
{
    if (group_time(left) != group_time(right))
        return group_time(left) < group_time(right) ? -1 : 1;
    if (left->series.is_wall_time != right->series.is_wall_time)
        return left->series.is_wall_time - right->series.is_wall_time;
    return uuid_compare(&left->subject->group, &right->subject->group);
}

static int compare_places(const void *one, const void *other)
{
    const struct placing *left = one;
    const struct placing *right = other;
    return (left->place > right->place) - (left->place < right->place);
}

static int compare_rows(const void *left, const void *right)
{
    int order = compare_groups(left, right);
    return order ? order : compare_places(left, right);
}

static struct search *search_at(const struct round *round, size_t place)
{
    return (struct search *)round->searches.data + place;
}

/* Among the searches of that group, to which it is added if it is the last and lacks it. */
static struct search *search_of(struct round *round, size_t group, const struct series *series)
{
    size_t count = COUNT_IN(round->searches, struct search);
    for (size_t i = round->groups[group].first_search; i < count; i++) {
        struct search *search = search_at(round, i);
        if (search->group == group && search->series.ms == series->ms &&
            !uuid_compare(&search->series.medication, &series->medication))
            return search;
    }
    struct search fresh = {*series, group};
    buffer_add(&round->searches, BYTES_OF(fresh));
    return search_at(round, count);
}

static void add_group(struct round *round, struct placing *rows, size_t count)
{
    size_t group = round->group_count++;
    round->groups[group] = (struct group){rows, count, COUNT_IN(round->searches, struct search)};
    for (const struct placing *row = rows; row < rows + count; row++) {
        search_of(round, group, &row->series);
        const struct buffer *stems = &row->subject->stems;
        for (size_t i = 0; i < COUNT_IN(*stems, struct stem); i++) {
            struct series series = {((const struct stem *)stems->data)[i].id, row->exact_ms,
                                    row->series.is_wall_time};
            struct search *exact = search_of(round, group, &series);
            exact->wanted = MAX(exact->wanted, LOOK_AHEAD) + 1;
            series.ms = group_time(row);
            if (series.ms == row->exact_ms)
                continue;
            struct search *rounded = search_of(round, group, &series);
            rounded->wanted = MAX(rounded->wanted, LOOK_AHEAD) + 1;
        }
    }
}

struct likeness plan_stored_likeness(const json_t *content, bool seconds_vary)
{
    bool has_both = json_has(content, "takenAt") && json_has(content, "scheduledFor");
    return likeness_of(content,
                       has_both ? delay_of(seconds_vary, json_get_instant(content, "takenAt", 0),
                                           json_get_instant(content, "scheduledFor", 0))
                                : 0);
}

static void take_record(struct round *round, struct slot slot, struct record *record)
{
    struct search *search = search_at(round, slot.search);
    struct group *group = &round->groups[search->group];
    search->wanted = MAX(search->wanted, slot.ordinal + LOOK_AHEAD);
    buffer_add(&search->used, BYTES_OF(slot.ordinal));
    const json_t *content = record_content(record);
    bool seconds_vary = group->rows->seconds_vary;
    struct candidate candidate = {!content, plan_stored_likeness(content, seconds_vary),
                                  plan_stored_likeness(record->accepted, seconds_vary)};
    slot.shown = merge_survivor(round->subjects->ledger, record)->id;
    buffer_add(&group->slots, BYTES_OF(slot));
    buffer_add(&group->candidates, BYTES_OF(candidate));
}

static struct binding *want(struct round *round, const struct search *search, uint32_t ordinal)
{
    const struct subject *subject = round->groups[search->group].rows->subject;
    const struct kind *kind = subject->kind;
    json_auto_t *id = derive_row_id(kind, &search->series, ordinal);
    auto_identity identity =
        identity_new((struct identity_scope){kind->name, json_string_value(round->subjects->source),
                                             kind->identity_field ? subject->key : NULL},
                     json_text(id));
    return identity ? ledger_want(round->subjects->ledger, identity) : NULL;
}

/* One round trip. False if nothing was left to look up. */
static bool look_up(struct round *round)
{
    auto_free struct lookup {
        struct slot slot;
        const struct binding *binding;
    } *lookups = memory_zeroed(LOOKUPS_PER_FETCH, sizeof *lookups);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_IN(round->searches, struct search); i++) {
        struct search *search = search_at(round, i);
        /* A long series is searched in growing steps. */
        if (search->asked < search->wanted && search->asked > 2 * LOOK_AHEAD)
            search->wanted =
                MAX(search->wanted, search->asked + MIN(search->asked, LOOKUPS_PER_FETCH));
        while (search->asked < search->wanted && count < LOOKUPS_PER_FETCH) {
            search->asked++;
            lookups[count++] =
                (struct lookup){{i, search->asked}, want(round, search, search->asked)};
        }
    }
    if (!count)
        return false;
    ledger_fetch(round->subjects->ledger);
    for (size_t i = 0; i < count; i++)
        if (lookups[i].binding && lookups[i].binding->record)
            take_record(round, lookups[i].slot, lookups[i].binding->record);
    ledger_forget(round->subjects->ledger);
    return true;
}

/* The lowest free one, which in an empty series is the row's place, as the release has it. */
static uint32_t next_ordinal(struct search *search)
{
    const uint32_t *used = (const uint32_t *)search->used.data;
    search->given++;
    while (search->passed < COUNT_IN(search->used, uint32_t) &&
           used[search->passed] == search->given) {
        search->passed++;
        search->given++;
    }
    return search->given;
}

static void place_group(struct round *round, size_t place)
{
    struct group *group = &round->groups[place];
    auto_free struct likeness *likenesses = memory_zeroed(group->count, sizeof *likenesses);
    auto_free size_t *chosen = memory_zeroed(group->count, sizeof *chosen);
    for (size_t i = 0; i < group->count; i++)
        likenesses[i] = group->rows[i].likeness;
    match_rows(likenesses, group->count, (const struct candidate *)group->candidates.data,
               COUNT_IN(group->candidates, struct candidate), chosen);
    for (size_t i = 0; i < group->count; i++) {
        struct placing *row = &group->rows[i];
        row->is_known = chosen[i] != NO_CANDIDATE;
        if (row->is_known) {
            const struct slot *slot = (const struct slot *)group->slots.data + chosen[i];
            row->series = search_at(round, slot->search)->series;
            row->ordinal = slot->ordinal;
            row->subject->has_known_rows = true;
            buffer_add(&round->plan->known, BYTES_OF(slot->shown));
        } else {
            row->ordinal = next_ordinal(search_of(round, place, &row->series));
        }
    }
}

static void clear_round(struct round *round)
{
    for (size_t i = 0; i < round->group_count; i++) {
        buffer_free(&round->groups[i].slots);
        buffer_free(&round->groups[i].candidates);
    }
    for (size_t i = 0; i < COUNT_IN(round->searches, struct search); i++)
        buffer_free(&search_at(round, i)->used);
    buffer_free(&round->searches);
    round->group_count = 0;
}

static void share_known_rows(const struct list *subjects)
{
    json_auto_t *groups = json_object();
    for (int is_gathered = 0; is_gathered < 2; is_gathered++) {
        for (size_t i = 0; i < subjects->count; i++) {
            struct subject *subject = subjects->items[i];
            struct uuid_text group = uuid_format(&subject->group);
            if (subject->has_known_rows)
                json_object_set_nocheck(groups, group.text, json_true());
            subject->has_known_rows = json_has(groups, group.text);
        }
    }
}

bool plan_settle(struct plan *plan, struct subjects *subjects, bool (*goes_on)(void *context),
                 void *context)
{
    struct placing *rows = (struct placing *)plan->placings.data;
    size_t count = COUNT_IN(plan->placings, struct placing);
    if (!count)
        return goes_on(context);
    buffer_truncate(&plan->known, 0);
    for (size_t i = 0; i < count; i++)
        rows[i].series.medication = rows[i].subject->medication;
    qsort(rows, count, sizeof *rows, compare_rows);
    auto_free struct round *round = memory_zeroed(1, sizeof *round);
    round->plan = plan;
    round->subjects = subjects;
    bool is_wanted = true;
    for (size_t start = 0; start < count && is_wanted;) {
        for (size_t end = start; start < count && round->group_count < GROUPS_PER_ROUND;
             start = end) {
            while (end < count && !compare_groups(&rows[start], &rows[end]))
                end++;
            add_group(round, rows + start, end - start);
        }
        while ((is_wanted = goes_on(context)) && look_up(round))
            continue;
        for (size_t i = 0; i < round->group_count && is_wanted; i++)
            place_group(round, i);
        clear_round(round);
    }
    qsort(rows, count, sizeof *rows, compare_places);
    if (plan->known.size)
        qsort(plan->known.data, COUNT_IN(plan->known, struct uuid), sizeof(struct uuid),
              uuid_compare);
    share_known_rows(&subjects->all);
    return is_wanted;
}

size_t plan_count(const struct plan *plan)
{
    return COUNT_IN(plan->placings, struct placing);
}

struct placing *plan_at(const struct plan *plan, size_t place)
{
    return (struct placing *)plan->placings.data + place;
}

struct span plan_span(const struct plan *plan, const struct kind *kind)
{
    return plan->spans[kind_place(kind)];
}

bool plan_knows(const struct plan *plan, const struct uuid *id)
{
    return plan->known.size && bsearch(id, plan->known.data, COUNT_IN(plan->known, struct uuid),
                                       sizeof *id, uuid_compare);
}

const struct placing *plan_next(struct plan *plan)
{
    return plan_at(plan, plan->next++);
}

void plan_free(struct plan *plan)
{
    buffer_free(&plan->placings);
    buffer_free(&plan->known);
}
