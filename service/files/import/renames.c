#include "files/import/renames.h"

#include "base/text.h"
#include "records/duplicates/disagreements.h"

#include <ctype.h>

enum {
    LOOKS_LIMIT = 100, /* Of the records at one row's time. */
    PAIRS_LIMIT = 5000,
};

/* How the new rows of one name compare with the vanished doses of one medication at their times. */
struct rename {
    const struct subject *subject;
    struct uuid medication;
    size_t last_row; /* From 1. Each counts once. */
    int64_t taken_alike;
    int64_t agreeing;
    int64_t differing;
    bool has_like_name;
    enum {
        RENAME_NONE,
        RENAME_POSSIBLE, /* The rows land as new, and the two medications are queued. */
        RENAME_LIKELY,   /* The rows are taken for its doses, and that is queued. */
        RENAME_CERTAIN,
    } verdict;
};

static void recall_notes(struct subjects *subjects, const struct record *medication)
{
    size_t index;
    const json_t *note;
    json_array_foreach(disagreements_of(medication), index, note) {
        const json_t *proposed = json_object_get(note, "proposed");
        struct bytes name = json_get_bytes(proposed, "name");
        if (!disagreement_is_rename(note) || !name.size ||
            !json_equal(json_object_get(proposed, "source"), subjects->source))
            continue;
        auto_free char *folded = text_fold(name);
        if (disagreement_is_dismissed(note)) {
            auto_free char *pair =
                memory_format("%s/%s", uuid_format(&medication->id).text, folded);
            json_object_set_nocheck(subjects->distinct, pair, json_true());
        } else {
            json_object_set_new_nocheck(subjects->renamed, folded, record_id_json(&medication->id));
        }
    }
}

void renames_recall(struct subjects *subjects)
{
    struct ledger *ledger = subjects->ledger;
    CLEANUP(list_free) struct list live = {0};
    names_list_live(ledger_names(ledger), NULL, &live);
    auto_columns ids = {0};
    for (size_t i = 0; i < live.count; i++)
        columns_add(&ids, PARAMS(param_uuid(&((struct named *)live.items[i])->id)));
    auto_rows noted =
        live.count ? db_run(ledger->db, &sql_disagreement_find,
                            columns_params(&ids, PARAMS(param_bytes(BYTES_OF(ledger->account)))))
                   : NULL;
    subjects->renamed = json_object();
    subjects->distinct = json_object();
    for (size_t row = 0; row < rows_count(noted); row++) {
        struct uuid id = {0};
        rows_copy(noted, row, DISPUTED_ROW_RECORD, &id, sizeof id);
        const struct record *medication = ledger_need(ledger, &kind_medication, &id);
        if (medication)
            recall_notes(subjects, medication);
    }
}

static struct rename *all_of(const struct renames *renames, size_t *count)
{
    *count = renames->found.size / sizeof(struct rename);
    return (struct rename *)renames->found.data;
}

static struct rename *pair_of(struct renames *renames, const struct subject *subject,
                              const struct uuid *medication)
{
    size_t count;
    struct rename *all = all_of(renames, &count);
    for (size_t i = count; i-- > 0;)
        if (!uuid_compare(&all[i].subject->group, &subject->group) &&
            !uuid_compare(&all[i].medication, medication))
            return &all[i];
    if (count == PAIRS_LIMIT)
        return NULL;
    buffer_add(&renames->found, BYTES_OF(((struct rename){subject, *medication})));
    return all_of(renames, &count) + count - 1;
}

static bool shares(const struct likeness *left, const struct likeness *right, enum facet facet)
{
    return left->facets[facet] == right->facets[facet];
}

/* A dose may have been answered since, so only two that were taken can differ in when. */
static void compare_row(struct renames *renames, const struct vanished *vanished, size_t place)
{
    const struct placing *row = plan_at(vanished->plan, place);
    int64_t minute = cell_minute(row->ms);
    size_t first = vanished_from(vanished, minute);
    for (size_t i = first; i < vanished->count && i < first + LOOKS_LIMIT; i++) {
        const struct vanished_record *record = &vanished->records[i];
        if (cell_minute(record->ms) != minute)
            break;
        struct rename *pair =
            record->subject ? NULL : pair_of(renames, row->subject, &record->medication);
        if (!pair || pair->last_row == place + 1)
            continue;
        pair->last_row = place + 1;
        const struct likeness *own = &row->likeness;
        bool both_taken = own->facets[FACET_HAPPENED] && record->likeness.facets[FACET_HAPPENED];
        bool agrees = (shares(own, &record->likeness, FACET_SIZE) ||
                       !shares(own, &record->likeness, FACET_HAPPENED)) &&
                      (!both_taken || shares(own, &record->likeness, FACET_DELAY));
        pair->taken_alike += agrees && both_taken;
        pair->agreeing += agrees;
        pair->differing += !agrees;
    }
}

