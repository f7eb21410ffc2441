#include "records/medication.h"

#include "base/text.h"

enum {
    NO_STANDING = 4
};

static const json_t *folded_names(struct record *medication)
{
    if (medication->folded_names)
        return medication->folded_names;
    medication->folded_names = json_array();
    for (size_t i = 0; i < json_array_size(medication->names); i++) {
        auto_free char *folded = text_fold(json_text(json_array_get(medication->names, i)));
        json_array_append_new(medication->folded_names, json_string_nocheck(folded));
    }
    return medication->folded_names;
}

/* Lower is better. */
static int standing(struct record *medication, const char *folded)
{
    const json_t *names = folded_names(medication);
    for (size_t i = json_array_size(names); i-- > 0;) {
        bool former = i + 1 < json_array_size(names);
        if (json_text_is(json_array_get(names, i), folded))
            return former * 2 + record_is_deleted(medication);
    }
    return NO_STANDING;
}

bool medication_answers_to(struct record *medication, struct bytes name)
{
    auto_free char *folded = text_fold(name);
    return standing(medication, folded) != NO_STANDING;
}

struct record *medication_by_name(struct ledger *ledger, struct bytes name,
                                  const struct problem **problem)
{
    auto_free char *folded = text_fold(name);
    const struct record_list *medications = ledger_medications(ledger);
    struct record *found = NULL;
    int best = NO_STANDING;
    bool tied = false;
    for (size_t i = 0; i < medications->count; i++) {
        int candidate = standing(medications->items[i], folded);
        if (candidate <= best)
            tied = candidate == best;
        if (candidate < best) {
            best = candidate;
            found = medications->items[i];
        }
    }
    if (found && !tied)
        return found;
    *problem = found ? &problem_medication_ambiguous : &problem_medication_not_found;
    return NULL;
}
