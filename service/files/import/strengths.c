#include "files/import/strengths.h"

#include "records/forms.h"
#include "records/ledger/strength.h"

enum {
    /* Rows that change more often are in no order of time, or have no strengths in that column. */
    RUNS_LIMIT = 50
};

static json_t *strength_in(const json_t *run)
{
    json_t *strength = json_array_get(run, 0);
    return json_is_string(strength) ? strength : NULL;
}

static int64_t start_of(const json_t *run)
{
    return json_integer_value(json_array_get(run, 1));
}

void strengths_note(struct strengths *strengths, const struct record *dose, json_t *strength)
{
    const char *medication = json_get_text(dose->content, "medicationId");
    if (!strengths->runs)
        strengths->runs = json_object();
    if (!json_has(strengths->runs, medication))
        json_object_set_new_nocheck(strengths->runs, medication, json_array());
    json_t *runs = json_object_get(strengths->runs, medication);
    json_t *last = json_array_get(runs, json_array_size(runs) - 1);
    int64_t at = record_time(dose);
    if (last && json_equal(json_array_get(last, 0), strength ? strength : json_null())) {
        if (at < start_of(last))
            json_integer_set(json_array_get(last, 1), at);
    } else if (json_array_size(runs) <= RUNS_LIMIT) {
        json_array_append_new(runs, json_pack("[O?I]", strength, (json_int_t)at));
    }
}

static int compare_starts(const void *one, const void *other)
{
    int64_t left = start_of(*(const json_t *const *)one);
    int64_t right = start_of(*(const json_t *const *)other);
    return (left > right) - (left < right);
}

static void apply_runs(struct ledger *ledger, struct record *medication, const json_t *runs)
{
    const json_t *sorted[RUNS_LIMIT];
    size_t count = json_array_size(runs);
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(runs, i);
    qsort(sorted, count, sizeof(const json_t *), compare_starts);
    const struct field *field = form_find(&forms_of(&kind_medication)->complete, "dose");
    for (size_t i = 0; i < count; i++) {
        json_t *strength = strength_in(sorted[i]);
        auto_issues issues = {0};
        if (!strength_equal(strength, json_object_get(medication->content, "dose")) &&
            (!strength || field_accepts(field, json_text(strength), &issues)))
            strength_change(ledger, medication, strength, i ? start_of(sorted[i]) : INSTANT_MIN);
    }
}

void strengths_apply(const struct strengths *strengths, struct ledger *ledger, int64_t began)
{
    const char *id;
    json_t *runs;
    json_object_foreach(strengths->runs, id, runs) {
        if (json_array_size(runs) < 2 || json_array_size(runs) > RUNS_LIMIT)
            continue;
        struct record *medication = ledger_fetch_record(ledger, &kind_medication, bytes_from(id));
        if (medication && medication->content && medication->born > began)
            apply_runs(ledger, medication, runs);
        ledger_forget(ledger);
    }
}

void strengths_free(struct strengths *strengths)
{
    json_decref(strengths->runs);
}