/* As `Ramipril` is in `Ramipril 5mg`, and `Vitamin B` is not in `Vitamin B12`. */
static bool has_as_words(const char *text, const char *part)
{
    const char *at = *part ? strcasestr(text, part) : NULL;
    return at && (at == text || !isalnum((unsigned char)at[-1])) &&
           !isalnum((unsigned char)at[strlen(part)]);
}

static int64_t count_covered(const struct vanished *vanished, const struct uuid *medication)
{
    int64_t count = 0;
    for (size_t i = 0; i < vanished->count; i++)
        count += !uuid_compare(&vanished->records[i].medication, medication) &&
                 vanished_is_covered(vanished, &vanished->records[i]);
    return count;
}

/* Sheets of one's own often have one medication each, at the same round times. */
static void judge(struct rename *pair, const struct vanished *vanished)
{
    const struct subjects *subjects = vanished->subjects;
    const struct named *old = names_get(ledger_names(subjects->ledger), &pair->medication);
    auto_free char *name = text_fold(json_text(pair->subject->name));
    auto_free char *key = memory_format("%s/%s", uuid_format(&pair->medication).text, name);
    if (!old || old->deleted || json_has(subjects->distinct, key) ||
        2 * (pair->agreeing + pair->differing) < count_covered(vanished, &pair->medication))
        return;
    const char *given = json_string_value(pair->subject->name);
    pair->has_like_name = has_as_words(given, old->name) || has_as_words(old->name, given);
    bool is_app = strcmp(vanished->file->layout->name, "semel") != 0;
    bool agrees = pair->agreeing && pair->agreeing >= pair->differing;
    if (agrees && pair->has_like_name)
        pair->verdict = is_app && pair->taken_alike ? RENAME_CERTAIN : RENAME_LIKELY;
    else if (agrees)
        pair->verdict = is_app && pair->taken_alike ? RENAME_LIKELY : RENAME_POSSIBLE;
    else if (pair->has_like_name)
        pair->verdict = RENAME_POSSIBLE;
}

static int compare_strength(const void *one, const void *other)
{
    const struct rename *left = one;
    const struct rename *right = other;
    if (left->verdict != right->verdict)
        return (int)right->verdict - (int)left->verdict;
    if (left->taken_alike != right->taken_alike)
        return left->taken_alike > right->taken_alike ? -1 : 1;
    return (left->last_row > right->last_row) - (left->last_row < right->last_row);
}

static bool is_outdone(const struct rename *all, const struct rename *pair)
{
    for (const struct rename *better = all; better < pair; better++)
        if (better->verdict >= RENAME_LIKELY &&
            (!uuid_compare(&better->medication, &pair->medication) ||
             !uuid_compare(&better->subject->group, &pair->subject->group)))
            return true;
    return false;
}

bool renames_find(struct renames *renames, struct vanished *vanished)
{
    for (size_t i = 0; vanished->count && i < plan_count(vanished->plan); i++) {
        const struct subject *subject = plan_at(vanished->plan, i)->subject;
        if (subject->kind->parent && !subject->has_known_rows)
            compare_row(renames, vanished, i);
    }
    size_t count;
    struct rename *all = all_of(renames, &count);
    if (!count)
        return false;
    for (size_t i = 0; i < count; i++)
        judge(&all[i], vanished);
    qsort(all, count, sizeof *all, compare_strength);
    for (size_t i = 0; i < count; i++)
        if (all[i].verdict && is_outdone(all, &all[i]))
            all[i].verdict = RENAME_NONE;
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        if (all[i].verdict < RENAME_LIKELY)
            continue;
        subjects_rename(vanished->subjects, all[i].subject->group, &all[i].medication);
        has_any = true;
    }
    return has_any;
}

json_t *renames_report(const struct renames *renames, const struct vanished *vanished)
{
    struct subjects *subjects = vanished->subjects;
    json_t *list = json_array();
    size_t count;
    const struct rename *all = all_of(renames, &count);
    for (const struct rename *pair = all; count && pair < all + count; pair++) {
        json_t *name = pair->subject->given;
        struct record *old =
            pair->verdict ? ledger_need(subjects->ledger, &kind_medication, &pair->medication)
                          : NULL;
        const struct named *made = subjects_find(subjects, name, &(const struct problem *){NULL});
        if (!old || (pair->verdict == RENAME_POSSIBLE && !made))
            continue;
        json_auto_t *proposed = json_pack("{sO sO}", "name", name, "source", subjects->source);
        struct disagreement note = {DISAGREEMENT_RENAMED, vanished->import};
        note.is_accepted = pair->verdict == RENAME_CERTAIN;
        if (pair->verdict == RENAME_POSSIBLE) {
            note.other = &made->id;
        } else {
            note.proposed = proposed;
            json_array_append_new(
                list, json_pack("{so sO}", "medicationId", record_id_json(&old->id), "name", name));
        }
        disagreements_note(subjects->ledger, old, &note);
    }
    ledger_forget(subjects->ledger);
    return list;
}

void renames_free(struct renames *renames)
{
    buffer_free(&renames->found);
}
